"""A rewrite that moves integer arithmetic into 32-bit lanes, for calls whose numbers are small.

Positions, sizes and `int` scalars could need 64 bits, but seldom do. The rewritten instance asserts
that those which it relies on are within a limit, and then computes the same values.
"""

from dataclasses import replace

from dsl.dtypes import DType
from dsl.graph import Graph, bounds_of
from dsl.intervals import Interval, fits, hull, result_bounds, square_bounds
from dsl.ir import Condition, Instance, Node, in_order, rewritten
from dsl.ops import Kind, Op

_ROOM_FOR_SUMS = 1 << 28
_ROOM_FOR_PRODUCTS = 1 << 15

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
_TAKE_ANY_INTEGER = (Op.CAST, Op.SUM, Op.ARGMAX, Op.ARGMIN)


def limits_to_try(instance: Instance) -> tuple[int, ...]:
    """Lanes decide the order of a float sum, which must not change with a batch's size."""
    nodes = in_order(store.value for store in instance.stores)
    sums_floats = any(node.op in (Op.SUM, Op.PRODUCT) and node.type.is_float for node in nodes)
    uses_sizes = any(node.op in (Op.INDEX, Op.SIZE) for node in nodes)
    return (_ROOM_FOR_SUMS,) if sums_floats and uses_sizes else (_ROOM_FOR_SUMS, _ROOM_FOR_PRODUCTS)


def narrow_integers(instance: Instance, limit: int) -> Instance:
    narrowing = _Narrowing(limit)
    narrowed = rewritten(instance, narrowing.rewrite)
    stores = tuple(replace(s, value=narrowing.narrowest(s.value)) for s in narrowed.stores)
    relied_on = (narrowing.guards.get(node) for node in in_order(s.value for s in stores))
    guards = (Condition(guard, "a number needs 64 bits") for guard in relied_on if guard)
    names = {narrowing.narrowest(node): name for node, name in narrowed.names.items()}
    return replace(narrowed, stores=stores, asserts=(*instance.asserts, *guards), names=names)


class _Narrowing:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._graph = Graph(limited=False)
        self._twins: dict[Node, Node] = {}  # For an i64 value, an equal i32 one.
        self.guards: dict[Node, Node] = {}  # For a twin, the uniform mask that makes it equal.

    def narrowest(self, node: Node) -> Node:
        return node if node.uniform else self._twins.get(node, node)

    def rewrite(self, _: Node, node: Node) -> Node:
        """The same value, of the same type. Its uses decide whether to take its twin."""
        self._graph.span = node.span
        if node.op in _COMPARISONS and not node.uniform:
            return self._compare(node)
        if node.type is DType.I64 and (twin := self._twin(node)):
            self._twins[node] = twin
        if node.op in _TAKE_ANY_INTEGER and not node.uniform and node.args[0] in self._twins:
            return replace(node, args=(self._twins[node.args[0]],))
        return node

    def _twin(self, node: Node) -> Node | None:
        if node.uniform:
            return self._uniform_twin(node)
        if node.op is Op.INDEX:
            twin = replace(node, type=DType.I32, bounds=(0, self._limit - 1))
            size = self._graph.node(Op.SIZE, (), DType.I64, node.attr)
            self.guards[twin] = self._at_most(size, self._graph.constant(self._limit, DType.I64))
            return twin
        if node.op is Op.CAST and node.args[0].type in (DType.I32, DType.BOOL):
            return self._graph.cast(node.args[0], DType.I32)
        integers = [arg for arg in node.args if arg.type is not DType.BOOL]
        if not integers or node.op is Op.CAST or any(arg not in self._twins for arg in integers):
            return None
        ranges = [bounds_of(self._twins[arg]) for arg in integers]
        bounds = _bounds(node, ranges)
        if bounds is None or not fits(bounds, DType.I32):
            return None
        args = tuple(self._twins.get(arg, arg) for arg in node.args)
        return replace(node, args=args, type=DType.I32, bounds=bounds)

    def _uniform_twin(self, node: Node) -> Node | None:
        graph, (low, high) = self._graph, bounds_of(node)
        if fits((low, high), DType.I32):
            return graph.cast(node, DType.I32)
        low, high = max(low, -self._limit), min(high, self._limit)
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
