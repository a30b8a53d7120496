"""The functions of a plan, as the parts that templates arrange: one for each step, and Prepare."""

from dataclasses import dataclass
from itertools import starmap

from dsl.ir import Kernel, Lookup, Node, Spec, in_order
from dsl.ops import Kind, Op
from dsl.plan import Plan, StagePlan
from dsl.steps import Extent, Fold, Home, Slot, Step, is_exact
from generators import cpp, phases, sharing, tuning
from generators.expressions import Printer, constant

_REDUCERS = {Op.SUM: "Sum", Op.MAX: "Max", Op.MIN: "Min", Op.ARGMAX: "Max", Op.ARGMIN: "Min"}


@dataclass(frozen=True)
class StepFunction:
    """Equal ones are emitted once, so nothing here names the instance."""

    is_pass: bool
    widest: str
    folds_small: bool  # `widest` is a small integer, which only some walks can fold.
    live: int
    abreast: int
    unroll: int
    phases: int
    carried: int  # Vectors, from one phase to later ones.
    is_marginal: bool  # The phases gain on some targets only.
    shortcuts: tuple[str, ...]  # Conditions that, if they all hold, have done the step's work.
    setup: tuple[str, ...]  # Statements, from the outermost loop in.
    lifts: tuple[tuple[str, str], ...]  # Each condition's value and name.
    for_row: tuple[str, ...]
    for_element: tuple[str, ...]
    accumulators: tuple[tuple[str, str], ...]  # Each one's name and its reducer's.
    aligned: str | None  # Without accumulators, the handle of a pass's main output.


class StepPrinter:
    def __init__(self, spec: Spec, plan: Plan, stage: StagePlan, step: Step) -> None:
        self._printer = Printer(spec, plan.instance.names)
        self._plan = plan
        self._stage = stage
        self._step = step
        self._setup: list[str] = []
        self._handles: dict[Slot, str] = {}

    def function(self) -> StepFunction:
        step, printer = self._step, self._printer
        folds = [fold for fold in step.folds if not is_exact(fold.node)]
        roots = step.results
        widest = tuning.widest_type(step)
        folds_small = printer.is_op_dependent = widest.is_integer and bool(folds)
        lifts = self._declare_uniforms(roots)
        repeats = self._lift_groups(lifts)

        # All loads come before any store, since an output may alias an input.
        for_row: list[str] = []
        body: list[str] = []
        widened = tuning.loaded_as_f64(step)
        for node, slot in step.reads.items():
            once = step.is_pass and slot.extent is Extent.ROWS
            method = "LoadAsF64" if node in widened else "Load"
            line = ".Line(at.line)" if _lists_lines(slot) else ""
            source = self._handle(slot) + line
            if slot in repeats:
                source += f".Repeated({repeats[slot]})"
            load = f"{'row' if once else 'at'}.{method}({source})"
            declaration = printer.declare(widened.get(node, node), load, _name(printer, slot))
            (for_row if once else body).append(declaration)
        if step.is_pass:
            ahead = tuning.prefetched(self._stage, step)
            body += [
                f"at.Prefetch({self._handle(slot)}, Fetch::{how});"
                for slot, how in ahead.items()
                if slot not in repeats
            ]
        cuts = phases.cut(step)
        printer.cuts = cuts.marks
        body += printer.statements([n for n in step.body if n not in widened.values()], roots)
        accumulators = tuple(self._accumulate(fold, body) for fold in folds)
        streamed = tuning.streamed(step)
        for slot, node in step.writes.items():
            body += [] if node in step.reads else printer.quote(node.span.line)
            store = "Write" if slot in streamed else "Store"
            body.append(f"at.{store}({self._handle(slot)}, {printer.text[node]});")

        return StepFunction(
            is_pass=step.is_pass,
            widest=cpp.TYPES[widest],
            folds_small=folds_small,
            live=tuning.live_vectors(step),
            abreast=tuning.abreast(step),
            unroll=tuning.unroll(step),
            phases=cuts.phases,
            carried=cuts.slots,
            is_marginal=cuts.is_marginal,
            shortcuts=tuple(starmap(self._by_ranks, tuning.ranked_sources(step).items())),
            setup=tuple(self._setup),
            lifts=tuple(lifts),
            for_row=tuple(for_row),
            for_element=tuple(body),
            accumulators=accumulators,
            aligned=self._handle(main) if (main := tuning.aligned(step)) else None,
        )

    def _declare_uniforms(self, roots: list[Node]) -> list[tuple[str, str]]:
        printer = self._printer
        lifted = tuning.lifted_conditions(self._step)
        as_vector = set(roots)
        for node in self._step.body:
            is_lifted = node.op is Op.WHERE and node.args[0] in lifted
            as_vector.update(node.args[1:] if is_lifted else node.args)
        lifts = []
        for node in self._step.uniforms:
            if node.op is Op.CONST:
                printer.text[node] = f"op.Set({constant(node)})"
                continue
            value = f"tile.uniforms[{self._plan.uniforms[node]}].as<{cpp.TYPES[node.type]}>()"
            if node in lifted:
                name = printer.scope.claim(printer.name_for(node, "condition"))
                printer.text[node] = printer.conditions[node] = name
                lifts.append((value, name))
            if node in as_vector:
                self._setup.append(printer.declare(node, f"op.Set({value})", "scalar"))
        return lifts

    def _lift_groups(self, lifts: list[tuple[str, str]]) -> dict[Slot, str]:
        """Adds whether each group repeats to `lifts`, and returns that name for each slot."""
        names: dict[int, str] = {}
        groups = sharing.groups(self._stage)
        slots = [slot for slot in self._step.reads.values() if slot in groups]
        for slot in slots:
            if (group := groups[slot]) not in names:
                names[group] = self._printer.scope.claim(f"{_name(self._printer, slot)}_repeats")
                lifts.append((f"Walk::Repeats(tile, {group})", names[group]))
        return {slot: names[groups[slot]] for slot in slots}

    def _accumulate(self, fold: Fold, body: list[str]) -> tuple[str, str]:
        printer, node = self._printer, fold.node
        reducer = _reducer(node)
        name = printer.scope.claim(printer.name_for(node, node.op.label))
        handle = self._declare(fold.partial, f"{reducer}<Op, {cpp.TYPES[fold.partial.dtype]}>")
        operands = ", ".join(printer.text[arg] for arg in node.args)
        body += [*printer.quote(node.span.line), f"at.{reducer}({name}, {operands});"]
        return name, handle

    def _by_ranks(self, fold: Fold, source: Slot) -> str:
        ranks = f"Ranks<{cpp.TYPES[source.dtype]}, Sought::k{_reducer(fold.node)}>"
        slots = self._stage.slots
        return f"{ranks}::Fold<Walk>(tile, {slots[source]}, {slots[fold.partial]})"

    def _handle(self, slot: Slot) -> str:
        if slot not in self._handles:
            kind = "LookedUp" if _lists_lines(slot) else slot.extent.name.title()
            self._declare(slot, f"{kind}<{cpp.TYPES[slot.dtype]}>")
        return self._handles[slot]

    def _declare(self, slot: Slot, handle_type: str) -> str:
        name = self._printer.scope.claim(f"{_name(self._printer, slot)}_at")
        self._setup.append(f"const {handle_type} {name}(tile, {self._stage.slots[slot]});")
        self._handles[slot] = name
        return name


