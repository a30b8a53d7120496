"""lanewise.optim, element by element against PyTorch's optimizers and Lion's formula."""

import copy
import io
import math
from functools import partial

import pytest
import torch

from lanewise import optim

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
PAIRS = [(F32, F32), (F16, F32), (BF16, F32), (F16, F16), (BF16, BF16)]
SHAPES = [(), (0,), (1,), (37,), (5, 67), (70_001,)]


class PublishedLion(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-4, betas=(0.9, 0.99), weight_decay=0, maximize=False):
        defaults = {"lr": lr, "betas": betas, "weight_decay": weight_decay, "maximize": maximize}
        super().__init__(params, defaults)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in group["params"]:
                g = -p.grad if group["maximize"] else p.grad
                m = self.state[p].setdefault("exp_avg", torch.zeros_like(p))
                p -= group["lr"] * (
                    (beta1 * m + (1 - beta1) * g).sign() + group["weight_decay"] * p
                )
                m.copy_(beta2 * m + (1 - beta2) * g)


CASES = [
    ("Adam", {}),
    ("Adam", {"weight_decay": 0.1, "betas": (0.8, 0.9), "eps": 1e-3, "maximize": True}),
    ("Adam", {"weight_decay": 0.1, "betas": (0.8, 0.5), "amsgrad": True}),
    ("Adam", {"weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "betas": (0.0, 0.5), "amsgrad": True, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"weight_decay": 0.1, "lr_decay": 0.2, "initial_accumulator_value": 0.5}),
    ("Adagrad", {"maximize": True, "eps": 1e-2}),
    ("SGD", {"weight_decay": 0.1, "maximize": True}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "maximize": True}),
    ("Lion", {}),
    ("Lion", {"weight_decay": 0.3, "betas": (0.7, 0.8), "maximize": True}),
]
each_case = pytest.mark.parametrize(("name", "options"), CASES, ids=str)


def peer(name):
    return PublishedLion if name == "Lion" else getattr(torch.optim, name)


def make_params(dtype=F32, shapes=SHAPES):
    random = torch.Generator().manual_seed(0)
    return [torch.nn.Parameter(torch.randn(s, generator=random).to(dtype)) for s in shapes]


def clones(params, dtype=None):
    return [torch.nn.Parameter(p.detach().to(dtype or p.dtype, copy=True)) for p in params]


def set_grads(seed, *copies, scale=1.0):
    """Gives each copy the first one's gradients. None is near 0, where rounding flips a sign."""
    random = torch.Generator().manual_seed(seed + 1)
    for first, *others in zip(*copies, strict=True):
        noise = torch.randn(first.shape, generator=random)
        first.grad = ((noise + noise.sign()) * scale).to(first.dtype)
        for other in others:
            other.grad = first.grad.to(other.dtype, copy=True)


def train(optimizer, steps):
    for seed in steps:
        set_grads(seed, [p for group in optimizer.param_groups for p in group["params"]])
        optimizer.step()


def tensors(optimizer):
    """A copy of everything that a step may change."""
    params = [p for group in optimizer.param_groups for p in group["params"]]
    states = [optimizer.state.get(p, {}) for p in params]
    return copy.deepcopy([{**s, "param": p.detach()} for p, s in zip(params, states, strict=True)])


assert_same = partial(torch.testing.assert_close, rtol=0, atol=0)


def assert_near(actual, exact, roundings):
    """Allows so many f32 roundings of values near 1, and one rounding to a 16-bit type."""
    assert len(actual) == len(exact)
    for ours, theirs in zip(actual, exact, strict=True):
        assert ours.keys() == theirs.keys()
        for key, value in ours.items():
            slack = roundings * 2.0**-24
            stored = 0 if value.dtype == F32 else torch.finfo(value.dtype).eps / 2
            torch.testing.assert_close(
                value.double(), theirs[key].double(), rtol=slack + stored, atol=slack
            )


@each_case
@pytest.mark.parametrize(("dtype", "state_dtype"), PAIRS, ids=str)
def test_each_step_matches_pytorch_in_f64(name, options, dtype, state_dtype):
    params = make_params(dtype)
    exact = clones(params, torch.float64)
    ours = getattr(optim, name)(params, lr=0.05, **options, state_dtype=state_dtype)
    theirs = peer(name)(exact, lr=0.05, **options)
    for seed in range(3):
        set_grads(seed, params, exact)
        grads = [p.grad.clone() for p in params]
        ours.step()
        theirs.step()
        assert_near(tensors(ours), tensors(theirs), roundings=8)
        assert_same([p.grad for p in params], grads)
        for p, q in zip(params, exact, strict=True):  # Both go on from what we stored.
            q.detach().copy_(p.detach())
            for key, value in ours.state.get(p, {}).items():
                assert value.dtype == (F32 if key == "step" else state_dtype)
                theirs.state[q][key].copy_(value)


@each_case
def test_groups_and_a_scheduler_follow_pytorch(name, options):
    def run(kind):
        a, b, c, d = make_params(shapes=[(33,), (4, 9), (100,), (7,)])
        optimizer = kind([{"params": [a]}, {"params": [b, c], "lr": 0.02}], lr=0.01, **options)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        for seed in range(12):
            if seed == 5:
                optimizer.add_param_group({"params": [d], "weight_decay": 0.2})
            set_grads(seed, [a, b, c, d])
            if seed % 3 == 0 and name != "Lion":
                c.grad = None
            if kind is torch.optim.Adagrad and seed == 5:  # It makes state only when constructed.
                optimizer.state[d] = kind([d], **options).state[d]
            optimizer.step()
            if seed < 5:
                schedule.step()
        return tensors(optimizer)

    assert_near(run(getattr(optim, name)), run(peer(name)), roundings=48)


def test_a_tensor_learning_rate_and_a_closure():
    (p,) = make_params(shapes=[(5,)])
    before = p.detach().clone()
    optimizer = optim.SGD([p], lr=torch.tensor([0.25]))

    def closure():
        loss = p.sum()
        loss.backward()
        return loss

    assert optimizer.step(closure) == before.sum()
    assert_same(p.detach(), before - 0.25)


def test_without_bias_correction():
    p = torch.nn.Parameter(torch.ones(3))
    p.grad = torch.full((3,), 0.5)
    optim.Adam([p], bias_correction=False).step()
    assert p.tolist() == pytest.approx([1 - 1e-3 * 0.05 / math.sqrt(0.00025)] * 3, abs=1e-7)


def test_lion_leaves_a_weight_with_no_gradient_signal():
    p = torch.nn.Parameter(torch.ones(40))
    p.grad = torch.zeros(40)
    optim.Lion([p]).step()
    assert p.tolist() == [1] * 40


@each_case
def test_layouts_give_the_same_bits(name, options):
    base = torch.randn(6, 40)
    untouched = base[:, 1::2].clone()
    image = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    strided = [torch.nn.Parameter(t) for t in (base[:, ::2], torch.randn(9, 31).T, image)]
    dense = [torch.nn.Parameter(p.detach().contiguous()) for p in strided]
    optimizers = [getattr(optim, name)(params, **options) for params in (strided, dense)]
    for optimizer in optimizers:
        train(optimizer, range(3))
    assert_same(*map(tensors, optimizers))
    assert_same(base[:, 1::2], untouched)


def saved_and_loaded(state_dict):
    file = io.BytesIO()
    torch.save(state_dict, file)
    file.seek(0)
    return torch.load(file)


@pytest.mark.parametrize(
    ("name", "options"), [*CASES, ("AdamW", {"mixed_precision": True})], ids=str
)
@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
def test_a_resumed_run_matches_bit_for_bit(name, options, dtype):
    params = make_params(dtype)
    whole = getattr(optim, name)(params, **options)
    train(whole, range(2))
    resumed = getattr(optim, name)(clones(params), **options)
    resumed.load_state_dict(saved_and_loaded(whole.state_dict()))
    copied = copy.deepcopy(whole)
    for optimizer in (whole, resumed, copied):
        train(optimizer, range(2, 4))
    assert_same(tensors(resumed), tensors(whole))
    assert_same(tensors(copied), tensors(whole))


@pytest.mark.parametrize(
    ("name", "options"), [case for case in CASES if case[0] != "Lion"], ids=str
)
def test_state_dicts_load_to_and_from_pytorch(name, options):
    params = make_params(shapes=[(37,), (3, 5)])
    whole = peer(name)(clones(params), **options)
    train(whole, range(6))
    last = peer(name)(params, **options)
    for start, kind in zip((0, 2, 4), (peer(name), getattr(optim, name), peer(name)), strict=True):
        state, last = last.state_dict(), kind(params)
        last.load_state_dict(state)
        train(last, range(start, start + 2))
    assert_near(tensors(last), tensors(whole), roundings=24)


def test_loading_copies_the_state_and_obeys_hooks():
    params = make_params(BF16, [(9,)])
    first, second = optim.Adam(params), optim.Adam(clones(params))
    train(first, range(1))
    before = tensors(first)
    seen = []
    second.register_load_state_dict_pre_hook(
        lambda _, loaded: {**loaded, "state": {0: {**loaded["state"][0], "step": 7}}}
    )
    second.register_load_state_dict_post_hook(lambda o: seen.append(tensors(o)[0]["exp_avg"].dtype))
    second.load_state_dict(first.state_dict())
    train(second, range(1))
    assert (seen, tensors(second)[0]["step"]) == ([F32], 8)
    assert_same(tensors(first), before)


@pytest.mark.parametrize(("name", "options"), [("Adagrad", {}), ("SGD", {"momentum": 0.9})])
@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_sparse_gradients(name, options):
    def run(kind):
        (table,) = make_params(shapes=[(6, 4)])
        optimizer = kind([table], lr=0.1, **options)
        for rows in ([1, 1, 4], [0, 4]):
            optimizer.zero_grad()
            torch.nn.functional.embedding(torch.tensor(rows), table, sparse=True).sum().backward()
            optimizer.step()
        return table.detach()

    torch.testing.assert_close(run(getattr(optim, name)), run(peer(name)))


@pytest.mark.parametrize("shared", [False, True])
def test_many_tensors_give_the_same_bits_on_any_threads(shared):
    def run(threads):
        params = make_params(shapes=[(n * 37 % 3000,) for n in range(300)] + [(200_000,)])
        if shared:  # Steps on one memory must come one after another.
            params = [torch.nn.Parameter(params[-1].detach()[: len(p)]) for p in params]
        optimizer = optim.AdamW(params)
        original = torch.get_num_threads()
        torch.set_num_threads(threads)
        train(optimizer, range(2))
        torch.set_num_threads(original)
        return tensors(optimizer)

    assert_same(run(1), run(3))


@each_case
def test_a_step_that_fails_changes_nothing(name, options):
    params = make_params()
    optimizer = getattr(optim, name)([{"params": params[:3]}, {"params": params[3:]}], **options)
    for _ in range(2):  # Before there is state, and after.
        before = tensors(optimizer)
        set_grads(0, params)
        params[-1].grad.data = params[-1].grad[1:]
        with pytest.raises(ValueError, match=r"argument 'g'.*in call 3 of 3"):
            optimizer.step()
        assert_same(tensors(optimizer), before)
        train(optimizer, range(1))


def test_autograd_sees_the_write():
    (p,) = make_params(shapes=[(4,)])
    loss = (p * p).sum()
    train(optim.AdamW([p]), range(1))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda p: optim.Adam(p, lr=-1), ValueError, "lr must be 0 or more"),
        (lambda p: optim.Adam([{"params": p, "eps": math.nan}]), ValueError, "eps must be"),
        (lambda p: optim.AdamW(p, betas=(0.9, 1)), ValueError, "betas must be"),
        (lambda p: optim.Lion(p, betas=(0.9,)), ValueError, "betas must be"),
        (lambda p: optim.SGD(p, nesterov=True), ValueError, "nesterov needs"),
        (lambda p: optim.Adagrad(p, differentiable=True), ValueError, "not supported"),
        (lambda p: optim.Adam(p, max_grad_norm=0), ValueError, "max_grad_norm must be"),
        (lambda p: optim.Adam(p, state_dtype=F16), TypeError, "state of a torch.bfloat16"),
        (lambda p: optim.Adam(p, state_dtype=BF16, mixed_precision=True), ValueError, "float32"),
        (lambda p: optim.Adam(clones(p, torch.float64)), TypeError, "has type torch.float64"),
        (lambda p: optim.SGD([torch.nn.Parameter(p[0].to("meta"))]), ValueError, "device 'meta'"),
        (lambda p: optim.Adam(p).step(loss_scale=0), ValueError, "loss_scale must be"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make(make_params(BF16, [(2,)]))


# The fused mixed-precision step.


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
@pytest.mark.parametrize("max_grad_norm", [None, 1.0, 1e6])
@pytest.mark.parametrize(("name", "options"), [c for c in CASES if "Adam" in c[0]], ids=str)
def test_mixed_precision_matches_the_separate_operations(name, options, dtype, max_grad_norm):
    params = make_params(dtype) + make_params(F32, [(11,)])
    exact = clones(params, torch.float64)
    # Adam's L2 decay would cancel against gradients clipped to its size, and amplify rounding.
    options = {**options, "eps": 1e-2}
    fused = getattr(optim, name)
    ours = fused(params, **options, mixed_precision=True, max_grad_norm=max_grad_norm)
    theirs = peer(name)(exact, **options)
    for seed in range(3):
        set_grads(seed, params, exact, scale=1000)
        ours.step(loss_scale=1000)
        for q in exact:
            q.grad /= 1000
        norm = torch.nn.utils.clip_grad_norm_(exact, max_grad_norm or math.inf)
        theirs.step()
        assert not ours.skipped
        assert ours.grad_norm == pytest.approx(norm.item(), rel=1e-12)

    states = tensors(ours)
    for state in states[:-1]:
        assert_same(state["param"], state["master"].to(dtype))
        state["param"] = state.pop("master")
    assert_near(states, tensors(theirs), roundings=16)


@pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan])
def test_a_gradient_that_is_not_finite_skips_the_step(dtype, bad):
    params = make_params(dtype)
    optimizer = optim.AdamW([{"params": params[:4]}, {"params": params[4:]}], mixed_precision=True)
    for position in (0, -1):
        before = tensors(optimizer)
        set_grads(0, params)
        params[-1].grad[position] = bad
        optimizer.step()
        assert optimizer.skipped
        assert not math.isfinite(optimizer.grad_norm)
        assert_same(tensors(optimizer), before)
        train(optimizer, range(1))
        assert not optimizer.skipped


