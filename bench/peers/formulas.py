"""Each kernel in PyTorch's operations: what `torch.compile` compiles, and all results must match.

A formula takes the kernel's arguments, and returns what the kernel writes. It leaves `Out`s alone.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bench.peers.cases import LAYER_NORM_EPS, RMS_NORM_EPS


def _rope(x1: Tensor, x2: Tensor, cos: Tensor, sin: Tensor, *_: Tensor) -> Any:
    return (x1 * cos - x2 * sin).to(x1.dtype), (x2 * cos + x1 * sin).to(x1.dtype)


def _quantize(x: Tensor, *_: Tensor) -> Any:
    scale = x.abs().amax(1).float() / 127
    return (x / scale[:, None]).round().to(torch.int8), scale


def _cross_entropy_grad(x: Tensor, target: Tensor, grad_loss: Tensor, _: Tensor) -> Any:
    p = x.float().softmax(1)
    is_target = torch.arange(x.shape[1]) == target[:, None]
    return (torch.where(is_target, p - 1, p) * grad_loss[:, None]).to(x.dtype)


def _add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, _: Tensor) -> Any:
    return residual.add_(x), torch.rms_norm(residual, weight.shape, weight, RMS_NORM_EPS)


FORMULAS: dict[str, Callable[..., Any]] = {
    "accumulate": lambda dst, src: dst.add_(src),
    "axpy": lambda a, x, y: y.add_(x, alpha=a),
    "gelu": lambda x, _: functional.gelu(x),
    "gelu_tanh": lambda x, _: functional.gelu(x, approximate="tanh"),
    "silu": lambda x, _: functional.silu(x),
    "swiglu": lambda gate, up, _: functional.silu(gate) * up,
    "cast": lambda x, y: x.to(y.dtype),
    "rope": _rope,
    "sum": lambda x, _: x.sum(dtype=torch.float32),
    "dot": lambda x, y, _: (x.float() * y).sum(),
    "sum_exact": lambda x, _: x.sum(dtype=torch.float64).float(),
    "sum_unordered": lambda x, total: total.add_(x.sum(dtype=torch.float64)),
    "quantize": _quantize,
    "dequantize": lambda q, scale, y: (q * scale[:, None]).to(y.dtype),
    "embedding": lambda indices, weight, _: functional.embedding(indices, weight),
    "softmax": lambda x, _: x.softmax(1),
    "log_softmax": lambda x, _: x.log_softmax(1),
    "cross_entropy": lambda x, t, _: functional.cross_entropy(x.float(), t, reduction="none"),
    "cross_entropy_grad": _cross_entropy_grad,
    "layer_norm": lambda x, w, b, _: torch.layer_norm(x, w.shape, w, b, LAYER_NORM_EPS),
    "rms_norm": lambda x, w, _: torch.rms_norm(x, w.shape, w, RMS_NORM_EPS),
    "add_rms_norm": _add_rms_norm,
    "row_sum": lambda x, _: x.sum(1, dtype=torch.float32),
    "column_sum": lambda x, _: x.sum(0, dtype=torch.float32),
    "mean": lambda x, _: x.mean(1, dtype=torch.float32),
    "variance": lambda x, _: x.float().var(1),
    "norm": lambda x, _: torch.linalg.vector_norm(x, dim=1, dtype=torch.float32),
    "min": lambda x, _: x.amin(1),
    "max": lambda x, _: x.amax(1),
    "argmax": lambda x, _: x.argmax(1),
}
