"""Choices about a step's loop, made for speed. All follow from the step's own operations."""

from collections import Counter

from dsl.dtypes import DType
from dsl.intervals import fits
from dsl.ir import Node
from dsl.ops import Op
from dsl.plan import StagePlan
from dsl.steps import Extent, Fold, Home, Slot, Step, is_exact
from generators import pressure

_MOST_LIFTED = 3  # Each lifted condition doubles the code.
_IN_SMALL_LANES = {
    *(Op.CAST, Op.WHERE, Op.ADD, Op.SUB, Op.MUL, Op.MINIMUM, Op.MAXIMUM),
    *(Op.AND, Op.OR, Op.XOR, Op.NOT, Op.EQ, Op.NE, Op.LT, Op.LE),
}
_HALVES = (DType.F16, DType.BF16)
_IN_SIGNED_LANES = {Op.NEG, Op.ABS, Op.SIGN}


def accumulators(step: Step) -> int:
    return sum(not is_exact(fold.node) for fold in step.folds)


def widest_type(step: Step) -> DType:
    """The least integer type that will do, or else the float as wide as the widest value."""
    small = (dtype for dtype in (DType.U8, DType.I8, DType.I16) if _fits_lanes(step, dtype))
    return next(small, DType.F64 if step.is_wide else DType.F32)


def _fits_lanes(step: Step, lanes: DType) -> bool:
    def holds(node: Node) -> bool:
        if node.type is DType.I32 and node.bounds:
            return fits(node.bounds, lanes)
        return node.type is DType.BOOL

    def computes(node: Node) -> bool:
        if node.op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT):
            count = node.args[1]
            return count.op is Op.CONST and count.attr in range(lanes.bits)
        return node.op in _IN_SMALL_LANES or (node.op in _IN_SIGNED_LANES and lanes is not DType.U8)

    moved = [*step.reads.values(), *step.writes]
    return (
        step.is_pass
        and all(fold.partial.dtype is DType.I32 for fold in step.folds)
        and all(slot.dtype.bits <= lanes.bits and not slot.dtype.is_float for slot in moved)
        and all(map(holds, [*step.uniforms, *step.reads, *step.body]))
        and all(map(computes, step.body))
    )


def unroll(step: Step) -> int:
    """Enough vectors to hide an accumulator's latency, or a cheap map's loop overhead."""
    if not accumulators(step):
        return 4 if step.cost <= 7 else 2 if step.cost <= 10 else 1
    vectors = 4 if step.cost <= 12 else 2 if step.cost <= 24 else 1
    while vectors > 1 and vectors * accumulators(step) > 8:
        vectors //= 2
    return vectors


def abreast(step: Step) -> int:
    """How many short rows go through one loop. Each holds its row values and accumulators."""
    held = accumulators(step) + sum(slot.extent is Extent.ROWS for slot in step.reads.values())
    rows = 4 if step.cost <= 12 and held <= 2 else 2 if step.cost <= 24 and held <= 4 else 1
    # A row alone sums in the same order only if its loop is unrolled too.
    return min(rows, unroll(step)) if accumulators(step) else rows


def is_greatest_magnitude(reducer: Node) -> bool:
    """Whether it is max(abs(x)) in f32, which compares as integers do."""
    return reducer.op is Op.MAX and reducer.args[0].op is Op.ABS and reducer.type is DType.F32


def ranked_sources(step: Step) -> dict[Fold, Slot]:
    """Each fold's input, if a pass only finds extremes of 16-bit floats or of their magnitudes."""
    sources = {}
    for fold in step.folds:
        operand = fold.node.args[0]
        slot = step.reads.get(operand.args[0] if is_greatest_magnitude(fold.node) else operand)
        is_array = slot and slot.home is Home.PARAMETER and slot.extent is Extent.ELEMENTS
        if slot and is_array and fold.node.op is not Op.SUM and slot.dtype in _HALVES:
            sources[fold] = slot
    return sources if len(sources) == len(step.folds) and not step.writes else {}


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
    """The output whose cache lines set where a step's vectors start, if it has no fold."""
    return None if accumulators(step) else next(iter([*streamed(step), *step.writes]), None)


def prefetched(plan: StagePlan, step: Step) -> dict[Slot, str]:
    """The arrays that a pass fetches ahead, each with its `Fetch` of runtime/simd/cursor-inl.h.

    The first pass would wait for memory, so the costliest later one fetches its next tile. A lone
    pass fetches all its elements if they are narrow or a scan follows, and else, with time to
    spare, what it updates. Wider ones, and narrow ones beside them, are faster from memory when
    left to the hardware, except across rows in a fold that does more than add.
    """
    if step is not (plan.costliest_later_pass or plan.passes[0]):
        return {}
    slots = [
        slot
        for slot in plan.passes[0].reads.values()
        if slot.home is Home.PARAMETER and slot.extent is Extent.ELEMENTS
    ]
    if plan.costliest_later_pass:
        return dict.fromkeys(slots, "kNextTile")
    scans = any(fold.node.op in (Op.ARGMAX, Op.ARGMIN) for fold in step.folds)
    if scans or all(slot.dtype.bits < 32 for slot in slots):
        return dict.fromkeys(slots, "kToRead")
    if step.folds and step.cost > 3:
        return dict.fromkeys(slots, "kIfAcross")
    return {slot: "kToUpdate" for slot in slots if slot in step.writes and step.cost > 12}
