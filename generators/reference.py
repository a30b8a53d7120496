"""Emits each kernel as naive scalar loops, which tests and benchmarks compare it with.

The loops come straight from the front end's IR and share no plan with the vector code. They are a
template over the arithmetic `M`: harness/bounded.h or harness/plain.h.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsl.dtypes import DType
from dsl.ir import (
    Axes,
    Condition,
    Instance,
    Kernel,
    Lookup,
    Node,
    Reduction,
    Spec,
    Store,
    SumMode,
    in_order,
)
from dsl.matmul import group_factors
from dsl.ops import Kind, Op
from generators import cpp
from generators.render import render

# A value that costs this much to make is kept for later loops, as a careful programmer would.
_WORTH_KEEPING = 12
_TAKEN = ("M", "frame", "reject", "Buffer", "F16", "BF16")


@dataclass
class _Loop:
    index: str
    size: str
    body: list["_Loop | str"]


@dataclass(frozen=True)
class _Sink:
    """A statement to run at every position of `axes`, given the C++ name of `value`."""

    value: Node
    axes: Axes
    statement: Callable[[str], str]


@dataclass
class _Nest:
    """Loops over `axes`, outermost first, with what they compute, reduce and store."""

    axes: tuple[str, ...]
    reducers: list[Node] = field(default_factory=list)
    sinks: list[_Sink] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def depth(self, node: Node) -> int:
        """How many loops enclose the outermost place where `node` can be computed."""
        return max((self.axes.index(axis) + 1 for axis in node.axes), default=0)


def _over(reducer: Node) -> tuple[str, ...]:
    assert isinstance(reducer.attr, Reduction)
    return reducer.attr.over


def _factors(node: Node) -> tuple[Node, ...]:
    """The two factors if `node` is a matmul-shaped sum, else none."""
    if node.op is not Op.SUM or node.attr != Reduction(_over(node)):
        return ()
    product = node.args[0]
    while product.op is Op.CAST:
        product = product.args[0]
    if product.op is not Op.MUL:
        return ()
    a, b = product.args
    return (a, b) if a.axes - b.axes and b.axes - a.axes else ()


def _loaded(roots: Iterable[Node]) -> list[str]:
    """The arrays whose elements `roots` read, lookups aside."""
    return [str(node.attr) for node in in_order(roots) if node.op is Op.LOAD]


def _memory_order(kernel: Kernel) -> list[str]:
    """All the axes, in an order that walks the largest arrays as they lie in memory."""
    order: list[str] = []
    for parameter in sorted(kernel.parameters, key=lambda p: -len(p.axes)):
        place = len(order)
        for axis in reversed(parameter.axes):
            if axis in order:
                place = order.index(axis)
            else:
                order.insert(place, axis)
    return order + [axis for axis in kernel.axes if axis not in order]


class _Function:
    """The statements of one C++ function."""

    def __init__(self, kernel: Kernel, instance: Instance) -> None:
        self._kernel = kernel
        self._instance = instance
        self._order = _memory_order(kernel)
        self._numbers = {p.name: number for number, p in enumerate(kernel.parameters)}
        self._scope = cpp.Scope(_TAKEN)
        self._index = {a: self._scope.claim(f"i_{a.strip('.') or 'leading'}") for a in kernel.axes}
        self._preamble: list[str] = []
        self._declared: dict[tuple[str, str], str] = {}
        self._buffers: dict[Node, str] = {}
        self._names: dict[Node, str] = {}

    def stores(self) -> list[_Loop | str]:
        return self._body([self._store(store) for store in self._instance.stores])

    def asserts(self) -> list[_Loop | str]:
        return self._body(
            [
                _Sink(condition.holds, frozenset(), lambda holds: f"if (!{holds}) return false;")
                for condition in self._instance.asserts
            ]
        )

    def assumptions(self) -> list[_Loop | str]:
        return self._body([self._assumption(c) for c in self._instance.assumptions])

    def _store(self, store: Store) -> _Sink:
        name = store.parameter
        axes = self._kernel.parameter(name).axes
        element = cpp.TYPES[self._instance.dtypes[name]]
        pointer = f"static_cast<typename M::template Output<{element}>*>"
        output = self._declare("out", name, f"{pointer}(frame.outputs[{self._numbers[name]}])")

        def statement(value: str) -> str:
            if store.shared:
                value = f"M::Add(M::Load({self._element(name)}), {value})"
            return f"{output}[{self._offset(axes)}] = M::template Store<{element}>({value});"

        return _Sink(store.value, frozenset(axes), statement)

    def _assumption(self, condition: Condition) -> _Sink:
        # Drawing a broadcast element again would spoil the positions that already pass.
        arrays = [self._kernel.parameter(name) for name in _loaded([condition.holds])]
        rank = max((len(array.axes) for array in arrays), default=0)
        rejects = " ".join(
            f"reject({self._numbers[array.name]}, {self._offset(array.axes)});"
            for array in arrays
            if len(array.axes) == rank
        )
        return _Sink(condition.holds, condition.holds.axes, lambda x: f"if (!{x}) {{ {rejects} }}")

    def _body(self, sinks: Sequence[_Sink]) -> list[_Loop | str]:
        nodes = in_order(sink.value for sink in sinks)
        nests = self._nests(nodes, sinks)
        kept = self._assign_nodes(nodes, nests)
        loops = [statement for nest in nests for statement in self._loops(nest, kept)]
        return [*self._preamble, *loops]

    def _nests(self, nodes: Sequence[Node], sinks: Sequence[_Sink]) -> list[_Nest]:
        """One nest for the work that has the same axes and waits for as many reductions."""
        nests: dict[tuple[int, tuple[str, ...]], _Nest] = {}

        def nest(stage: int, axes: Axes, counted: Sequence[str] = ()) -> _Nest:
            turn = iter(counted)
            order = tuple(next(turn) if a in counted else a for a in self._order if a in axes)
            return nests.setdefault((stage, order), _Nest(order))

        stages: dict[Node, int] = {}
        for node in nodes:
            stages[node] = max((stages[arg] for arg in node.args), default=0)
            if node.op.kind is Kind.REDUCER:
                counted = _over(node) if node.op in (Op.ARGMAX, Op.ARGMIN) else ()
                nest(stages[node], node.axes.union(_over(node)), counted).reducers.append(node)
                stages[node] += 1
        for sink in sinks:
            nest(stages[sink.value], sink.axes).sinks.append(sink)
        return [nests[key] for key in sorted(nests)]

    def _assign_nodes(self, nodes: Sequence[Node], nests: Sequence[_Nest]) -> set[Node]:
        """Lists in each nest what it computes, and returns the values kept for later nests."""
        costs: dict[Node, int] = {}
        for node in nodes:
            costs[node] = node.op.cost + sum(
                costs[arg] for arg in node.args if arg.axes and costs[arg] < _WORTH_KEEPING
            )
        known = {node for node in nodes if node.op.kind is Kind.REDUCER}
        kept: set[Node] = set()
        for nest in nests:
            roots = [s.value for s in nest.sinks] + [
                x for r in nest.reducers for x in self._terms(r)
            ]
            computed = in_order(roots, known)
            used = dict.fromkeys([*roots, *(arg for node in computed for arg in node.args)])
            fetched = [node for node in used if node in known]
            kept.update(node for node in fetched if node.axes)
            nest.nodes = fetched + computed
            known.update(
                node
                for node in computed
                if not node.axes
                or (costs[node] >= _WORTH_KEEPING and nest.depth(node) == len(node.axes))
            )
        return kept

    def _loops(self, nest: _Nest, kept: set[Node]) -> list[_Loop | str]:
        before: list[list[str]] = [[] for _ in range(len(nest.axes) + 1)]
        after: list[list[str]] = [[] for _ in before]
        for node in nest.nodes:
            if not node.axes and node in self._names:
                continue
            value = self._expression(node)
            name = self._scope.claim(self._instance.names.get(node, node.op.label))
            self._names[node] = name
            lines = before[nest.depth(node)]
            lines.append(f"const auto {name} = {value};")
            if node in kept and node not in self._buffers:
                lines.append(f"{self._allocate(node, 'Value', node.type)} = {name};")
        for node in nest.reducers:
            slot = self._allocate(node, self._reducer(node), node.args[0].type)
            running = self._scope.claim("running")
            terms = [self._names[term] for term in self._terms(node)]
            term = terms[0] if len(terms) == 1 else "M::Mul(M::Flushable({}), M::Flushable({}))"
            before[nest.depth(node)].append(f"auto {running} = {slot};")
            after[-1].insert(0, f"{running}.Add({term.format(*terms)});")
            after[nest.depth(node)].append(f"{slot} = {running};")
        after[-1].extend(sink.statement(self._names[sink.value]) for sink in nest.sinks)

        body: list[_Loop | str] = [*before[-1], *after[-1]]
        for depth, axis in reversed(list(enumerate(nest.axes))):
            body = [*before[depth], _Loop(self._index[axis], self._size(axis), body), *after[depth]]
        return body

    def _reducer(self, node: Node) -> str:
        if node.op is not Op.SUM or not node.type.is_float:
            return cpp.method(node.op)
        if node.attr == Reduction(_over(node), SumMode.EXACT):
            return "RoundedSum"
        if len(self._terms(node)) == 2:
            return "FlushingSum"
        return "BlockedSum" if _factors(node) else "Sum"

    def _terms(self, reducer: Node) -> tuple[Node, ...]:
        """A reducer's operand, or the factors of a matmul that may flush subnormals."""
        factors = _factors(reducer)
        flushes = reducer.args[0].op is Op.MUL and reducer.type is DType.F32
        if flushes and DType.BF16 in (self._instance.dtypes[name] for name in _loaded(factors)):
            return factors
        return reducer.args

    def _allocate(self, node: Node, template: str, dtype: DType) -> str:
        """Declares a buffer over `node`'s axes, and returns its current element."""
        name = self._scope.claim(f"all_{self._instance.names.get(node, node.op.label)}")
        axes = [axis for axis in self._order if axis in node.axes]
        count = " * ".join(map(self._size, axes)) or "1"
        element = f"typename M::template {template}<{cpp.TYPES[dtype]}>"
        self._preamble.append(f"const Buffer<{element}> {name}({count});")
        self._buffers[node] = f"{name}[{self._offset(axes)}]"
        return self._buffers[node]

    def _expression(self, node: Node) -> str:
        if node in self._buffers:
            return self._buffers[node] + (".Result()" if node.op.kind is Kind.REDUCER else "")
        if node.op.kind is Kind.LEAF:
            return f"M::Load({self._leaf(node)})"
        operands = ", ".join(self._names[arg] for arg in node.args)
        if isinstance(node.attr, DType):
            return f"M::template Cast<{cpp.TYPES[node.attr]}>({operands})"
        return f"M::{cpp.method(node.op)}({operands})"

    def _leaf(self, node: Node) -> str:
        attr = node.attr
        if isinstance(attr, Lookup):
            return self._element(attr.table, {attr.axis: self._element(attr.positions)})
        if isinstance(attr, int | float):
            return cpp.literal(attr, node.type)
        assert isinstance(attr, str)
        if node.op in (Op.LOAD, Op.SCALAR):
            return self._element(attr)
        count = self._size(attr) if node.op is Op.SIZE else self._index[attr]
        return f"static_cast<{cpp.TYPES[node.type]}>({count})"

    def _element(self, name: str, positions: Mapping[str, str] | None = None) -> str:
        pointer = f"static_cast<const {cpp.TYPES[self._instance.dtypes[name]]}*>"
        array = self._declare("in", name, f"{pointer}(frame.inputs[{self._numbers[name]}])")
        return f"{array}[{self._offset(self._kernel.parameter(name).axes, positions)}]"

    def _offset(self, axes: Sequence[str], positions: Mapping[str, str] | None = None) -> str:
        indices = {**self._index, **(positions or {})}
        offset = indices[axes[0]] if axes else "0"
        for number, axis in enumerate(axes[1:]):
            outer = f"({offset})" if number else offset
            offset = f"{outer} * {self._size(axis)} + {indices[axis]}"
        return offset

    def _size(self, axis: str) -> str:
        return self._declare("size", axis, f"frame.sizes[{self._kernel.axes.index(axis)}]")

    def _declare(self, prefix: str, name: str, value: str) -> str:
        if (prefix, name) not in self._declared:
            variable = self._scope.claim(f"{prefix}_{name.strip('.') or 'leading'}")
            self._declared[prefix, name] = variable
            self._preamble.append(f"const auto {variable} = {value};")
        return self._declared[prefix, name]


