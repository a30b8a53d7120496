"""Splits a kernel into stages: loop nests that each reduce over one set of axes, or over none.

An output may alias an input that has the same axes. So each output is stored by the last stage
that reads any such input, or by a map stage of its own at the end.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dsl.ir import Axes, Instance, Kernel, Lookup, Node, Reduction, Store, in_order
from dsl.ops import Kind, Op


@dataclass(eq=False)
class Stage:
    """Each position of the `outer` axes is a row, whose elements lie along the `inner` ones."""

    outer: Axes
    inner: tuple[str, ...]
    reducers: list[Node] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    imports: list[Node] = field(default_factory=list)  # Row values of earlier stages.
    exports: list[Node] = field(default_factory=list)  # Its own, that later stages read.

    @property
    def axes(self) -> Axes:
        return self.outer | frozenset(self.inner)

    @property
    def roots(self) -> list[Node]:
        return [*self.reducers, *(store.value for store in self.stores), *self.exports]


def needed(
    roots: Iterable[Node], is_given: Callable[[Node], bool]
) -> tuple[list[Node], list[Node]]:
    """Returns the given nodes that `roots` depend on, and the others, operands first."""
    given: list[Node] = []
    computed: list[Node] = []
    seen = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            computed.append(node)
        elif node not in seen:
            seen.add(node)
            if is_given(node):
                given.append(node)
            else:
                stack.append((node, True))
                stack.extend((arg, False) for arg in reversed(node.args))
    return given, computed


def reduced_axes(node: Node) -> tuple[str, ...]:
    assert isinstance(node.attr, Reduction)
    return node.attr.over


class Splitter:
    def __init__(self, kernel: Kernel, instance: Instance) -> None:
        self._kernel = kernel
        self._stores = instance.stores
        self._nodes = in_order(store.value for store in instance.stores)
        self._stages: list[Stage] = []
        self._latest: dict[
            Node, int
        ] = {}  # The last stage with a reducer that a node needs, or -1.

    def group_reducers(self) -> list[Stage]:
        """Puts each reducer in the earliest stage that has its axes and all that it needs."""
        by_axes: dict[tuple[Axes, tuple[str, ...]], int] = {}
        for node in self._nodes:
            latest = max((self._latest[arg] for arg in node.args), default=-1)
            if node.op.kind is Kind.REDUCER:
                key = node.axes, self._inner_axes(node)
                if key not in by_axes or by_axes[key] < latest:
                    by_axes[key] = len(self._stages)
                    self._stages.append(Stage(*key))
                latest = by_axes[key]
                self._stages[latest].reducers.append(node)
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
                stage = self._map_stage(groups[axes])
                self._stages.append(stage)
            stage.stores += groups[axes]
        for number in reversed(range(len(self._stages))):
            stage = self._stages[number]
            stage.imports, _ = self._needed(number, stage.roots)
            for node in stage.imports:
                exports = self._stages[self._latest[node]].exports
                if node not in exports:
                    exports.append(node)
        return self._stages

    def _axes_of(self, parameter: str) -> Axes:
        return frozenset(self._kernel.parameter(parameter).axes)

    def _inner_axes(self, reducer: Node) -> tuple[str, ...]:
        over = reduced_axes(reducer)
        if reducer.op in (Op.ARGMAX, Op.ARGMIN):
            return over
        return tuple(axis for axis in self._kernel.axes if axis in over)

    def _home(self, node: Node) -> int | None:
        """The stage that has `node` as a row value computed from its reducers."""
        latest = self._latest[node]
        return latest if latest >= 0 and node.axes == self._stages[latest].outer else None

    def _needed(self, number: int, roots: list[Node]) -> tuple[list[Node], list[Node]]:
        def is_import(node: Node) -> bool:
            home = self._home(node)
            return home is not None and home < number

        return needed(roots, is_import)

    def _host(self, axes: Axes, stores: list[Store]) -> Stage | None:
        """The last stage that can store outputs with `axes`, if no later one reads their like."""
        ready = max(self._latest[store.value] for store in stores)
        for number in reversed(range(max(ready, 0), len(self._stages))):
            stage = self._stages[number]
            if stage.reducers and axes in (stage.outer, stage.axes):
                return stage
            # Its exports are not known yet, but they have the axes of its rows or fewer.
            if (axes <= stage.outer and stage.reducers) or self._reads(number, axes):
                break
        return None

    def _reads(self, number: int, axes: Axes) -> bool:
        _, nodes = self._needed(number, self._stages[number].roots)
        names = [node.attr for node in nodes if node.op is Op.LOAD]
        names += [node.attr.positions for node in nodes if isinstance(node.attr, Lookup)]
        return any(self._axes_of(str(name)) == axes for name in names)

    def _map_stage(self, stores: list[Store]) -> Stage:
        """Values that lack the output's last axis become row values, computed once for each row."""
        axes = self._kernel.parameter(stores[0].parameter).axes
        imports, nodes = self._needed(len(self._stages), [store.value for store in stores])
        outer = frozenset(
            axis for node in imports + nodes for axis in node.axes if axes[-1] not in node.axes
        )
        return Stage(outer, tuple(axis for axis in axes if axis not in outer))
