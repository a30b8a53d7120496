"""NumPy, on f32: it computes on 16-bit floats one element at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.peers.cases import LAYER_NORM_EPS, RMS_NORM_EPS
from bench.peers.problem import Problem, as_numpy
from bench.peers.timing import Contender

Array = Any


def _silu(x: Array, y: Array) -> Array:
    np.exp(np.negative(x, y), y)
    return np.divide(x, np.add(y, 1, y), y)


def _gelu_tanh(x: Array, y: Array) -> None:
    np.multiply(x, x, y)
    y *= 0.035677408136300125
    y += 0.7978845608028654
    np.tanh(np.multiply(y, x, y), y)
    y += 1
    y *= x
    y *= 0.5


def _rope(x1: Array, x2: Array, cos: Array, sin: Array, y1: Array, y2: Array) -> None:
    np.subtract(np.multiply(x1, cos, y1), np.multiply(x2, sin, y2), y1)
    np.add(np.multiply(x2, cos, y2), x1 * sin, y2)


def _quantize(x: Array, q: Array, scale: Array) -> None:
    np.divide(np.abs(x).max(1), 127, scale)
    np.rint(x / scale[:, None], q, casting="unsafe")


def _shifted(x: Array, y: Array = None) -> Array:
    return np.subtract(x, x.max(1, keepdims=True), y)


def _softmax(x: Array, y: Array) -> None:
    np.exp(_shifted(x, y), y)
    y *= 1 / y.sum(1, keepdims=True)


def _log_softmax(x: Array, y: Array) -> None:
    y -= np.log(np.exp(_shifted(x, y)).sum(1, keepdims=True))


def _cross_entropy(x: Array, target: Array, loss: Array) -> None:
    shifted = _shifted(x)
    chosen = shifted[np.arange(len(x)), target]
    np.subtract(np.log(np.exp(shifted, shifted).sum(1)), chosen, loss)


def _cross_entropy_grad(x: Array, target: Array, grad_loss: Array, y: Array) -> None:
    np.exp(_shifted(x, y), y)
    y *= (grad_loss / y.sum(1))[:, None]
    y[np.arange(len(x)), target] -= grad_loss


def _rms_norm(x: Array, weight: Array, y: Array, eps: float = RMS_NORM_EPS) -> None:
    np.multiply(x, (np.vecdot(x, x)[:, None] / x.shape[1] + eps) ** -0.5, y)
    y *= weight


def _layer_norm(x: Array, weight: Array, bias: Array, y: Array) -> None:
    _rms_norm(np.subtract(x, x.mean(1, keepdims=True), y), weight, y, LAYER_NORM_EPS)
    y += bias


_sum = np.add.reduce
_WAYS: dict[str, Callable[..., Any]] = {
    "accumulate": lambda dst, src: np.add(dst, src, dst),
    "axpy": lambda a, x, y: np.add(y, a * x, y),
    "gelu_tanh": _gelu_tanh,
    "silu": _silu,
    "swiglu": lambda gate, up, y: np.multiply(_silu(gate, y), up, y),
    "cast": lambda x, y: np.copyto(y, x, "unsafe"),
    "rope": _rope,
    "sum": lambda x, total: _sum(x, None, None, total),
    "dot": lambda x, y, total: total.fill(np.vdot(x, y)),
    "sum_exact": lambda x, total: total.fill(_sum(x, None, np.float64)),
    "sum_unordered": lambda x, total: np.add(total, _sum(x, None, np.float64), total),
    "quantize": _quantize,
    "dequantize": lambda q, scale, y: np.multiply(q, scale[:, None], y),
    "embedding": lambda indices, weight, y: weight.take(indices, 0, y, "clip"),
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "cross_entropy": _cross_entropy,
    "cross_entropy_grad": _cross_entropy_grad,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    "add_rms_norm": lambda x, r, weight, y: _rms_norm(np.add(r, x, r), weight, y),
    "row_sum": lambda x, y: _sum(x, 1, None, y),
    "column_sum": lambda x, y: _sum(x, 0, None, y),
    "mean": lambda x, y: np.divide(_sum(x, 1, None, y), x.shape[1], y),
    "variance": lambda x, y: x.var(1, out=y, ddof=1),
    "norm": lambda x, y: np.sqrt(np.vecdot(x, x, y), y),
    "min": lambda x, y: np.minimum.reduce(x, 1, None, y),
    "max": lambda x, y: np.maximum.reduce(x, 1, None, y),
    "argmax": lambda x, y: x.argmax(1, y),
}


def contenders(problem: Problem) -> Iterator[Contender]:
    if problem.case.dtype == "f32" and (way := _WAYS.get(problem.case.kernel)):
        yield Contender("NumPy", "NumPy", partial(way, *map(as_numpy, problem.arguments)))
