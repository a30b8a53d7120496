"""Prints where DeepSpeed's own ops and Lanewise's differ. The first run compiles DeepSpeed's."""

from collections.abc import Iterator
from typing import Any

import torch
from deepspeed.ops import op_builder

from lanewise.deepspeed import CpuAdagrad, CpuAdam, CpuLion

SIZE = 1003  # Leaves a tail after any vector.
LR = 0.01


def make_tensors(dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """Parameters, gradients and two moments."""
    torch.manual_seed(0)
    return [t.to(dtype) for t in (*torch.randn(3, SIZE), torch.rand(SIZE))]


def observe(adam: Any, adagrad: Any, lion: Any) -> Iterator[tuple[str, object]]:
    for decoupled, corrected in ((True, True), (False, True), (True, False)):
        adam.create_adam(0, LR, 0.9, 0.999, 1e-8, 0.1, decoupled, False)
        tensors = make_tensors()
        for function in (adam.adam_update, adam.adam_rollback):
            function(0, 3, LR, 0.9, 0.999, 1e-8, 0.1, corrected, *tensors)
        error = (tensors[0] - make_tensors()[0]).abs().max().item()
        yield f"error in weights after a rollback, {decoupled=}, {corrected=}", f"{error:.1e}"
    half = make_tensors(torch.bfloat16)
    yield "rollback of bf16 returns", adam.adam_rollback(0, 3, LR, 0.9, 0.999, 1e-8, 0, True, *half)

    p, g, _, v = make_tensors()
    adagrad.create_adagrad(0, LR, 1e-10, 0.1, False)
    adagrad.adagrad_update(0, 1, LR, 1e-10, 0.1, p, g, v)
    yield "gradients that Adagrad overwrites", int((g != make_tensors()[1]).sum())

    p, g, m, _ = make_tensors()
    lion.create_lion(0, LR, 0.9, 0.99, 0.0, False)
    lion.lion_update(0, 1, LR, 0.9, 0.99, 0.0, p, g.zero_(), m.zero_())
    yield "weights that Lion moves with no gradient", int((p != make_tensors()[0]).sum())
    lion.lion_update(0, 1, LR, 0.9, 0.99, 0.0, p, g.fill_(torch.nan), m)
    yield "weights that a NaN gradient makes NaN in Lion", int(p.isnan().sum())


def results(adam: Any, adagrad: Any, lion: Any) -> Iterator[tuple[str, torch.Tensor]]:
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        p, g, m, v = make_tensors(dtype)
        adam.adam_update(0, 3, LR, 0.9, 0.999, 1e-8, 0.1, True, p, g, m, v)
        yield f"AdamW, {dtype}", torch.cat([p, m, v])
        p, g, m, v = make_tensors(dtype)
        adagrad.adagrad_update(0, 1, LR, 1e-10, 0.1, p, g, v)
        yield f"Adagrad, {dtype}", torch.cat([p, v])
        p, g, m, v = make_tensors(dtype)
        lion.lion_update(0, 1, LR, 0.9, 0.99, 0.1, p, g, m)
        yield f"Lion, {dtype}", torch.cat([p, m])


def main() -> None:
    builders = (op_builder.CPUAdamBuilder, op_builder.CPUAdagradBuilder, op_builder.CPULionBuilder)
    theirs = [builder().load() for builder in builders]
    ours = [CpuAdam(), CpuAdagrad(), CpuLion()]
    for (what, a), (_, b) in zip(observe(*theirs), observe(*ours), strict=True):
        print(f"{what}: DeepSpeed {a}, Lanewise {b}")
    for (what, x), (_, y) in zip(results(*theirs), results(*ours), strict=True):
        print(f"largest difference after a step of {what}: {(x - y).abs().max().item():.1e}")


if __name__ == "__main__":
    main()
