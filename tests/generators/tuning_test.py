"""Choices that change only speed, so that no test of results would see a bad one."""

import pytest

from dsl.dtypes import DType
from dsl.frontend import parse
from dsl.ops import Op
from dsl.plan import plan_kernel
from generators import phases, tuning


def last_pass(line, types=("f32", "f32")):
    text = f"@kernel\ndef k(x: {types[0]}[...], y: Out[{types[1]}[...]]):\n    {line}\n"
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    return plan.stages[-1].passes[-1]


def carried(cuts):
    return [(node.op, *mark) for node, marks in cuts.marks.items() for mark in marks]


@pytest.mark.parametrize("line", ["y = 2 * x + 1", "y = exp(x) * x", "y = sin(exp(x)) / tanh(x)"])
def test_short_or_branching_bodies_stay_whole(line):
    assert phases.cut(last_pass(line)) == phases.Cuts()


def test_a_long_function_pauses_and_carries_nothing_else():
    cuts = phases.cut(last_pass("y = gelu_tanh(x)"))
    assert (cuts.phases, cuts.slots) == (2, 2)
    assert carried(cuts) == [(Op.GATE, 0, 0, True)]


def test_each_function_of_a_chain_runs_in_one_phase():
    cuts = phases.cut(last_pass("y = tanh(expm1(exp(x)))"))
    assert cuts.phases == 3
    assert carried(cuts) == [(Op.EXP, 0, 0, False), (Op.EXPM1, 1, 1, False)]


def test_a_mask_is_made_again_from_its_carried_operand():
    cuts = phases.cut(last_pass("y = where(exp(x) < 2, expm1(tanh(x)), 0)"))
    assert {op for op, *_ in carried(cuts)} == {Op.EXP, Op.TANH}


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
