"""The `lanewise` command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lanewise as lw

GOOD = """
@kernel(T=[f32, f16])
def centre(x: T[..., n], y: Out[T[..., n]]):
    y = x - max(x, over=n)

@kernel
def twice(x: f32[...], y: Out[f32[...]]):
    y = x + x

@kernel
def product(a: bf16[m, k], b: bf16[k, n], c: Out[f32[m, n]]):
    c = sum(a * b, over=k)
"""
BAD = "@kernel\ndef f(x: f32[...], y: Out[f32[...]]):\n    y = z\n"
ONE_KERNEL = ["good.kernel", "--kernel", "twice", "--target", lw.targets()[-1]]


@pytest.fixture(autouse=True)
def _specs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("good.kernel").write_text(GOOD)
    Path("bad.kernel").write_text(BAD)
    Path("other").mkdir()
    Path("other/good.kernel").write_text(BAD.replace("z", "x"))


def run(*arguments, status=0, **variables):
    command = [sys.executable, "-m", "lanewise", *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def test_check_reports_every_file():
    assert run("check", "good.kernel").stdout == "good.kernel: ok: centre, twice, product\n"
    errors = run("check", "bad.kernel", "good.kernel", "absent", "other", status=1).stderr
    places = re.findall(r"^(\S+): error", errors, re.MULTILINE)
    assert places == ["bad.kernel:3:9", "absent", "other"]


def test_emit_needs_no_extension_module():
    ignore = shutil.ignore_patterns("*.so", "include")
    shutil.copytree(Path(lw.__file__).parent, "site/lanewise", ignore=ignore)
    run("emit", "--library", "mine", "--output-dir", "a/b", "good.kernel", PYTHONPATH="site")
    assert sorted(os.listdir("a/b")) == ["good.kernel.cc", "mine.h"]
    assert "Status twice(" in Path("a/b/mine.h").read_text()
    assert "_core" in run("info", status=1, PYTHONPATH="site").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good.kernel", "bad.kernel"], "bad.kernel:3:9"),
        (["good.kernel", "good.kernel"], "already has a function"),
        (["good.kernel", "other/good.kernel"], "both be emitted as good.kernel.cc"),
        (["good.kernel", "--library", "../up"], "a library's name"),
        (["good.kernel", "-o", "bad.kernel"], "cannot write into bad.kernel"),
    ],
)
def test_a_failed_emit_writes_nothing(arguments, message):
    before = set(Path().rglob("*"))
    assert message in run("emit", "-o", "out", *arguments, status=1).stderr
    assert set(Path().rglob("*")) == before


def test_explain():
    assert run("explain", "good.kernel", "--kernel", "centre").stdout.splitlines() == [
        "centre(x: T[..., n], y: Out[T[..., n]])",
        "  variants: contiguous, short_rows, columns",
        "  plan: rows",
        "  stage 1: a row along [n] for each [...]",
        "    pass 1: reads x; computes max",
        "    pass 2: reads x; computes sub; writes y",
        "  T=f32: 4 bytes read, 4 written and 2 operations per element",
        "  T=f16: 2 bytes read, 2 written and 2 operations per element",
    ]
    assert "product over [k], summed in f32" in run("explain", "good.kernel").stdout


def test_test_passes_a_right_kernel():
    result = run("test", *ONE_KERNEL, "--rounds", "0")
    assert f"1 passed and 0 failed on {lw.targets()[-1]}" in result.stdout
    assert "[1/1] testing twice" in result.stderr


def test_test_fails_a_miscompiled_kernel():
    compiler = Path("faulty").absolute()
    compiler.write_text(
        "#!/bin/sh\n"
        'for word; do case $word in *.cc) grep -q lanewise_kernel "$word" &&\n'
        '  sed -i s/Add/Sub/ "$word";; esac; done\n'
        'exec clang++ "$@" -O0\n'
    )
    compiler.chmod(0o700)
    result = run("test", *ONE_KERNEL, "--rounds", "0", status=1, CXX=str(compiler))
    assert "FAILED twice" in result.stdout


def test_bench():
    result = run("bench", *ONE_KERNEL, "--elements", "4096")
    assert "twice: x[" in result.stdout
    assert re.search(rf"{lw.targets()[-1]} +auto +[\d.]+ +[\d.]+ +[\d.]+x", result.stdout)
    assert "[1/1] timing twice" in result.stderr


def test_info():
    text = run("info", LANEWISE_THREADS="3", CXX="absent").stdout
    assert all(target in text for target in lw.targets())
    assert re.search(r"threads: +3\n.*no C\+\+ compiler", text)


def test_mistakes():
    assert "centre, twice" in run("explain", "good.kernel", "--kernel", "f", status=1).stderr
    assert lw.targets()[0] in run("test", "good.kernel", "--target", "Z80", status=1).stderr
    assert "no C++ compiler" in run("bench", "good.kernel", status=1, CXX="absent").stderr
    assert "must be from 1" in run("bench", "good.kernel", "--elements", "0", status=2).stderr
    assert "LANEWISE_TARGET" in run("info", status=1, LANEWISE_TARGET="Z80").stderr
