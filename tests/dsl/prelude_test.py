"""The formulas of the prelude and library, interpreted in f32 and compared with f64."""

import math
from pathlib import Path

import numpy as np
import pytest

from dsl.frontend import load
from dsl.ir import in_order
from dsl.ops import Op
from tests.dsl.support import interpret, node_of

INF, NAN = math.inf, math.nan
LIBRARY = {k.name: k for path in Path("dsl/kernels").glob("*.kernel") for k in load(path).kernels}


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu_tanh(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def gelu(x):
    return x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2))


@pytest.mark.parametrize(
    ("name", "reference", "ulps"),
    [
        ("sigmoid", sigmoid, lambda x: 6),
        ("silu", lambda x: x * sigmoid(x), lambda x: 8),
        ("softplus", lambda x: np.logaddexp(0, x), lambda x: 6),
        # A few roundings of the argument, which the tail magnifies by its logarithmic slope.
        ("gelu", gelu, lambda x: 4 + 2 * np.minimum(x, 0) ** 2),
        ("gelu_tanh", gelu_tanh, lambda x: 8 - 4 * np.minimum(1.6 * x + 0.072 * x**3, 0)),
    ],
)
def test_accuracy_from_tail_to_tail(name, reference, ulps):
    magnitudes = np.concatenate([np.geomspace(1e-44, 3e38, 2000), np.linspace(0, 110, 20000)])
    x = np.concatenate([magnitudes, -magnitudes]).astype(np.float32).astype(np.float64)
    expected = reference(x)
    error = np.abs(interpret(node_of(f"{name}(x)"), x=x) - expected)
    assert np.all(error <= ulps(x) * np.spacing(np.abs(expected).astype(np.float32)).astype(float))


@pytest.mark.parametrize("operand", ["x", "double"])
@pytest.mark.parametrize("name", ["relu", "sigmoid", "silu", "softplus", "gelu", "gelu_tanh"])
def test_limits(name, operand):
    result = interpret(node_of(f"{name}({operand})"), **{operand: [-INF, INF, NAN]})
    np.testing.assert_array_equal(result, [0, 1 if name == "sigmoid" else INF, NAN])


@pytest.mark.parametrize("name", ["sigmoid", "silu", "gelu_tanh"])
def test_gates_cost_one_exp_and_one_division(name):
    ops = [node.op for node in in_order([node_of(f"{name}(x)")])]
    gates = ops.count(Op.GATE)
    assert (ops.count(Op.EXP) + gates, ops.count(Op.DIV) + gates) == (1, 1)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("softmax", [-INF, -INF, 0], [0, 0, 1]),
        ("softmax", [-2e5, -2e5], [0.5, 0.5]),
        ("softmax", [NAN, 1], [NAN, NAN]),
        ("logsumexp", [0, -30], math.exp(-30)),
        ("logsumexp", [1000, 1000, 1000], 1000 + math.log(3)),
        ("logsumexp", [-INF, -INF], -INF),
        ("logsumexp", [INF, 1, -INF, INF], INF),
        ("logsumexp", [INF, NAN], NAN),
    ],
)
def test_rows(name, x, expected):
    np.testing.assert_allclose(interpret(node_of(f"{name}(x, over=n)"), x=x), expected, rtol=5e-7)


def run(name, dtype="f32", **inputs):
    kernel = LIBRARY[name]
    first = kernel.parameters[0].name
    instance = next(i for i in kernel.instances if str(i.dtypes[first]) == dtype)
    inputs = {p.name: p.default for p in kernel.parameters if p.default is not None} | inputs
    return [interpret(store.value, **inputs) for store in instance.stores]


@pytest.mark.parametrize(
    ("dtype", "exponents"), [("f32", range(-149, 125)), ("f64", range(-1074, 1021, 7))]
)
def test_norm_keeps_the_whole_range(dtype, exponents):
    for exponent in exponents:
        unit = math.ldexp(1, exponent)
        assert run("norm", dtype, x=[3 * unit, 0, -4 * unit]) == [5 * unit]
    assert run("norm", dtype, x=[1, -INF]) == [INF]


@pytest.mark.parametrize(
    ("target", "loss", "gradient"),
    [(1, math.log(2), [1, -1, 0]), (-100, 0, [0, 0, 0]), (3, NAN, [NAN] * 3), (-1, NAN, [NAN] * 3)],
)
def test_cross_entropy(target, loss, gradient):
    inputs = {"logits": [5, 5, -INF], "target": target}
    np.testing.assert_allclose(run("cross_entropy", **inputs), [loss], rtol=2e-7)
    np.testing.assert_allclose(run("cross_entropy_grad", grad_loss=2, **inputs), [gradient])


def test_every_library_kernel_is_documented():
    without = [name for name, kernel in LIBRARY.items() if "=" not in kernel.doc]
    assert without == [], "a library kernel's docstring states its formula, as in `y = 2 * x`"