@pytest.mark.parametrize("magnitude", [2.0**100, 2.0**-100])
def test_the_norm_neither_overflows_nor_underflows(magnitude):
    (p,) = make_params(BF16, [(100,)])
    p.grad = torch.full_like(p, magnitude)
    optimizer = optim.AdamW([p], max_grad_norm=1.0)
    optimizer.step()
    assert (optimizer.skipped, optimizer.grad_norm) == (False, 10 * magnitude)


def test_master_weights_gather_small_steps_and_follow_outside_changes():
    p = torch.nn.Parameter(torch.ones(2, dtype=BF16))
    p.grad = torch.ones_like(p)
    optimizer = optim.Adam([p], lr=1e-4, mixed_precision=True)
    for _ in range(100):
        optimizer.step()
    assert p.tolist() == [0.98828125] * 2
    p.detach()[0] = 3
    optimizer.step()
    assert optimizer.state[p]["master"].tolist() == pytest.approx([2.9999, 0.9899], abs=1e-5)


def test_grad_scaler_drives_the_fused_step():
    params = make_params(F16, [(40,)])
    by_hand = optim.AdamW(clones(params), mixed_precision=True)
    optimizer = optim.AdamW(params, mixed_precision=True)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**16)
    skips = []
    for _ in range(3):
        optimizer.zero_grad()
        scaler.scale(params[0].float().sum()).backward()
        by_hand.param_groups[0]["params"][0].grad = params[0].grad.clone()
        by_hand.step(loss_scale=scaler.get_scale())
        scaler.step(optimizer)
        scaler.update()
        skips.append(optimizer.skipped)
    assert skips == [True, False, False]
    assert optimizer.grad_norm == pytest.approx(math.sqrt(40))
    assert_same(tensors(optimizer), tensors(by_hand))


