"""Splits a kernel into stages: loop nests that each reduce over one set of axes, or over none.

An output may alias an input that has the same axes. So each output is stored by the last stage
that reads any such input, or by a map stage of its own at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dsl.ir import Axes, Instance, Kernel, Lookup, Node, Reduction, Store, in_order, needed
from dsl.line_sums import line_sums, made_of
from dsl.ops import Kind, Op

# A value that takes this many instructions is kept for a later pass rather than computed again.
WORTH_KEEPING = 8


@dataclass(eq=False)
class Stage:
    """Each position of the `outer` axes is a row, whose elements lie along the `inner` ones."""

    outer: Axes
    inner: tuple[str, ...]
    reducers: list[Node] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    imports: list[Node] = field(default_factory=list)  # Values of earlier stages.
    exports: list[Node] = field(default_factory=list)  # Its own, that later stages read.
    product: Node | None = None  # If it is the epilogue of this matrix product.
    is_for_line_sums: bool = False  # Its reducer is one of `line_sums`.

    @property
    def sums_lines(self) -> bool:
        """Whether it does nothing else, so that a packed matrix can stand in for it."""
        return self.is_for_line_sums and not self.stores and self.exports == self.reducers

    @property
    def axes(self) -> Axes:
        return self.outer | frozenset(self.inner)

    @property
    def roots(self) -> list[Node]:
        return [*self.reducers, *(store.value for store in self.stores), *self.exports]


def reduced_axes(node: Node) -> tuple[str, ...]:
    assert isinstance(node.attr, Reduction)
    return node.attr.over


class Splitter:
    def __init__(self, kernel: Kernel, instance: Instance, hoisted: Sequence[Node]) -> None:
        """The `hoisted` values, which need no product, get stages as early as they can."""
        self._kernel = kernel
        self._stores = instance.stores
        self._nodes = in_order(store.value for store in instance.stores)
        self._stages: list[Stage] = []
        self._latest: dict[Node, int] = {}  # The last stage whose reducers a node needs, or -1.
        self._sees_product: set[Node] = set()  # It, and what follows from it element by element.
        self._after_product = 0  # The first stage that may be its epilogue.
        self._exclusive: Axes = frozenset()  # The axes that only one of its factors has.
        self._hoisted: dict[Node, int] = {}  # The stage of each.
        self._latest.update(dict.fromkeys(self._nodes, -1))
        self._line_sums = line_sums(self._nodes)
        self._late = _following(self._nodes, Kind.REDUCER).intersection(hoisted)
        self._late |= made_of(self._line_sums, self._nodes, _following(self._nodes, Kind.MATMUL))
        early = [node for node in hoisted if node not in self._late]
        for axes in sorted(dict.fromkeys(node.axes for node in early), key=len):
            self._hoist([node for node in early if node.axes == axes])

    def group_reducers(self) -> list[Stage]:
        """Puts each reducer in the earliest stage that has its axes and all that it needs."""
        by_axes: dict[tuple[Axes, tuple[str, ...]], int] = {}
        for node in _product_last(self._nodes):
            latest = max((self._latest[arg] for arg in node.args), default=-1)
            if node.op is Op.PRODUCT:
                self._prepare_factors(node)
                by_axes.clear()
            elif node in self._line_sums:
                latest = len(self._stages)
                stage = Stage(node.axes, reduced_axes(node), [node], is_for_line_sums=True)
                self._stages.append(stage)
            elif node.op.kind is Kind.REDUCER:
                key = node.axes, self._inner_axes(node)
                if key not in by_axes or by_axes[key] < latest:
                    by_axes[key] = len(self._stages)
                    self._stages.append(Stage(*key))
                latest = by_axes[key]
                self._stages[latest].reducers.append(node)
            elif node in self._late:
                latest = len(self._stages)
                self._hoist([node])
            elif not self._sees_product.isdisjoint(node.args):
                self._sees_product.add(node)
            self._latest[node] = latest
        return self._stages

    def place_stores(self) -> list[Stage]:
        """Completes the stages that `group_reducers` made."""
        groups: dict[Axes, list[Store]] = {}
        for store in self._stores:
            groups.setdefault(self._axes_of(store.parameter), []).append(store)
        # A store reads only inputs with its own axes or fewer, so those with more go first.
        for axes in sorted(groups, key=len, reverse=True):
            stage = self._host(axes, groups[axes])
            if stage is None:
                order = self._kernel.parameter(groups[axes][0].parameter).axes
                values = [store.value for store in groups[axes]]
                stage = self._map_stage(order, values)
                self._add_map_stage(stage, values)
            stage.stores += groups[axes]
        for number in reversed(range(len(self._stages))):
            stage = self._stages[number]
            given, _ = self._needed(number, stage.roots)
            stage.product = next((node for node in given if node.op is Op.PRODUCT), None)
            stage.imports = [node for node in given if node is not stage.product]
            for node in stage.imports:
                self._export(node)
        return self._stages

    def _is_plain(self, factor: Node) -> bool:
        """Whether the product reads a factor where it is, as nothing can write there."""
        return factor.op is Op.LOAD and not self._kernel.parameter(str(factor.attr)).is_written

    def _prepare_factors(self, product: Node) -> None:
        for factor in product.args:
            if self._home(factor) is not None:
                self._export(factor)
            elif not self._is_plain(factor):
                self._add_exporter([factor])
        self._sees_product.add(product)
        self._after_product = len(self._stages)
        self._exclusive = product.args[0].axes ^ product.args[1].axes

    def _hoist(self, values: list[Node]) -> None:
        self._hoisted.update(dict.fromkeys(values, len(self._stages)))
        self._add_exporter(values)

    def _add_exporter(self, values: list[Node]) -> None:
        """Adds a map stage that leaves `values`, which have the same axes, in temporaries."""
        order = tuple(axis for axis in self._kernel.axes if axis in values[0].axes)
        self._stages.append(self._map_stage(order, values))
        self._stages[-1].exports += values

    def _export(self, node: Node) -> None:
        exports = self._stages[self._hoisted.get(node, self._latest[node])].exports
        if node not in exports:
            exports.append(node)

    def _axes_of(self, parameter: str) -> Axes:
        return frozenset(self._kernel.parameter(parameter).axes)

    def _inner_axes(self, reducer: Node) -> tuple[str, ...]:
        over = reduced_axes(reducer)
        if reducer.op in (Op.ARGMAX, Op.ARGMIN):
            return over
        return tuple(axis for axis in self._kernel.axes if axis in over)

    def _home(self, node: Node) -> int | None:
        """The stage that has `node` hoisted, or as a row value computed from its reducers."""
        if node in self._hoisted:
            return self._hoisted[node]
        latest = self._latest[node]
        if latest < 0 or node in self._sees_product:
            return None
        stage = self._stages[latest]
        if stage.is_for_line_sums and node not in stage.reducers:
            return None
        return latest if node.axes == stage.outer else None

    def _needed(self, number: int, roots: list[Node]) -> tuple[list[Node], list[Node]]:
        def is_given(node: Node) -> bool:
            home = self._home(node)
            return node.op is Op.PRODUCT or (home is not None and home < number)

        return needed(roots, is_given)

    def _host(self, axes: Axes, stores: list[Store]) -> Stage | None:
        """The last stage that can store outputs with `axes`, if no later one reads their like."""
        ready = max(self._latest[store.value] for store in stores)
        if any(store.value in self._sees_product for store in stores):
            ready = max(ready, self._after_product)
        for number in reversed(range(max(ready, 0), len(self._stages))):
            stage = self._stages[number]
            if stage.reducers and axes in (stage.outer, stage.axes):
                return None if self._is_better_as_map(number, stores) else stage
            if self._may_read(number, axes):
                break
        return None

    def _is_better_as_map(self, number: int, stores: list[Store]) -> bool:
        """Whether the stores read something that is constant along stretches of the stage's rows.

        Group norm's weights are. This stage would spread them into buffers, while a map takes each
        stretch for a row. That repays reading the elements again, if little is computed again too.
        """
        stage = self._stages[number]
        axes = self._kernel.parameter(stores[0].parameter).axes
        if self._sees_product or len(stage.inner) < 2 or not axes or axes[-1] not in stage.inner:
            return False
        _, reduced = self._needed(number, stage.reducers)
        row_values = {node for node in self._nodes if node.axes.isdisjoint(stage.inner)}
        _, nodes = needed((store.value for store in stores), row_values.__contains__)
        stretched = {n for n in nodes if n.op is Op.LOAD and axes[-1] not in n.axes}
        repeated = sum(node.op.cost for node in set(nodes).intersection(reduced))
        return bool(stretched.difference(reduced)) and repeated < WORTH_KEEPING

    def _add_map_stage(self, stage: Stage, values: list[Node]) -> None:
        """Goes before a product's epilogue if it can, since that one's stores cannot wait."""
        first = self._after_product
        later = range(first, len(self._stages))
        if (
            self._sees_product
            and self._sees_product.isdisjoint(values)
            and all(self._latest[value] < first for value in values)
            and not any(self._may_read(number, stage.axes) for number in later)
        ):
            self._latest = {node: n + (n >= first) for node, n in self._latest.items()}
            self._after_product += 1
            self._stages.insert(first, stage)
        else:
            self._stages.append(stage)

    def _may_read(self, number: int, axes: Axes) -> bool:
        """Its exports are not known yet, but they have the axes of its rows or fewer."""
        stage = self._stages[number]
        return (axes <= stage.outer and bool(stage.reducers)) or self._reads(number, axes)

    def _reads(self, number: int, axes: Axes) -> bool:
        _, nodes = self._needed(number, self._stages[number].roots)
        names = [node.attr for node in nodes if node.op is Op.LOAD]
        names += [node.attr.positions for node in nodes if isinstance(node.attr, Lookup)]
        return any(self._axes_of(str(name)) == axes for name in names)

    def _map_stage(self, axes: tuple[str, ...], values: list[Node]) -> Stage:
        """Values that lack the last of `axes` become row values, computed once for each row."""
        if not self._sees_product.isdisjoint(values):
            columns = [axis for axis in axes if axis in self._exclusive][-1]
            return Stage(frozenset(axes) - {columns}, (columns,))
        given, nodes = self._needed(len(self._stages), values)
        outer = frozenset(
            axis for node in given + nodes for axis in node.axes if axes[-1] not in node.axes
        )
        return Stage(outer, tuple(axis for axis in axes if axis not in outer))


def _following(nodes: list[Node], kind: Kind) -> set[Node]:
    """The nodes of a kind, and all that depend on one."""
    later: set[Node] = set()
    for node in nodes:
        if node.op.kind is kind or not later.isdisjoint(node.args):
            later.add(node)
    return later


def _product_last(nodes: list[Node]) -> list[Node]:
    return sorted(nodes, key=_following(nodes, Kind.MATMUL).__contains__)
