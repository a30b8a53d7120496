"""Decides where to cut a step's long chains of operations (runtime/simd/phases-inl.h).

Latencies are in cycles, and roughly those of recent x86 cores.
"""

from dataclasses import dataclass, field, replace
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
    Op.DIV: 11,
    Op.SQRT: 14,
}


class _Pause(NamedTuple):
    carried: int  # Vectors.
    latency: int  # Of what follows it.


_Pausing = dict[Op, list[_Pause]]

# Functions that pause within. What comes before a first pause takes about this long.
_BEFORE_PAUSE = 20
_PAUSES = {
    Op.EXPM1: [_Pause(2, 32)],
    Op.TANH: [_Pause(2, 36)],
    Op.SIN: [_Pause(3, 26)],
    Op.COS: [_Pause(3, 26)],
    Op.NORMAL_CDF: [_Pause(2, 26)],
    Op.GATE: [_Pause(2, 36)],
    Op.LOG: [_Pause(2, 36)],
    Op.LOG1P: [_Pause(2, 40)],
    Op.ERF: [_Pause(2, 44)],
    Op.ERFC: [_Pause(2, 32)],
    Op.POW: [_Pause(3, 36), _Pause(2, 50)],
}
# Worth it only in a pass with no other cut, and only on some targets.
_MARGINAL_PAUSES = {Op.EXP: [_Pause(2, 24)], Op.EXP_NON_POSITIVE: [_Pause(2, 24)]}
# These branch, so the compiler would keep them in every phase.
_BRANCHING = {Op.FLOOR_DIV, Op.MOD}


class Mark(NamedTuple):
    phase: int
    slot: int
    within: bool  # The node's function pauses. If not, its result is carried.


@dataclass
class Cuts:
    phases: int = 1
    slots: int = 0
    marks: dict[Node, list[Mark]] = field(default_factory=dict)
    is_marginal: bool = False

    def mark(self, node: Node, phase: int, vectors: int, *, within: bool) -> None:
        self.marks.setdefault(node, []).append(Mark(phase, self.slots, within))
        self.slots += vectors


class _Time(NamedTuple):
    phase: int
    cycles: int  # Since that phase began.


def cut(step: Step) -> Cuts:
    branches = any(n.op in _BRANCHING or (n.op is Op.POW and n.type.is_integer) for n in step.body)
    if branches:
        return Cuts()
    if (cuts := _cut(step, _PAUSES)).phases > 1 or any(n.op in _PAUSES for n in step.body):
        return cuts
    cuts = _cut(step, _MARGINAL_PAUSES)
    return replace(cuts, is_marginal=cuts.phases > 1)


def _cut(step: Step, pausing: _Pausing) -> Cuts:
    ready = _schedule(step, pausing)
    last = max((time.phase for time in ready.values()), default=0)
    ends = [ready.get(node, _Time(0, 0)) for node in step.results]
    narrowing = sum(_narrowing(slot.dtype, node) for slot, node in step.writes.items())
    longest = max((end.cycles for end in ends if end.phase == last), default=0)
    pauses_last = any(node.op in pausing and time.phase == last for node, time in ready.items())
    if last > 0 and longest + narrowing < _SHORTEST_CHAIN and not pauses_last:
        last -= 1
    elif narrowing >= _SHORTEST_CHAIN and longest + narrowing > _LONGEST_CHAIN:
        last += 1
    phase_of = {node: min(time.phase, last) for node, time in ready.items()}
    cuts = _carry(step, pausing, phase_of, last)
    return cuts if cuts.slots <= _MOST_SLOTS else Cuts()


def _schedule(step: Step, pausing: _Pausing) -> dict[Node, _Time]:
    """When each value is ready, if it is computed as early as it can be."""
    ready: dict[Node, _Time] = {}
    for node in step.body:
        phase, start = max((ready[arg] for arg in node.args if arg in ready), default=(0, 0))
        pauses = pausing.get(node.op)
        latency = _BEFORE_PAUSE if pauses else _LATENCIES.get(node.op, 1)
        if start >= _SHORTEST_CHAIN and start + latency > _LONGEST_CHAIN:
            phase, start = phase + 1, 0
        if pauses:
            ready[node] = _Time(phase + len(pauses), pauses[-1].latency)
        else:
            ready[node] = _Time(phase, start + latency)
    return ready


def _narrowing(dtype: DType, value: Node) -> int:
    """The latency of rounding a value for its store, where that takes many instructions."""
    return 10 if dtype is DType.BF16 or (dtype.is_integer and value.type.is_float) else 0


def _carry(step: Step, pausing: _Pausing, phase_of: dict[Node, int], last: int) -> Cuts:
    """Marks the values that a later phase needs and should not compute again."""
    needed_in = dict.fromkeys(step.results, last)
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
            # After its pause, a gate needs only its first operand.
            before_pause = node.op is Op.GATE and position > 0
            needed_in[arg] = max(needed_in.get(arg, 0), computed_in - before_pause)
    for node in step.body:
        pauses = pausing.get(node.op, [])
        for phase, pause in enumerate(pauses, phase_of[node] - len(pauses)):
            cuts.mark(node, phase, pause.carried, within=True)
        if node in carried:
            cuts.mark(node, phase_of[node], 1, within=False)
    return cuts
