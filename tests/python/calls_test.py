"""Arguments, results and settings, on the library's kernels."""

import ast
import asyncio
import copy
import inspect
import os
import pickle
import pydoc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from lanewise import kernels

X = np.array([[1, 2, 3, 6]], np.float32)


def test_keywords_and_defaults():
    gain, bias = np.full(4, 2, np.float32), np.ones(4, np.float32)
    expected = (X - 3) / np.sqrt(3.5 + 0.5) * 2 + 1
    y = np.empty_like(X)
    assert kernels.layer_norm(X, gain, bias, y, 0.5) is y
    for result in [
        y,
        kernels.layer_norm(X, gain, bias, None, 0.5),
        kernels.layer_norm(eps=0.5, bias=bias, x=X, weight=gain),
        kernels.layer_norm(X, gain, bias, **{"".join(["e", "ps"]): 0.5}),  # Not interned.
    ]:
        np.testing.assert_allclose(result, expected, rtol=1e-6)
    np.testing.assert_allclose(kernels.variance(X), [14 / 3], rtol=1e-6)


def test_several_outputs_are_a_tuple():
    scale = np.empty(1, np.float32)
    q, returned = kernels.quantize(X, scale=scale)
    assert returned is scale
    assert (q.dtype, q[0, -1]) == (np.int8, 127)


def test_a_single_value_has_no_axes():
    total = kernels.sum(X)
    assert (type(total), total.shape, total) == (np.ndarray, (), 12)


