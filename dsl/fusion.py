"""Rewrites that choose cheaper operations. They alone decide what becomes an FMA."""

import math
from collections import Counter
from dataclasses import replace

from dsl.dtypes import DType
from dsl.ir import Instance, Node, Reduction, SumMode, in_order, rewritten
from dsl.ops import Kind, Op

# The runtime adds a chunk of integers within this magnitude in i32 lanes.
_SMALL_SUMMAND = 1 << 17


def fuse(instance: Instance) -> Instance:
    """Returns `instance` with its stores rewritten."""
    instance = rewritten(instance, lambda _, node: _branch_for_type(node))
    nodes = in_order(store.value for store in instance.stores)
    uses = Counter(arg for node in nodes for arg in node.args)
    uses.update(store.value for store in instance.stores)
    return rewritten(instance, lambda old, new: _widen_summand(_choose(old, new, uses)))


def _branch_for_type(node: Node) -> Node:
    """Resolves `a if isfinite(T(1e30)) else b`, which is how a spec asks for a type's range."""
    if node.op is not Op.WHERE or node.args[0].op is not Op.IS_FINITE:
        return node
    (tested,), (taken, dropped) = node.args[0].args, node.args[1:]
    if tested.op is not Op.CONST or not isinstance(tested.attr, float):
        return node
    if not math.isfinite(tested.attr):
        taken, dropped = dropped, taken
    # These can refuse a call, whether or not their values are used.
    may_refuse = any(
        n.op is Op.TAKE or (n.op.kind in (Kind.REDUCER, Kind.MATMUL) and n.op is not Op.SUM)
        for n in in_order([dropped])
    )
    return node if may_refuse or (taken.axes, taken.uniform) != (node.axes, node.uniform) else taken


def _choose(old: Node, node: Node, uses: Counter[Node]) -> Node:
    def is_own_product(operand: int) -> bool:
        """A product that has other uses, or fewer axes, is cheaper computed once."""
        arg = old.args[operand]
        varies = node.op is Op.SUM or arg.axes == node.axes
        return arg.op is Op.MUL and uses[arg] == 1 and varies and not arg.uniform

    if node.type.is_float and node.op in (Op.ADD, Op.SUB):
        left, right = node.args
        if is_own_product(0):
            op = Op.MUL_ADD if node.op is Op.ADD else Op.MUL_SUB
            return replace(node, op=op, args=(*left.args, right))
        if is_own_product(1):
            op = Op.MUL_ADD if node.op is Op.ADD else Op.NEG_MUL_ADD
            return replace(node, op=op, args=(*right.args, left))
    if node.type.is_float and node.op is Op.SUM and is_own_product(0):
        assert isinstance(node.attr, Reduction)
        if node.attr.mode is not SumMode.EXACT:
            return replace(node, args=node.args[0].args)
    if node.op is Op.EXP and not node.uniform and _is_non_positive(old.args[0]):
        return replace(node, op=Op.EXP_NON_POSITIVE)
    return node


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
