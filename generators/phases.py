"""Decides where to cut a pass's long chains of operations (runtime/simd/phases-inl.h).

Latencies are in cycles, and roughly those of recent x86 cores.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from dsl.dtypes import DType
from dsl.ir import Node
from dsl.ops import Op
from dsl.steps import Step

_LONGEST_CHAIN = 44
_SHORTEST_CHAIN = 10  # A phase that is any shorter would not repay its stores and loads.
_MOST_RECOMPUTED = 2  # Instructions.
_MOST_SLOTS = 24

_LATENCIES = {
    **dict.fromkeys((Op.ADD, Op.SUB, Op.MUL, Op.FLOOR, Op.CEIL, Op.ROUND, Op.CAST), 3),
    **dict.fromkeys((Op.FMA, Op.MUL_ADD, Op.MUL_SUB, Op.NEG_MUL_ADD), 4),
    **dict.fromkeys((Op.EXP, Op.EXP_NON_POSITIVE), 40),
    **dict.fromkeys((Op.EXPM1, Op.TANH, Op.POW), 50),
    Op.DIV: 11,
    Op.SQRT: 14,
}
# These pause half way and carry two vectors. Their second half has this latency, and needs only
# the first operand.
_PAUSING = {Op.NORMAL_CDF: 26, Op.GATE: 36, Op.LOG: 36, Op.LOG1P: 40, Op.ERF: 44, Op.ERFC: 32}
_FIRST_HALF = 20
# These branch, so the compiler would keep them in every phase.
_BRANCHING = {Op.SIN, Op.COS, Op.FLOOR_DIV, Op.MOD}


class Mark(NamedTuple):
    phase: int
    slot: int
    within: bool  # The node's function pauses. If not, its result is carried.


@dataclass
class Cuts:
    phases: int = 1
    slots: int = 0
    marks: dict[Node, list[Mark]] = field(default_factory=dict)

    def mark(self, node: Node, phase: int, *, within: bool) -> None:
        self.marks.setdefault(node, []).append(Mark(phase, self.slots, within))
        self.slots += 2 if within else 1


class _Time(NamedTuple):
    phase: int
    cycles: int  # Since that phase began.


def cut(step: Step) -> Cuts:
    """The phases of a pass that only stores. Any other step has one."""
    branches = any(n.op in _BRANCHING or (n.op is Op.POW and n.type.is_integer) for n in step.body)
    if not step.is_pass or step.folds or branches:
        return Cuts()
    ready = _schedule(step)
    last = max((time.phase for time in ready.values()), default=0)
    ends = [ready.get(node, _Time(0, 0)) for node in step.writes.values()]
    narrowing = sum(_narrowing(slot.dtype, node) for slot, node in step.writes.items())
    longest = max((end.cycles for end in ends if end.phase == last), default=0)
    pauses_last = any(node.op in _PAUSING and time.phase == last for node, time in ready.items())
    if last > 0 and longest + narrowing < _SHORTEST_CHAIN and not pauses_last:
        last -= 1
    elif narrowing >= _SHORTEST_CHAIN and longest + narrowing > _LONGEST_CHAIN:
        last += 1
    cuts = _carry(step, {node: min(time.phase, last) for node, time in ready.items()}, last)
    return cuts if cuts.slots <= _MOST_SLOTS else Cuts()


def _schedule(step: Step) -> dict[Node, _Time]:
    """When each value is ready, if it is computed as early as it can be."""
    ready: dict[Node, _Time] = {}
    for node in step.body:
        phase, start = max((ready[arg] for arg in node.args if arg in ready), default=(0, 0))
        pauses = node.op in _PAUSING
        latency = _FIRST_HALF if pauses else _LATENCIES.get(node.op, 1)
        if start >= _SHORTEST_CHAIN and start + latency > _LONGEST_CHAIN:
            phase, start = phase + 1, 0
        ready[node] = (
            _Time(phase + 1, _PAUSING[node.op]) if pauses else _Time(phase, start + latency)
        )
    return ready


def _narrowing(dtype: DType, value: Node) -> int:
    """The latency of rounding a value for its store, where that takes many instructions."""
    return 10 if dtype is DType.BF16 or (dtype.is_integer and value.type.is_float) else 0


def _carry(step: Step, phase_of: dict[Node, int], last: int) -> Cuts:
    """Marks the values that a later phase needs and should not compute again."""
    needed_in = dict.fromkeys(step.writes.values(), last)
    effort: dict[Node, int] = {}
    for node in step.body:
        effort[node] = node.op.cost + sum(effort.get(arg, 0) for arg in set(node.args))
    cuts = Cuts(phases=last + 1)
    carried = set()
    for node in reversed(step.body):
        # A mask does not fit a slot, so its operands are carried instead.
        is_cheap = effort[node] <= _MOST_RECOMPUTED or node.type is DType.BOOL
        if needed_in[node] > phase_of[node] and not is_cheap:
            carried.add(node)
        computed_in = phase_of[node] if node in carried else needed_in[node]
        for position, arg in enumerate(node.args):
            before_pause = node.op in _PAUSING and position > 0
            needed_in[arg] = max(needed_in.get(arg, 0), computed_in - before_pause)
    for node in step.body:
        if node.op in _PAUSING:
            cuts.mark(node, phase_of[node] - 1, within=True)
        if node in carried:
            cuts.mark(node, phase_of[node], within=False)
    return cuts
