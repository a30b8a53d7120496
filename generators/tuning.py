"""Choices about a step's loop that change its speed. All follow from the step's own operations."""

from dsl.dtypes import DType
from dsl.ir import Node
from dsl.ops import Op
from dsl.plan import StagePlan
from dsl.steps import Extent, Home, Slot, Step, is_exact

_MOST_LIFTED = 3  # Each lifted condition doubles the code.
_MOST_STREAMED_COST = 18
_MATH_COST = 10  # An operation this costly has about a constant for each instruction.
_CONVERSION_REGISTERS = 6


def accumulators(step: Step) -> int:
    return sum(not is_exact(fold.node) for fold in step.folds)


def widest_type(step: Step) -> DType:
    """The float type with as many bits as the step's widest value."""
    values = [*step.uniforms, *step.reads, *step.body]
    dtypes = [node.type for node in values] + [slot.dtype for slot in step.writes]
    return DType.F64 if any(dtype.bits == 64 for dtype in dtypes) else DType.F32


def unroll(step: Step) -> int:
    """Enough vectors to hide an accumulator's latency, or a cheap map's loop overhead."""
    if not accumulators(step):
        return 2 if step.cost <= 10 else 1
    vectors = 4 if step.cost <= 12 else 2 if step.cost <= 24 else 1
    while vectors > 1 and vectors * accumulators(step) > 8:
        vectors //= 2
    return vectors


def live_vectors(step: Step) -> int:
    """Estimates the most vectors that the loop needs in registers at once."""
    invariant = {*step.uniforms, *(n for n, s in step.reads.items() if s.extent is Extent.ROWS)}
    last_use = {arg: number for number, node in enumerate(step.body) for arg in node.args}
    last_use.update(dict.fromkeys(step.writes.values(), len(step.body)))
    live = most = len(step.reads.keys() - invariant)
    for number, node in enumerate(step.body):
        live += 1 - sum(last_use[arg] == number for arg in set(node.args) - invariant)
        most = max(most, live + (node.op.cost if node.op.cost >= _MATH_COST else 0))
    converts = any(slot.dtype in (DType.F16, DType.BF16) for slot in step.slots)
    return most + len(invariant) + accumulators(step) + (_CONVERSION_REGISTERS if converts else 0)


def lifted_conditions(step: Step) -> list[Node]:
    """Scalar conditions to test once, outside the loop."""
    conditions = (node.args[0] for node in step.body if node.op is Op.WHERE)
    scalars = dict.fromkeys(c for c in conditions if c.uniform and c.op is not Op.CONST)
    return list(scalars)[:_MOST_LIFTED] if step.is_pass else []


def streamed(plan: StagePlan, step: Step) -> list[Slot]:
    """Outputs whose stores may bypass the cache. That pays only if memory is all they wait for."""
    if len(plan.passes) != 1 or step.cost > _MOST_STREAMED_COST:
        return []
    outputs = (s for s in step.writes if s.home is Home.PARAMETER and s.extent is Extent.ELEMENTS)
    return [slot for slot in outputs if slot not in step.reads.values()]


def prefetched(plan: StagePlan, step: Step) -> list[Slot]:
    """The first pass would wait for memory, so the costliest later one fetches its next tile.

    A lone pass that only reads gains from fetching further ahead than the hardware does.
    """
    is_lone_reader = len(plan.passes) == 1 and not step.writes
    if not is_lone_reader and step is not plan.costliest_later_pass:
        return []
    return [
        slot
        for slot in plan.passes[0].reads.values()
        if slot.home is Home.PARAMETER and slot.extent is Extent.ELEMENTS
    ]
