"""Finds the sums of a product's weights that a zero point calls for.

A packed matrix keeps them from call to call, so each gets a stage that does nothing else.
"""

from dsl.dtypes import DType
from dsl.ir import LEADING, Node
from dsl.ops import Kind, Op


def line_sums(nodes: list[Node]) -> set[Node]:
    """The sums along the product's axis of its factors that are plain matrices of bytes."""
    products = [node for node in nodes if node.op is Op.PRODUCT and node.type is DType.I32]
    return {
        node
        for product in products
        for node in nodes
        if (node.op, node.type, node.attr) == (Op.SUM, DType.I64, product.attr)
        and len(node.axes) == 1
        and node.args[0] in product.args
        and _is_matrix(node.args[0])
    }


def made_of(sums: set[Node], nodes: list[Node], after_product: set[Node]) -> set[Node]:
    """The last values that follow from `sums` before they meet the product or a further axis."""
    following = set(sums)
    last: set[Node] = set()
    for node in nodes:
        for source in following.intersection(node.args):
            is_alike = node.op.kind is Kind.ELEMENTWISE and node.axes == source.axes
            if is_alike and node not in after_product:
                following.add(node)
            else:
                last.add(source)
    return last - sums


def _is_matrix(node: Node) -> bool:
    return node.op is Op.LOAD and len(node.axes) == 2 and LEADING not in node.axes
