"""Rewrites `//` and `%` by a scalar, for which vectors have no instruction.

A power of two makes them a shift and a mask. Otherwise a // d is floor((a + sign(d) / 2) * (1 / d))
in floats: the half keeps the product further from an integer than its roundings can move it.
"""

from dataclasses import replace

from dsl.dtypes import DType
from dsl.graph import Graph, bounds_of, known_number
from dsl.intervals import Interval, fits, result_bounds
from dsl.ir import Instance, Node, rewritten
from dsl.ops import Op

# The largest dividends for which that holds, with or without an FMA, in any rounding mode.
_LARGEST_DIVIDENDS = {DType.F32: 1 << 20, DType.F64: 1 << 48}


def lower_divisions(instance: Instance) -> Instance:
    lowering = _Lowering()
    lowered = rewritten(instance, lambda _, node: lowering.rewrite(node))
    stores = (replace(store, value=lowering.unconverted(store.value)) for store in lowered.stores)
    return replace(lowered, stores=tuple(stores))


class _Lowering:
    def __init__(self) -> None:
        self._graph = Graph(limited=False)
        self._quotients: set[Node] = set()  # Casts of floats that are whole numbers.

    def unconverted(self, node: Node) -> Node:
        """The same number, for a use that converts it anyway."""
        return node.args[0] if node in self._quotients else node

    def rewrite(self, node: Node) -> Node:
        self._graph.span = node.span
        if node.op is Op.CAST and node.args[0] in self._quotients:
            floor = self.unconverted(node.args[0])
            return floor if floor.type is node.attr else replace(node, args=(floor,))
        if node.op not in (Op.FLOOR_DIV, Op.MOD) or node.uniform or not node.args[1].uniform:
            return node
        return self._by_power_of_two(node) or self._by_reciprocal(node) or node

    def _by_power_of_two(self, node: Node) -> Node | None:
        dividend, divisor = node.args[0], known_number(node.args[1])
        if not isinstance(divisor, int) or divisor <= 0 or divisor.bit_count() != 1:
            return None
        if node.op is Op.MOD:
            op, operand = Op.AND, divisor - 1
        else:
            op, operand = Op.SHIFT_RIGHT, divisor.bit_length() - 1
        return replace(node, op=op, args=(dividend, self._graph.constant(operand, node.type)))

    def _by_reciprocal(self, node: Node) -> Node | None:
        graph, (dividend, divisor) = self._graph, node.args
        largest = max(map(abs, bounds_of(dividend)))
        floats = next((t for t, most in _LARGEST_DIVIDENDS.items() if largest <= most), None)
        bounds = result_bounds(Op.FLOOR_DIV, *map(bounds_of, node.args))
        # The least i32 % -1 fits i32, but its quotient does not.
        if floats is None or not fits(bounds, node.type):
            return None
        if dividend.op is Op.CAST and dividend.attr is DType.I64 and dividend.args[0].bounds:
            dividend = dividend.args[0]
        terms = graph.cast(dividend, floats), *self._reciprocal_and_half(divisor, floats)
        floor = graph.node(Op.FLOOR, (graph.node(Op.MUL_ADD, terms, floats),), floats)
        quotient = graph.node(Op.CAST, (floor,), node.type, node.type, bounds)
        self._quotients.add(quotient)
        return quotient if node.op is Op.FLOOR_DIV else self._remainder(node, quotient)

    def _reciprocal_and_half(self, divisor: Node, floats: DType) -> tuple[Node, Node]:
        """1 / d and |1 / d| / 2. They are 0 for a zero divisor, and so then is the quotient."""
        graph, f64 = self._graph, DType.F64
        if (number := known_number(divisor)) is not None:
            inverse = 1 / number if number else 0.0
            return graph.constant(inverse, floats), graph.constant(abs(inverse) / 2, floats)
        exact = graph.node(Op.DIV, (graph.constant(1, f64), graph.cast(divisor, f64)), f64)
        reciprocal = self._unless_zero(divisor, exact)
        magnitude = graph.node(Op.ABS, (reciprocal,), f64)
        half = graph.node(Op.MUL, (magnitude, graph.constant(0.5, f64)), f64)
        return graph.cast(reciprocal, floats), graph.cast(half, floats)

    def _remainder(self, node: Node, quotient: Node) -> Node:
        """The product may wrap, and the difference then wraps back."""
        graph, (dividend, divisor) = self._graph, node.args
        product = graph.node(Op.MUL, (quotient, divisor), node.type)
        if not _has_zero(bounds_of(divisor)):
            return replace(node, op=Op.SUB, args=(dividend, product))
        difference = graph.node(Op.SUB, (dividend, product), node.type)
        mask = self._unless_zero(divisor, graph.constant(-1, node.type))
        return replace(node, op=Op.AND, args=(difference, mask))

    def _unless_zero(self, divisor: Node, value: Node) -> Node:
        graph = self._graph
        operands = graph.cast(divisor, DType.BOOL), value, graph.constant(0, value.type)
        return graph.node(Op.WHERE, operands, value.type)


def _has_zero(bounds: Interval) -> bool:
    return bounds[0] <= 0 <= bounds[1]
