"""Counts the multiplications and divisions that a case's kernel has to make."""

from collections import Counter
from functools import cache
from pathlib import Path

from bench.peers.cases import KERNELS, Case, element_type
from dsl.frontend import load
from dsl.ir import Kernel, Node
from dsl.ops import Op
from dsl.plan import plan_kernel

# In f32, as runtime/simd/math computes the functions that the cases use. A multiply-add is one.
_MULTIPLIES = {
    **dict.fromkeys((Op.MUL, Op.FMA, Op.MUL_ADD, Op.MUL_SUB, Op.NEG_MUL_ADD), 1),
    Op.EXP_NON_POSITIVE: 9,
    Op.GATE: 10,
    Op.NORMAL_CDF: 13,
}
_DIVIDING = {Op.DIV, Op.GATE, Op.NORMAL_CDF}


@cache
def _library() -> dict[str, Kernel]:
    specs = map(load, Path("dsl/kernels").glob("*.kernel"))
    return {kernel.name: kernel for spec in specs for kernel in spec.kernels}


def _multiplies(node: Node) -> int:
    return len(node.args) - 1 if node.op is Op.SUM else _MULTIPLIES.get(node.op, 0)


def operations(case: Case) -> Counter[str]:
    """How many to "multiply" and to "divide" in all its passes. One in f64 counts as two."""
    kernel = _library()[case.kernel]
    dtypes = [element_type(parameter, case.dtype) for parameter in KERNELS[case.kernel]]
    plan = next(
        plan
        for plan in plan_kernel(kernel)
        if [str(plan.instance.dtypes[p.name]) for p in kernel.parameters[: len(dtypes)]] == dtypes
    )
    counts: Counter[str] = Counter()
    for step in (step for stage in plan.stages for step in stage.passes):
        for node in [*step.body, *(fold.node for fold in step.folds)]:
            elements = case.rows * case.n * node.type.bits // 32
            counts["multiply"] += elements * _multiplies(node)
            counts["divide"] += elements * (node.op in _DIVIDING)
    return +counts
