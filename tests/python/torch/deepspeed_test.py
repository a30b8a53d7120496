"""DeepSpeed's own optimizer classes and its ZeRO engine, running on Lanewise's ops."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import lanewise.deepspeed
from lanewise import optim

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
PAIRS = [(F32, F32), (F16, F32), (BF16, F32), (F16, F16), (BF16, BF16)]

assert_same = partial(torch.testing.assert_close, rtol=0, atol=0)


@pytest.fixture(scope="module")
def ops():
    import cpuinfo
    import deepspeed.ops.adagrad
    import deepspeed.ops.lion

    lanewise.deepspeed.install()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cpuinfo, "get_cpu_info", dict)  # Each optimizer would spend a second on it.
        yield deepspeed.ops


def twins(dtype=F32):
    torch.manual_seed(0)
    first = [torch.nn.Parameter(t.to(dtype)) for t in (torch.randn(1003), torch.randn(5, 9).T)]
    second = [torch.nn.Parameter(p.detach().clone()) for p in first]
    for p, q in zip(first, second, strict=True):
        p.grad = torch.randn_like(p)
        q.grad = p.grad.clone()
    return first, second


# optim_test.py compares lanewise.optim with PyTorch.
@pytest.mark.parametrize(("dtype", "state_dtype"), PAIRS, ids=str)
@pytest.mark.parametrize("name", ["Adam", "AdamW", "Adagrad", "Lion"])
def test_deepspeeds_classes_match_lanewise_optim(ops, name, dtype, state_dtype):
    adam = {"betas": (0.8, 0.9), "eps": 1e-3}
    kind, options = {
        "Adam": (partial(ops.adam.DeepSpeedCPUAdam, adamw_mode=False), adam),
        "AdamW": (ops.adam.DeepSpeedCPUAdam, {**adam, "bias_correction": False}),
        "Adagrad": (ops.adagrad.DeepSpeedCPUAdagrad, {"eps": 1e-3}),
        "Lion": (ops.lion.DeepSpeedCPULion, {"betas": (0.7, 0.8)}),
    }[name]
    options = {**options, "lr": 0.05, "weight_decay": 0.2}
    first, second = twins(dtype)
    theirs = kind(first, **options, fp32_optimizer_states=state_dtype == F32)
    ours = getattr(optim, name)(second, **options, state_dtype=state_dtype)
    for _ in range(3):
        theirs.step()
        ours.step()
        for p in first + second:
            p.grad = p.grad.flip(0)
    assert_same(first, second)
    assert not torch.equal(first[0], twins(dtype)[0][0])


@pytest.mark.parametrize("adamw_mode", [False, True])
@pytest.mark.parametrize("copies", [False, True])
def test_scaled_steps_and_copies_keep_the_bits(ops, adamw_mode, copies):
    (p, _), (q, _) = twins()
    q.grad *= 0.3
    pieces = []
    hooks = (
        100,
        lambda param, start, count: torch.empty(count, dtype=BF16),
        lambda param, start, count, out: pieces.append(out),
    )
    make = partial(ops.adam.DeepSpeedCPUAdam, weight_decay=0.1, adamw_mode=adamw_mode)
    scaled, plain = make([p]), make([q])
    for _ in range(2):
        pieces.clear()
        scaled.step(grad_scale=0.3, bf16_copy=hooks if copies else None)
        plain.step()
    assert_same((p, scaled.state[p]), (q, plain.state[q]))
    if copies:
        assert_same(torch.cat(pieces), p.detach().to(BF16))


@pytest.mark.parametrize("adamw_mode", [False, True])
@pytest.mark.parametrize("bias_correction", [False, True])
def test_rollback(ops, adamw_mode, bias_correction):
    (p, _), _ = twins()
    optimizer = ops.adam.DeepSpeedCPUAdam(
        [p], lr=0.05, weight_decay=0.1, adamw_mode=adamw_mode, bias_correction=bias_correction
    )
    optimizer.step_subgroup(0)
    state = optimizer.state[0]
    live = [p.detach(), state["exp_avg"], state["exp_avg_sq"]]
    before = [tensor.clone() for tensor in live]
    p.grad = torch.randn_like(p)
    optimizer.step_subgroup(0)
    optimizer.rollback_subgroup(0)
    torch.testing.assert_close(live, before, rtol=1e-6, atol=1e-7)


def test_misuse_is_refused(ops):
    op = ops.op_builder.CPUAdamBuilder().load()
    p, g, m, v = torch.ones(4, 8)
    update = partial(op.adam_update, 99, 1, 1e-3, 0.9, 0.999, 1e-8, 0.0, True)
    op.create_adam(99, 1e-3, 0.9, 0.999, 1e-8, 0.0, True, False)
    with pytest.raises(ValueError, match="argument 'g'"):
        update(p, g[1:], m, v)
    with pytest.raises(TypeError, match="'g'"):
        update(p, g.half(), m, v)
    assert p.tolist() == [1] * 8
    assert update(torch.nn.Parameter(p), g.view(2, 4), m, v) == 0
    op.destroy_adam(99)
    with pytest.raises(ValueError, match="call create_adam first"):
        update(p, g, m, v)
    with pytest.raises(NotImplementedError, match="ZenFlow"):
        op.zenflow_adam_create(0, [0])


def test_odd_arguments_give_the_plain_step(ops):
    op = ops.op_builder.CPULionBuilder().load()
    plain = [torch.linspace(-1, 1, 6) * scale for scale in (1, -2, 3)]
    p, g, m = (tensor.clone() for tensor in plain)
    op.lion_update(0, 1, 0.5, 0.5, 0.25, 1.0, *plain)

    p.requires_grad_()
    negated = torch.complex(g, -g).conj().imag
    with pytest.raises(ValueError, match="lazily negated"):
        op.lion_update(0, 1, 0.5, 0.5, 0.25, 1.0, p, negated, m)
    with pytest.raises(TypeError, match="'beta1' must be a float"):
        op.lion_update(0, 1, 0.5, "0.5", 0.25, 1.0, p, g, m)
    stepped = g.repeat_interleave(2)[::2]
    op.lion_update(0, 1, torch.tensor([0.5]), 0.5, 0.25, 1, p.view(3, 2), stepped, m.view(2, 3))
    assert_same([p, g, m], plain)
    assert p._version > 0


def test_zero_trains_on_two_ranks_with_no_compiler(tmp_path):
    here = Path(__file__).parent
    environment = {
        **os.environ,
        "CXX": "false",
        "TORCH_EXTENSIONS_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([*sys.path, str(here.parents[2] / "examples/optim")]),
    }
    command = [sys.executable, here / "zero_ranks.py"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("ZeRO matches") == 2 * 5
    assert not list(tmp_path.iterdir())
