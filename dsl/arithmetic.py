"""The types of elementwise operations: rule 1 of the numeric contract."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsl.diagnostics import CheckError
from dsl.dtypes import DType
from dsl.graph import Graph, bounds_of, known_number
from dsl.intervals import FULL, fits, hull, result_bounds, square_bounds
from dsl.ir import Node
from dsl.ops import Kind, Op


@dataclass(frozen=True)
class Value:
    """A node, and what its type in a later operation depends on."""

    node: Node
    # Made of scalars, so it takes the precision of what it meets. A weak value is uniform, or is a
    # float that a mask chose among scalars, which is held in f64 and rebuilt once it has a type.
    weak: bool = False
    # An integer or mask that came from 8- or 16-bit elements or masks, so f32 is its float type.
    narrow: bool = False

    @property
    def is_float(self) -> bool:
        return self.node.type.is_float

    @property
    def is_mask(self) -> bool:
        return self.node.type is DType.BOOL


def typed(node: Node, dtype: DType) -> Value:
    """An element of `dtype`, loaded or cast."""
    return Value(node, narrow=not dtype.is_float and dtype.bits <= 16)


def float_type(values: Sequence[Value]) -> DType | None:
    """The float type that `values` meet in, or None if all are weak."""
    strong = [value for value in values if not value.weak]
    if not strong:
        return None
    if floats := {value.node.type for value in strong if value.is_float}:
        return DType.F64 if DType.F64 in floats else DType.F32
    return DType.F32 if all(value.narrow for value in strong) else DType.F64


class Arithmetic:
    """Builds operations on values, with the casts that they need."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._rebuilt: dict[tuple[Node, DType], Node] = {}

    def literal(self, number: float) -> Value:
        dtype = {bool: DType.BOOL, int: DType.I64, float: DType.F64}[type(number)]
        return Value(self.graph.constant(number, dtype), weak=True)

    def cast(self, value: Value, dtype: DType) -> Value:
        if value.weak and not value.node.uniform:
            return typed(self._rebuild(value.node, dtype), dtype)
        return typed(self.graph.cast(value.node, dtype), dtype)

    def on_floats(self, op: Op, *values: Value) -> Value:
        """An operation that turns integers into floats."""
        dtype = float_type(values)
        if op.kind is Kind.PREDICATE:
            uniform = all(value.node.uniform for value in values)
            args = self._floats(values, dtype or (None if uniform else DType.F32))
            return Value(self.graph.node(op, args, DType.BOOL), uniform and not dtype, narrow=True)
        args = self._floats(values, dtype)
        return Value(self.graph.node(op, args, args[0].type), weak=dtype is None)

    def on_numbers(self, op: Op, *values: Value) -> Value:
        """An operation on floats if any operand is one, and otherwise on integers."""
        if any(value.is_float for value in values):
            return self.on_floats(op, *values)
        return self._on_integers(op, values)

    def on_bits(self, op: Op, *values: Value) -> Value:
        """An operation on masks if every operand is one, and otherwise on integers."""
        if not all(value.is_mask for value in values):
            return self._on_integers(op, values)
        node = self.graph.node(op, tuple(value.node for value in values), DType.BOOL)
        return Value(node, all(value.weak for value in values), narrow=True)

    def negate(self, value: Value) -> Value:
        if value.weak and value.node.op is Op.CONST:
            number = known_number(value.node)
            if number is not None and (value.is_float or number != FULL[0]):
                return self.literal(-number)
        return self.on_numbers(Op.NEG, value)

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        if a.is_mask and b.is_mask:
            node = self.graph.node(Op.WHERE, (condition.node, a.node, b.node), DType.BOOL)
            return Value(node, node.uniform and a.weak and b.weak, narrow=True)
        if a.is_float or b.is_float:
            dtype = float_type((a, b))
            args = self._floats((a, b), dtype)
            node = self.graph.node(Op.WHERE, (condition.node, *args), args[0].type)
            return Value(node, weak=dtype is None)
        return self._on_integers(Op.WHERE, (a, b), (condition.node,))

    def clamp(self, x: Value, low: Value, high: Value) -> Value:
        values = x, low, high
        if any(value.is_float for value in values) and (dtype := float_type(values)):
            x, low, high = (self.cast(value, dtype) for value in values)
        return self.on_numbers(Op.MINIMUM, self.on_numbers(Op.MAXIMUM, x, low), high)

    def power(self, base: Value, exponent: Value) -> Value:
        count = known_number(exponent.node) if exponent.weak else None
        if not (base.is_float or exponent.is_float or (count is not None and count < 0)):
            if known := self._constant_power(base, count):
                return known
            if count in (1, 2, 3, 4):
                return self._multiply_out(self.as_number(base), int(count))
            return self._on_integers(Op.POW, (base, exponent))
        # Once per call, accuracy is free. Higher powers of a reciprocal could be off by over 3 ULP.
        multiplied = (1, 2) if base.node.uniform else (-2, -1, 1, 2, 3, 4)
        if count is None or count not in multiplied:
            return self.on_floats(Op.POW, base, exponent)
        dtype = float_type((base,))
        base = Value(self._floats((base,), dtype)[0], weak=dtype is None)
        if count < 0:
            base = self.on_floats(Op.DIV, self.literal(1), base)
        return self._multiply_out(base, abs(int(count)))

    def as_number(self, value: Value) -> Value:
        """Makes a mask 0 or 1."""
        if not value.is_mask:
            return value
        node = self.graph.cast(value.node, DType.I64 if value.weak else DType.I32)
        return Value(node, value.weak, narrow=True)

    def _constant_power(self, base: Value, count: float | None) -> Value | None:
        """Evaluates a power of integer literals, which must not wrap."""
        number = known_number(base.node) if base.weak else None
        if number is None or count is None:
            return None
        if abs(number) < 2 or count < 64:
            power = int(number) ** int(count)
            if fits((power, power), DType.I64):
                return self.literal(power)
        raise CheckError(
            f"{number} to the power {count} does not fit in i64",
            f"for a float, write `{float(number)} ** {count}`",
        )

    def _multiply_out(self, base: Value, count: int) -> Value:
        if count == 1:
            return base
        square = self.on_numbers(Op.MUL, base, base)
        if count == 2:
            return square
        return self.on_numbers(Op.MUL, square, base if count == 3 else square)

    def _floats(self, values: Sequence[Value], dtype: DType | None) -> tuple[Node, ...]:
        if dtype is None:
            return tuple(self.graph.cast(value.node, DType.F64) for value in values)
        return tuple(self.cast(value, dtype).node for value in values)

    def _on_integers(
        self, op: Op, values: Sequence[Value], condition: tuple[Node, ...] = ()
    ) -> Value:
        ranges = [bounds_of(value.node) for value in values]
        if op.kind is Kind.PREDICATE:
            bounds = 0, 1
        elif op is Op.MUL and values[0].node is values[1].node:
            bounds = square_bounds(ranges[0])
        else:
            bounds = result_bounds(op, *ranges)
        weak = all(value.weak for value in values) and all(node.uniform for node in condition)
        small = not weak and fits(hull(bounds, *ranges), DType.I32)
        dtype = DType.I32 if small else DType.I64
        args = (*condition, *(self.graph.cast(value.node, dtype) for value in values))
        if op.kind is Kind.PREDICATE:
            return Value(self.graph.node(op, args, DType.BOOL), weak, narrow=True)
        narrow = all(value.narrow or value.weak for value in values)
        return Value(self.graph.node(op, args, dtype, bounds=bounds), weak, narrow)

    def _rebuild(self, root: Node, dtype: DType) -> Node:
        """Gives a type to a weak choice among scalars, by casting the scalars instead."""
        stack = [(root, dtype)]
        while stack:
            node, target = key = stack[-1]
            if key in self._rebuilt:
                stack.pop()
                continue
            if node.uniform:
                self._rebuilt[key] = self.graph.cast(node, target)
                continue
            chooses = node.op is Op.WHERE
            working = target if chooses else target.value_type if target.is_float else DType.F32
            operands = [(arg, working) for arg in node.args[chooses:]]
            if pending := [operand for operand in operands if operand not in self._rebuilt]:
                stack.extend(pending)
                continue
            args = [self._rebuilt[operand] for operand in operands]
            bounds = hull(*map(bounds_of, args))
            rebuilt = self.graph.node(
                node.op, (*node.args[:chooses], *args), working.value_type, bounds=bounds
            )
            self._rebuilt[key] = rebuilt if chooses else self.graph.cast(rebuilt, target)
        return self._rebuilt[root, dtype]
