"""Makes IR nodes, so that equal expressions are one node."""

from collections.abc import Hashable

from dsl.diagnostics import FatalError
from dsl.dtypes import DType
from dsl.intervals import FULL, Interval, saturated
from dsl.ir import Axes, Lookup, Node, Reduction, Span
from dsl.limits import MAX_VALUES
from dsl.ops import Op
from dsl.rounding import round_to
from dsl.source import START

Attribute = bool | int | float | str | DType | Lookup | Reduction | None

_UNIFORM_LEAVES = (Op.CONST, Op.SCALAR, Op.SIZE)


class Graph:
    """The nodes of one instance, beside those of the file's constants."""

    def __init__(self, constants: "Graph | None" = None, *, limited: bool = True) -> None:
        """Only what a spec itself computes is `limited`, not what a later pass makes of it."""
        self._limited = limited
        self.span: Span = START  # Given to new nodes.
        self._nodes: dict[Hashable, Node] = {}
        self._inherited: dict[Hashable, Node] = constants._nodes if constants else {}

    def node(
        self,
        op: Op,
        args: tuple[Node, ...],
        value_type: DType,
        attr: Attribute = None,
        bounds: Interval | None = None,
        axes: Axes | None = None,
    ) -> Node:
        """By default the node varies along its operands' axes, and an integer may be anything."""
        # As keys, 0.0 and -0.0 are equal, and two NaNs are not.
        key = op, args, value_type, attr.hex() if isinstance(attr, float) else attr
        if known := self._nodes.get(key) or self._inherited.get(key):
            return known
        if self._limited and len(self._nodes) == MAX_VALUES:
            message = f"this kernel computes more than {MAX_VALUES:,} values"
            raise FatalError(self.span, message, "split it; every call of a helper is inlined")
        if axes is None:
            axes = frozenset().union(*(arg.axes for arg in args))
        uniform = all(arg.uniform for arg in args) if args else op in _UNIFORM_LEAVES
        bounds = (bounds or value_type.limits) if value_type.is_integer else None
        node = Node(op, args, value_type, axes, uniform, self.span, attr, bounds)
        self._nodes[key] = node
        return node

    def constant(self, number: float, dtype: DType) -> Node:
        """`number`, rounded to an element type."""
        rounded = round_to(number, dtype)
        bounds = (rounded, rounded) if isinstance(rounded, int) else None
        return self.node(Op.CONST, (), dtype.value_type, rounded, bounds)

    def element(self, op: Op, attr: str | Lookup, dtype: DType, axes: Axes) -> Node:
        """A value read from an array of `dtype`."""
        bounds = dtype.limits if dtype.is_integer else None
        return self.node(op, (), dtype.value_type, attr, bounds, axes)

    def cast(self, node: Node, dtype: DType) -> Node:
        """Rounds or saturates to an element type. To bool, it compares with zero."""
        if node.type is dtype:
            return node
        if node.op is Op.CONST and isinstance(node.attr, int | float):
            return self.constant(node.attr, dtype)
        if dtype is DType.BOOL:
            return self.node(Op.NE, (node, self.constant(0, node.type)), dtype)
        if not dtype.is_integer:
            return self.node(Op.CAST, (node,), dtype.value_type, dtype)
        bounds = saturated(bounds_of(node), dtype)
        if node.type is dtype.value_type and bounds == node.bounds:
            return node
        return self.node(Op.CAST, (node,), dtype.value_type, dtype, bounds)


def bounds_of(node: Node) -> Interval:
    """Bounds a node of any type, as an integer."""
    return node.bounds or ((0, 1) if node.type is DType.BOOL else FULL)


def known_number(node: Node) -> bool | int | float | None:
    """The value of a literal, or of an integer expression of literals."""
    if node.op is Op.CONST and isinstance(node.attr, int | float):
        return node.attr
    if node.uniform and node.bounds and node.bounds[0] == node.bounds[1]:
        return node.bounds[0]
    return None
