"""Rewrites that choose cheaper operations. They alone decide what becomes an FMA."""

from collections import Counter
from dataclasses import replace

from dsl.dtypes import DType
from dsl.ir import Instance, Node, Reduction, SumMode, in_order
from dsl.ops import Op

# The runtime adds a chunk of integers within this magnitude in i32 lanes.
_SMALL_SUMMAND = 1 << 17


def fuse(instance: Instance) -> Instance:
    """Returns `instance` with its stores rewritten."""
    nodes = in_order(store.value for store in instance.stores)
    uses = Counter(arg for node in nodes for arg in node.args)
    uses.update(store.value for store in instance.stores)
    new: dict[Node, Node] = {}
    for old in nodes:
        op, args = _choose(old, uses)
        node = replace(old, op=op, args=tuple(new[arg] for arg in args))
        new[old] = old if old.uniform else _widen_summand(node)
    return replace(
        instance,
        stores=tuple(replace(store, value=new[store.value]) for store in instance.stores),
        names={new[node]: name for node, name in instance.names.items() if node in new},
    )


def _choose(node: Node, uses: Counter[Node]) -> tuple[Op, tuple[Node, ...]]:
    def is_own_product(arg: Node) -> bool:
        """A product that has other uses, or fewer axes, is cheaper computed once."""
        varies = node.op is Op.SUM or arg.axes == node.axes
        return arg.op is Op.MUL and uses[arg] == 1 and varies and not arg.uniform

    if node.type.is_float and node.op in (Op.ADD, Op.SUB):
        left, right = node.args
        if is_own_product(left):
            return Op.MUL_ADD if node.op is Op.ADD else Op.MUL_SUB, (*left.args, right)
        if is_own_product(right):
            return Op.MUL_ADD if node.op is Op.ADD else Op.NEG_MUL_ADD, (*right.args, left)
    if node.type.is_float and node.op is Op.SUM and is_own_product(node.args[0]):
        assert isinstance(node.attr, Reduction)
        if node.attr.mode is not SumMode.EXACT:
            return Op.SUM, node.args[0].args
    if node.op is Op.EXP and _is_non_positive(node.args[0]):
        return Op.EXP_NON_POSITIVE, node.args
    return node.op, node.args


def _is_non_positive(node: Node) -> bool:
    """Recognises `-abs(x)`, `-c * abs(x)` and `x - max(x)`, any of which may also be NaN."""
    match node.op, node.args:
        case Op.NEG, (operand,):
            return operand.op is Op.ABS
        case Op.MUL, (a, b):
            return any(
                factor.op is Op.ABS
                and constant.op is Op.CONST
                and isinstance(constant.attr, float)
                and constant.attr < 0
                for factor, constant in ((a, b), (b, a))
            )
        case Op.SUB, (value, peak):
            return peak.op is Op.MAX and peak.args[0] is value
    return False


def _widen_summand(node: Node) -> Node:
    """Makes a sum of i32 values that are not small a sum of i64 values."""
    if node.op is not Op.SUM or node.args[0].type is not DType.I32:
        return node
    (summand,) = node.args
    assert summand.bounds is not None
    if max(map(abs, summand.bounds)) <= _SMALL_SUMMAND:
        return node
    wide = replace(summand, op=Op.CAST, args=(summand,), type=DType.I64, attr=DType.I64)
    return replace(node, args=(wide,))
