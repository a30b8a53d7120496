"""The reducers, in terms of the IR's five."""

from dsl.arithmetic import Arithmetic, Value, float_type
from dsl.dtypes import DType
from dsl.intervals import COUNT, FULL, Interval
from dsl.ir import Node, Reduction, SumMode
from dsl.ops import Op

Over = tuple[str, ...]


def size(arithmetic: Arithmetic, over: Over) -> Value:
    first, *rest = (
        Value(arithmetic.graph.node(Op.SIZE, (), DType.I64, axis, COUNT), weak=True)
        for axis in over
    )
    for factor in rest:
        first = arithmetic.on_numbers(Op.MUL, first, factor)
    return first


def total(
    arithmetic: Arithmetic, x: Value, over: Over, mode: SumMode, into_f64: bool = False
) -> Value:
    """`sum`. `into_f64` says that the result goes straight to an f64 output."""
    # Narrower integers are summed exactly, which is at least as good as in f64.
    may_wrap = x.node.type is DType.I64 and mode is not SumMode.EXACT
    if into_f64 and (x.is_float or may_wrap):
        x = arithmetic.cast(x, DType.F64)
    x = _operand(arithmetic, x)
    if x.is_float:
        return Value(_reduce(arithmetic, Op.SUM, x, Reduction(over, mode), x.node.type))
    bounds = COUNT if x.node.bounds == (0, 1) else FULL
    node = _reduce(arithmetic, Op.SUM, x, Reduction(over), DType.I64, bounds)
    return Value(node, narrow=x.narrow)


def mean(arithmetic: Arithmetic, x: Value, over: Over, into_f64: bool) -> Value:
    result_type = DType.F64 if into_f64 else float_type((x,)) or DType.F32
    summed = total(arithmetic, x, over, SumMode.PAIRWISE, into_f64 or not x.is_float)
    if not summed.is_float:
        summed = arithmetic.cast(summed, DType.F64)
    quotient = arithmetic.on_floats(Op.DIV, summed, size(arithmetic, over))
    return arithmetic.cast(quotient, result_type)


def extreme(arithmetic: Arithmetic, op: Op, x: Value, over: Over) -> Value:
    """`max`, `min`, `argmax` or `argmin`."""
    x = _operand(arithmetic, x)
    if op in (Op.ARGMAX, Op.ARGMIN):
        return Value(_reduce(arithmetic, op, x, Reduction(over), DType.I64, COUNT))
    node = _reduce(arithmetic, op, x, Reduction(over), x.node.type, x.node.bounds)
    return Value(node, narrow=x.narrow)


def quantify(arithmetic: Arithmetic, x: Value, over: Over, every: bool) -> Value:
    """`all` if `every`, else `any`: counts the exceptions or the examples."""
    mask = arithmetic.cast(x, DType.BOOL)
    counted = arithmetic.on_bits(Op.NOT, mask) if every else mask
    count = total(arithmetic, counted, over, SumMode.PAIRWISE)
    return arithmetic.on_numbers(Op.EQ if every else Op.NE, count, arithmetic.literal(0))


def _operand(arithmetic: Arithmetic, x: Value) -> Value:
    return arithmetic.cast(x, DType.F32) if x.weak else arithmetic.as_number(x)


def _reduce(
    arithmetic: Arithmetic,
    op: Op,
    x: Value,
    reduction: Reduction,
    value_type: DType,
    bounds: Interval | None = None,
) -> Node:
    axes = x.node.axes.difference(reduction.over)
    return arithmetic.graph.node(op, (x.node,), value_type, reduction, bounds, axes)
