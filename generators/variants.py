"""Which of the runtime's variants (runtime/driver/variant.h) apply to a kernel."""

from collections.abc import Sequence

from dsl.plan import Plan, StagePlan
from dsl.steps import is_exact


def walks_across(plan: StagePlan) -> bool:
    """Whether lanes can run across the stage's rows. Exact sums only scan along them."""
    stage = plan.stage
    return bool(stage.outer and plan.passes) and not any(map(is_exact, stage.reducers))


def variants(plans: Sequence[Plan]) -> list[str]:
    stages = [stage for plan in plans for stage in plan.stages]
    if any(plan.factors for plan in stages):
        return ["packed", "small", "streaming"]
    names = []
    if any(map(walks_across, stages)):
        names += ["contiguous", "short_rows", "columns"]
    if any(is_exact(node) for plan in stages for node in plan.stage.reducers):
        names += ["exact"]
    if any(store.shared for plan in plans for store in plan.instance.stores):
        names += ["atomic", "locked"]
    return names or ["contiguous"]
