"""Random kernels, as far as Python takes them."""

from dsl.frontend import parse
from dsl.ir import in_order
from dsl.ops import Op
from dsl.plan import plan_kernel
from dsl.steps import Home
from generators.source import emit_source
from tests.fuzz.batch import is_accepted
from tests.fuzz.generate import generate


def test_valid_kernels_are_emitted_and_cover_the_compiler():
    kinds, ops, homes = set(), set(), set()
    for spec in filter(is_accepted, map(generate, range(1000))):
        parsed = parse(spec.text(), "fuzz.kernel")
        assert spec.name in emit_source(parsed, "fuzz")
        (plan,) = plan_kernel(parsed.kernels[0])
        kinds.add(plan.kind)
        ops.update(node.op for node in in_order(store.value for store in plan.instance.stores))
        homes.update(slot.home for stage in plan.stages for slot in stage.slots)
    assert kinds == {"map", "reduce", "rows", "matmul"}
    assert ops == set(Op)
    assert homes == set(Home)


def test_an_unrelated_output_does_not_split_a_products_epilogue():
    """`z` has to read `w` before `c`, which may alias it, is stored."""
    text = """
@kernel
def k(a: f32[m, k], b: f32[k, n], w: f32[m, n], c: Out[f32[m, n]], z: Out[f32[m, n, k]]):
    c = softmax(sum(a * b, over=k), over=n)
    z = w
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    assert [[store.parameter for store in s.stage.stores] for s in plan.stages] == [["z"], ["c"]]


def test_a_sum_of_a_factor_may_meet_a_reduction_of_the_product():
    text = """
@kernel
def k(a: u8[m, k], b: i8[k, n], y: Out[f32[m, n]]):
    c = f32(sum(a * b, over=k))
    y = c / (max(c, over=n) * f32(sum(a, over=k)))
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    assert [stage.stage.product is not None for stage in plan.stages] == [False, False, True]


def test_each_temporary_is_made_once_when_a_stage_moves_before_the_product():
    text = """
@kernel
def k(a: u8[m, k], b: i8[k, n], y: Out[i64[()]], w: Out[f32[k, n]]):
    y = sum(max(sum(a * b, over=k), over=n) + sum(a, over=k), over=m)
    w = f32(b) * 2
"""
    (plan,) = plan_kernel(parse(text, "a.kernel").kernels[0])
    assert list(plan.temporaries.values()) == [0, 1]
