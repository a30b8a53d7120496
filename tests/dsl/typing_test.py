"""The IR that expressions become. docs_test.py checks the result type of every operation."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsl.dtypes import DType
from dsl.frontend import parse
from dsl.ir import Lookup, Reduction, SumMode, in_order
from dsl.ops import Op
from dsl.rounding import round_to
from tests.dsl.support import instance, interpret, kernel_text, node_of


def shown(node):
    if not node.args:
        return f"{node.attr!r}:{node.type}" if node.op is Op.CONST else str(node.attr)
    name = node.attr if node.op is Op.CAST else node.op.label
    return f"{name}({', '.join(map(shown, node.args))})"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("half + x", "add(half, x)"),
        ("x * (1 - scale)", "mul(x, f32(sub(1.0:f64, scale)))"),
        ("x * -0.1", "mul(x, -0.10000000149011612:f32)"),
        ("x * 1 + 0", "add(mul(x, 1.0:f32), 0.0:f32)"),
        ("x > 2", "lt(2.0:f32, x)"),
        ("mask < byte", "lt(i32(mask), byte)"),
        ("byte + 1", "add(byte, 1:i32)"),
        ("i + 1", "add(i64(i), 1:i64)"),
        ("i16(byte)", "byte"),
        ("i8(byte)", "i8(byte)"),
        ("bool(x)", "ne(x, 0.0:f32)"),
        ("-9223372036854775808", "-9223372036854775808:i64"),
        ("10**18", "1000000000000000000:i64"),
        ("x**3", "mul(mul(x, x), x)"),
        ("x**-2", "mul(div(1.0:f32, x), div(1.0:f32, x))"),
        ("x**-3", "pow(x, -3.0:f32)"),
        ("x**0.5", "pow(x, 0.5:f32)"),
        ("rsqrt(x)", "div(1.0:f32, sqrt(x))"),
        ("clamp(i, 0.5, x)", "minimum(maximum(f32(i), 0.5:f32), x)"),
        ("0 <= k < 8", "and(le(0:i64, k), lt(k, 8:i64))"),
        ("where(mask, 0.1, 2) * double", "mul(where(mask, 0.1:f64, 2.0:f64), double)"),
        ("-where(mask, 0.5, scale) * x", "mul(neg(where(mask, 0.5:f32, f32(scale))), x)"),
        ("mean(x, over=n)", "div(sum(x), f32(n))"),
        ("mean(byte, over=n)", "f32(div(f64(sum(byte)), f64(n)))"),
        ("mean(long, over=n)", "div(sum(f64(long)), f64(n))"),
        ("any(mask, over=n)", "ne(sum(i32(mask)), 0:i64)"),
        ("all(mask, over=n)", "eq(sum(i32(not(mask))), 0:i64)"),
    ],
)
def test_lowering(expression, expected):
    assert shown(node_of(expression)) == expected


@pytest.mark.parametrize(
    ("body", "output", "expected"),
    [
        ("y = sum(x * x, over=n)", "Out[f64]", "sum(f64(mul(x, x)))"),
        ("y += mean(x, over=n)", "InOut[f64]", "add(y, div(sum(f64(x)), f64(n)))"),
        ("y = mean(byte, over=n)", "Out[f64]", "div(f64(sum(byte)), f64(n))"),
        ("y = 2 * sum(x, over=n)", "Out[f64]", "mul(2.0:f32, sum(x))"),
        ("y = sum(x, over=n)", "Out[f16]", "sum(x)"),
        ("y = where(mask, 0.1, 0)", "Out[f64[n]]", "where(mask, 0.1:f64, 0.0:f64)"),
        ("y = where(mask, 0.1, 0)", "Out[f16[n]]", "where(mask, 0.0999755859375:f32, 0.0:f32)"),
        ("y = where(mask, 2.5, 1e9)", "Out[u8[n]]", "where(mask, 2:i32, 255:i32)"),
        ("y = x\ny = y * y", "Out[f16[n]]", "mul(x, x)"),
        ("x = x + x\ny = x", "Out[f32[n]]", "add(x, x)"),
        ("n = x\nsum = sum(n, over=n)\ny = sum", "Out[f32]", "sum(x)"),
    ],
)
def test_stores(body, output, expected):
    (store,) = instance(body, f"y: {output}").stores
    assert shown(store.value) == expected
    assert not store.shared


def test_an_unordered_sum_into_a_total_stores_only_the_addend():
    (store,) = instance('y += sum(x, over=n, mode="unordered")', "y: InOut[f64]").stores
    assert (shown(store.value), store.shared) == ("sum(f64(x))", True)


def test_sum_modes():
    assert node_of('sum(x, over=n, mode="exact")').attr == Reduction(("n",), SumMode.EXACT)
    assert node_of('sum(i, over=n, mode="exact")').attr == Reduction(("n",))
    assert node_of('sum(x, over=n, mode="unordered")').attr == Reduction(("n",))


def test_only_argmax_keeps_the_order_of_its_axes():
    text = kernel_text(
        "a = argmax(x, over=(n, ...))\nb = max(x, over=(n, ...))",
        "x: f32[..., n], a: Out[i64], b: Out[f32]",
    )
    a, b = parse(text, "test.kernel").kernels[0].instances[0].stores
    assert (a.value.attr.over, b.value.attr.over) == (("n", "..."), ("...", "n"))


def test_take_has_the_axes_of_its_positions():
    node = node_of("take(table, byte, over=rows)")
    assert (node.attr, node.axes, node.uniform) == (Lookup("table", "byte", "rows"), {"n"}, False)


def test_equal_expressions_are_one_node_and_unequal_constants_are_not():
    a, b = node_of("exp(x + nan) * exp(x + nan)").args
    assert a is b
    a, b = node_of("copysign(0.0, -0.0)").args
    assert (math.copysign(1, a.attr), math.copysign(1, b.attr)) == (1, -1)
    assert shown(node_of("where(True, 1, k) * 1.0")) == (
        "mul(f64(where(True:bool, 1:i64, k)), 1.0:f64)"
    )


def test_stacked_decorators_add_each_combination_once():
    decorators = "@kernel(A=[f32, f16], B=[f32, f64])\n@kernel(B=[f32], A=[f16, i8])"
    text = kernel_text("y = x", "x: A[n], y: Out[B[n]]", decorators)
    instances = parse(text, "test.kernel").kernels[0].instances
    pairs = [f"{i.dtypes['x']} {i.dtypes['y']}" for i in instances]
    assert pairs == ["f32 f32", "f32 f64", "f16 f32", "f16 f64", "i8 f32"]


def test_a_helper_hides_a_builtin_from_its_file_but_not_from_the_prelude():
    text = "def maximum(a, b=2):\n    return a * b\n" + kernel_text("y = relu(maximum(x))")
    (store,) = parse(text, "test.kernel").kernels[0].instances[0].stores
    assert shown(store.value) == "maximum(mul(x, 2.0:f32), 0.0:f32)"


def test_values_of_the_prelude_are_placed_at_the_call():
    spans = {n.span for n in in_order([node_of("gelu_tanh(x)")]) if n.op is not Op.LOAD}
    assert [(span.line, span.column) for span in spans] == [(3, 13)]


@settings(max_examples=300, derandomize=True)
@given(st.floats() | st.floats(-7e4, 7e4) | st.floats(-1e-4, 1e-4) | st.floats(-1e-37, 1e-37))
def test_constants_round_as_numpy_does(number):
    for dtype, convert in ((DType.F32, np.float32), (DType.F16, np.float16)):
        with np.errstate(over="ignore"):
            assert round_to(number, dtype).hex() == float(convert(number)).hex()


def test_constants_round_once():
    assert round_to(2**60 + 2**36 + 1, DType.F32) == 2**60 + 2**37  # Through f64, it is a tie.
    assert round_to(1 + 2**-8 + 2**-40, DType.BF16) == 1 + 2**-7  # Likewise through f32.
    assert round_to(2.0**-127, DType.BF16) == 2.0**-127


EDGES = {
    "byte": [0, 1, 31, 32, 255],
    "short": [0, 2, 46341, 65535],
    "i": [-(2**31), -33, -1, 0, 7, 2**31 - 1],
    "mask": [0, 1],
}
GRID = dict(zip(EDGES, (a.ravel() for a in np.meshgrid(*EDGES.values())), strict=True))
BINARY = [
    f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "//", "%", "<<", ">>", "&", "|", "^")
]
CHOICES = ["minimum({}, {})", "maximum({}, {})", "where(mask, {}, {})"]
UNARY = ["(-{})", "(~{})", "abs({})", "sign({})", "({0} * {0})"]
INTEGER_EXPRESSIONS = st.recursive(
    st.sampled_from(["byte", "short", "i", "(+mask)", "1", "3", "(-1)", "(-40)", "23", "65536"]),
    lambda parts: st.builds(
        str.format,
        st.sampled_from(BINARY + CHOICES + UNARY),
        parts,
        parts,
    ),
    max_leaves=6,
)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(INTEGER_EXPRESSIONS)
def test_narrow_lanes_give_the_result_of_i64(expression):
    names = {name: getattr(np, name) for name in ("minimum", "maximum", "where", "sign")}
    wide = re.sub(r"\d+", r"np.int64(\g<0>)", expression)
    with np.errstate(all="ignore"):
        expected = eval(wide, {"np": np, **names, **GRID})
    node = node_of(expression)
    assert np.all(interpret(node, **GRID) == expected)
    assert node.bounds[0] <= np.min(expected) and np.max(expected) <= node.bounds[1]
