"""The table of built-in functions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from dsl.arithmetic import Arithmetic, Value, typed
from dsl.diagnostics import FollowOnError, did_you_mean, listed
from dsl.dtypes import DType
from dsl.intervals import COUNT
from dsl.ir import LEADING, Lookup, Parameter, Role, SumMode
from dsl.ops import Op
from dsl.reducers import extreme, mean, quantify, size, total
from dsl.scope import UNKNOWN, Operand

CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}

# Any order is a valid unordered one. dsl/body.py recognises the statement that shares a total.
_SUM_MODES = {"exact": SumMode.EXACT, "unordered": SumMode.PAIRWISE}


@dataclass(frozen=True)
class Interface:
    """What built-in functions know of the kernel that calls them."""

    parameters: Mapping[str, Parameter]
    dtypes: Mapping[str, DType]
    axes: tuple[str, ...]


NO_KERNEL = Interface({}, {}, ())  # For a file's constants.
UNTYPED = Interface({}, {}, (LEADING,))  # For code that is checked with its parameters UNKNOWN.


@dataclass(frozen=True)
class Call:
    arithmetic: Arithmetic
    interface: Interface
    arguments: Mapping[str, Operand]  # In the order of the function's parameters.
    into_f64: bool  # The result goes straight to an f64 output.

    def values(self) -> list[Value]:
        return [operand.value() for operand in self.arguments.values()]

    def reduced(self, keep_order: bool = False) -> tuple[Value, tuple[str, ...]]:
        """A reducer's operand and axes."""
        x, over = self.arguments["x"], self.arguments["over"]
        value, axes = x.value(), over.axes()
        if missing := [axis for axis in axes if axis not in value.node.axes]:
            has = [axis for axis in self.interface.axes if axis in value.node.axes]
            raise over.error(
                f"cannot reduce over {listed(missing)}, which {x.subject} does not vary along",
                f"it varies along {listed(has)}" if has else "it is a single value",
            )
        return value, axes if keep_order else tuple(a for a in self.interface.axes if a in axes)


@dataclass(frozen=True)
class Builtin:
    parameters: tuple[str, ...]
    build: Callable[[Call], Value]
    optional: tuple[str, ...] = ()


def cast_to(dtype: DType) -> Builtin:
    return Builtin(("x",), lambda call: call.arithmetic.cast(call.values()[0], dtype))


def _on_floats(op: Op, call: Call) -> Value:
    return call.arithmetic.on_floats(op, *call.values())


def _on_numbers(op: Op, call: Call) -> Value:
    return call.arithmetic.on_numbers(op, *call.values())


def _to_whole(op: Op, call: Call) -> Value:
    (x,) = call.values()
    return call.arithmetic.on_floats(op, x) if x.is_float else call.arithmetic.as_number(x)


def _rsqrt(call: Call) -> Value:
    return call.arithmetic.on_floats(Op.DIV, call.arithmetic.literal(1), _on_floats(Op.SQRT, call))


def _where(call: Call) -> Value:
    condition, a, b = call.arguments.values()
    return call.arithmetic.where(condition.mask(), a.value(), b.value())


def _size(call: Call) -> Value:
    return size(call.arithmetic, call.arguments["axis"].axes())


def _index(call: Call) -> Value:
    axis = call.arguments["axis"].axis()
    graph = call.arithmetic.graph
    return Value(graph.node(Op.INDEX, (), DType.I64, axis, COUNT, frozenset([axis])))


def _input(call: Call, operand: Operand, purpose: str) -> Parameter:
    node = operand.value().node
    parameter = call.interface.parameters[str(node.attr)] if node.op is Op.LOAD else None
    if parameter is None or parameter.role is not Role.IN:
        raise operand.error(
            f"the {purpose} of `take` must be a read-only input, which {operand.subject} is not",
            "pass a parameter as it is, and compute on what `take` returns",
        )
    return parameter


