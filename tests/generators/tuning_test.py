"""Choices that change only speed, so that no test of results would see a bad one."""

import pytest

from dsl.dtypes import DType
from dsl.frontend import parse
from dsl.ops import Op
from dsl.plan import plan_kernel
from generators import phases, sharing, tuning


def planned(line, types=("f32", "f32")):
    parameters = f"x: {types[0]}[m, n], k: int, y: Out[{types[1]}[m, n]]"
    text = f"@kernel\ndef f({parameters}):\n    assert k != 0\n    {line}\n"
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    return plan


def last_pass(line, types=("f32", "f32")):
    return planned(line, types).stages[-1].passes[-1]


def carried(cuts):
    return [(node.op, *mark) for node, marks in cuts.marks.items() for mark in marks]


@pytest.mark.parametrize(
    "line", ["y = 2 * x + 1", "y = sqrt(x) * x", "y = tanh(i64(x) // i64(-x))"]
)
def test_short_or_branching_bodies_stay_whole(line):
    assert phases.cut(last_pass(line)) == phases.Cuts()


def test_a_long_function_pauses_and_carries_nothing_else():
    cuts = phases.cut(last_pass("y = gelu_tanh(x)"))
    assert (cuts.phases, cuts.slots) == (2, 2)
    assert carried(cuts) == [(Op.GATE, 0, 0, True)]


def test_a_short_function_pauses_only_if_nothing_else_is_cut():
    assert phases.cut(last_pass("y = exp(x) * x")).is_marginal
    cuts = phases.cut(last_pass("y = exp(-exp(exp(x)))"))
    assert (cuts.phases, cuts.is_marginal) == (3, False)
    assert carried(cuts) == [(Op.EXP, 0, 0, False), (Op.NEG, 1, 1, False)]


def test_a_power_pauses_twice():
    assert carried(phases.cut(last_pass("y = x ** x"))) == [
        (Op.POW, 0, 0, True),
        (Op.POW, 1, 3, True),
    ]


def test_a_mask_is_made_again_from_its_carried_operand():
    cuts = phases.cut(last_pass("y = where(exp(x) < 2, exp(exp(-x)), 0)"))
    assert [op for op, *_ in carried(cuts)] == [Op.EXP, Op.EXP]


def test_a_reduction_has_phases():
    assert phases.cut(planned("y = x / sum(softplus(x), over=n)").stages[0].passes[0]).phases > 1


def test_costly_rounding_gets_a_phase():
    assert phases.cut(last_pass("y = exp(x)", ("f32", "bf16"))).phases == 2


@pytest.mark.parametrize(
    ("line", "types", "lanes"),
    [
        ("y = maximum(x, 9) >> 7", ("u8", "u8"), DType.U8),
        ("y = maximum(x, -9)", ("i8", "u8"), DType.I8),
        ("y = x + 1", ("u8", "u8"), DType.I16),
        ("y = x >> 8", ("u8", "u8"), DType.I16),
        ("y = x * x", ("u8", "u8"), DType.F32),
        ("y = x", ("u8", "i32"), DType.F32),
        ("y = x", ("u8", "f16"), DType.F32),
        ("y = x // 3", ("u8", "u8"), DType.F32),
    ],
)
def test_lanes_are_as_narrow_as_the_values_allow(line, types, lanes):
    assert tuning.widest_type(last_pass(line, types)) is lanes


@pytest.mark.parametrize(
    ("line", "x"),
    [
        ("y = (x - k) * 0.5", "u8"),
        ("y = (x * k + 128) >> 8", "i16"),
        ("y = x % k", "u16"),
        ("y = x < k", "i32"),
        ("y = x * abs(index(m) - index(n))", "f32"),
        ("y = softmax(where(index(n) <= index(m) + size(n) - size(m), x, -inf), over=n)", "f32"),
    ],
)
def test_small_numbers_keep_a_call_in_32_bit_lanes(line, x):
    plan = planned(line, (x, "f32"))
    assert plan.wide_passes > 0
    assert plan.narrow.wide_passes == 0


