"""Evaluates trees with NumPy. Every array has a dimension for each of the kernel's axes."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from tests.fuzz import ranges
from tests.fuzz.ranges import STORAGE, Array, Range, approximate, convert, exactly, monotone
from tests.fuzz.tree import ELEMENTS, REDUCERS, Parameter, Tree, may_be_matmul, walk

_erf = np.vectorize(math.erf, otypes=[float])
_erfc = np.vectorize(math.erfc, otypes=[float])


def _sigmoid(x: Array) -> Array:
    return np.asarray(np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))))


def _gated(gate: Callable[[Array], Array], x: Range) -> Range:
    """x * gate(x), where the gate's error is relative to 1."""
    factor = ranges.widened(approximate(gate, x), np.asarray(8 * np.finfo(x.low.dtype).eps))
    return ranges.multiply(x, factor).unless(np.isinf(x.magnitude))


def _periodic(function: Callable[[Array], Array], x: Range) -> Range:
    y = approximate(function, exactly(x.low))
    doubt = x.unknown | (x.is_loose & np.isinf(x.magnitude))
    return ranges.widened(y, 2 * (x.high - x.low)).unless(doubt)


def _power(a: Range, b: Range) -> Range:
    if a.low.dtype.kind == "f":
        doubt = (a.has_zero & (a.is_loose | (b.low <= 0))) | ((a.low < 0) & b.is_loose)
        doubt |= a.is_loose & ~np.isfinite(b.magnitude)
        doubt |= np.isnan(a.low) & b.is_loose & b.has_zero  # NaN ** 0 is 1, and neither end is 0.
        # For a lone exponent of 0.5, np.power takes a root, which differs from C's pow at -inf.
        return approximate(np.float_power, a, b).unless(doubt)

    def power(x: Array, n: Array) -> Array:
        return np.where(n >= 0, x ** np.maximum(n, 0), np.where(np.abs(x) == 1, x ** (n & 1), 0))

    return monotone(power, a, b)


def _equal(function: Callable[..., Array], a: Range, b: Range) -> Range:
    meet = (a.low <= b.high) & (b.low <= a.high)
    return monotone(function, a, b).unless(meet & (a.is_loose | b.is_loose))


def _where(condition: Range, a: Range, b: Range) -> Range:
    fields = (a.low, b.low), (a.high, b.high), (a.unknown, b.unknown)
    return Range(*(np.where(condition.low, *pair) for pair in fields)).unless(condition.unknown)


def _copysign(a: Range, b: Range) -> Range:
    return monotone(np.copysign, ranges.absolute(a), b).unless(b.has_zero | np.isnan(b.low))


