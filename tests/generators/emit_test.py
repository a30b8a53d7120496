"""What the emitter promises beyond right answers, which tests/kernels checks."""

import re
import sys

import pytest

from dsl.diagnostics import SpecError
from dsl.frontend import parse
from dsl.plan import plan_kernel
from generators.interface import emit_header
from generators.source import emit_source


def source(text):
    return emit_source(parse(text, "a.kernel"), "a")


def kernel(parameters, *lines):
    return f"@kernel\ndef k({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


ROWS = "x: f32[..., n], y: Out[f32[..., n]]"


def test_a_spec_gives_the_same_code_however_it_was_saved():
    clean = kernel(ROWS, "e = exp(x)", "y = e / sum(e, over=n)")
    for saved in ["\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace("    ", "\t")]:
        assert source(saved) == source(clean)
    assert source(clean.replace("exp(x)", "exp(x)  # größer ≥ 0")) == source(clean)


@pytest.mark.parametrize("text", ["*/ BAD /*", "\\\\\\nBAD", "??/\\nBAD", '\\"; BAD', "\\rBAD\\0"])
def test_a_docstring_stays_text(text):
    spec = parse(
        kernel(ROWS, f'"""{text}"""', f'assert size(n) > 0, "{text}"', "y = x"), "a.kernel"
    )
    for code in emit_source(spec, "a"), emit_header([spec], "a"):
        assert "BAD" in code
        assert not re.search(r"(\\|\?\?/)\s*\n|\r|\0", code)
        assert "BAD" not in re.sub(r'//.*|"(\\.|[^"\\\n])*"', "", code)


def test_a_costly_value_is_kept_and_a_cheap_one_is_not():
    code = source(kernel(ROWS, "e = exp(x)", "d = x + 1", "y = e * d / sum(e + d, over=n)"))
    assert code.count("op.Exp(") == 1
    assert code.count("Home::kKept") == 1
    assert code.count("op.Add(x, op.Set(1.0F))") == 2


def test_what_does_not_vary_leaves_the_loop():
    parameters = "x: f32[m, n], s: f32[m], y: Out[f32[m, n]], t: float, flag: bool"
    code = source(kernel(parameters, "y = x * exp(s) * log(t) if flag else x"))
    row_step, element_pass, prepare = re.split(r"void Pass1|std::string_view Prepare", code)
    assert "op.Exp(" in row_step and "op.Log(" in prepare
    assert "op.Exp(" not in element_pass and "op.Log(" not in element_pass
    assert "Lift(" in element_pass


def test_only_a_product_with_one_use_is_fused():
    parameters = "x: f32[n], y: Out[f32[n]]"
    assert "MulAdd" in source(kernel(parameters, "y = x * x + 1"))
    assert "MulAdd" not in source(kernel(parameters, "p = x * x", "y = (p + 1) / p"))


def test_several_reducers_and_a_map_share_one_pass():
    parameters = "x: InOut[f32[...]], a: Out[f32], b: Out[f32]"
    code = source(kernel(parameters, "x *= 2", "a = sum(x, over=...)", "b = max(x, over=...)"))
    assert code.count(".is_pass = true") == 1


def test_zero_points_leave_bytes_for_the_engine():
    parameters = "a: u8[m, k], b: i8[k, n], c: Out[i64[m, n]], p: int, q: int"
    code = source(kernel(parameters, "c = sum((a - p) * (b - q), over=k)"))
    assert re.findall(r"kFactor.*?DType::k(\w+)", code) == ["U8", "I8"]


def test_a_cast_that_rounds_a_factor_is_not_left_to_a_wider_sum():
    def factors(element, total):
        parameters = f"a: {element}[m, k], b: {total}[k, n], c: Out[{total}[m, n]]"
        code = source(kernel(parameters, "c = sum(f32(a) * b, over=k)"))
        return re.findall(r"kFactor.*?DType::k(\w+)", code)

    assert factors("i32", "f64") == factors("i64", "f64") == ["F32", "F64"]
    assert factors("i16", "f64") == ["I16", "F64"]
    assert factors("i32", "f32") == ["I32", "F32"]


@pytest.mark.parametrize("macro", ["EOF", "errno", "L_tmpnam", "P_tmpdir", "HIGHWAY_HWY_BASE_H_"])
def test_a_name_never_becomes_a_macro(macro):
    code = source(kernel(f"{macro}: f32[n], y: Out[f32[n]]", f"y = {macro} + 1"))
    assert not re.search(rf"\b{macro}\b", re.sub(r'//.*|"(\\.|[^"\\\n])*"', "", code))


def test_numbering_a_rebound_name_makes_no_macro():
    code = source(kernel("M_PI: InOut[f32[n]]", "M_PI += 1"))
    assert "M_PI_2" in code
    assert not re.search(r"\bM_PI_2\b", code)


def test_two_kernels_cannot_share_a_name():
    specs = [parse(kernel(ROWS, "y = x"), path) for path in ("a.kernel", "b.kernel")]
    with pytest.raises(SpecError, match=r"b\.kernel:2:\d+: error: .* from a\.kernel"):
        emit_header(specs, "both")


def work(text):
    """Counts the function calls that generating takes, since time is noisy."""
    calls = 0

    def count(_frame, _event, _argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        size = len(source(text))
    finally:
        sys.setprofile(None)
    return calls, size


@pytest.mark.parametrize(
    ("line", "count"), [("x = x * x + x", 400), ("x = x - mean(tanh(x) * x, over=n)", 40)]
)
def test_work_and_code_grow_linearly(line, count):
    small, large = (work(kernel(ROWS, *[line] * n, "y = x")) for n in (count, 4 * count))
    assert large[0] < 4.4 * small[0]
    assert large[1] < 4.4 * small[1]


def test_a_float_factor_keeps_its_scale_but_integers_are_scaled_after_the_sum():
    parameters = "x: f32[m, k], s: f32[n], y: Out[f32[m, n]], w: {}[n, k]"
    line = "y = sum(x * (w * s), over=k)"
    for weights, factor, stages in [("f16", "F32", 2), ("i8", "I8", 1)]:
        code = source(kernel(parameters.format(weights), line))
        assert re.findall(r"kFactor.*?DType::k(\w+)", code) == ["F32", factor]
        assert code.count("constexpr Slot") == stages


@pytest.mark.parametrize("factor", ["a + 3", "p + a", "p - a", "a - 128 - p", "1 + (p - (a - 7))"])
def test_any_offset_leaves_bytes_for_the_engine(factor):
    parameters = "a: i8[m, k], b: u8[k, n], c: Out[i64[m, n]], p: int"
    code = source(kernel(parameters, f"c = sum(({factor}) * b, over=k)"))
    assert re.findall(r"kFactor.*?DType::k(\w+)", code) == ["I8", "U8"]


@pytest.mark.parametrize(
    ("line", "temporaries"),
    [
        ("y = x * rsqrt(w + 1)", [("F32", {"c"})]),
        ("y = x * mask", [("F32", {"b", "c"})]),
        ("y = x * (w + 1)", []),  # Too cheap.
        ("y = x * exp(s)", []),  # A row value.
        ("y = x * exp(s * w)", []),  # Larger than its inputs.
    ],
)
def test_a_value_that_rows_share_is_computed_once(line, temporaries):
    parameters = "x: f32[b, t, c], w: f32[c], s: f32[t], mask: i64[b, c], y: Out[f32[b, t, c]]"
    ((plan,),) = map(plan_kernel, parse(kernel(parameters, line), "a.kernel").kernels)
    assert [(node.type.name, node.axes) for node in plan.temporaries] == temporaries
    assert plan.kind == "map"
