"""The rows of the constant tables that describe a kernel (runtime/kernel.h, runtime/program.h)."""

from collections.abc import Iterable

from dsl.dtypes import DType
from dsl.ir import Kernel, Lookup, Node, Parameter, Role, needed
from dsl.matmul import storage_type
from dsl.ops import Kind, Op
from dsl.plan import ARRAY_HOMES, Plan, StagePlan
from dsl.stages import reduced_axes
from dsl.steps import Extent, Fold, Home, Slot, Step, is_exact
from generators import cpp, sharing
from generators.variants import walks_across

_EXACT_SUM_COST = 8  # The driver's scan, in the units of a step's cost.
_ROLES = {Role.IN: "kIn", Role.OUT: "kOut", Role.INOUT: "kInOut", Role.SCALAR: "kScalar"}
_HOMES = {
    Home.PARAMETER: "kArray",
    Home.TEMPORARY: "kArray",
    Home.SHARED_TOTAL: "kSharedTotal",
    Home.INDEX: "kIndex",
    Home.LOOKUP: "kLookup",
    Home.SUMS: "kSums",
    Home.FACTOR: "kFactor",
    Home.SCRATCH: "kScratch",
    Home.KEPT: "kKept",
    Home.FOLD: "kFold",
    Home.PARTIAL: "kFold",
    Home.EXACT_SUM: "kExactSum",
}
_REDUCERS = {
    Op.SUM: "kSum",
    Op.MAX: "kMax",
    Op.MIN: "kMin",
    Op.ARGMAX: "kArgMax",
    Op.ARGMIN: "kArgMin",
}


def dtype_name(dtype: DType) -> str:
    return "DType::kBool" if dtype is DType.BOOL else f"DType::k{dtype.name}"


def _row(**fields: object) -> str:
    """Designated initialisers. What is False or None is left to its default."""
    shown = {
        k: "true" if v is True else v for k, v in fields.items() if v is not False and v is not None
    }
    return "{" + ", ".join(f".{name} = {value}" for name, value in shown.items()) + "}"


def _list(template: str, items: Iterable[object]) -> str | None:
    text = ", ".join(map(str, items))
    return f"{template}<{text}>" if text else None


class Tables:
    """The rows for one kernel, which numbers its parameters, axes and lookups."""

    def __init__(self, kernel: Kernel, plans: Iterable[Plan]) -> None:
        self._kernel = kernel
        self._numbers = {parameter.name: i for i, parameter in enumerate(kernel.parameters)}
        keys = [slot.key for plan in plans for stage in plan.stages for slot in stage.slots]
        self._lookups = list(dict.fromkeys(key for key in keys if isinstance(key, Lookup)))
        products = [key for key in keys if isinstance(key, Node) and key.op is Op.PRODUCT]
        leaves, _ = needed(products, lambda node: node.op.kind in (Kind.LEAF, Kind.REDUCER))
        self._unaliased = {leaf.attr for leaf in leaves if leaf.op is Op.LOAD}
        self._unaliased.update(lookup.table for lookup in self._lookups)

    def parameters(self) -> list[str]:
        return [self._parameter(parameter) for parameter in self._kernel.parameters]

    def lookups(self) -> list[str]:
        return [
            _row(
                table=self._numbers[lookup.table],
                positions=self._numbers[lookup.positions],
                axis=self._kernel.axes.index(lookup.axis),
            )
            for lookup in self._lookups
        ]

    def temporaries(self, plan: Plan) -> list[str]:
        return [
            _row(
                dtype=dtype_name(storage_type(plan.instance, node)),
                axes=self._axes(self._sorted(node.axes)),
            )
            for node in plan.temporaries
        ]

    def slots(self, plan: Plan, stage: StagePlan) -> list[str]:
        read = {slot for step in stage.steps for slot in _reads(step)}
        written = {slot for step in stage.steps for slot in step.writes}
        groups = sharing.groups(stage)
        return [
            _row(
                home=f"Home::{_HOMES[slot.home]}",
                extent=f"Extent::k{slot.extent.name.title()}",
                dtype=dtype_name(slot.dtype),
                id=self._id(plan, slot),
                read=slot in read and slot.home in ARRAY_HOMES,
                written=slot in written and slot.home in ARRAY_HOMES,
                positions=slot.positions and stage.slots[slot.positions],
                group=groups.get(slot),
            )
            for slot in stage.slots
        ]

    def step(self, stage: StagePlan, step: Step, function: int) -> str:
        def arrays(slots: Iterable[Slot]) -> str | None:
            return _list("kSlotList", (stage.slots[s] for s in slots if s.home in ARRAY_HOMES))

        return _row(
            function=function,
            is_pass=step.is_pass,
            keeps=any(slot.home is Home.KEPT for slot in step.writes),
            uses_kept=any(slot.home is Home.KEPT for slot in step.reads.values()),
            reads=arrays(_reads(step)),
            writes=arrays(step.writes),
            folds=_list("kFoldList", (_fold(stage, fold) for fold in step.folds)),
        )

    def stage(self, plan: StagePlan, slots: str, steps: str) -> str:
        reducers = {node.op for node in plan.stage.reducers}
        return _row(
            outer=self._axes(self._sorted(plan.stage.outer)),
            inner=self._axes(plan.stage.inner),
            slots=slots,
            arrays=plan.arrays,
            steps=steps,
            cost=sum(step.cost for step in plan.passes)
            + _EXACT_SUM_COST * sum(map(is_exact, plan.stage.reducers)),
            reduces=bool(reducers),
            counts=bool(reducers & {Op.ARGMAX, Op.ARGMIN}),
            needs_elements=bool(reducers - {Op.SUM}),
            walks_across=walks_across(plan),
            is_pairwise=sharing.is_pairwise(plan),
            sums_lines=plan.stage.sums_lines,
            product="&kProduct" if plan.factors else None,
            last_copy=_last_copy(plan),
        )

    def product(self, plan: StagePlan) -> str | None:
        product = plan.stage.product
        if product is None:
            return None
        return _row(
            a=plan.slots[plan.factors[0]],
            b=plan.slots[plan.factors[1]],
            sums=next(number for slot, number in plan.slots.items() if slot.home is Home.SUMS),
            depth=self._axes(reduced_axes(product)),
            plain_output=_plain_output(plan),
        )

    def _parameter(self, parameter: Parameter) -> str:
        fallback = None
        if parameter.default is not None:
            assert isinstance(parameter.type, DType)
            fallback = cpp.literal(parameter.default, parameter.type)
        return _row(
            name=cpp.string(parameter.name),
            role=f"Role::{_ROLES[parameter.role]}",
            axes=self._axes(parameter.axes),
            fallback=fallback,
            read_out_of_order=parameter.name in self._unaliased,
        )

    def _sorted(self, axes: frozenset[str]) -> list[str]:
        return [axis for axis in self._kernel.axes if axis in axes]

    def _axes(self, axes: Iterable[str]) -> str | None:
        return _list("kAxisList", map(self._kernel.axes.index, axes))

    def _id(self, plan: Plan, slot: Slot) -> int | None:
        if isinstance(slot.key, Lookup):
            return self._lookups.index(slot.key)
        if isinstance(slot.key, Node):
            if slot.home not in (Home.TEMPORARY, Home.FACTOR):
                return None
            if slot.key in plan.temporaries:
                return len(self._numbers) + plan.temporaries[slot.key]
            return self._numbers[str(slot.key.attr)]
        if slot.home is Home.INDEX:
            return self._kernel.axes.index(slot.key)
        return self._numbers[slot.key]


