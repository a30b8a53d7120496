"""Splits a stage into steps: passes over the elements of its rows, and row steps between them."""

from dataclasses import dataclass, field
from enum import Enum, auto

from dsl.dtypes import DType
from dsl.ir import Axes, Instance, Kernel, Lookup, Node, Reduction, SumMode, needed
from dsl.matmul import storage_type
from dsl.ops import Kind, Op
from dsl.stages import WORTH_KEEPING, Stage


class Home(Enum):
    """Where a slot's values are."""

    PARAMETER = auto()
    SHARED_TOTAL = auto()  # A parameter that is added to atomically.
    TEMPORARY = auto()  # An array that carries a value between stages.
    INDEX = auto()
    LOOKUP = auto()
    SUMS = auto()  # A block of a matrix product.
    FACTOR = auto()  # One of its operands, which no step reads.
    SCRATCH = auto()  # A row value, or elements needed only until their pass ends.
    KEPT = auto()  # Elements that a later pass reads.
    FOLD = auto()  # A reducer's result.
    PARTIAL = auto()  # What a pass leaves of a reducer, where that is not yet its result.
    EXACT_SUM = auto()  # The same for an exact sum.


class Extent(Enum):
    ELEMENTS = auto()
    COLUMNS = auto()  # The same elements in every row.
    ROWS = auto()


@dataclass(frozen=True)
class Slot:
    """Memory that steps read or write."""

    home: Home
    extent: Extent
    dtype: DType
    key: str | Lookup | Node  # The parameter, axis, lookup or value.
    positions: "Slot | None" = None  # A lookup's integer input.


@dataclass(frozen=True)
class Fold:
    """A reducer in a pass. Some leave a `partial` that differs from their `result`."""

    node: Node
    partial: Slot
    result: Slot
    source: Slot | None = None  # The reduced elements, for reducers that scan them afterwards.


@dataclass(eq=False)
class Step:
    is_pass: bool
    uniforms: list[Node] = field(default_factory=list)
    reads: dict[Node, Slot] = field(default_factory=dict)
    body: list[Node] = field(default_factory=list)  # Operands first.
    writes: dict[Slot, Node] = field(default_factory=dict)
    folds: list[Fold] = field(default_factory=list)

    @property
    def slots(self) -> list[Slot]:
        folded = [slot for fold in self.folds for slot in (fold.partial, fold.result, fold.source)]
        looked_up = [slot.positions for slot in self.reads.values()]
        slots = [*self.reads.values(), *self.writes, *folded, *looked_up]
        return [slot for slot in slots if slot is not None]

    @property
    def results(self) -> list[Node]:
        """The values that it stores or accumulates."""
        accumulated = (fold.node for fold in self.folds if not is_exact(fold.node))
        return [*self.writes.values(), *(arg for node in accumulated for arg in node.args)]

    @property
    def is_wide(self) -> bool:
        """Whether any of its values has 64 bits, which halves the number of lanes."""
        values = [*self.uniforms, *self.reads, *self.body]
        dtypes = [node.type for node in values] + [slot.dtype for slot in self.writes]
        return any(dtype.bits == 64 for dtype in dtypes)

    @property
    def cost(self) -> int:
        """Rough vector instructions for one vector of its elements."""
        accesses = [s for s in [*self.reads.values(), *self.writes] if s.extent is not Extent.ROWS]
        nodes = [*self.body, *(fold.node for fold in self.folds)]
        return 2 * len(accesses) + sum(node.op.cost for node in nodes)


def is_exact(reducer: Node) -> bool:
    return isinstance(reducer.attr, Reduction) and reducer.attr.mode is SumMode.EXACT


