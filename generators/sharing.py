"""Finds the arrays whose elements several rows of a reduction share, as they lack an outer axis."""

from dsl.ir import Axes
from dsl.plan import ARRAY_HOMES, StagePlan
from dsl.steps import Extent, Home, Slot

_MOST_GROUPS = 2  # Each doubles the code that walks across.


def _shared(plan: StagePlan) -> dict[Slot, Axes]:
    """Each such array, and the outer axes that it lacks. Columns, which lack all, are left out."""
    if not plan.stage.reducers or plan.factors:
        return {}
    return {
        slot: plan.stage.outer - node.axes
        for step in plan.passes
        for node, slot in step.reads.items()
        if slot.extent is Extent.ELEMENTS and not plan.stage.outer <= node.axes
        if slot.home in (Home.PARAMETER, Home.TEMPORARY)
    }


def groups(plan: StagePlan) -> dict[Slot, int]:
    """Slot::group of runtime/program.h: a bit for the arrays that lack the same axes."""
    shared = _shared(plan)
    lacks = list(dict.fromkeys(shared.values()))[:_MOST_GROUPS]
    return {slot: 1 << lacks.index(axes) for slot, axes in shared.items() if axes in lacks}


def is_pairwise(plan: StagePlan) -> bool:
    """Whether it reduces, and no array has elements of its own for each row."""
    arrays = {s for s in plan.slots if s.home in ARRAY_HOMES and s.extent is Extent.ELEMENTS}
    return bool(plan.stage.reducers) and arrays <= _shared(plan).keys()
