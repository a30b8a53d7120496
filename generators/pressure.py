"""Estimates how many vectors a step keeps in RVV's registers. tools/hot_loops shows if it spills.

A mask counts for nothing, as it fits beside v0. So does a scalar that its instructions can take
from a scalar register (runtime/simd/math/mixed-inl.h).
"""

from collections.abc import Collection
from typing import NamedTuple

from dsl.dtypes import DType
from dsl.ir import Node
from dsl.ops import Op
from dsl.steps import Extent, Step, is_exact


class _Needs(NamedTuple):
    """What an operation takes besides its operands and its result."""

    temporaries: int = 0
    constants: int = 0  # Held for the whole loop.
    f64_constants: int = 0


_OPERATIONS = {
    Op.SIGN: _Needs(1),
    Op.FLOOR: _Needs(2, 1, 1),
    Op.CEIL: _Needs(2, 1, 1),
    Op.ROUND: _Needs(2, 1, 1),
    Op.IS_FINITE: _Needs(1, 1, 1),
    Op.EXP: _Needs(4, 7, 13),
    Op.EXP_NON_POSITIVE: _Needs(3, 6, 12),
    Op.EXPM1: _Needs(5, 7, 4),
    Op.LOG: _Needs(4, 8, 3),
    Op.LOG1P: _Needs(6, 9, 4),
    Op.TANH: _Needs(4, 2, 3),
    Op.ERF: _Needs(5, 17, 13),
    Op.ERFC: _Needs(8, 12, 8),
    Op.NORMAL_CDF: _Needs(5, 11, 1),
    Op.GATE: _Needs(4, 8, 13),
    Op.SIN: _Needs(7, 16, 16),
    Op.COS: _Needs(7, 16, 16),
    Op.POW: _Needs(12, 16, 16),
    Op.FLOOR_DIV: _Needs(3, 3, 3),
    Op.MOD: _Needs(3, 3, 3),
    Op.SHIFT_LEFT: _Needs(1, 2, 2),
    Op.SHIFT_RIGHT: _Needs(1, 1, 1),
}
_TO_FLOAT = {DType.F16: _Needs(2), DType.BF16: _Needs(1)}
_TO_INTEGER = _Needs(2, 4, 4)

_ONE_SCALAR = {Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.AND, Op.OR, Op.XOR, Op.EQ, Op.NE, Op.LT, Op.LE}
_ONE_SCALAR_FACTOR = {Op.FMA, Op.MUL_ADD, Op.MUL_SUB, Op.NEG_MUL_ADD, Op.SUM}


def peak(step: Step, lifted: Collection[Node]) -> int:
    """The most at any point of the body, accumulators aside."""
    nodes = [*step.body, *(fold.node for fold in step.folds if not is_exact(fold.node))]
    stores = [(node, _conversion(node.type, slot.dtype)) for slot, node in step.writes.items()]
    spread = {arg for node in nodes for arg in _vector_operands(node, lifted) if arg.uniform}
    spread.update(node for node, _ in stores if node.uniform)
    spread.update(n for n, s in step.reads.items() if step.is_pass and s.extent is Extent.ROWS)

    # The compiler loads a value when it is first needed, but all stores come last.
    last_use = {arg: number for number, node in enumerate(nodes) for arg in node.args}
    last_use.update((node, len(nodes)) for node, _ in stores)
    live: set[Node] = set()
    most = 0
    for number, node in enumerate(nodes):
        operands = {arg for arg in node.args if not arg.uniform} - spread
        live |= operands
        most = max(most, _vectors(live))
        live -= {arg for arg in operands if last_use[arg] == number}
        live.update([node] if node in last_use else [])
        most = max(most, _vectors(live) + _needs(node).temporaries)
    live.update(node for node, _ in stores if node not in spread)
    most = max([most, *(_vectors(live) + needs.temporaries for _, needs in stores)])

    # Uses of one operation on one type share their constants.
    kinds = {(node.op, node.type): _needs(node) for node in nodes if _needs(node).constants}
    kinds.update(((Op.CAST, node.type), needs) for node, needs in stores if needs.constants)
    constants = sum(n.f64_constants if t.bits == 64 else n.constants for (_, t), n in kinds.items())
    # The compiler loads narrow elements early, and each then breaks up a group of registers.
    fragments = 2 * any(slot.dtype.bits < 32 for slot in step.reads.values())
    return most + _vectors(spread) + constants + fragments


def _vectors(nodes: Collection[Node]) -> int:
    return sum(node.type is not DType.BOOL for node in nodes)


def _needs(node: Node) -> _Needs:
    if node.op is Op.CAST and isinstance(node.attr, DType):
        return _conversion(node.args[0].type, node.attr)
    return _OPERATIONS.get(node.op, _Needs())


def _conversion(source: DType, target: DType) -> _Needs:
    if target in _TO_FLOAT:
        return _TO_FLOAT[target] if source is DType.F32 else _Needs(3, 4, 4)
    if source.is_float and not target.is_float:
        return _TO_INTEGER
    # Elements change width in a register of their own.
    return _Needs(int(source is not target))


def _vector_operands(node: Node, lifted: Collection[Node]) -> list[Node]:
    """The operands that have to be vectors, even if they are the same in every lane."""
    if node.op in _ONE_SCALAR:
        may_be_scalar = node.args
    elif node.op in _ONE_SCALAR_FACTOR:
        may_be_scalar = node.args[:2]
    elif (node.op is Op.WHERE and node.args[0] not in lifted) or (
        node.op in (Op.MINIMUM, Op.MAXIMUM) and node.type.is_float
    ):
        may_be_scalar = node.args[1:]
    else:
        may_be_scalar = ()
    operands = list(node.args)
    if scalar := next((arg for arg in may_be_scalar if arg.uniform), None):
        operands.remove(scalar)
    return operands