def _reducer(node: Node) -> str:
    return "MaxMagnitude" if tuning.is_greatest_magnitude(node) else _REDUCERS[node.op]


def _lists_lines(slot: Slot) -> bool:
    return slot.home is Home.LOOKUP and slot.extent is Extent.ELEMENTS


def _name(printer: Printer, slot: Slot) -> str:
    if isinstance(slot.key, Node):
        return printer.name_for(slot.key, slot.key.op.label)
    if isinstance(slot.key, Lookup):
        return slot.key.table
    return "index" if slot.home is Home.INDEX else slot.key


def prepare_statements(spec: Spec, kernel: Kernel, plan: Plan) -> list[str]:
    """Checks the asserts and computes the uniforms."""
    printer = Printer(spec, plan.instance.names)
    asserts = plan.instance.asserts
    roots = [*(condition.holds for condition in asserts), *plan.uniforms]
    nodes = in_order(roots)
    numbers = {parameter.name: number for number, parameter in enumerate(kernel.parameters)}
    lines = []
    for node in nodes:
        if node.op is Op.CONST:
            printer.text[node] = constant(node)
        elif node.op is Op.SIZE:
            lines.append(printer.declare(node, f"sizes[{kernel.axes.index(str(node.attr))}]"))
        elif node.op is Op.SCALAR:
            value = f"scalars[{numbers[str(node.attr)]}].as<{cpp.TYPES[node.type]}>()"
            lines.append(printer.declare(node, value))
    lines += printer.statements([node for node in nodes if node.op.kind is not Kind.LEAF], roots)
    lines += [f"if (!{printer.text[c.holds]}) return {cpp.string(c.text)};" for c in asserts]
    lines += [
        f"uniforms[{i}] = Uniform({printer.text[node]});" for node, i in plan.uniforms.items()
    ]
    return lines
