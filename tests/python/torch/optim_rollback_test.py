"""Undoing a step of Adam."""

import pytest
import torch
from optim_support import BF16, F32, PAIRS, assert_near, assert_same, make_params, tensors, train

from lanewise import optim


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