class Sequencer:
    """Makes one stage's steps. Every store comes in its last pass or its last row step."""

    def __init__(self, kernel: Kernel, instance: Instance, stage: Stage) -> None:
        self._kernel = kernel
        self._instance = instance
        self._dtypes = instance.dtypes
        self._stage = stage
        self._given = {*stage.imports, *([stage.product] if stage.product else [])}
        self._steps: list[Step] = []
        self._made_in: dict[Node, Step] = {}
        self._results: dict[Node, Slot] = {}
        self._ready: dict[Node, int] = {}  # How many passes must come before a node is known.
        self._effort: dict[Node, int] = {}  # To compute it from what is in memory anyway.
        given, nodes = needed(stage.roots, self._given.__contains__)
        for node in given + nodes:
            args = () if node in self._given else node.args
            reduces = node.op.kind is Kind.REDUCER and bool(args)
            self._ready[node] = max((self._ready[arg] for arg in args), default=0) + reduces
            effort = node.op.cost + sum(self._effort[arg] for arg in set(args))
            self._effort[node] = min(effort, WORTH_KEEPING) if self._varies(node.axes) else 0

    def steps(self) -> list[Step]:
        stage = self._stage
        outputs = {self._temporary(node): node for node in stage.exports}
        for store in stage.stores:
            home = Home.SHARED_TOTAL if store.shared else Home.PARAMETER
            outputs[self._parameter(store.parameter, home)] = store.value
        row_outputs = {s: node for s, node in outputs.items() if s.extent is Extent.ROWS}
        element_outputs = {s: node for s, node in outputs.items() if s not in row_outputs}

        passes = max(
            [self._ready[node] for node in stage.reducers]
            + [self._ready[node] + 1 for node in element_outputs.values()],
            default=0,
        )
        reducers: list[list[Node]] = [[] for _ in range(passes)]
        for node in stage.reducers:
            reducers[self._ready[node] - 1].append(node)
        for number in range(passes):
            self._add_pass(reducers[number], element_outputs if number == passes - 1 else {})
        self._add_row_step([], row_outputs)
        return self._steps

    def factors(self) -> tuple[Slot, ...]:
        """If the stage has a product, its factors: last the one that varies along the rows."""
        factors = self._stage.product.args if self._stage.product else ()
        return tuple(
            Slot(Home.FACTOR, Extent.ROWS, storage_type(self._instance, factor), factor)
            for factor in sorted(factors, key=lambda factor: self._varies(factor.axes))
        )

    def _add_pass(self, reducers: list[Node], writes: dict[Slot, Node]) -> None:
        def is_given(node: Node) -> bool:
            is_kept = node in self._made_in and self._effort[node] >= WORTH_KEEPING
            return is_kept or self._is_in_memory(node) or not self._varies(node.axes)

        step = Step(is_pass=True, writes=dict(writes))
        step.folds = [self._fold(node, step, in_place=bool(writes)) for node in reducers]
        roots = [arg for node in reducers if not is_exact(node) for arg in node.args]
        given, step.body = needed([*roots, *step.writes.values()], is_given)
        self._add_row_step([node for node in given if not self._is_known(node)], {})
        self._add(step, given)
        self._results.update((fold.node, fold.result) for fold in step.folds)

    def _add_row_step(self, values: list[Node], writes: dict[Slot, Node]) -> None:
        if values or writes:
            step = Step(is_pass=False, writes=writes)
            given, step.body = needed([*values, *writes.values()], self._is_known)
            self._add(step, given)

    def _add(self, step: Step, given: list[Node]) -> None:
        step.uniforms = [node for node in given if node.uniform]
        step.reads = {node: self._slot(node) for node in given if not node.uniform}
        for node in step.body:
            self._made_in.setdefault(node, step)
        self._steps.append(step)

    def _fold(self, node: Node, step: Step, *, in_place: bool) -> Fold:
        operand = node.args[0]
        result = Slot(Home.FOLD, Extent.ROWS, node.type, node)
        scans = is_exact(node) or node.op in (Op.ARGMAX, Op.ARGMIN)
        if not scans and operand.type is node.type:
            return Fold(node, result, result)
        home = Home.EXACT_SUM if is_exact(node) else Home.PARTIAL
        partial = Slot(home, Extent.ROWS, operand.type, node)
        if not scans:
            return Fold(node, partial, result)
        # An input can be scanned where it is, unless the pass may have written over it.
        if not in_place and (scanned := self._scanned_input(node)):
            return Fold(node, partial, result, self._slot(scanned))
        source = Slot(Home.SCRATCH, Extent.ELEMENTS, operand.type, operand)
        step.writes[source] = operand
        return Fold(node, partial, result, source)

    def _scanned_input(self, reducer: Node) -> Node | None:
        """The reduced elements, if they are an input's. A scan widens them as it reads them."""
        operand = reducer.args[0]
        if is_exact(reducer) and operand.op is Op.CAST and operand.attr is DType.F64:
            operand = operand.args[0]
        if operand.op is not Op.LOAD:
            return None
        dtype = self._dtypes[str(operand.attr)]
        return operand if dtype.is_float or (dtype.is_integer and not is_exact(reducer)) else None

    def _varies(self, axes: Axes) -> bool:
        return not axes.isdisjoint(self._stage.inner)

    def _is_in_memory(self, node: Node) -> bool:
        return node.op.kind is Kind.LEAF or node in self._given or node in self._results

    def _is_known(self, node: Node) -> bool:
        return node.uniform or self._is_in_memory(node) or node in self._made_in

    def _extent(self, axes: Axes) -> Extent:
        if not self._varies(axes):
            return Extent.ROWS
        outer = self._stage.outer
        return Extent.COLUMNS if outer and outer.isdisjoint(axes) else Extent.ELEMENTS

    def _parameter(self, name: str, home: Home = Home.PARAMETER) -> Slot:
        axes = frozenset(self._kernel.parameter(name).axes)
        return Slot(home, self._extent(axes), self._dtypes[name], name)

    def _temporary(self, node: Node) -> Slot:
        return Slot(
            Home.TEMPORARY, self._extent(node.axes), storage_type(self._instance, node), node
        )

    def _slot(self, node: Node) -> Slot:
        """Where to read `node`. If an earlier step computed it, that step now saves it."""
        if node.op is Op.PRODUCT:
            return Slot(Home.SUMS, Extent.ELEMENTS, node.type, node)
        if node in self._given:
            return self._temporary(node)
        if node in self._results:
            return self._results[node]
        if node.op is Op.LOAD:
            return self._parameter(str(node.attr))
        if node.op is Op.INDEX:
            return Slot(Home.INDEX, self._extent(node.axes), node.type, str(node.attr))
        if isinstance(lookup := node.attr, Lookup):
            dtype, positions = self._dtypes[lookup.table], self._parameter(lookup.positions)
            return Slot(Home.LOOKUP, self._extent(node.axes), dtype, lookup, positions)
        if self._varies(node.axes):
            slot = Slot(Home.KEPT, Extent.ELEMENTS, node.type, node)
        else:
            slot = Slot(Home.SCRATCH, Extent.ROWS, node.type, node)
        self._made_in[node].writes[slot] = node
        return slot