def test_what_leads_to_a_products_factor_is_narrowed_too():
    text = """
@kernel
def attend(s: f32[m, k], v: f32[k, n], y: Out[f32[m, n]]):
    y = sum(softmax(where(index(k) <= index(m), s, -inf), over=k) * v, over=k)
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    assert plan.narrow.wide_passes == 0


def test_a_product_of_small_integers_is_still_summed_in_i64():
    text = """
@kernel
def shifted(a: u8[m, k], b: u8[k, n], zero: int, y: Out[i64[m, n]]):
    y = sum(abs(a - zero) * abs(b - zero), over=k)
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    assert {each.stages[-1].stage.product.type for each in (plan, plan.narrow or plan)} == {
        DType.I64
    }


@pytest.mark.parametrize(
    ("b_zero", "most_terms"), [("", 1 << 15), ("- b_zero", 1 << 13)], ids=["one", "two"]
)
def test_zero_points_leave_a_short_product_in_32_bit_lanes(b_zero, most_terms):
    text = f"""
@kernel
def shifted(a: u8[m, k], b: i8[k, n], b_zero: i8[n], zero: int, y: Out[f32[m, n]]):
    y = f32(sum((a - zero) * (b {b_zero}), over=k)) * 0.5
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    epilogues = [each.stages[-1].passes[0] for each in (plan, plan.narrow)]
    assert [step.is_wide for step in epilogues] == [True, False]
    assert plan.narrow.stages[0].stage.sums_lines
    guards = [condition.holds for condition in plan.narrow.instance.asserts]
    assert {guard.args[1].attr for guard in guards if guard.args[0].op is Op.SIZE} == {most_terms}


def test_a_narrow_plan_that_suits_every_call_is_the_only_one():
    plan = planned("y = x < k", ("u8", "bool"))
    assert (plan.wide_passes, plan.narrow) == (0, None)


def test_a_batch_of_ordinary_size_has_no_say_in_how_floats_are_summed():
    assert planned("y = x * (index(m) * index(n))").narrow is not None
    assert planned("y = softmax(x * (index(m) * index(n)), over=n)").narrow is None


def only_plan(signature, line):
    (plan,) = plan_kernel(
        parse(f"@kernel\ndef f({signature}):\n    {line}\n", "a.kernel").kernels[0]
    )
    return plan


@pytest.mark.parametrize(
    ("line", "lanes"),
    [
        ("y = sum(x > 9, over=n)", DType.U8),
        ("y = argmax(x, over=n)", DType.U8),
        ("y = sum(abs(x - 9), over=n)", DType.I16),
        ("y = argmax(x ^ 1, over=n)", DType.F32),
    ],
)
def test_bytes_are_folded_in_small_lanes(line, lanes):
    plan = only_plan("x: u8[m, n], y: Out[i64[m]]", line)
    assert tuning.widest_type(plan.stages[0].passes[0]) is lanes


def test_inputs_that_lack_the_same_axes_are_one_group():
    signature = "a: f32[m, k], w: f32[m, k], b: f32[n, k], y: Out[f32[m, n]]"
    (stage,) = only_plan(signature, "y = sum(abs(a - b) * w, over=k)").stages
    assert {s.key: group for s, group in sharing.groups(stage).items()} == {"a": 1, "w": 1, "b": 2}
    assert sharing.is_pairwise(stage)


def test_weights_that_follow_a_reduction_are_computed_once():
    signature = "s: f32[b, t], v: f32[b, t, d], y: Out[f32[b, d]]"
    last = only_plan(signature, "y = sum(softmax(s, over=t) * v, over=t)").stages[-1]
    assert [step.body for step in last.passes] == [[]]
    assert len(sharing.groups(last)) == 1
    assert not sharing.is_pairwise(last)


def test_a_costly_row_step_has_phases():
    plan = only_plan("x: f32[m, n], y: Out[f32[m]]", "y = gelu(sum(x, over=n))")
    assert phases.cut(plan.stages[0].steps[-1]).phases == 2


def test_half_powers_take_a_root():
    assert Op.POW not in {node.op for node in last_pass("y = x ** -1.5 + x ** 0.5").body}
