"""Finds a kernel's matrix product, and rewrites it so that its factors are as plain as can be."""

from dataclasses import replace
from functools import reduce

from dsl.diagnostics import PlanError
from dsl.dtypes import DType
from dsl.graph import bounds_of
from dsl.ir import LEADING, Axes, Instance, Node, Reduction, SumMode, rewritten
from dsl.ops import Op

_BYTES = (DType.U8, DType.I8)
_MOST_FACTORS = 16
_WHOLE_NUMBERS = {DType.F32: 1 << 24, DType.F64: 1 << 53}  # None is missing up to here.


def group_factors(instance: Instance) -> Instance:
    """Gives each matrix product the form that defines how it rounds: `sum(a * b) * rest`."""

    def rewrite(_old: Node, new: Node) -> Node:
        return (_Rewriter(instance, new).grouped() if new.op is Op.SUM else None) or new

    return rewritten(instance, rewrite)


def find_product(instance: Instance) -> Instance:
    """Replaces a sum over a product of two matrices by a PRODUCT node and what is left over."""
    found: list[Node] = []

    def rewrite(old: Node, new: Node) -> Node:
        if new.op is Op.SUM and (product := _Rewriter(instance, new).product()):
            if found:
                raise PlanError(
                    old.span,
                    "this is a second matrix product, and a kernel can have only one",
                    "split the kernel in two, with the first product as an output",
                )
            found.append(product)
            return product
        # Converting an integer directly saves going through 64-bit lanes.
        if new.op is Op.CAST and _is_widened_product(new.args[0]):
            return replace(new, args=new.args[0].args)
        return new

    return _nest_reductions(rewritten(group_factors(instance), rewrite))


def _nest_reductions(instance: Instance) -> Instance:
    """Makes a reduction of the product over several axes start with one, as an epilogue can."""
    exclusive: dict[Node, Axes] = {}  # For the product, and what follows from it by elements.

    def rewrite(_old: Node, node: Node) -> Node:
        seen = [exclusive[arg] for arg in node.args if arg in exclusive]
        if node.op is Op.PRODUCT:
            exclusive[node] = (node.args[0].axes ^ node.args[1].axes) - {LEADING}
        elif seen and not isinstance(node.attr, Reduction):
            exclusive[node] = seen[0]
        elif seen and node.op in (Op.SUM, Op.MAX, Op.MIN) and isinstance(node.attr, Reduction):
            over = node.attr.over
            first = [axis for axis in over if axis in seen[0]][-1:]
            rest = tuple(axis for axis in over if axis not in first)
            if first and rest and node.attr.mode is not SumMode.EXACT:
                inner = replace(node, axes=node.axes.union(rest), attr=Reduction(tuple(first)))
                return replace(node, args=(inner,), attr=Reduction(rest))
        return node

    return rewritten(instance, rewrite)


def storage_type(instance: Instance, node: Node) -> DType:
    """The narrowest element type that holds `node` exactly and loads as its value type."""
    if node.op is Op.LOAD:
        return instance.dtypes[str(node.attr)]
    if node.type is DType.I32 and node.bounds is not None:
        low, high = node.bounds
        return next((t for t in _BYTES if t.limits[0] <= low and high <= t.limits[1]), node.type)
    return node.attr if isinstance(node.attr, DType) else node.type


def _is_widened_product(node: Node) -> bool:
    return node.attr is DType.I64 and node.args[0].op is Op.PRODUCT and node.args[0].type.is_integer


