"""Python's operators, on values."""

import ast
from collections.abc import Sequence
from functools import partial, reduce

from dsl.arithmetic import Arithmetic, Value
from dsl.diagnostics import CheckError
from dsl.ops import Op
from dsl.scope import Operand

_PARENTHESES = "put comparisons in parentheses, as in `(a < b) & (b < c)`"

_ON_NUMBERS = {ast.Add: Op.ADD, ast.Sub: Op.SUB, ast.Mult: Op.MUL}
# With the symbol, and what to write for floats.
_ON_INTEGERS = {
    ast.FloorDiv: (Op.FLOOR_DIV, "//", "write `floor(a / b)`"),
    ast.Mod: (Op.MOD, "%", "write `a - floor(a / b) * b`"),
    ast.LShift: (Op.SHIFT_LEFT, "<<", "multiply by a power of two"),
    ast.RShift: (Op.SHIFT_RIGHT, ">>", "divide by a power of two"),
}
_ON_BITS = {
    ast.BitAnd: (Op.AND, "&", _PARENTHESES),
    ast.BitOr: (Op.OR, "|", _PARENTHESES),
    ast.BitXor: (Op.XOR, "^", "a power is written `a ** b`"),
}
# With whether the operands change places.
_COMPARISONS = {
    ast.Eq: (Op.EQ, False),
    ast.NotEq: (Op.NE, False),
    ast.Lt: (Op.LT, False),
    ast.LtE: (Op.LE, False),
    ast.Gt: (Op.LT, True),
    ast.GtE: (Op.LE, True),
}


def binary(arithmetic: Arithmetic, operator: ast.operator, a: Operand, b: Operand) -> Value:
    kind = type(operator)
    if kind in _ON_NUMBERS:
        return arithmetic.on_numbers(_ON_NUMBERS[kind], a.value(), b.value())
    if kind in _ON_INTEGERS:
        op, symbol, hint = _ON_INTEGERS[kind]
        return arithmetic.on_numbers(op, a.integer(symbol, hint), b.integer(symbol, hint))
    if kind in _ON_BITS:
        op, symbol, hint = _ON_BITS[kind]
        return arithmetic.on_bits(op, a.integer(symbol, hint), b.integer(symbol, hint))
    if kind is ast.Div:
        return arithmetic.on_floats(Op.DIV, a.value(), b.value())
    if kind is ast.Pow:
        return arithmetic.power(a.value(), b.value())
    raise CheckError("there is no `@` operator", "name the shared axis: `sum(a * b, over=k)`")


def unary(arithmetic: Arithmetic, operator: ast.unaryop, a: Operand) -> Value:
    match operator:
        case ast.USub():
            return arithmetic.negate(a.value())
        case ast.Invert():
            return arithmetic.on_bits(Op.NOT, a.integer("~", "write `~(a < b)`, in parentheses"))
        case ast.Not():
            return arithmetic.on_bits(Op.NOT, _scalar_condition(a, "not", "write `~(a < b)`"))
    return arithmetic.as_number(a.value())


def logical(arithmetic: Arithmetic, operator: ast.boolop, operands: Sequence[Operand]) -> Value:
    op, symbol = (Op.AND, "&") if isinstance(operator, ast.And) else (Op.OR, "|")
    hint = f"write `(a < b) {symbol} (c < d)`, with the parentheses"
    masks = [_scalar_condition(operand, op.label, hint) for operand in operands]
    return reduce(partial(arithmetic.on_bits, op), masks)


def compare(
    arithmetic: Arithmetic, operators: Sequence[ast.cmpop], operands: Sequence[Operand]
) -> Value:
    if any(type(operator) not in _COMPARISONS for operator in operators):
        raise CheckError("there is no `is` or `in`", "compare with `==` or `!=`")
    values = [operand.value() for operand in operands]
    if len(operators) > 1 and not all(value.node.uniform for value in values):
        raise CheckError("comparisons of arrays cannot be chained", _PARENTHESES)
    masks = []
    for operator, a, b in zip(operators, values, values[1:], strict=False):
        op, swapped = _COMPARISONS[type(operator)]
        masks.append(arithmetic.on_numbers(op, *((b, a) if swapped else (a, b))))
    return reduce(partial(arithmetic.on_bits, Op.AND), masks)


def _scalar_condition(operand: Operand, word: str, hint: str) -> Value:
    if not operand.value().node.uniform:
        raise CheckError(f"`{word}` works on scalars, but {operand.subject} is an array", hint)
    return operand.mask()
