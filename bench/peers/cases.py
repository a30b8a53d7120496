"""Library kernels, and the fastest way to get the same result from PyTorch and from NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

import lanewise as lw

Call = Callable[[], object]

# Rows and their length, two shapes for each place that an f32 input and output fit in.
SHAPES = {
    "L1": [(3, 771), (200, 10)],
    "L2": [(61, 1000), (1, 50257)],
    "L3": [(500, 3001), (12000, 100)],
    "memory": [(500, 50257), (32000, 768)],
}


@dataclass(frozen=True)
class Case:
    kernel: Callable[..., object]
    arguments: tuple[torch.Tensor, ...]  # The output comes last.
    pytorch: Callable[[], torch.Tensor]
    numpy: Callable[[Any], object] | None = None  # Takes the first argument.


def cases(shape: tuple[int, int], dtype: torch.dtype) -> dict[str, Case]:
    """A peer's elementwise operations get an output to write, where they take one."""
    rows, n = shape
    x, up = (torch.randn(shape, dtype=dtype) for _ in range(2))
    weight, bias = (torch.randn(n, dtype=dtype) for _ in range(2))
    y, out = (torch.empty_like(x) for _ in range(2))
    per_row, per_column, total = torch.empty(rows), torch.empty(n), torch.empty(())
    labels, position = (torch.randint(n, (rows,)) for _ in range(2))
    k, gelu = lw.kernels, torch._C._nn.gelu
    return {
        "softmax": Case(k.softmax, (x, y), lambda: torch.softmax(x, 1, out=out)),
        "log_softmax": Case(k.log_softmax, (x, y), lambda: torch.log_softmax(x, 1, out=out)),
        "cross_entropy": Case(
            k.cross_entropy,
            (x, labels, per_row),
            lambda: functional.cross_entropy(x, labels, reduction="none"),
        ),
        "layer_norm": Case(
            k.layer_norm, (x, weight, bias, y), lambda: torch.layer_norm(x, (n,), weight, bias)
        ),
        "rms_norm": Case(k.rms_norm, (x, weight, y), lambda: torch.rms_norm(x, (n,), weight)),
        "gelu": Case(k.gelu, (x, y), lambda: gelu(x, out=out)),
        "gelu_tanh": Case(k.gelu_tanh, (x, y), lambda: gelu(x, approximate="tanh", out=out)),
        "swiglu": Case(k.swiglu, (x, up, y), lambda: torch._C._nn.silu(x, out=out).mul_(up)),
        "sum": Case(k.sum, (x, total), x.sum, lambda a: a.sum()),
        "row_sum": Case(k.row_sum, (x, per_row), lambda: x.sum(1), lambda a: a.sum(1)),
        "column_sum": Case(k.column_sum, (x, per_column), lambda: x.sum(0), lambda a: a.sum(0)),
        "argmax": Case(k.argmax, (x, position), lambda: x.argmax(1), lambda a: a.argmax(1)),
    }