def _plain_output(plan: StagePlan) -> int | None:
    """The output's slot, if all that the epilogue does is to store the sums there."""
    writes = [write for step in plan.steps for write in step.writes.items()]
    if len(writes) != 1 or plan.stage.reducers:
        return None
    ((slot, value),) = writes
    if value.op is Op.CAST and value.type is DType.I64 and value.args[0].type.is_integer:
        value = value.args[0]  # Widening changes no value.
    is_copy = value is plan.stage.product
    return plan.slots[slot] if is_copy and slot.home is Home.PARAMETER else None


def _last_copy(plan: StagePlan) -> str | None:
    """Names the two slots, if the last step only copies what the driver could make in place."""
    step = plan.steps[-1]
    if plan.factors or step.body or step.folds or len(step.writes) != 1:
        return None
    ((output, value),) = step.writes.items()
    source = step.reads.get(value)
    if source is None or (source.dtype, source.extent) != (output.dtype, output.extent):
        return None
    if source.home is Home.FOLD:
        # A pass would then write the output, perhaps before the last read of an input it aliases.
        inputs = (slot for other in plan.steps for slot in other.reads.values())
        is_safe = not any(
            slot.home is Home.LOOKUP or (slot.home is Home.PARAMETER and slot.extent is Extent.ROWS)
            for slot in inputs
        )
    else:
        # A store makes every true byte 1.
        is_made = source.home is Home.LOOKUP and source.dtype is not DType.BOOL
        is_safe = is_made and len(plan.steps) == 1 and step.is_pass
    if not is_safe or output.home is Home.SHARED_TOTAL:
        return None
    return f"SlotCopy{{{plan.slots[source]}, {plan.slots[output]}}}"


def _reads(step: Step) -> list[Slot]:
    scanned = [fold.source for fold in step.folds if fold.source is not None]
    return list(dict.fromkeys([*step.reads.values(), *scanned]))


def _fold(stage: StagePlan, fold: Fold) -> str:
    reducer = _REDUCERS[fold.node.op]
    if fold.node.op is Op.SUM and fold.partial != fold.result:
        reducer = "kExactSum" if is_exact(fold.node) else "kSmallSum"
    slots = [stage.slots[slot] for slot in (fold.partial, fold.result, fold.source) if slot]
    return f"Fold{{Reducer::{reducer}, {', '.join(map(str, slots))}}}"
