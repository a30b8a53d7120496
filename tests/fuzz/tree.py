"""Typed expression trees. The rules are those of docs/language.md, and use nothing from dsl/."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

FLOATS = ("f64", "f32", "f16", "bf16")
INTEGERS = ("i64", "i32", "i16", "i8", "u16", "u8")
ELEMENTS = (*FLOATS, *INTEGERS, "bool")  # In the order of runtime/dtype.h.

MATH = ("sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "erfc", "sin", "cos")
PRELUDE = ("sigmoid", "silu", "softplus", "gelu", "gelu_tanh")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
BITWISE = ("&", "|", "^", "~")
EXTREMES = ("max", "min", "argmax", "argmin")
REDUCERS = ("sum", "mean", "any", "all", "softmax", "logsumexp", *EXTREMES)
_ON_FLOATS = (*MATH, *PRELUDE, "/", "fma", "copysign", "isnan", "isfinite")

Axes = frozenset[str]


class UnmodelledError(Exception):
    """Arithmetic on a choice among scalars alone, whose type depends on its later use."""


@dataclass(eq=False)
class Parameter:
    name: str
    role: str  # In, Out, InOut or Scalar.
    element: str  # For a scalar: f64, i64 or bool.
    axes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Tree:
    op: str
    args: tuple["Tree", ...]
    type: str  # f32, f64, int or bool.
    axes: Axes = frozenset()
    weak: bool = False  # Takes the precision of what it meets.
    narrow: bool = False  # An integer or mask whose float type is f32.
    scalar: bool = False  # Depends on no array.
    working: str = ""  # The type that the operands are converted to.
    detail: Any = None  # A literal, a Parameter, or axes.
    mode: str = ""  # Of a sum.

    @property
    def is_float(self) -> bool:
        return self.type in FLOATS


def walk(roots: Iterable[Tree], seen: set[Tree] | None = None) -> Iterator[Tree]:
    """Each distinct subtree, operands first."""
    seen = set() if seen is None else seen
    for root in roots:
        if root not in seen:
            seen.add(root)
            yield from walk(root.args, seen)
            yield root


def _element(op: str, args: tuple[Tree, ...], element: str, axes: Iterable[str]) -> Tree:
    loaded = {"f16": "f32", "bf16": "f32"}.get(element, "int" if element in INTEGERS else element)
    return Tree(op, args, loaded, frozenset(axes), narrow=element not in (*FLOATS, "i32", "i64"))


def _scalar(op: str, value_type: str, detail: object) -> Tree:
    return Tree(op, (), value_type, weak=True, scalar=True, detail=detail)


def literal(number: float) -> Tree:
    return _scalar("literal", {bool: "bool", int: "int", float: "f64"}[type(number)], number)


def size(axis: str) -> Tree:
    return _scalar("size", "int", axis)


def index(axis: str) -> Tree:
    return Tree("index", (), "int", frozenset([axis]), detail=axis)


def read(parameter: Parameter) -> Tree:
    loaded = replace(_element("read", (), parameter.element, parameter.axes), detail=parameter)
    return _scalar("read", loaded.type, parameter) if parameter.role == "Scalar" else loaded


def take(table: Parameter, positions: Parameter, axis: str) -> Tree:
    axes = {*table.axes} - {axis} | {*positions.axes}
    return replace(_element("take", (), table.element, axes), detail=(table, positions, axis))


def cast(element: str, x: Tree) -> Tree:
    return replace(_element(element, (x,), element, x.axes), scalar=x.scalar)


def _float_type(operands: Iterable[Tree]) -> str:
    strong = [x for x in operands if not x.weak]
    if floats := {x.type for x in strong if x.is_float}:
        return max(floats)
    return "f32" if strong and all(x.narrow for x in strong) else "f64"


def apply(op: str, *args: Tree) -> Tree:
    """An elementwise operation."""
    operands = args[1:] if op == "where" else args
    scalar = all(x.scalar for x in args)
    weak = all(x.weak for x in operands)
    if weak and not all(x.scalar for x in operands):
        raise UnmodelledError
    inverts = op == "**" and args[1].op == "literal" and args[1].detail < 0
    if op in _ON_FLOATS or inverts or any(x.is_float for x in operands):
        working = _float_type(operands)
    else:
        on_masks = op in (*BITWISE, "where") and all(x.type == "bool" for x in operands)
        working = "bool" if on_masks else "int"
        weak = weak and scalar
    result = "bool" if op in (*COMPARISONS, "isnan", "isfinite") else working
    narrow = result == "bool" or all(x.narrow or x.weak for x in operands)
    axes = frozenset().union(*(x.axes for x in args))
    return Tree(op, args, result, axes, weak, narrow, scalar, working)


def reduce(op: str, x: Tree, over: tuple[str, ...], mode: str = "") -> Tree:
    if x.weak and op in ("any", "all", "softmax", "logsumexp"):
        raise UnmodelledError
    as_float = "f32" if x.weak else _float_type([x])
    result = working = as_float if x.is_float else "int"
    narrow = x.narrow
    if op in ("any", "all"):
        result, working, narrow = "bool", "bool", True
    elif op in ("argmax", "argmin"):
        result, narrow = "int", False
    elif op == "mean":
        result, working = as_float, as_float if x.is_float else "f64"
    elif op in ("softmax", "logsumexp"):
        result = working = as_float
    axes = x.axes if op == "softmax" else x.axes - {*over}
    return Tree(op, (x,), result, axes, narrow=narrow, working=working, detail=over, mode=mode)


def stored_in_f64(x: Tree) -> Tree:
    """`x` as the whole right side of an assignment to an f64 output."""
    is_exact_count = x.mode == "exact" and not x.is_float
    widens = x.op in ("sum", "mean") and not is_exact_count
    return replace(x, type="f64", working="f64") if widens else x


def may_be_matmul(x: Tree) -> bool:
    """Errs towards yes: a sum over anything with a product of values whose axes differ."""
    products = (y.args for y in walk(x.args) if y.op == "*")
    return x.op in ("sum", "mean") and any(a.axes - b.axes and b.axes - a.axes for a, b in products)
