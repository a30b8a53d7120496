"""The fused mixed-precision step."""

import math

import pytest
import torch
from optim_support import (
    BF16,
    CASES,
    F16,
    F32,
    assert_near,
    assert_same,
    clones,
    make_params,
    peer,
    set_grads,
    tensors,
    train,
)

from lanewise import optim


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
