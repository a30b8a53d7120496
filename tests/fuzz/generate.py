"""Makes a random valid kernel from a seed."""

import math
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from tests.fuzz import tree
from tests.fuzz.spec import Spec, Store
from tests.fuzz.tree import ELEMENTS, FLOATS, INTEGERS, Axes, Parameter, Tree, apply

T = TypeVar("T")

# Names that mean something in C++, or in the code around a kernel's own.
_AWKWARD_NAMES = """op Op tile Tile row at Walk Along Across Lanes Lift Unroll Elements Rows Sum Max
Pass1 RowStep1 t t_2 scalar scalars sizes uniforms condition x1_at x2_at index_at size_n new new_
double this std hwy hn errno EOF NAN M_PI L_tmpnam int32_t F16 kSlots0 _x a__b a_b größe"""
_INTEGERS = (
    0,
    1,
    1,
    2,
    3,
    -1,
    -2,
    7,
    31,
    32,
    64,
    128,
    255,
    -129,
    65536,
    2**31 - 1,
    -(2**31),
    2**40,
)
_FLOATS = (0.0, 0.5, 0.5, 1.0, 2.0, -1.5, 0.25, 0.1, -3.0, 1e-3, 300.0, math.inf, -math.inf)
_KINDS = {"float": (*FLOATS, "f32", "f32"), "int": INTEGERS, "bool": ("bool",)}


def generate(seed: int) -> Spec:
    return _Generator(seed).spec()


def _kind(x: Tree) -> str:
    return "float" if x.is_float else x.type