_MONOTONE: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": lambda *args: np.subtract(*args) if len(args) == 2 else np.negative(*args),
    "//": np.floor_divide,
    "%": np.mod,
    "<<": np.left_shift,
    ">>": np.right_shift,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "~": np.invert,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "relu": lambda x: np.maximum(x, 0),
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    **{name: getattr(np, name) for name in ("sign", "floor", "ceil", "round", "sqrt")},
    **{name: getattr(np, name) for name in ("minimum", "maximum", "isnan", "isfinite")},
}
_MATH: dict[str, Callable[..., Array]] = {
    "erf": _erf,
    "erfc": _erfc,
    "sigmoid": _sigmoid,
    "softplus": lambda x: np.logaddexp(x, 0),
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "tanh")},
}
OPERATIONS: dict[str, Callable[..., Range]] = {
    **{name: partial(monotone, function) for name, function in _MONOTONE.items()},
    **{name: partial(approximate, function) for name, function in _MATH.items()},
    "*": ranges.multiply,
    "/": ranges.divide,
    "**": _power,
    "==": partial(_equal, np.equal),
    "!=": partial(_equal, np.not_equal),
    "abs": ranges.absolute,
    "copysign": _copysign,
    "fma": lambda a, b, c: monotone(np.add, ranges.multiply(a, b), c),
    "rsqrt": lambda x: approximate(lambda v: 1 / np.sqrt(v), x).unless(x.has_zero),
    "sin": partial(_periodic, np.sin),
    "cos": partial(_periodic, np.cos),
    "silu": partial(_gated, _sigmoid),
    "gelu": partial(_gated, lambda x: _erfc(-x / math.sqrt(2)) / 2),
    "gelu_tanh": partial(_gated, lambda x: _sigmoid((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
}


def _extreme(function: Callable[..., Array], x: Range, over: tuple[int, ...]) -> Range:
    low, high = (function(end, over, keepdims=True) for end in (x.low, x.high))
    return Range(low, high, np.asarray(x.unknown.any(over, keepdims=True)))


def _position(op: str, x: Range, over: tuple[int, ...]) -> Range:
    """Unknown if a loose element could change the answer."""
    best = _extreme(np.max if op == "argmax" else np.min, x, over)
    contends = (x.high >= best.low) & (x.low <= best.high)
    doubt = (contends.sum(over, keepdims=True) > 1) & (contends & x.is_loose).any(
        over, keepdims=True
    )
    moved = np.moveaxis(x.low, over, range(-len(over), 0))
    rows = moved.reshape(best.low.size, math.prod(moved.shape[-len(over) :]))
    return exactly(getattr(np, op)(rows, 1).reshape(best.low.shape)).unless(best.unknown | doubt)


class Evaluator:
    def __init__(self, sizes: Mapping[str, int], arguments: Mapping[Parameter, Array]) -> None:
        self._sizes = sizes
        self._axes = list(sizes)
        self._arguments = arguments
        self._values: dict[Tree, Range] = {}

    def value(self, tree: Tree) -> Range:
        if tree not in self._values:
            with np.errstate(all="ignore"):
                self._values[tree] = self._compute(tree)
        return self._values[tree]

    def _compute(self, tree: Tree) -> Range:
        if not tree.args:
            values = np.asarray(self._leaf(tree)).astype(STORAGE[tree.type])
            shape = [size if axis in tree.axes else 1 for axis, size in self._sizes.items()]
            return exactly(values.reshape(shape))
        args = [self.value(arg) for arg in tree.args]
        if tree.op in ELEMENTS:
            return convert(args[0], tree.op)
        if tree.op == "where":
            return _where(args[0], *(convert(x, tree.working) for x in args[1:]))
        args = [convert(x, tree.working) for x in args]
        if tree.op in REDUCERS:
            return self._reduce(tree, args[0])
        return OPERATIONS[tree.op](*args)

    def _leaf(self, tree: Tree) -> Array | float:
        if tree.op == "read":
            return self._arguments[tree.detail]
        if tree.op == "size":
            return self._sizes[tree.detail]
        if tree.op == "index":
            return np.arange(self._sizes[tree.detail])
        if tree.op == "take":
            table, positions, axis = tree.detail
            arrays = self._arguments[table], self._arguments[positions].astype(np.int64)
            coordinates = list(np.indices(arrays[0].shape, sparse=True))
            coordinates[self._axes.index(axis)] = arrays[1]
            return np.asarray(arrays[0][tuple(coordinates)])
        return np.asarray(tree.detail)

    def _reduce(self, tree: Tree, x: Range) -> Range:
        op, over = tree.op, tuple(map(self._axes.index, tree.detail))
        count = math.prod(self._sizes[axis] for axis in tree.detail)
        if op in ("max", "min", "any", "all"):
            return _extreme(getattr(np, op), x, over)
        if op in ("argmax", "argmin"):
            return _position(op, x, over)
        if op in ("softmax", "logsumexp"):
            top = _extreme(np.max, x.unless(np.isinf(x.magnitude)), over)
            powers = approximate(np.exp, monotone(np.subtract, x, top))
            summed = ranges.total(powers, over)
            if op == "softmax":
                return approximate(np.divide, powers, summed).unless(summed.has_zero)
            return monotone(np.add, top, approximate(np.log, summed))
        summed = ranges.total(x, over)
        if may_be_matmul(tree):  # Regrouping its factors may turn an infinity into NaN.
            summed = summed.unless(~np.isfinite(summed.magnitude))
            for y in walk(tree.args) if count == 0 else ():
                if y.axes <= tree.axes:  # It may multiply the empty sum's 0.
                    scale = self.value(y)
                    summed = summed.unless(scale.unknown | ~np.isfinite(scale.magnitude))
        if op == "sum":
            return summed
        return convert(monotone(lambda end: end / end.dtype.type(count), summed), tree.type)
