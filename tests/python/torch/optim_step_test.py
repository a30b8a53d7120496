"""A step of lanewise.optim as a whole: threads, hooks, autograd and failures."""

import math

import pytest
import torch
from optim_support import (
    BF16,
    F16,
    assert_near,
    assert_same,
    clones,
    each_case,
    make_params,
    peer,
    set_grads,
    tensors,
    train,
)
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

import lanewise as lw
from lanewise import optim


def stepped(params, threads):
    optimizer = optim.AdamW(params)
    original = torch.get_num_threads(), lw.threads()
    torch.set_num_threads(threads)
    lw.set_threads(threads)
    train(optimizer, range(2))
    torch.set_num_threads(original[0])
    lw.set_threads(original[1])
    return tensors(optimizer)


@pytest.mark.parametrize("shared", [False, True])
def test_many_tensors_give_the_same_bits_on_any_threads(shared):
    def run(threads):
        params = make_params(shapes=[(n * 37 % 6000,) for n in range(300)] + [(200_000,)])
        if shared:  # Steps on one memory must come one after another.
            params = [torch.nn.Parameter(params[-1].detach()[: len(p)]) for p in params]
        return stepped(params, threads)

    assert_same(run(1), run(3))


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("shapes", [[(8193,)], [(0,), (3, 4099), (), (70_001,), (0,), (5,)]])
def test_a_tensor_that_is_cut_between_threads_steps_once(threads, shapes):
    whole = stepped(make_params(BF16, shapes), threads=1)
    assert_same(stepped(make_params(BF16, shapes), threads), whole)


def test_hooks_and_the_profiler_see_steps():
    optimizer = optim.Lion(make_params(shapes=[(4,)]))
    seen = []
    for register in (
        optimizer.register_step_pre_hook,
        optimizer.register_step_post_hook,
        register_optimizer_step_pre_hook,
        register_optimizer_step_post_hook,
    ):
        with register(lambda called, *_: seen.append(called)):
            train(optimizer, range(1))
    assert seen == [optimizer] * 4
    with torch.profiler.profile() as profile:
        train(optimizer, range(1))
    assert [event.name for event in profile.events()].count("Optimizer.step#Lion.step") == 1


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


def test_errors_name_the_parameter():
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.Linear(3, 2).double())
    with pytest.raises(TypeError, match=r"parameter '1\.weight' has type"):
        optim.Adam(model.named_parameters())
    optimizer = optim.Adam(model[0].parameters())
    with pytest.raises(TypeError, match="parameter 0 of group 1 has type"):
        optimizer.add_param_group({"params": model[1].parameters()})
    train(optimizer, range(1))
    optimizer.state[model[0].weight]["exp_avg_sq"].t_()
    with pytest.raises(ValueError, match=r"parameter 0 of group 0 .* its 'exp_avg_sq' has \[2, 3"):
        optimizer.step()


@pytest.mark.parametrize(
    "option", [{"mixed_precision": True}, {"max_grad_norm": 1.0}, {"state_dtype": BF16}], ids=str
)
def test_a_group_cannot_have_an_option_of_the_optimizer(option):
    groups = [{"params": make_params(BF16, [(2,)]), **option}]
    with pytest.raises(ValueError, match="cannot differ between groups"):
        optim.AdamW(groups)
    optim.AdamW(groups, **option)


def test_hooks_fire_once_for_a_subclass():
    class Mine(optim.AdamW):
        def step(self, closure=None):
            return super().step(closure)

    optimizer = Mine(make_params(shapes=[(4,)]))
    seen = []
    optimizer.register_step_post_hook(lambda called, *_: seen.append(called))
    train(optimizer, range(1))
    assert seen == [optimizer]


@each_case
@pytest.mark.filterwarnings("ignore:optimizer contains a parameter group with duplicate")
def test_a_parameter_that_is_listed_twice_steps_twice(name, options):
    def run(kind):
        optimizer = kind(make_params(shapes=[(37,)]) * 2, lr=0.1, **options)
        train(optimizer, range(2))
        return tensors(optimizer)

    assert_near(run(getattr(optim, name)), run(peer(name)), roundings=24)


def test_adagrad_refuses_to_make_a_gradient_dense_without_eps():
    table = torch.nn.Parameter(torch.zeros(3, 2))
    table.grad = torch.eye(3, 2).to_sparse()
    with pytest.raises(ValueError, match="needs eps above 0"):
        optim.Adagrad([table], eps=0, weight_decay=0.1).step()
    assert not table.any()