def _bits(members: Iterable[object], universe: Sequence[str]) -> str:
    return f"{sum(1 << universe.index(str(member)) for member in set(members)):#b}U"


def _traits(kernel: Kernel, instance: Instance) -> dict[str, str]:
    """The fields of harness/reference.h's `Reference` that say what may be tested."""
    nodes = in_order(store.value for store in instance.stores)
    reducers = [node for node in nodes if node.op.kind is Kind.REDUCER]
    private = _loaded(factor for node in reducers for factor in _factors(node))
    private += [node.attr.table for node in nodes if isinstance(node.attr, Lookup)]
    return {
        "reduced_axes": _bits((a for node in reducers for a in _over(node)), kernel.axes),
        "nonempty_axes": _bits(
            (a for node in reducers if node.op is not Op.SUM for a in _over(node)), kernel.axes
        ),
        "counted_axes": _bits((n.attr for n in nodes if n.op in (Op.SIZE, Op.INDEX)), kernel.axes),
        "private_parameters": _bits(private, [p.name for p in kernel.parameters]),
        "unordered": cpp.literal(any(store.shared for store in instance.stores), DType.BOOL),
    }


def _reference(kernel: Kernel, instance: Instance, name: str) -> dict[str, object]:
    label = ",".join(f"{variable}={dtype}" for variable, dtype in instance.variables.items())
    conditions = in_order(c.holds for c in (*instance.asserts, *instance.assumptions))
    constants = (node.attr for node in conditions if isinstance(node.attr, int | float))
    return {
        "name": name,
        "title": cpp.comment(f"{kernel.name} {label}"),
        "kernel": cpp.string(kernel.name),
        "instance": cpp.string(label),
        "run": _Function(kernel, instance).stores(),
        "asserts": _Function(kernel, instance).asserts(),
        "assumptions": _Function(kernel, instance).assumptions(),
        "landmarks": list(dict.fromkeys(cpp.literal(float(c), DType.F64) for c in constants)),
        "traits": _traits(kernel, instance),
    }


def emit_reference(spec: Spec, library: str) -> str:
    """One C++ file that registers a reference for every instance of every kernel in `spec`."""
    scope = cpp.Scope()
    return render(
        "reference.cc.j2",
        banner=cpp.comment(f"Generated by Lanewise from {Path(spec.path).name}. Do not edit."),
        library=cpp.string(library),
        references=[
            _reference(kernel, group_factors(instance), scope.claim(f"Loops_{kernel.name}"))
            for kernel in spec.kernels
            for instance in kernel.instances
        ],
    )
