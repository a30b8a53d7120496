"""NumPy arithmetic on the range of results that docs/numerics.md allows for each element.

Exact operations on single values give single values, so most elements are checked to the bit.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

STORAGE: dict[str, Any] = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float32,
    "bf16": np.float32,
    "int": np.int64,
    "i64": np.int64,
    "i32": np.int32,
    "i16": np.int16,
    "i8": np.int8,
    "u16": np.uint16,
    "u8": np.uint8,
    "bool": np.bool_,
}
# Bits of precision, the exponent of the least subnormal, and that of the first overflow.
_HALVES = {"f16": (11, -24, 16), "bf16": (8, -133, 128)}
_MOST_ROUNDINGS = 1200  # That one term of a sum passes through.


@dataclass(frozen=True)
class Range:
    """An integer or mask is one value or unknown. A NaN has NaN at both ends."""

    low: Array
    high: Array
    unknown: Array  # Where anything is allowed.

    @property
    def is_loose(self) -> Array:
        return self.low < self.high

    @property
    def has_zero(self) -> Array:
        return (self.low <= 0) & (self.high >= 0)

    @property
    def magnitude(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.low), np.abs(self.high)))

    def unless(self, doubt: Array) -> "Range":
        return Range(*np.broadcast_arrays(self.low, self.high, self.unknown | doubt))


def exactly(values: Array) -> Range:
    return Range(values, values, np.zeros(values.shape, bool))


def monotone(function: Callable[..., Array], *args: Range) -> Range:
    """For a function whose extremes are at the ends of its operands' ranges."""
    ends = [(x.low, x.high) if x.is_loose.any() else (x.low,) for x in args]
    corners = [function(*corner) for corner in itertools.product(*ends)]
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    doubt = np.isnan(low) & ~np.isnan(reduce(np.fmin, corners))
    if low.dtype.kind != "f":
        doubt, high = low != high, low
    return Range(low, high, doubt).unless(reduce(np.logical_or, (x.unknown for x in args)))


def widened(x: Range, error: Array) -> Range:
    error = np.where(np.isfinite(x.magnitude), error, 0)
    low, high = (x.low - error).astype(x.low.dtype), (x.high + error).astype(x.low.dtype)
    return Range(low, high, x.unknown).unless(np.isinf(x.magnitude) & x.is_loose)


def approximate(function: Callable[..., Array], *args: Range, ulps: int = 8) -> Range:
    """A math function. `ulps` covers NumPy's own error too."""
    dtype = args[0].low.dtype
    x = monotone(lambda *ends: function(*map(np.float64, ends)).astype(dtype), *args)
    return widened(x, ulps * np.spacing(x.magnitude))


def convert(x: Range, element: str) -> Range:
    """Rounds or saturates. Integers are held in i64, and 16-bit floats in f32."""
    if element == "bool":
        return monotone(lambda end: end != 0, x).unless(x.has_zero & x.is_loose)
    return monotone(lambda end: _rounded(end, element), x)


def _rounded(x: Array, element: str) -> Array:
    dtype = np.dtype(STORAGE[element])
    if element in _HALVES:
        precision, least, overflow = _HALVES[element]
        x = x.astype(np.longdouble)  # Holds any i64, so this rounds once.
        unit = np.maximum(np.frexp(x)[1] - precision, least)
        x = np.ldexp(np.rint(np.ldexp(x, -unit)), unit)
        return np.where(np.abs(x) >= 2.0**overflow, x * np.inf, x).astype(dtype)
    if dtype.kind == "f":
        return x.astype(dtype)
    whole = np.rint(np.where(np.isnan(x), 0, x).astype(np.longdouble))
    return np.asarray(np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max), np.int64)


def _quantum(x: Array) -> Array:
    """The value of the lowest bit that is set, or infinity if there is none."""
    fraction, exponent = np.frexp(np.where(np.isfinite(x), x, 0).astype(np.float64))
    bits = np.ldexp(fraction, 53).astype(np.int64)
    return np.where(bits == 0, np.inf, np.ldexp((bits & -bits).astype(float), exponent - 53))


def multiply(a: Range, b: Range) -> Range:
    """Also holds the unrounded product, which an FMA would add."""
    x = monotone(np.multiply, a, b)
    if x.low.dtype.kind != "f":
        return x
    info = np.finfo(x.low.dtype)
    quantum = _quantum(a.low) * _quantum(b.low)
    fits = (x.magnitude < quantum * 2.0**info.nmant) & (quantum >= info.tiny)
    is_exact = fits & ~a.is_loose & ~b.is_loose
    is_finite = np.isfinite(a.magnitude) & np.isfinite(b.magnitude)
    doubt = np.where(is_finite, np.isinf(x.magnitude), a.is_loose | b.is_loose)
    return widened(x, np.where(is_exact, 0, np.spacing(x.magnitude))).unless(doubt)


def divide(a: Range, b: Range) -> Range:
    return monotone(np.divide, a, b).unless(b.has_zero)  # The sign of a zero is not tracked.


def absolute(x: Range) -> Range:
    y = monotone(np.abs, x)
    return Range(np.where(x.has_zero, 0, y.low), y.high, y.unknown)


def total(x: Range, over: tuple[int, ...]) -> Range:
    def add(values: Array, dtype: type) -> Array:
        return np.asarray(values.sum(over, dtype, keepdims=True))

    unknown = np.asarray(x.unknown.any(over, keepdims=True))
    dtype = x.low.dtype
    if dtype.kind != "f":
        return exactly(add(x.low, np.int64)).unless(unknown)
    info = np.finfo(dtype)
    mass = add(np.where(np.isfinite(x.magnitude), x.magnitude, 0), np.float64)
    # No order of addition rounds. The spare bits are for a matmul, which regroups its factors.
    quantum = np.where(x.is_loose, 0, _quantum(x.low)).min(over, keepdims=True, initial=np.inf)
    is_exact = mass < quantum * 2.0 ** (info.nmant - 4)
    count = min(x.low.size // max(mass.size, 1), _MOST_ROUNDINGS)
    error = np.where(is_exact, 0, (count + 8) * (mass * info.eps + info.tiny))
    low, high = (add(end, np.longdouble).astype(dtype) for end in (x.low, x.high))
    doubt = (mass > info.max / 2) | (np.isnan(low) != np.isnan(high))
    return widened(Range(low, high, unknown), error).unless(doubt)