class _Generator:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._random = random.Random(seed)
        self._is_matmul = seed % 3 == 2
        self._reducing = self._pick([0, 0.15, 0.3, 0.4])  # The chance that a value is a reduction.
        count = self._pick([3, 3, 4, 5] if self._is_matmul else [1, 2, 2, 2, 3, 3, 4])
        self._axes = frozenset(self._random.sample(["...", "m", "n", "k", "j"], count))
        self._parameters: list[Parameter] = []
        self._looked_up: list[Parameter] = []
        self._made: list[Tree] = []
        self._names = [f"x{number}" for number in range(200)]
        if self._chance(0.2):
            self._names[3:3] = self._shuffled(_AWKWARD_NAMES.split())

    def spec(self) -> Spec:
        product, values = self._matmul() if self._is_matmul else (None, [])
        promised = product is None or self._chance(0.6)
        for _ in range(self._pick([0, 1, 2] if values else [1, 1, 2, 3])):
            if product is not None and not promised:
                self._made += [product] * 5
            axes = self._axes if self._chance(0.4) else self._some(self._axes)
            values.append(self._value(axes, self._any_kind(), self._pick([2, 3, 3, 4])))
        repeats = product is None or not promised
        stores = [self._store(value, repeats) for value in self._shuffled(values)]
        trees = list(tree.walk(store.value for store in stores))
        used = {x.detail for x in trees if x.op == "read"} | {store.output for store in stores}
        used.update(p for x in trees if x.op == "take" for p in x.detail[:2])
        if unused := self._axes - {axis for p in used for axis in p.axes}:
            used.add(self._declare("In", "f32", unused))
        parameters = self._shuffled(p for p in self._parameters if p in used)
        matmuls = sum(map(tree.may_be_matmul, trees))
        must_plan = matmuls == 0 or (promised and product is not None and matmuls == 1)
        return Spec(self._seed, parameters, stores, self._names, must_plan)

    def _store(self, value: Tree, repeats: bool) -> Store:
        axes = value.axes | self._some(self._axes if repeats and self._chance(0.2) else ())
        element = self._pick(_KINDS[_kind(value)] if self._chance(0.8) else ELEMENTS)
        adds = self._chance(0.15)
        if value.op == "sum" and self._chance(0.2):
            shared = tree.reduce("sum", value.args[0], value.detail, "unordered")
            return Store(self._declare("InOut", "f64", axes), tree.stored_in_f64(shared), True)
        twins = [p for p in self._parameters if p.role == "In" and {*p.axes} == axes]
        twin = self._pick(twins) if twins and self._chance(0.7) else None
        if twin and twin not in self._looked_up and self._chance(0.4):
            output = twin
            output.role = "InOut"
        else:  # With a twin's type, so that a call can alias them.
            output = self._declare(
                "InOut" if adds else "Out", twin.element if twin else element, axes
            )
        return Store(output, tree.stored_in_f64(value) if output.element == "f64" else value, adds)

    def _matmul(self) -> tuple[Tree, list[Tree]]:
        """A product, and values made of it in the ways that the manual promises."""
        rows, columns, depth, *others = self._shuffled(sorted(self._axes))
        a, b, over = {rows, depth}, {columns, depth}, {depth}
        for axis in others:
            for group in self._pick([[a], [b], [a, b], [a, b, over]]):
                group.add(axis)
        kind = self._pick(["float", "float", "int"])
        summand = apply("*", self._factor(frozenset(a), kind), self._factor(frozenset(b), kind))
        if self._chance(0.25):
            third = self._some(self._pick([a, b]))
            summand = apply("*", summand, self._value(third, kind, 1))
        product = tree.reduce(self._pick(["sum"] * 5 + ["mean"]), summand, self._order(over))
        values = [self._mixed(product, product.axes)]
        named = sorted((a ^ b) - {"..."})
        if self._chance(0.5):
            axis = self._pick(named)
            reduced = self._reduced(values[0], self._any_kind(), frozenset([axis]))
            values = values[: self._pick([0, 1])]
            if self._chance(0.5):
                values.append(apply(self._pick(["+", "-", "maximum"]), product, reduced))
            elif reduced.op != "softmax" and self._chance(0.4):
                further = self._some(reduced.axes, least=1)
                values.append(self._reduced(reduced, self._any_kind(), further))
            else:
                values.append(reduced)
        return product, values

    def _factor(self, axes: Axes, kind: str) -> Tree:
        if self._chance(0.3):
            return self._varying(axes, axes, kind if self._chance(0.8) else self._any_kind(), 2)
        elements = ("u8", "i8") if kind == "int" else _KINDS["float"]
        x = self._array(axes, elements if self._chance(0.85) else ELEMENTS)
        if kind == "int" and self._chance(0.5):
            return apply("-", x, self._value(self._some(axes), "int", 0))
        return x

    def _mixed(self, x: Tree, axes: Axes) -> Tree:
        """`x` after some elementwise operations with values that have no more than `axes`."""
        for _ in range(self._pick([0, 1, 1, 2])):
            other = self._value(self._some(axes), self._any_kind(), 1)
            x = apply(self._pick(["+", "-", "*", "maximum"]), *self._shuffled([x, other]))
        return x

    def _value(self, axes: Axes, kind: str, depth: int) -> Tree:
        """A value of `kind` that has no other axes than `axes`."""
        known = [x for x in self._made if x.axes <= axes and _kind(x) == kind]
        if known and self._chance(0.25):
            return self._pick(known)
        if depth <= 0:
            return self._leaf(axes, kind)
        while True:
            with suppress(tree.UnmodelledError):
                if self._chance(self._reducing):
                    x = self._reduction(axes, kind, depth - 1)
                else:
                    x = self._operation(axes, kind, depth - 1)
                if _kind(x) != kind:
                    x = tree.cast(self._pick(_KINDS[kind]), x)
                self._made.append(x)
                return x

    def _varying(self, axes: Axes, along: Axes, kind: str, depth: int) -> Tree:
        x = self._value(axes, kind, depth)
        if along <= x.axes:
            return x
        other = self._array(along | self._some(axes), _KINDS[kind])
        if not x.axes and self._chance(0.5):
            return other
        return apply("^" if kind == "bool" else self._pick("+-*"), other, x)

    def _reduction(self, axes: Axes, kind: str, depth: int) -> Tree:
        earlier = [x.detail for x in self._made if x.op in tree.REDUCERS]
        over = self._some(self._axes, least=1)
        if self._chance(0.7):
            over = frozenset(self._pick(earlier) if earlier else [self._pick(sorted(over))])
        operand_kind = kind if self._chance(0.6) else self._any_kind()
        x = self._reduced(self._varying(axes | over, over, operand_kind, depth), kind, over)
        return x if x.axes <= axes else tree.reduce("sum", x, x.detail)

    def _reduced(self, x: Tree, kind: str, over: Axes) -> Tree:
        ops = {
            "float": ["sum", "sum", "sum", "mean", "max", "min", "softmax", "logsumexp"],
            "int": ["sum", "sum", *tree.EXTREMES],
            "bool": ["any", "all"],
        }
        op = self._pick(ops[kind])
        mode = "exact" if op == "sum" and self._chance(0.15) else ""
        return tree.reduce(op, x, self._order(over), mode)

    def _operation(self, axes: Axes, kind: str, depth: int) -> Tree:
        def operand(of: str = kind) -> Tree:
            fewer = self._some(axes) if self._chance(0.25) else axes
            return self._value(fewer, of, depth - self._pick([0, 0, 1, 2]))

        def operands(count: int, of: str = kind) -> list[Tree]:
            kinds = {"float": [of, of, of, "int", "bool"], "int": [of] * 5 + ["bool"], "bool": [of]}
            others = (operand(self._pick(kinds[of])) for _ in range(count - 1))
            return self._shuffled([operand(of), *others])

        if self._chance(0.1):
            return tree.cast(self._pick(_KINDS[kind]), operand(self._any_kind()))
        if self._chance(0.1):
            return apply("where", operand("bool"), *operands(2))
        if kind == "bool":
            if self._chance(0.6):
                compared = operands(2, self._pick(["float", "int"]))
                return apply(self._pick(tree.COMPARISONS), *compared)
            if self._chance(0.2):
                return apply(self._pick(["isnan", "isfinite"]), operand(self._any_kind()))
            op = self._pick(tree.BITWISE)
            return apply(op, *operands(1 if op == "~" else 2))
        if self._chance(0.05):
            return self._power(operand(), operand())
        if kind == "float" and self._chance(0.2):
            return apply(self._pick([*tree.MATH, *tree.PRELUDE]), operand(self._any_kind()))
        ops = {
            1: ["-", "abs", "sign", "floor", "ceil", "round", "relu"],
            2: [*"++--**", "minimum", "maximum"],
            3: ["clamp"],
        }
        if kind == "float":
            ops[2] += ["/", "copysign"]
            ops[3] += ["fma"]
        else:
            ops[1] += ["~"]
            ops[2] += ["//", "%", "<<", ">>", "&", "|", "^"]
        count = self._pick([1, 1, 2, 2, 2, 2, 2, 2, 2, 3])
        return apply(self._pick(ops[count]), *operands(count))

    def _power(self, base: Tree, exponent: Tree) -> Tree:
        """Integer constants stay out of it, since their power may be refused or be a float."""
        if exponent.weak or self._chance(0.6):
            exponent = tree.literal(self._pick([-2, -1, 0, 1, 2, 2, 3, 4, 5, 0.5, 2.0]))
        is_constant = base.weak and not base.is_float
        return apply("**", tree.cast("i32", base) if is_constant else base, exponent)

    def _leaf(self, axes: Axes, kind: str) -> Tree:
        roll = self._random.random()
        if roll < 0.12 and kind != "bool":
            return tree.literal(self._pick(_FLOATS if kind == "float" else _INTEGERS))
        if roll < 0.2:
            return tree.read(self._declare("Scalar", _KINDS[kind][0], ()))
        if roll < 0.25 and kind == "int":
            return tree.size(self._pick(sorted(self._axes)))
        if roll < 0.4 and kind == "int" and axes:
            return tree.index(self._pick(sorted(axes)))
        if roll > 0.92:
            axis = self._pick([*sorted(self._axes - {"..."}), "entries"])
            table = self._declare("In", self._pick(_KINDS[kind]), self._some(axes) | {axis})
            positions = self._declare("In", self._pick(INTEGERS), self._some(axes))
            self._looked_up += [table, positions]
            self._made += [tree.read(positions), tree.read(table)]
            return tree.take(table, positions, axis)
        return self._array(axes if self._chance(0.65) else self._some(axes), _KINDS[kind])

    def _array(self, axes: Axes, elements: Sequence[str]) -> Tree:
        arrays = [x for x in self._made if x.op == "read" and x.axes == axes]
        known = [x for x in arrays if x.detail.element in elements]
        if known and self._chance(0.6):
            return self._pick(known)
        element = self._pick(elements)
        role = "In" if axes or element != "bool" else "Scalar"  # Which is what `x: bool` declares.
        self._made.append(tree.read(self._declare(role, element, axes)))
        return self._made[-1]

    def _declare(self, role: str, element: str, axes: Iterable[str]) -> Parameter:
        order = sorted(self._order(axes), key=lambda axis: axis != "...")
        self._parameters.append(Parameter(self._names.pop(0), role, element, tuple(order)))
        return self._parameters[-1]

    def _any_kind(self) -> str:
        return self._pick(["float", "float", "float", "int", "int", "bool"])

    def _some(self, axes: Iterable[str], least: int = 0) -> Axes:
        order = self._order(axes)
        return frozenset(order[: self._random.randint(least, len(order))])

    def _order(self, axes: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._shuffled(sorted(axes)))

    def _shuffled(self, items: Iterable[T]) -> list[T]:
        listed = list(items)
        return self._random.sample(listed, len(listed))

    def _pick(self, items: Sequence[T]) -> T:
        return self._random.choice(items)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
