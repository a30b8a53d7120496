"""A rewrite that moves integer arithmetic into 32-bit lanes, for calls whose numbers are small.

Positions, sizes and `int` scalars could need 64 bits, but seldom do. The rewritten instance asserts
that those which it relies on are within a limit, and then computes the same values.
"""

from dataclasses import dataclass, replace

from dsl.dtypes import DType
from dsl.graph import Attribute, Graph, bounds_of
from dsl.intervals import Interval, fits, hull, result_bounds, square_bounds
from dsl.ir import Condition, Instance, Node, Reduction, in_order, rewritten
from dsl.ops import Kind, Op


@dataclass(frozen=True)
class Limits:
    """What a narrowed instance may ask of a call."""

    number: int  # For the magnitude of a position, a size or a scalar.
    # If set, integer sums are narrowed too, and have at most so many terms. It then also bounds
    # positions, and scales the limit on scalars that involve a size.
    terms: int | None = None


_ROOM_FOR_SUMS = Limits(1 << 28)
_ROOM_FOR_PRODUCTS = Limits(1 << 15)
# A matrix product of bytes, less the sums that one or two zero points bring.
_ROOM_FOR_ZERO_POINTS = (Limits(255, terms=1 << 15), Limits(255, terms=1 << 13))

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
_TAKE_ANY_INTEGER = (Op.CAST, Op.SUM, Op.ARGMAX, Op.ARGMIN)


def limits_to_try(instance: Instance) -> tuple[Limits, ...]:
    """Lanes decide the order of a float sum, which must not change with a batch's size."""
    nodes = in_order(store.value for store in instance.stores)
    sums_floats = any(node.op in (Op.SUM, Op.PRODUCT) and node.type.is_float for node in nodes)
    uses_sizes = any(node.op in (Op.INDEX, Op.SIZE) for node in nodes)
    if sums_floats and uses_sizes:
        return (_ROOM_FOR_SUMS,)
    multiplies_bytes = any(node.op is Op.PRODUCT and node.type is DType.I32 for node in nodes)
    return _ROOM_FOR_SUMS, _ROOM_FOR_PRODUCTS, *(_ROOM_FOR_ZERO_POINTS if multiplies_bytes else ())


def narrow_integers(instance: Instance, limits: Limits) -> Instance:
    narrowing = _Narrowing(limits)
    narrowed = rewritten(instance, narrowing.rewrite)
    stores = tuple(replace(s, value=narrowing.narrowest(s.value)) for s in narrowed.stores)
    relied_on = (narrowing.guards.get(node) for node in in_order(s.value for s in stores))
    guards = (Condition(guard, "a number needs 64 bits") for guard in relied_on if guard)
    names = {narrowing.narrowest(node): name for node, name in narrowed.names.items()}
    return replace(narrowed, stores=stores, asserts=(*instance.asserts, *guards), names=names)


