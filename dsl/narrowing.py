"""A rewrite that puts positions in 32-bit lanes. It holds while they are below 2**31."""

from dataclasses import replace
from functools import cache

from dsl.dtypes import DType
from dsl.intervals import saturated
from dsl.ir import Instance, Node, rewritten
from dsl.ops import Op
from dsl.rounding import round_to

_COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)


def narrow_indices(instance: Instance) -> Instance:
    """Narrows an `index` that is compared, or made an f32.

    What it is compared with saturates, which changes no outcome: a position is below i32's limit.
    """
    narrowed = cache(_saturated)

    def rewrite(_: Node, node: Node) -> Node:
        suits = node.op in _COMPARISONS or (node.op is Op.CAST and node.type is DType.F32)
        if suits and any(arg.op is Op.INDEX for arg in node.args):
            return replace(node, args=tuple(map(narrowed, node.args)))
        return node

    return rewritten(instance, rewrite)


def _saturated(node: Node) -> Node:
    assert node.bounds is not None
    narrow = replace(node, type=DType.I32, bounds=saturated(node.bounds, DType.I32))
    if node.op is Op.INDEX:
        return narrow
    if node.op is Op.CONST and isinstance(node.attr, int):
        return replace(narrow, attr=round_to(node.attr, DType.I32))
    if node.op is Op.CAST and node.attr is DType.I64 and node.args[0].type is DType.I32:
        return node.args[0]
    return replace(narrow, op=Op.CAST, args=(node,), attr=DType.I32)