def _take(call: Call) -> Value:
    table_operand, positions_operand, over = call.arguments.values()
    table = _input(call, table_operand, "table")
    positions = _input(call, positions_operand, "positions")
    if not (dtype := call.interface.dtypes[positions.name]).is_integer:
        raise positions_operand.error(f"positions are integers, but `{positions.name}` is {dtype}")
    axis = over.axis()
    if axis == LEADING or axis not in table.axes:
        named = [a for a in table.axes if a != LEADING]
        raise over.error(
            f"`take` needs a named axis of `{table.name}`, which `{axis}` is not",
            f"`{table.name}` has {listed(named)}" if named else "name one, as in `f32[rows, n]`",
        )
    axes = frozenset(table.axes).difference([axis]).union(positions.axes)
    lookup = Lookup(table.name, positions.name, axis)
    dtype = call.interface.dtypes[table.name]
    return typed(call.arithmetic.graph.element(Op.TAKE, lookup, dtype, axes), dtype)


def _sum(call: Call) -> Value:
    mode = SumMode.PAIRWISE
    if operand := call.arguments.get("mode"):
        if operand.meaning == UNKNOWN:
            raise FollowOnError
        name = operand.meaning.text or ""
        if name not in _SUM_MODES:
            message = 'the mode of a sum is "exact" or "unordered"'
            raise operand.error(message, did_you_mean(name, _SUM_MODES))
        mode = _SUM_MODES[name]
    return total(call.arithmetic, *call.reduced(), mode, call.into_f64)


def _mean(call: Call) -> Value:
    return mean(call.arithmetic, *call.reduced(), call.into_f64)


def _extreme(op: Op, call: Call) -> Value:
    x, over = call.reduced(keep_order=op in (Op.ARGMAX, Op.ARGMIN))
    return extreme(call.arithmetic, op, x, over)


def _quantify(every: bool, call: Call) -> Value:
    return quantify(call.arithmetic, *call.reduced(), every)


def _family(
    parameters: tuple[str, ...], build: Callable[[Op, Call], Value], *ops: Op
) -> dict[str, Builtin]:
    return {op.label.replace("_", ""): Builtin(parameters, partial(build, op)) for op in ops}


_REDUCER = ("x", "over")

# What only the prelude can call.
INTRINSICS = {
    "_normal_cdf": Builtin(("x",), partial(_on_floats, Op.NORMAL_CDF)),
    "_gate": Builtin(("x", "z"), partial(_on_floats, Op.GATE)),
}

BUILTINS: Mapping[str, Builtin] = {
    **_family(("x",), _on_numbers, Op.ABS, Op.SIGN),
    **_family(("x",), _to_whole, Op.FLOOR, Op.CEIL, Op.ROUND),
    **_family(("x",), _on_floats, Op.SQRT, Op.EXP, Op.EXPM1, Op.LOG, Op.LOG1P, Op.TANH),
    **_family(("x",), _on_floats, Op.ERF, Op.ERFC, Op.SIN, Op.COS, Op.IS_NAN, Op.IS_FINITE),
    **_family(("a", "b"), _on_numbers, Op.MINIMUM, Op.MAXIMUM),
    **_family(("a", "b"), _on_floats, Op.COPY_SIGN),
    **_family(("a", "b", "c"), _on_floats, Op.FMA),
    **_family(_REDUCER, _extreme, Op.MAX, Op.MIN, Op.ARGMAX, Op.ARGMIN),
    **{dtype.value: cast_to(dtype) for dtype in DType},
    "rsqrt": Builtin(("x",), _rsqrt),
    "clamp": Builtin(("x", "lo", "hi"), lambda call: call.arithmetic.clamp(*call.values())),
    "where": Builtin(("condition", "a", "b"), _where),
    "size": Builtin(("axis",), _size),
    "index": Builtin(("axis",), _index),
    "take": Builtin(("table", "i", "over"), _take),
    "sum": Builtin((*_REDUCER, "mode"), _sum, optional=("mode",)),
    "mean": Builtin(_REDUCER, _mean),
    "any": Builtin(_REDUCER, partial(_quantify, False)),
    "all": Builtin(_REDUCER, partial(_quantify, True)),
}
