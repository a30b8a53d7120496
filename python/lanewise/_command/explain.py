"""`lanewise explain`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from dsl.ir import Kernel, Node, Role
from dsl.plan import Plan, StagePlan, plan_kernel
from dsl.stages import reduced_axes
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
        if product := stage.stage.product:
            over = ", ".join(reduced_axes(product))
            yield f"  matrix product over [{over}], summed in {product.type}"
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
    """Counts the bytes of only the arrays with the most axes: the rest are small beside them."""
    arrays = [p for p in kernel.parameters if p.role is not Role.SCALAR]
    sizes = {parameter: plan.instance.dtypes[parameter.name].bits // 8 for parameter in arrays}
    passes = [step for stage in plan.stages for step in stage.passes]
    operations = _count(sum(len(_operations(step)) for step in passes), "operation")
    label = instance_name(plan.instance) or "costs"
    if plan.kind == "matmul":
        each = ", ".join(f"{parameter.name} {size}" for parameter, size in sizes.items())
        return f"{label}: a multiply-add per term, then {operations} per element; bytes: {each}"
    most = max(len(parameter.axes) for parameter in arrays)
    largest = [parameter for parameter in arrays if len(parameter.axes) == most]
    read = _count(sum(sizes[p] for p in largest if p.role is not Role.OUT), "byte")
    written = sum(sizes[p] for p in largest if p.is_written)
    return f"{label}: {read} read, {written} written and {operations} per element"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
