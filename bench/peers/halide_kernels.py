"""The kernels in Halide.

Each takes the schedule, the type of its first output and its inputs' elements, widened to f32.
"""

from collections.abc import Callable
from typing import Any

import halide as hl

from bench.peers.cases import LAYER_NORM_EPS, RMS_NORM_EPS
from bench.peers.halide_schedule import Expr, Rows

f32 = hl.f32


def _map(function: Callable[..., Expr], in_place: bool = False) -> Callable[..., Any]:
    return lambda s, t, *inputs: s.matrices([hl.cast(t, function(*inputs))], in_place)


def _gated(x: Expr, z: Expr) -> Expr:
    return x / (1 + hl.exp(-z))


def _rope(s: Rows, t: Any, x1: Expr, x2: Expr, cos: Expr, sin: Expr) -> Any:
    return s.matrices([hl.cast(t, x1 * cos - x2 * sin), hl.cast(t, x2 * cos + x1 * sin)])


def _quantize(s: Rows, t: Any, x: Expr) -> Any:
    scale = s.once(s.reduce("max", hl.abs(x)) / 127)
    return s.matrices([hl.cast(t, hl.i32(hl.round(x * s.once(1 / scale)))), scale])


def _softmax(s: Rows, x: Expr) -> Expr:
    e = s.stage(hl.exp(x - s.reduce("max", x)))
    return e * s.once(1 / s.reduce("sum", e))


def _log_sum_exp(s: Rows, x: Expr) -> Expr:
    top = s.reduce("max", x)
    return s.once(top + hl.log(s.reduce("sum", hl.exp(x - top))))


def _element_at(s: Rows, x: Expr, j: Expr, i: Expr) -> Expr:
    element = hl.Func()
    element[s.j, s.i] = x
    return element[j, i]


def _position(index: Expr, size: int) -> Expr:
    return hl.unsafe_promise_clamped(hl.i32(index), 0, size - 1)


def _cross_entropy_grad(s: Rows, t: Any, x: Expr, target: Expr, grad_loss: Expr) -> Any:
    p = _softmax(s, x)
    return s.matrices([hl.cast(t, hl.select(s.j == hl.i32(target), p - 1, p) * grad_loss)])


def _centered(s: Rows, x: Expr) -> Expr:
    return x - s.once(s.reduce("sum", x) / s.n)


def _normalized(s: Rows, x: Expr, eps: float) -> Expr:
    return x * s.once(1 / hl.sqrt(s.reduce("sum", x * x) / s.n + f32(eps)))


def _layer_norm(s: Rows, t: Any, x: Expr, weight: Expr, bias: Expr) -> Any:
    return s.matrices([hl.cast(t, _normalized(s, _centered(s, x), LAYER_NORM_EPS) * weight + bias)])


def _add_rms_norm(s: Rows, t: Any, x: Expr, residual: Expr, weight: Expr) -> Any:
    total = s.stage(x + residual)
    y = _normalized(s, total, RMS_NORM_EPS) * weight
    return s.matrices([hl.cast(t, total), hl.cast(t, y)], in_place=True)


def _variance(s: Rows, _: Any, x: Expr) -> Any:
    deviation = _centered(s, x)
    return s.per_row(s.reduce("sum", deviation * deviation) / (s.n - 1))


def _argmax(s: Rows, t: Any, x: Expr) -> Any:
    return s.per_row(hl.cast(t, s.reduce("min", hl.select(x == s.reduce("max", x), s.j, s.n))))


PIPELINES: dict[str, Callable[..., Any]] = {
    "accumulate": _map(lambda dst, src: dst + src, in_place=True),
    "axpy": _map(lambda a, x, y: y + a * x, in_place=True),
    "gelu": _map(lambda x: f32(0.5) * x * (1 + hl.erf(x * f32(0.5**0.5)))),
    "gelu_tanh": _map(lambda x: _gated(x, x * (f32(0.0713548163) * x * x + f32(1.5957691216)))),
    "silu": _map(lambda x: _gated(x, x)),
    "swiglu": _map(lambda gate, up: _gated(gate * up, gate)),
    "cast": _map(lambda x: x),
    "rope": _rope,
    "sum": lambda s, t, x: s.total(x, f32),
    "dot": lambda s, t, x, y: s.total(x * y, f32),
    "sum_exact": lambda s, t, x: s.total(hl.f64(x), f32),
    "sum_unordered": lambda s, t, x, total: s.total(hl.f64(x), lambda sum_: total + sum_),
    "quantize": _quantize,
    "dequantize": _map(lambda q, scale: f32(q) * scale),
    "embedding": lambda s, t, index, weight: s.matrices(
        [hl.cast(t, _element_at(s, weight, s.j, _position(index, s.rows)))]
    ),
    "softmax": lambda s, t, x: s.matrices([hl.cast(t, _softmax(s, x))]),
    "log_softmax": lambda s, t, x: s.matrices([hl.cast(t, x - _log_sum_exp(s, x))]),
    "cross_entropy": lambda s, t, x, target: s.per_row(
        _log_sum_exp(s, x) - _element_at(s, x, _position(target, s.n), s.i)
    ),
    "cross_entropy_grad": _cross_entropy_grad,
    "layer_norm": _layer_norm,
    "rms_norm": lambda s, t, x, w: s.matrices([hl.cast(t, _normalized(s, x, RMS_NORM_EPS) * w)]),
    "add_rms_norm": _add_rms_norm,
    "row_sum": lambda s, t, x: s.per_row(s.reduce("sum", x)),
    "column_sum": lambda s, t, x: s.per_row(s.reduce("sum", x)),  # Of the transpose.
    "mean": lambda s, t, x: s.per_row(s.reduce("sum", x) / s.n),
    "variance": _variance,
    "norm": lambda s, t, x: s.per_row(hl.sqrt(s.reduce("sum", x * x))),
    "min": lambda s, t, x: s.per_row(hl.cast(t, s.reduce("min", x))),
    "max": lambda s, t, x: s.per_row(hl.cast(t, s.reduce("max", x))),
    "argmax": _argmax,
}
