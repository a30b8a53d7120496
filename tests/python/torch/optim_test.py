"""lanewise.optim, element by element against PyTorch's optimizers and Lion's formula."""

import math

import pytest
import torch
from optim_support import (
    F32,
    PAIRS,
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

from lanewise import optim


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


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adagrad", {"lr_decay": 0.5, "maximize": True}),
        ("Adagrad", {"eps": 0}),
        ("SGD", {}),
        ("SGD", {"momentum": 0.9}),
    ],
    ids=str,
)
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
