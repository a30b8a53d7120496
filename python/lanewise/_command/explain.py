"""`lanewise explain`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from dsl.ir import Kernel, Node, Role
from dsl.plan import Plan, StagePlan, plan_kernel
from dsl.steps import Home, Slot, Step
from generators.interface import signature
from generators.source import instance_name
from generators.variants import variants


def explain(kernel: Kernel) -> str:
    """Instances whose passes read the same are described together."""
    plans = plan_kernel(kernel)
    groups: dict[tuple[str, ...], list[Plan]] = {}
    for plan in plans:
        groups.setdefault((f"plan: {plan.kind}", *_stages(kernel, plan)), []).append(plan)
    lines = [f"variants: {', '.join(variants(plans))}"]
    for description, group in groups.items():
        lines += [*description, *(_costs(kernel, plan) for plan in group)]
    return "\n  ".join([signature(kernel), *lines])


def _stages(kernel: Kernel, plan: Plan) -> Iterator[str]:
    for number, stage in enumerate(plan.stages, 1):
        yield f"stage {number}: {_loops(kernel, stage)}"
        passes = 0
        for step in stage.steps:
            passes += step.is_pass
            yield f"  {f'pass {passes}' if step.is_pass else 'each row'}: {_step(plan, step)}"


def _loops(kernel: Kernel, plan: StagePlan) -> str:
    outer = ", ".join(axis for axis in kernel.axes if axis in plan.stage.outer)
    inner = ", ".join(plan.stage.inner)
    return f"a row along [{inner}] for each [{outer}]" if outer else f"one row along [{inner}]"


def _step(plan: Plan, step: Step) -> str:
    def names(slots: Iterable[Slot], *homes: Home) -> str:
        return ", ".join(_name(plan, slot) for slot in slots if slot.home in homes)

    operations = Counter(map(_operation, _operations(step)))
    parts = {
        "reads": names(step.reads.values(), Home.PARAMETER, Home.LOOKUP, Home.KEPT),
        "computes": ", ".join(f"{n} {op}" if n > 1 else op for op, n in operations.items()),
        "keeps": names(step.writes, Home.KEPT),
        "writes": names(step.writes, Home.PARAMETER, Home.SHARED_TOTAL),
    }
    return "; ".join(f"{verb} {what}" for verb, what in parts.items() if what) or "copies values"


def _name(plan: Plan, slot: Slot) -> str:
    if isinstance(slot.key, Node):
        return plan.instance.names.get(slot.key, f"{_operation(slot.key)}(...)")
    return slot.key if isinstance(slot.key, str) else slot.key.table


def _operation(node: Node) -> str:
    return node.op.name.lower()


def _operations(step: Step) -> list[Node]:
    return [*step.body, *(fold.node for fold in step.folds)]


def _costs(kernel: Kernel, plan: Plan) -> str:
    """Counts only the arrays with the most axes: the rest stay in cache, or are small."""
    arrays = [p for p in kernel.parameters if p.role is not Role.SCALAR]
    most = max(len(parameter.axes) for parameter in arrays)
    sizes = {p: plan.instance.dtypes[p.name].bits // 8 for p in arrays if len(p.axes) == most}
    read = sum(size for parameter, size in sizes.items() if parameter.role is not Role.OUT)
    written = sum(size for parameter, size in sizes.items() if parameter.is_written)
    passes = [step for stage in plan.stages for step in stage.passes]
    return (
        f"{instance_name(plan.instance) or 'costs'}: {read} bytes read, {written} written and "
        f"{sum(len(_operations(step)) for step in passes)} operations per element"
    )
