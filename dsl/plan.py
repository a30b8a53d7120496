"""Decides how each instance of a kernel is computed."""

from dataclasses import dataclass
from functools import cached_property

from dsl.diagnostics import Diagnostic
from dsl.fusion import fuse
from dsl.ir import Instance, Kernel, Node, in_order
from dsl.ops import Op
from dsl.stages import Splitter, Stage, reduced_axes
from dsl.steps import Home, Sequencer, Slot, Step

# The runtime's tables have these sizes (runtime/program.h).
MAX_STAGES = 64
MAX_ARRAY_SLOTS = 128
MAX_SLOTS = 1024
MAX_UNIFORMS = 1024
MAX_TEMPORARIES = 128

ARRAY_HOMES = (Home.PARAMETER, Home.SHARED_TOTAL, Home.TEMPORARY, Home.INDEX, Home.LOOKUP)


class PlanError(Exception):
    """A kernel that is well formed, but fits no plan."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    steps: tuple[Step, ...]

    @cached_property
    def slots(self) -> dict[Slot, int]:
        """Numbers the slots, those that stand for arrays first."""
        slots = dict.fromkeys(slot for step in self.steps for slot in step.slots)
        ordered = sorted(slots, key=lambda slot: slot.home not in ARRAY_HOMES)
        return {slot: number for number, slot in enumerate(ordered)}

    @property
    def arrays(self) -> int:
        return sum(slot.home in ARRAY_HOMES for slot in self.slots)

    @property
    def passes(self) -> list[Step]:
        return [step for step in self.steps if step.is_pass]


@dataclass(frozen=True)
class Plan:
    instance: Instance  # After fusion.
    stages: tuple[StagePlan, ...]

    @property
    def kind(self) -> str:
        """Map, reduce, or rows if a reduction feeds a later pass."""
        if not any(plan.stage.reducers for plan in self.stages):
            return "map"
        feeds = any(
            len(plan.passes) > 1 or (plan.passes and plan.stage.imports) for plan in self.stages
        )
        return "rows" if feeds else "reduce"

    @cached_property
    def uniforms(self) -> dict[Node, int]:
        """Numbers the values, constants aside, that are computed once per call."""
        nodes = (node for plan in self.stages for step in plan.steps for node in step.uniforms)
        unique = dict.fromkeys(node for node in nodes if node.op is not Op.CONST)
        return {node: number for number, node in enumerate(unique)}

    @cached_property
    def temporaries(self) -> dict[Node, int]:
        nodes = (node for plan in self.stages for node in plan.stage.exports)
        return {node: number for number, node in enumerate(nodes)}


def plan_kernel(kernel: Kernel) -> tuple[Plan, ...]:
    """Returns a plan for each instance, or raises PlanError."""
    return tuple(_plan_instance(kernel, instance) for instance in kernel.instances)


def _plan_instance(kernel: Kernel, instance: Instance) -> Plan:
    _refuse_matmul(instance)
    instance = fuse(instance)
    splitter = Splitter(kernel, instance)
    _limit(kernel, len(splitter.group_reducers()), MAX_STAGES, "changes of the reduced axes")
    stages = tuple(
        StagePlan(stage, tuple(Sequencer(kernel, instance, stage).steps()))
        for stage in splitter.place_stores()
    )
    plan = Plan(instance, stages)
    _limit(kernel, len(plan.uniforms), MAX_UNIFORMS, "distinct scalar values")
    _limit(kernel, len(plan.temporaries), MAX_TEMPORARIES, "reduced values that it reuses")
    for stage in stages:
        _limit(kernel, stage.arrays, MAX_ARRAY_SLOTS, "arrays, indices and lookups in one loop")
        _limit(kernel, len(stage.slots), MAX_SLOTS, "values carried between passes")
    return plan


def _limit(kernel: Kernel, count: int, most: int, what: str) -> None:
    if count > most:
        message = f"kernel '{kernel.name}' has {count} {what}; the limit is {most}"
        raise PlanError(Diagnostic(kernel.span, message, "split it into several kernels"))


def _refuse_matmul(instance: Instance) -> None:
    for node in in_order(store.value for store in instance.stores):
        if node.op is Op.SUM and node.args[0].op is Op.MUL:
            a, b = (factor.axes - set(reduced_axes(node)) for factor in node.args[0].args)
            if a - b and b - a:
                raise PlanError(Diagnostic(node.span, "matrix products are not supported yet"))