class _Rewriter:
    """Makes the nodes that stand in for one sum."""

    def __init__(self, instance: Instance, total: Node) -> None:
        assert isinstance(total.attr, Reduction)
        self._instance = instance
        self._total = total
        self._reduction = total.attr
        self._over = frozenset(total.attr.over)

    def grouped(self) -> Node | None:
        """The sum with two factors inside it, each of its type, and any others outside."""
        # Regrouping floats changes where they overflow, so do no more of it than is needed.
        for regroups in (self._total.type.is_integer, True):
            factors = self._factors(regroups=regroups)
            inside = [factor for factor in factors if factor.axes & self._over]
            if sides := self._two_sides(inside):
                summand = self._multiply(*(reduce(self._multiply, side) for side in sides))
                outside = [self._unless_empty(f) for f in factors if f not in inside]
                return reduce(self._multiply, outside, replace(self._total, args=(summand,)))
        return None

    def product(self) -> Node | None:
        """What computes the sum, if `grouped` made it."""
        (summand,) = self._total.args
        if summand.op is not Op.MUL or self._two_sides(list(summand.args)) is None:
            return None
        if self._reduction.mode is SumMode.EXACT:
            raise PlanError(
                self._total.span,
                'a matrix product cannot have mode="exact"',
                "remove the mode; storing it straight into an f64 output makes it more accurate",
            )
        return self._without_offsets(*map(self._unwidened, summand.args))

    def _factors(self, *, regroups: bool) -> list[Node]:
        """The summand, split at its outermost multiplication, or at all if it `regroups`."""
        factors: list[Node] = []
        summand = self._unwidened(self._total.args[0])
        stack = [summand]
        while stack:
            node = self._unwidened(stack.pop())
            splits = node.op is Op.MUL and not node.uniform and self._keeps_meaning(node)
            splits = splits and (regroups or node is summand or self._dequantises(node))
            if splits and len(factors) + len(stack) < _MOST_FACTORS:
                stack += reversed(node.args)
            else:
                factors.append(node)
        return factors

    def _unless_empty(self, factor: Node) -> Node:
        """An empty sum is 0 even if a factor that was moved out of it is infinite or NaN."""
        if not factor.type.is_float:
            return factor
        none = self._node(Op.CONST, type=DType.I64, attr=0)
        is_empty = self._node(Op.EQ, self._count(), none, type=DType.BOOL)
        return self._node(Op.WHERE, is_empty, self._node(Op.CONST, attr=0.0), self._cast(factor))

    def _dequantises(self, product: Node) -> bool:
        """Whether it is an integer times a scale that does not vary along the summed axes."""
        varying = [arg for arg in product.args if arg.axes & self._over]
        return len(varying) == 1 and self._unwidened(varying[0]).type.is_integer

    def _unwidened(self, node: Node) -> Node:
        """Strips conversions that the engine's packing makes too, or that change no value."""
        while node.op is Op.CAST and node.attr is node.type and not node.uniform:
            (source,) = node.args
            packs = source.type.is_integer and node.type.is_float and node.type is self._total.type
            if not (packs or _is_exact(source, node.type)):
                break
            node = source
        return node

    def _keeps_meaning(self, product: Node) -> bool:
        """An i64 product wraps, so it cannot be done in floats instead."""
        return not (product.type is DType.I64 and self._total.type.is_float)

    def _two_sides(self, factors: list[Node]) -> tuple[list[Node], list[Node]] | None:
        """Groups the factors so that each group has every summed axis and one the other lacks."""

        def axes_of(group: list[Node]) -> Axes:
            return frozenset().union(*(factor.axes for factor in group))

        for seed in sorted(factors, key=lambda factor: -len(factor.axes)):
            own = seed.axes | self._over
            a = [factor for factor in factors if factor.axes <= own]
            b = [factor for factor in factors if not factor.axes <= own]
            if axes_of(a) - axes_of(b) - self._over and axes_of(a) & axes_of(b) >= self._over:
                return a, b
        return None

    def _without_offsets(self, a: Node, b: Node) -> Node:
        """The product of `a` and `b`, with zero points taken out so that bytes meet bytes.

        sum((x - p) * (y - q)) = sum(x * y) - p * sum(y) - q * (sum(x) - p * size)
        """
        (x, p, x_negated), (y, q, y_negated) = self._split_offset(a), self._split_offset(b)
        if not (self._total.type.is_integer and self._is_bytes(x) and self._is_bytes(y)):
            return self._cast(self._plain_product(a, b))
        result = self._cast(self._plain_product(x, y))
        if p is not None:
            result = self._node(Op.SUB, result, self._multiply(p, self._sum(y)))
        if q is not None:
            sum_of_a = self._sum(x)
            if p is not None:
                sum_of_a = self._node(Op.SUB, sum_of_a, self._multiply(p, self._count()))
            result = self._node(Op.SUB, result, self._multiply(q, sum_of_a))
        return result if x_negated == y_negated else self._node(Op.NEG, result)

    def _split_offset(self, node: Node) -> tuple[Node, Node | None, bool]:
        """Returns x and p for which an integer factor is x - p, and whether it is p - x instead."""
        offset: Node | None = None
        negated = False
        while node.op in (Op.ADD, Op.SUB) and node.type.is_integer and not self._is_bytes(node):
            whole, term = sorted(node.args, key=lambda arg: not arg.axes & self._over)
            if term.axes & self._over or whole.axes != node.axes:
                break
            if node.op is Op.SUB and term is node.args[0]:
                offset, negated = offset and self._node(Op.NEG, offset), not negated
            term = self._node(Op.NEG, self._cast(term)) if node.op is Op.ADD else self._cast(term)
            offset = self._node(Op.ADD, offset, term) if offset else term
            node = self._unwidened(whole)
        return node, offset, negated

    def _is_bytes(self, node: Node) -> bool:
        return storage_type(self._instance, node) in _BYTES

    def _plain_product(self, a: Node, b: Node) -> Node:
        """Its type is that in which the engine sums (SumType in runtime/gemm/gemm.h)."""
        dtype = self._total.type
        if dtype.is_integer and self._is_bytes(a) and self._is_bytes(b):
            dtype = DType.I32
        elif dtype.is_float:
            a, b = map(self._float_if_computed, (a, b))
            a = a if a.type.is_float or b.type.is_float else self._cast(a)
        axes = (a.axes | b.axes) - self._over
        return self._node(Op.PRODUCT, a, b, type=dtype, axes=axes, attr=self._reduction)

    def _float_if_computed(self, factor: Node) -> Node:
        """The engine converts bytes quickly, but wider integers one at a time."""
        stays = factor.op is Op.LOAD or factor.type.is_float or self._is_bytes(factor)
        return factor if stays else self._cast(factor)

    def _sum(self, node: Node) -> Node:
        return self._node(Op.SUM, node, axes=node.axes - self._over, attr=self._reduction)

    def _count(self) -> Node:
        """The number of terms."""
        sizes = (self._node(Op.SIZE, type=DType.I64, attr=axis) for axis in self._reduction.over)
        return reduce(lambda a, b: self._node(Op.MUL, a, b, type=DType.I64), sizes)

    def _multiply(self, a: Node, b: Node) -> Node:
        return self._node(Op.MUL, self._cast(a), self._cast(b))

    def _cast(self, node: Node) -> Node:
        dtype = self._total.type
        return node if node.type is dtype else self._node(Op.CAST, node, attr=dtype)

    def _node(self, op: Op, *args: Node, **fields: object) -> Node:
        """By default it has the sum's type and position, and its operands' axes."""
        axes = frozenset().union(*(arg.axes for arg in args))
        node = replace(self._total, op=op, args=args, axes=axes, attr=None)
        node = replace(node, uniform=all(arg.uniform for arg in args))
        node = replace(node, **fields)  # type: ignore[arg-type]
        return replace(node, bounds=node.type.limits if node.type.is_integer else None)


def _is_exact(node: Node, dtype: DType) -> bool:
    """Whether `dtype` holds every value that `node` can have."""
    if node.type.is_float or dtype.is_integer:
        return node.type.is_float <= dtype.is_float and node.type.bits <= dtype.bits
    return max(map(abs, bounds_of(node))) <= _WHOLE_NUMBERS[dtype]