# Rollback.


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (F32, {"bias_correction": False, "maximize": True}),
        (F32, {"max_grad_norm": 100.0}),
        (BF16, {"mixed_precision": True}),
    ],
    ids=str,
)
def test_rollback_undoes_a_step(name, dtype, options):
    optimizer = getattr(optim, name)(make_params(dtype), lr=0.01, weight_decay=0.1, **options)
    train(optimizer, range(2))
    before = tensors(optimizer)
    train(optimizer, [2])
    optimizer.param_groups[0]["lr"] = 1.0  # As a scheduler would.
    optimizer.rollback()
    after = tensors(optimizer)
    if dtype == BF16:
        for state in before + after:
            assert_same(state.pop("param"), state["master"].to(dtype))
    assert_near(after, before, roundings=8)
    with pytest.raises(RuntimeError, match="no step to roll back"):
        optimizer.rollback()


@pytest.mark.parametrize(("dtype", "state_dtype"), PAIRS, ids=str)
@pytest.mark.parametrize("earlier_steps", [0, 1])
def test_rollback_leaves_no_negative_second_moment(dtype, state_dtype, earlier_steps):
    (p,) = make_params(dtype, [(1000,)])
    optimizer = optim.AdamW([p], state_dtype=state_dtype)
    p.grad = torch.zeros_like(p)
    for _ in range(earlier_steps):
        optimizer.step()
    train(optimizer, [0])
    optimizer.rollback()
    state = optimizer.state[p]
    assert state["step"] == earlier_steps
    assert state["exp_avg_sq"].min() == 0
    assert state["exp_avg_sq"].max() <= earlier_steps * torch.finfo(state_dtype).eps


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"amsgrad": True}, RuntimeError, "AMSGrad cannot be rolled back"),
        ({"betas": (0.0, 0.9)}, ValueError, "0 < beta1 < 1"),
        ({"lr": 0.5, "weight_decay": 2}, ValueError, "cannot be undone"),
    ],
)
def test_rollback_refuses_what_it_cannot_undo(options, error, message):
    first, second = make_params(shapes=[(5,), (5,)])
    optimizer = optim.AdamW([{"params": [first]}, {"params": [second], **options}])
    train(optimizer, range(2))
    before = tensors(optimizer)
    with pytest.raises(error, match=message):
        optimizer.rollback()
    optimizer.zero_grad()
    with pytest.raises(RuntimeError, match="one was cleared"):
        optimizer.rollback()
    assert_same(tensors(optimizer), before)
