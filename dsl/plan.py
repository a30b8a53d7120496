"""Decides how each instance of a kernel is computed."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dsl.diagnostics import PlanError
from dsl.division import lower_divisions
from dsl.fusion import fuse
from dsl.hoisting import repeated_values
from dsl.ir import LEADING, Instance, Kernel, Node
from dsl.matmul import find_product
from dsl.narrowing import limits_to_try, narrow_integers
from dsl.ops import Op
from dsl.powers import lower_powers
from dsl.stages import Splitter, Stage, reduced_axes
from dsl.steps import Home, Sequencer, Slot, Step

# The runtime's tables have these sizes (runtime/program.h).
MAX_STAGES = 64
MAX_ARRAY_SLOTS = 128
MAX_SLOTS = 1024
MAX_UNIFORMS = 1024
MAX_TEMPORARIES = 128

ARRAY_HOMES = set(Home) - {Home.SCRATCH, Home.KEPT, Home.FOLD, Home.PARTIAL, Home.EXACT_SUM}


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    steps: tuple[Step, ...]
    factors: tuple[Slot, ...]

    @cached_property
    def slots(self) -> dict[Slot, int]:
        """Numbers the slots, those that stand for arrays first."""
        slots = dict.fromkeys([*(s for step in self.steps for s in step.slots), *self.factors])
        ordered = sorted(slots, key=lambda slot: slot.home not in ARRAY_HOMES)
        return {slot: number for number, slot in enumerate(ordered)}

    @property
    def arrays(self) -> int:
        return sum(slot.home in ARRAY_HOMES for slot in self.slots)

    @cached_property
    def passes(self) -> list[Step]:
        return [step for step in self.steps if step.is_pass]

    @cached_property
    def costliest_later_pass(self) -> Step | None:
        return max(self.passes[1:], key=lambda step: step.cost, default=None)


@dataclass(frozen=True)
class Plan:
    instance: Instance  # After fusion.
    stages: tuple[StagePlan, ...]
    narrow: "Plan | None" = None  # With more lanes, for the calls that pass its further asserts.

    @property
    def wide_passes(self) -> int:
        return sum(step.is_wide for stage in self.stages for step in stage.passes)

    @property
    def cost(self) -> int:
        """Rough vector instructions for as many elements as a vector has lanes of 32 bits."""
        return sum(step.cost << step.is_wide for stage in self.stages for step in stage.passes)

    @property
    def kind(self) -> str:
        """Map, reduce, matmul, or rows if a reduction feeds a later pass."""
        if any(plan.factors for plan in self.stages):
            return "matmul"
        if not any(plan.stage.reducers for plan in self.stages):
            return "map"
        reduced = {n for plan in self.stages if plan.stage.reducers for n in plan.stage.exports}
        feeds = any(
            len(plan.passes) > 1 or (plan.passes and reduced.intersection(plan.stage.imports))
            for plan in self.stages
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
    instance = find_product(instance)
    wide = _lower_and_arrange(kernel, instance)
    for limits in limits_to_try(instance) if wide.wide_passes else ():
        narrowed = narrow_integers(instance, limits)
        if narrowed.stores == instance.stores:
            continue
        with suppress(PlanError):  # Its extra values may pass a limit.
            narrow = _lower_and_arrange(kernel, narrowed)
            if narrow.wide_passes < wide.wide_passes and narrow.cost < wide.cost:
                suits_every_call = narrowed.asserts == instance.asserts
                return narrow if suits_every_call else replace(wide, narrow=narrow)
    return wide


def _lower_and_arrange(kernel: Kernel, instance: Instance) -> Plan:
    # Powers come last, so that none of their products is fused.
    return _arrange_best(kernel, lower_powers(fuse(lower_divisions(instance))))


def _arrange_best(kernel: Kernel, instance: Instance) -> Plan:
    plan = _arrange(kernel, instance, [])
    passes = ((stage.stage.axes, step) for stage in plan.stages for step in stage.passes)
    repeated = repeated_values(instance, passes)
    try:
        return _arrange(kernel, instance, repeated) if repeated else plan
    except PlanError:  # Its extra stages or temporaries passed a limit.
        return plan


def _arrange(kernel: Kernel, instance: Instance, hoisted: list[Node]) -> Plan:
    splitter = Splitter(kernel, instance, hoisted)
    _limit(kernel, len(splitter.group_reducers()), MAX_STAGES, "changes of the reduced axes")
    _check_epilogue(placed := splitter.place_stores())
    stages = []
    for stage in placed:
        sequencer = Sequencer(kernel, instance, stage)
        stages.append(StagePlan(stage, tuple(sequencer.steps()), sequencer.factors()))
    plan = Plan(instance, tuple(stages))
    _limit(kernel, len(plan.uniforms), MAX_UNIFORMS, "distinct scalar values")
    _limit(kernel, len(plan.temporaries), MAX_TEMPORARIES, "reduced values that it reuses")
    for loop in stages:
        _limit(kernel, loop.arrays, MAX_ARRAY_SLOTS, "arrays, indices and lookups in one loop")
        _limit(kernel, len(loop.slots), MAX_SLOTS, "values carried between passes")
    return plan


def _limit(kernel: Kernel, count: int, most: int, what: str) -> None:
    if count > most:
        message = f"kernel `{kernel.name}` has {count} {what}; the limit is {most}"
        raise PlanError(kernel.span, message, "split it into several kernels")


def _check_epilogue(stages: list[Stage]) -> None:
    """A product is never stored whole, so all that uses it must work on a block of its rows."""
    epilogues = [stage for stage in stages if stage.product]
    for stage in epilogues:
        assert stage.product is not None
        a, b = (factor.axes for factor in stage.product.args)
        span = stage.reducers[0].span if stage.reducers else stage.stores[0].span
        if stage.reducers and (len(stage.inner) > 1 or stage.inner[0] not in (a ^ b) - {LEADING}):
            raise PlanError(
                span,
                "this cannot be done on a block of the matrix product's rows",
                "first reduce over one named axis that only one factor has, or split the kernel",
            )
        if stage is not epilogues[0] or stage.axes & set(reduced_axes(stage.product)):
            raise PlanError(
                span,
                "this would need the whole matrix product in memory, not a block of its rows",
                "make the product an output, and do this in a second kernel",
            )
