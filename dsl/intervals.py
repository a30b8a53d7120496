"""Bounds on integer results, which decide whether 32-bit lanes give the 64-bit answer."""

from collections.abc import Callable
from operator import floordiv, lshift, mul, rshift

from dsl.dtypes import DType
from dsl.ops import Op

Interval = tuple[int, int]  # Inclusive.

FULL: Interval = DType.I64.limits
COUNT: Interval = (0, 1 << 62)  # Of a size or an index.


def fits(interval: Interval, dtype: DType) -> bool:
    lowest, highest = dtype.limits
    return lowest <= interval[0] and interval[1] <= highest


def saturated(interval: Interval, dtype: DType) -> Interval:
    lowest, highest = dtype.limits
    return min(max(interval[0], lowest), highest), min(max(interval[1], lowest), highest)


def hull(*intervals: Interval) -> Interval:
    return min(i[0] for i in intervals), max(i[1] for i in intervals)


def square_bounds(a: Interval) -> Interval:
    magnitude = result_bounds(Op.ABS, a)
    return result_bounds(Op.MUL, magnitude, magnitude)


def result_bounds(op: Op, *operands: Interval) -> Interval:
    """Bounds `op` on i64 operands. A result that may wrap can be anything."""
    exact = _unary(op, *operands) if len(operands) == 1 else _binary(op, *operands)
    return exact if fits(exact, DType.I64) else FULL


def _unary(op: Op, a: Interval) -> Interval:
    low, high = a
    return {
        Op.NEG: (-high, -low),
        Op.NOT: (~high, ~low),
        Op.ABS: (max(low, -high, 0), max(-low, high)),
        Op.SIGN: (min(max(low, -1), 1), min(max(high, -1), 1)),
    }[op]


def _binary(op: Op, a: Interval, b: Interval) -> Interval:
    match op:
        case Op.ADD:
            return a[0] + b[0], a[1] + b[1]
        case Op.SUB:
            return a[0] - b[1], a[1] - b[0]
        case Op.MUL:
            return _corners(mul, a, b)
        case Op.MINIMUM:
            return min(a[0], b[0]), min(a[1], b[1])
        case Op.MAXIMUM:
            return max(a[0], b[0]), max(a[1], b[1])
        case Op.WHERE:
            return hull(a, b)
        case Op.FLOOR_DIV:
            sides = [(b[0], min(b[1], -1)), (max(b[0], 1), b[1])]
            parts = [_corners(floordiv, a, side) for side in sides if side[0] <= side[1]]
            return hull(*parts, (0, 0)) if b[0] <= 0 <= b[1] else hull(*parts)
        case Op.MOD:
            return min(b[0] + 1, 0), max(b[1] - 1, 0)
        case Op.SHIFT_LEFT | Op.SHIFT_RIGHT:
            return _shift(op, a, b)
        case Op.AND | Op.OR | Op.XOR:
            return _bitwise(op, a, b)
    return FULL


def _corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    corners = [function(x, y) for x in a for y in b]
    return min(corners), max(corners)


def _shift(op: Op, a: Interval, b: Interval) -> Interval:
    counts = min(max(b[0], 0), 64), min(max(b[1], 0), 64)
    shifted = _corners(lshift if op is Op.SHIFT_LEFT else rshift, a, counts)
    emptied = (0, 0) if op is Op.SHIFT_LEFT else (a[0] >> 64, a[1] >> 64)
    return hull(shifted, emptied) if b[0] < 0 else shifted


def _bitwise(op: Op, a: Interval, b: Interval) -> Interval:
    if op is Op.AND and (a[0] >= 0 or b[0] >= 0):
        return 0, min(high for low, high in (a, b) if low >= 0)
    top = 1 << max((~end if end < 0 else end).bit_length() for end in (*a, *b))
    return 0 if a[0] >= 0 and b[0] >= 0 else -top, top - 1
