"""The kernels as loops for Numba. Each takes the length of a row, then the kernel's arguments."""

import math
from typing import Any

import numpy as np
from numba import prange
from numba.extending import register_jitable

from bench.peers.cases import LAYER_NORM_EPS, RMS_NORM_EPS

Array = Any
f32 = np.float32  # A bare literal would make the arithmetic f64.
OPTIONS = {"fastmath": True, "error_model": "numpy"}


def _sum(n: int, row: Array) -> Any:
    total = f32(0)
    for j in range(n):
        total += row[j]
    return total


def _squares(n: int, row: Array, center: Any) -> Any:
    total = f32(0)
    for j in range(n):
        total += (row[j] - center) * (row[j] - center)
    return total


def _max(n: int, row: Array, sign: Any) -> Any:
    top = sign * row[0]
    for j in range(n):
        top = sign * row[j] if sign * row[j] > top else top
    return top


def _log_sum_exp(n: int, row: Array) -> Any:
    top, total = _max(n, row, f32(1)), f32(0)
    for j in range(n):
        total += math.exp(row[j] - top)
    return top + math.log(total)


def _scaled_softmax(n: int, row: Array, scale: Any, y: Array) -> None:
    top = _max(n, row, f32(1))
    for j in range(n):
        y[j] = math.exp(row[j] - top)
    scale /= _sum(n, y)
    for j in range(n):
        y[j] *= scale


def _rms_norm(n: int, row: Array, weight: Array, y: Array) -> None:
    scale = f32(1 / math.sqrt(_squares(n, row, f32(0)) / n + RMS_NORM_EPS))
    for j in range(n):
        y[j] = row[j] * scale * weight[j]


for _helper in (_sum, _squares, _max, _log_sum_exp, _scaled_softmax, _rms_norm):
    register_jitable(**OPTIONS)(_helper)


def accumulate(n: int, dst: Array, src: Array) -> None:
    for i in prange(len(dst)):
        for j in range(n):
            dst[i, j] += src[i, j]


def axpy(n: int, a: float, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        for j in range(n):
            y[i, j] += f32(a) * x[i, j]


def gelu(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        for j in range(n):
            y[i, j] = f32(0.5) * x[i, j] * (f32(1) + math.erf(x[i, j] * f32(0.5**0.5)))


def gelu_tanh(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        for j in range(n):
            v = x[i, j]
            y[i, j] = v / (f32(1) + math.exp(v * (f32(-0.0713548163) * v * v - f32(1.5957691216))))


def silu(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        for j in range(n):
            y[i, j] = x[i, j] / (f32(1) + math.exp(-x[i, j]))


def swiglu(n: int, gate: Array, up: Array, y: Array) -> None:
    for i in prange(len(y)):
        for j in range(n):
            y[i, j] = gate[i, j] * up[i, j] / (f32(1) + math.exp(-gate[i, j]))


def rope(n: int, x1: Array, x2: Array, cos: Array, sin: Array, y1: Array, y2: Array) -> None:
    for i in prange(len(x1)):
        for j in range(n):
            a, b, c, s = x1[i, j], x2[i, j], cos[i, j], sin[i, j]
            y1[i, j], y2[i, j] = a * c - b * s, b * c + a * s


def sum(n: int, x: Array, total: Array) -> None:
    result = f32(0)
    for i in prange(len(x)):
        result += _sum(n, x[i])
    total[()] = result


def dot(n: int, x: Array, y: Array, total: Array) -> None:
    result = f32(0)
    for i in prange(len(x)):
        for j in range(n):
            result += x[i, j] * y[i, j]
    total[()] = result


def sum_exact(n: int, x: Array, total: Array) -> None:
    result = 0.0
    for i in prange(len(x)):
        for j in range(n):
            result += x[i, j]
    total[()] = result


def sum_unordered(n: int, x: Array, total: Array) -> None:
    result = 0.0
    for i in prange(len(x)):
        for j in range(n):
            result += x[i, j]
    total[()] += result


def quantize(n: int, x: Array, q: Array, scale: Array) -> None:
    for i in prange(len(x)):
        scale[i] = step = np.maximum(_max(n, x[i], f32(1)), _max(n, x[i], f32(-1))) / f32(127)
        for j in range(n):
            q[i, j] = np.int32(np.rint(x[i, j] / step))


def dequantize(n: int, q: Array, scale: Array, y: Array) -> None:
    for i in prange(len(q)):
        step = scale[i]
        for j in range(n):
            y[i, j] = f32(q[i, j]) * step


def embedding(n: int, indices: Array, weight: Array, y: Array) -> None:
    for i in prange(len(y)):
        row = weight[indices[i]]
        for j in range(n):
            y[i, j] = row[j]


def softmax(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        _scaled_softmax(n, x[i], f32(1), y[i])


def log_softmax(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        shift = _log_sum_exp(n, x[i])
        for j in range(n):
            y[i, j] = x[i, j] - shift


def cross_entropy(n: int, x: Array, target: Array, loss: Array) -> None:
    for i in prange(len(x)):
        loss[i] = _log_sum_exp(n, x[i]) - x[i, target[i]]


def cross_entropy_grad(n: int, x: Array, target: Array, grad_loss: Array, y: Array) -> None:
    for i in prange(len(x)):
        _scaled_softmax(n, x[i], grad_loss[i], y[i])
        y[i, target[i]] -= grad_loss[i]


def layer_norm(n: int, x: Array, weight: Array, bias: Array, y: Array) -> None:
    for i in prange(len(x)):
        center = _sum(n, x[i]) / f32(n)
        scale = f32(1 / math.sqrt(_squares(n, x[i], center) / n + LAYER_NORM_EPS))
        for j in range(n):
            y[i, j] = (x[i, j] - center) * scale * weight[j] + bias[j]


def rms_norm(n: int, x: Array, weight: Array, y: Array) -> None:
    for i in prange(len(x)):
        _rms_norm(n, x[i], weight, y[i])


def add_rms_norm(n: int, x: Array, residual: Array, weight: Array, y: Array) -> None:
    for i in prange(len(x)):
        for j in range(n):
            residual[i, j] += x[i, j]
        _rms_norm(n, residual[i], weight, y[i])


def row_sum(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = _sum(n, x[i])


def column_sum(n: int, x: Array, y: Array) -> None:
    y[:] = 0
    for i in range(len(x)):
        for j in range(n):
            y[j] += x[i, j]


def mean(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = _sum(n, x[i]) / f32(n)


def variance(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = _squares(n, x[i], _sum(n, x[i]) / f32(n)) / f32(n - 1)


def norm(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = math.sqrt(_squares(n, x[i], f32(0)))


def min(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = -_max(n, x[i], f32(-1))


def max(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        y[i] = _max(n, x[i], f32(1))


def argmax(n: int, x: Array, y: Array) -> None:
    for i in prange(len(x)):
        top, first = _max(n, x[i], f32(1)), np.int32(n)
        for j in range(n):
            first = np.minimum(first, np.int32(j if x[i, j] == top else n))
        y[i] = first