@pytest.mark.parametrize(
    "two",
    [
        2,
        2.0,
        np.float64(2),
        np.float16(2),
        np.uint64(2),
        np.array(2.0),
        Fraction(2),
        ml_dtypes.bfloat16(2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_number_is_a_float(two):
    y = np.zeros_like(X)
    kernels.axpy(two, X, y)
    assert y.tolist() == (2 * X).tolist()


def test_integers():
    for zero in (0, np.uint32(0), np.array(0, np.int8)):
        assert kernels.variance(X, correction=zero) == 3.5
    y = np.zeros(1)
    kernels.axpy(2**70, np.ones(1), y)
    assert y == 2.0**70


def test_a_number_stands_for_an_input_with_no_axes():
    assert kernels.cross_entropy(np.zeros(4, np.float32), 1) == pytest.approx(np.log(4))
    assert kernels.gelu(1.0).dtype == np.float64
    assert kernels.gelu(1, out_dtype="f16").dtype == np.float16
    assert kernels.gelu(np.float32(1)).dtype == np.float32
    assert kernels.dot(np.float16(3), 0.1) == 3 * np.float32(np.float16(0.1))
    with pytest.raises(TypeError, match="'target' is a number that i64 cannot hold"):
        kernels.cross_entropy(np.zeros(4, np.float32), 1.5)


@pytest.mark.parametrize("dtype", ["f16", "float16", np.float16, np.dtype("f2")])
def test_out_dtype(dtype):
    assert kernels.cast(X, out_dtype=dtype).dtype == np.float16


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: kernels.softmax(), TypeError, "'x' is missing"),
        (lambda: kernels.axpy(x=X, y=X.copy()), TypeError, "'a' is missing"),
        (lambda: kernels.softmax(X, None, 1), TypeError, "at most 2 positional"),
        (lambda: kernels.softmax(X, x=X), TypeError, "'x' is given twice"),
        (lambda: kernels.softmax(X, out=X), TypeError, r"no argument 'out'; it is softmax\(x: "),
        (lambda: kernels.axpy("2", X, X), TypeError, "'a' must be a float; got str"),
        (lambda: kernels.axpy(1j, X, X), TypeError, "'a' must be a float; got complex"),
        (lambda: kernels.axpy(X, X, X), TypeError, "'a' must be a float; got ndarray"),
        (lambda: kernels.axpy(10**400, X, X), ValueError, "'a' is too large"),
        (lambda: kernels.variance(X, correction=1.0), TypeError, "'correction' must be an int"),
        (lambda: kernels.variance(X, correction=2**63), ValueError, "does not fit in 64 bits"),
        (lambda: kernels.cast(X), TypeError, "choose with out_dtype"),
        (lambda: kernels.cast(X, out_dtype="i8"), TypeError, "not i8"),
        (lambda: kernels.cast(X, out_dtype=complex), TypeError, "must be an element type"),
        (lambda: kernels.cast(X, out_dtype=[]), TypeError, "must be an element type"),
        (lambda: kernels.softmax(X, variant="fast"), ValueError, "contiguous"),
        (lambda: kernels.softmax(X, variant=1), TypeError, "variant must be a str"),
        (lambda: kernels.adam(*np.ones((4, 2), "f"), 0), ValueError, "step >= 1"),
        (lambda: lw.set_threads(0), ValueError, "from 1 to"),
        (lambda: lw.set_threads(1.5), TypeError, "integer"),
        (lambda: lw.use_target("Z80").__enter__(), ValueError, lw.targets()[0]),
        (lambda: lw.Function(), TypeError, "cannot create"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_every_variant_runs():
    assert len(kernels.row_sum.variants) > 1
    for variant in kernels.row_sum.variants:
        assert kernels.row_sum(X, variant=variant) == [12]


def test_functions_describe_themselves():
    signature = "(x, y=None, correction: int = 1, *, out_dtype=None, variant=None)"
    assert str(inspect.signature(kernels.variance)) == signature
    page = pydoc.render_doc(kernels.variance, renderer=pydoc.plaintext)
    assert signature in page
    assert "y: Out[R[...]]" in page
    assert pickle.loads(pickle.dumps(kernels.variance)) is kernels.variance
    assert copy.deepcopy(kernels.variance) is kernels.variance


def test_stubs_match_the_functions():
    stubs = ast.parse(Path(kernels.__file__).with_suffix(".pyi").read_text())
    functions = {node.name: node for node in stubs.body if isinstance(node, ast.FunctionDef)}
    assert sorted(functions) == sorted(kernels.__all__)
    for name, stub in functions.items():
        parameters = [argument.arg for argument in stub.args.args + stub.args.kwonlyargs]
        assert parameters == list(inspect.signature(getattr(kernels, name)).parameters)
        assert ast.get_docstring(stub).strip() == getattr(kernels, name).__doc__


def test_use_target_reaches_the_kernel():
    if "AVX2" not in lw.targets():
        pytest.skip("needs a target with FMA and one without")
    x = np.float32([1 + 2**-12])

    def square_less_one():
        y = np.float32([-1])
        kernels.axpy(x[0], x, y)
        return y[0]

    with lw.use_target("avx2"):
        with lw.use_target("SSE2"):
            assert (lw.target(), square_less_one()) == ("SSE2", 2**-11)
        assert (lw.target(), square_less_one()) == ("AVX2", 2**-11 + 2**-24)
    assert lw.target() == lw.targets()[0]


def test_threads_and_tasks_have_their_own_target():
    names = lw.targets()
    barrier = threading.Barrier(len(names))

    def in_thread(name):
        with lw.use_target(name):
            barrier.wait()
            seen = lw.target()
            barrier.wait()
            return seen

    async def in_task(name):
        with lw.use_target(name):
            await asyncio.sleep(0)
            return lw.target()

    async def in_tasks():
        return await asyncio.gather(*map(in_task, names))

    with ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(in_thread, names)) == names
    assert asyncio.run(in_tasks()) == names


def test_a_long_call_releases_the_gil():
    x, go, seen = np.broadcast_to(np.float32(1), 2**24), threading.Event(), []
    thread = threading.Thread(target=lambda: seen.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only if this one lets it.
    try:
        thread.start()
        go.set()
        assert any(kernels.sum(x) and seen for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_set_threads():
    before = lw.threads()
    lw.set_threads(before + 1)
    assert lw.threads() == before + 1
    lw.set_threads(before)


@pytest.mark.parametrize("variable", ["LANEWISE_TARGET", "LANEWISE_THREADS"])
def test_a_bad_variable_is_named(variable):
    program = "import lanewise as lw; lw.kernels.gelu(1.0)"
    environment = os.environ | {variable: "many"}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert f"ValueError: {variable}".encode() in result.stderr


@pytest.mark.parametrize("shape", [(5, 3), (1, 3), (5, 1), (0, 3)])
def test_a_packed_matrix_survives_pickling(shape):
    b = np.arange(shape[0] * shape[1], dtype=np.float16).reshape(shape)
    copy = pickle.loads(pickle.dumps(lw.pack(b)))
    assert (copy.dtype, copy.shape) == ("f16", shape)
    assert (kernels.cast(copy, out_dtype="f32") == b).all()


def test_a_damaged_pickle_is_refused():
    elements, *rest = lw.pack(np.ones((2, 3), np.float32)).__getstate__()
    with pytest.raises(ValueError, match="damaged"):
        lw.Packed.__new__(lw.Packed).__setstate__((elements[1:], *rest))