class _Narrowing:
    def __init__(self, limits: Limits) -> None:
        self._limit, self._terms = limits.number, limits.terms
        self._graph = Graph(limited=False)
        self._twins: dict[Node, Node] = {}  # For an i64 value, an equal i32 one.
        self._totals: dict[Node, Interval] = {}  # The bounds of a twin that is a guarded sum.
        self.guards: dict[Node, Node] = {}  # For a twin, the uniform mask that makes it equal.

    def narrowest(self, node: Node) -> Node:
        return node if node.uniform else self._twins.get(node, node)

    def rewrite(self, _: Node, node: Node) -> Node:
        """The same value, of the same type. Its uses decide whether to take its twin."""
        self._graph.span = node.span
        if node.op in _COMPARISONS and not node.uniform:
            return self._compare(node)
        if node.op in _TAKE_ANY_INTEGER and not node.uniform and node.args[0] in self._twins:
            node = replace(node, args=(self._twins[node.args[0]],))
        if node.type is DType.I64 and (twin := self._twin(node)):
            self._twins[node] = twin
        return node

    def _twin(self, node: Node) -> Node | None:
        if node.uniform:
            return self._uniform_twin(node)
        if node.op is Op.INDEX:
            count = self._terms or self._limit
            twin = replace(node, type=DType.I32, bounds=(0, count - 1))
            self.guards[twin] = self._size_at_most(node.attr, count)
            return twin
        if node.op is Op.SUM:
            return self._total_twin(node)
        if node.op is Op.CAST and node.args[0].op is Op.PRODUCT and node.args[0].type is DType.I32:
            return self._total_twin(node.args[0]) or node.args[0]
        if node.op is Op.CAST and node.args[0].type in (DType.I32, DType.BOOL):
            return self._graph.cast(node.args[0], DType.I32)
        integers = [arg for arg in node.args if arg.type is not DType.BOOL]
        if not integers or node.op is Op.CAST or any(arg not in self._twins for arg in integers):
            return None
        ranges = [self._bounds_of(self._twins[arg]) for arg in integers]
        bounds = _bounds(node, ranges)
        if bounds is None or not fits(bounds, DType.I32):
            return None
        args = tuple(self._twins.get(arg, arg) for arg in node.args)
        return replace(node, args=args, type=DType.I32, bounds=bounds)

    def _total_twin(self, total: Node) -> Node | None:
        """For a sum or a matrix product along one axis, which its guard keeps short."""
        assert isinstance(total.attr, Reduction)
        if self._terms is None or len(total.attr.over) != 1:
            return None
        term = bounds_of(total.args[0])
        if total.op is Op.PRODUCT:
            term = result_bounds(Op.MUL, term, bounds_of(total.args[1]))
        bounds = result_bounds(Op.MUL, term, (0, self._terms))
        if not fits(bounds, DType.I32):
            return None
        twin = self._graph.cast(total, DType.I32)
        self._totals[twin] = bounds
        self.guards[twin] = self._size_at_most(total.attr.over[0], self._terms)
        return twin

    def _bounds_of(self, twin: Node) -> Interval:
        return self._totals.get(twin) or bounds_of(twin)

    def _size_at_most(self, axis: Attribute, most: int) -> Node:
        size = self._graph.node(Op.SIZE, (), DType.I64, axis)
        return self._at_most(size, self._graph.constant(most, DType.I64))

    def _uniform_twin(self, node: Node) -> Node | None:
        graph, (low, high) = self._graph, bounds_of(node)
        if fits((low, high), DType.I32):
            return graph.cast(node, DType.I32)
        limit = self._limit
        if self._terms and any(part.op is Op.SIZE for part in in_order([node])):
            limit *= self._terms
        low, high = max(low, -limit), min(high, limit)
        if low > high:
            return None
        # Not the graph's cast, which a comparison may use without a guard.
        twin = replace(graph.cast(node, DType.I32), bounds=(low, high))
        least, most = (graph.constant(end, DType.I64) for end in (low, high))
        ends = self._at_most(least, node), self._at_most(node, most)
        self.guards[twin] = graph.node(Op.AND, ends, DType.BOOL)
        return twin

    def _at_most(self, a: Node, b: Node) -> Node:
        return self._graph.node(Op.LE, (a, b), DType.BOOL)

    def _compare(self, node: Node) -> Node:
        """An operand may saturate if the other stays inside i32's ends: no outcome changes."""
        lowest, highest = DType.I32.limits
        twins = [self._twins.get(arg) for arg in node.args]
        ranges = [bounds_of(twin) for twin in twins if twin and not twin.uniform]
        if any(lowest < low and high < highest for low, high in ranges):
            operands = (self._graph.cast(self.narrowest(arg), DType.I32) for arg in node.args)
            return replace(node, args=tuple(operands))
        return replace(node, args=tuple(filter(None, twins))) if all(twins) else node


def _bounds(node: Node, ranges: list[Interval]) -> Interval | None:
    if node.op.kind is not Kind.ELEMENTWISE:
        return hull(*ranges) if node.op in (Op.MAX, Op.MIN) else None
    if node.op is Op.MUL and node.args[0] is node.args[1]:
        return square_bounds(ranges[0])
    return result_bounds(node.op, *ranges)
