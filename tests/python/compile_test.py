"""`lw.load` and `lw.compile`, with a real compiler."""

import inspect
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

SPEC = """
@kernel(T=[f32, i16])
def größe(first: Out[T[...]], x: T[...], step: T, second: Out[bool[...]], variant: int = 3,
          negate: bool = False):
    '''Has "quotes", a \\\\ and */ in it.'''
    first = -x if negate else x * variant + step
    second = x > 1
"""


def entries():
    return set(Path(os.environ["LANEWISE_CACHE"]).iterdir())


@pytest.fixture(scope="module")
def function():
    return lw.compile(SPEC).größe


def test_compiles_each_instance_and_target_once(function, tmp_path):
    x, before = np.int16([1, 2]), entries()
    for _ in range(2):
        first, second = function(None, x, 10)
        assert (first.tolist(), second.tolist()) == ([13, 16], [False, True])
    assert len(entries() - before) == 1

    path = tmp_path / "saved by notepad.kernel"
    path.write_text(SPEC, encoding="utf-8-sig", newline="\r\n")
    assert lw.load(path).größe(x=x, step=0, negate=np.True_)[0].tolist() == [-1, -2]
    assert len(entries() - before) == 1

    with lw.use_target(lw.targets()[-1]):
        assert function(None, x, 10)[0].tolist() == [13, 16]
    assert function(None, np.float32([1]), 0.5)[0].tolist() == [3.5]
    assert len(entries() - before) == 3


def test_a_parameter_may_be_called_variant(function):
    x = np.int16([1, 2])
    assert function(x=x, step=0, variant=5, variant_="contiguous")[0].tolist() == [5, 10]
    assert list(inspect.signature(function).parameters)[-2:] == ["out_dtype", "variant_"]
    assert function.__doc__.startswith('Has "quotes", a \\ and */ in it.')


def test_a_matrix_product_takes_packed_weights():
    spec = "@kernel\ndef f(a: f32[m, k], b: f32[k, n], c: Out[f32[m, n]]):\n"
    f = lw.compile(spec + "    c = relu(sum(a * b, over=k))").f
    a = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)
    np.testing.assert_array_equal(f(a, lw.pack(a.T)), np.maximum(a @ a.T, 0))


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_honours_cxx_with_arguments(monkeypatch):
    monkeypatch.setenv("CXX", "g++ -O1")
    before = entries()
    assert lw.compile(SPEC).größe(None, np.int16([2]), 1)[0].tolist() == [7]
    (entry,) = entries() - before
    assert b"clang version" not in entry.read_bytes()


def test_only_a_right_call_needs_a_compiler(monkeypatch, tmp_path):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    function = lw.compile(SPEC).größe
    with pytest.raises(TypeError, match="'x' has type f64; expected f32 or i16"):
        function(None, np.ones(2), 0)
    with pytest.raises(TypeError, match="'step' is a number that i16 cannot hold"):
        function(None, np.int16([1]), 2**15)
    with pytest.raises(lw.CompileError, match=r"no C\+\+ compiler.*g\+\+ 12"):
        function(None, np.int16([1]), 0)
    assert lw.kernels.sum(np.ones(3)) == 3


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo '#define __GNUC__ 11'", r"g\+\+ 11 is too old"),
        ("echo '#define __GNUC__ 12'", r"does not use libstdc\+\+"),
        ("exit 1", "not a working"),
        ('case $* in *-dM*) exec clang++ "$@";; esac; echo disk full; exit 3', "3:\ndisk full"),
    ],
)
def test_says_what_is_wrong_with_the_compiler(script, message, monkeypatch, tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text(f"#!/bin/sh\n{script}\n")
    compiler.chmod(0o700)
    monkeypatch.setenv("CXX", str(compiler))
    before = entries()
    with pytest.raises(lw.CompileError, match=message):
        lw.compile(SPEC).größe(None, np.int16([1]), 0)
    assert entries() == before


def test_checks_the_spec_at_once(tmp_path):
    with pytest.raises(lw.SpecError, match=r"(?s)<spec>:3:9: error: .*did you mean `exp`"):
        lw.compile("@kernel\ndef f(x: f32[...], y: Out[f32[...]]):\n    y = expp(x)\n")
    with pytest.raises(FileNotFoundError):
        lw.load(tmp_path / "absent.kernel")
    with pytest.raises(TypeError, match="load takes a path"):
        lw.compile(tmp_path)
    with pytest.raises(ValueError, match="use load"):
        lw.compile("mine.kernel")


def test_an_empty_product_is_zero_whatever_scales_it():
    scores = lw.compile("""
        @kernel
        def scores(q: f32[m, k], key: f32[n, k], s: Out[f32[m, n]]):
            s = sum(q * key * rsqrt(size(k)), over=k)
    """).scores
    for k, expected in [(0, 0), (4, 2)]:
        result = scores(np.ones((2, k), np.float32), np.ones((3, k), np.float32))
        np.testing.assert_array_equal(result, np.full((2, 3), expected))


def test_a_pickle_holds_the_spec_itself(tmp_path):
    path = tmp_path / "mine.kernel"
    path.write_text(SPEC, encoding="utf-8")
    pickled = pickle.dumps(lw.load(path))
    path.unlink()
    first, second = pickle.loads(pickled).größe(x=np.float32([1, 2]), step=0.5)
    assert (first.tolist(), second.tolist()) == ([3.5, 6.5], [False, True])
