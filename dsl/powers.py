"""Rewrites x ** p for p in 0.5, -0.5, 1.5 and -1.5, by way of a square root.

That stays within 2.5 ULP, and keeps C's results for -0 and -inf.
"""

import math

from dsl.dtypes import DType
from dsl.graph import Graph, known_number
from dsl.ir import Instance, Node, rewritten
from dsl.ops import Op


def lower_powers(instance: Instance) -> Instance:
    graph = Graph(limited=False)
    return rewritten(instance, lambda _, node: _by_square_root(graph, node))


def _by_square_root(graph: Graph, node: Node) -> Node:
    if node.op is not Op.POW or node.uniform:
        return node
    base, exponent = node.args[0], known_number(node.args[1])
    if exponent not in (0.5, -0.5, 1.5, -1.5):
        return node
    graph.span = node.span

    def apply(op: Op, *args: Node) -> Node:
        return graph.node(op, args, node.type)

    magnitude = apply(Op.ABS, base)
    is_least = graph.node(Op.EQ, (base, graph.constant(-math.inf, node.type)), DType.BOOL)
    root = apply(Op.ABS, apply(Op.SQRT, apply(Op.WHERE, is_least, magnitude, base)))
    one = graph.constant(1, node.type)
    if exponent == 0.5:
        return root
    if exponent == 1.5:
        return apply(Op.MUL, magnitude, root)
    # Dividing twice, since the product could overflow where the result is subnormal.
    return apply(Op.DIV, one if exponent == -0.5 else apply(Op.DIV, one, magnitude), root)
