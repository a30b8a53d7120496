"""The typed IR: a graph of whole-array values, with no lanes, tails or threads."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum

from dsl.dtypes import DType
from dsl.ops import Op

LEADING = "..."  # The leading axes, which the IR treats as one axis.

Axes = frozenset[str]


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of the user's spec. Lines count from 1, columns (in characters) from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Lookup:
    """`take(table, positions, over=axis)`; both arrays are named by their parameters."""

    table: str
    positions: str
    axis: str


class SumMode(Enum):
    PAIRWISE = "pairwise"
    EXACT = "exact"


@dataclass(frozen=True)
class Reduction:
    over: tuple[str, ...]  # In the order that argmax counts in: the last varies fastest.
    mode: SumMode = SumMode.PAIRWISE


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One value. Within an instance equal expressions are one node, so compare by identity."""

    op: Op
    args: tuple["Node", ...]
    type: DType  # A value type: f32, f64, i32, i64 or bool.
    axes: Axes  # Those that it varies along.
    uniform: bool  # Depends on no array, so is computed once per call.
    span: Span  # For a value made in the prelude, the user's call.
    attr: bool | int | float | str | DType | Lookup | Reduction | None = None
    bounds: tuple[int, int] | None = None  # Of an integer, inclusive.


class Role(Enum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    SCALAR = "scalar"


@dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    type: DType | str  # A type variable's name, or for a scalar f64, i64 or bool.
    axes: tuple[str, ...]  # LEADING can only come first.
    span: Span
    default: bool | int | float | None = None

    @property
    def is_written(self) -> bool:
        return self.role in (Role.OUT, Role.INOUT)


@dataclass(frozen=True)
class Store:
    """Rounds `value`, of any value type, into an output that has at least its axes."""

    parameter: str
    value: Node
    span: Span
    # From `total += sum(..., mode="unordered")`: `value` is the f64 to add to a shared total.
    shared: bool = False


@dataclass(frozen=True)
class Condition:
    """An `assert` on a uniform mask, or an `assume` on an elementwise mask of inputs."""

    holds: Node
    text: str  # As the spec has it, with its message if there is one.


@dataclass(frozen=True)
class Instance:
    """A kernel for one combination of its type variables."""

    variables: Mapping[str, DType]
    dtypes: Mapping[str, DType]  # Of every parameter.
    stores: tuple[Store, ...]  # At most one for each output, in the order of the parameters.
    asserts: tuple[Condition, ...]
    assumptions: tuple[Condition, ...]
    names: Mapping[Node, str]  # The names that the spec gave to values.


@dataclass(frozen=True)
class Kernel:
    name: str
    doc: str
    parameters: tuple[Parameter, ...]
    instances: tuple[Instance, ...]
    span: Span

    @property
    def axes(self) -> tuple[str, ...]:
        """LEADING, then the named axes as the parameters first mention them."""
        return tuple(dict.fromkeys([LEADING, *(a for p in self.parameters for a in p.axes)]))

    def parameter(self, name: str) -> Parameter:
        return next(p for p in self.parameters if p.name == name)


@dataclass(frozen=True)
class Spec:
    path: str  # As messages show it.
    lines: tuple[str, ...]
    kernels: tuple[Kernel, ...]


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


def in_order(roots: Iterable[Node], known: Iterable[Node] = ()) -> list[Node]:
    """Lists `roots` and all they depend on, operands first, leaving out what is `known`."""
    return needed(roots, set(known).__contains__)[1]


def rewritten(instance: Instance, rewrite: Callable[[Node, Node], Node]) -> Instance:
    """Replaces each node that is stored, or leads to a store, by `rewrite(old, new)`.

    `new` is `old` with its operands replaced, and is `old` itself if none of them was.
    """
    new: dict[Node, Node] = {}
    for old in in_order(store.value for store in instance.stores):
        args = tuple(new[arg] for arg in old.args)
        new[old] = rewrite(old, old if args == old.args else replace(old, args=args))
    return replace(
        instance,
        stores=tuple(replace(store, value=new[store.value]) for store in instance.stores),
        names={new.get(node, node): name for node, name in instance.names.items()},
    )
