"""Choices about a step's loop that change its speed. All follow from the step's own operations."""

from collections import Counter

from dsl.dtypes import DType
from dsl.ir import Node
from dsl.ops import Op
from dsl.plan import StagePlan
from dsl.steps import Extent, Home, Slot, Step, is_exact
from generators import pressure

_MOST_LIFTED = 3  # Each lifted condition doubles the code.


def accumulators(step: Step) -> int:
    return sum(not is_exact(fold.node) for fold in step.folds)


def widest_type(step: Step) -> DType:
    """The float type with as many bits as the step's widest value."""
    return DType.F64 if step.is_wide else DType.F32


def unroll(step: Step) -> int:
    """Enough vectors to hide an accumulator's latency, or a cheap map's loop overhead."""
    if not accumulators(step):
        return 4 if step.cost <= 7 else 2 if step.cost <= 10 else 1
    vectors = 4 if step.cost <= 12 else 2 if step.cost <= 24 else 1
    while vectors > 1 and vectors * accumulators(step) > 8:
        vectors //= 2
    return vectors


def live_vectors(step: Step) -> int:
    """Estimates the most vectors that the loop needs in RVV's registers at once."""
    # Each accumulator has a subtotal, which is live too.
    return pressure.peak(step, lifted_conditions(step)) + 2 * accumulators(step)


def loaded_as_f64(step: Step) -> dict[Node, Node]:
    """The floats that a pass loads only to widen them to f64, and their casts."""
    users = [*step.body, *(fold.node for fold in step.folds)]
    uses = Counter([*(arg for node in users for arg in node.args), *step.writes.values()])
    casts = {node.args[0]: node for node in step.body if node.attr is DType.F64}
    return {
        node: casts[node]
        for node, slot in step.reads.items()
        if node in casts and node.type is DType.F32 and uses[node] == 1
        if slot.extent is Extent.ELEMENTS
    }


def lifted_conditions(step: Step) -> list[Node]:
    """Scalar conditions to test once, outside the loop."""
    conditions = (node.args[0] for node in step.body if node.op is Op.WHERE)
    scalars = dict.fromkeys(c for c in conditions if c.uniform and c.op is not Op.CONST)
    return list(scalars)[:_MOST_LIFTED] if step.is_pass else []


def streamed(step: Step) -> list[Slot]:
    """Outputs whose stores may bypass the cache. A fold's lanes are not free to align with them."""
    if accumulators(step):
        return []
    outputs = (s for s in step.writes if s.home is Home.PARAMETER and s.extent is Extent.ELEMENTS)
    return [slot for slot in outputs if slot not in step.reads.values()]


def aligned(step: Step) -> Slot | None:
    """The output whose cache lines set where a pass's vectors start, if it has no fold."""
    if not step.is_pass or accumulators(step):
        return None
    return next(iter([*streamed(step), *step.writes]), None)


def prefetched(plan: StagePlan, step: Step) -> list[Slot]:
    """The first pass would wait for memory, so the costliest later one fetches its next tile."""
    if step is not plan.costliest_later_pass:
        return []
    return [
        slot
        for slot in plan.passes[0].reads.values()
        if slot.home is Home.PARAMETER and slot.extent is Extent.ELEMENTS
    ]
