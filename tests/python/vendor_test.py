"""`lanewise emit --runtime`, and emitted files under other people's compiler commands.

These only preprocess. tools/test_examples.sh builds and runs.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SPEC = "@kernel\ndef twice(x: f32[...], y: Out[f32[...]]):\n    y = x + x\n"
COMPILERS = [name for name in ["clang++", "g++"] if shutil.which(name)]


@pytest.fixture(autouse=True)
def _spec(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("größe.kernel").write_text(SPEC)


def emit(*arguments, status=0):
    command = [sys.executable, "-m", "lanewise", "emit", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stderr


def preprocess(compiler, *arguments, cwd="."):
    highway = os.environ["LANEWISE_ENV"] + "/include"
    command = [compiler, "-std=c++20", "-E", "-P", "-isystem", highway, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=cwd)


def assert_has_several_targets(result):
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("StepCode kFunctions[]") > 1


@pytest.mark.parametrize("flag", ["--runtime", "--c-interface", "--python"])
def test_holds_all_that_it_includes(flag):
    emit(flag, "-o", "out", "größe.kernel")
    files = [path for path in Path("out").rglob("*") if path.suffix in (".h", ".cc")]
    for path in files:
        text = path.read_text()
        for name in re.findall(r'^#include "(?!hwy/|dlpack/)(.*)"', text, re.MULTILINE):
            assert Path("out", name).is_file(), f"{path} includes {name}"
        if path.suffix == ".cc":
            assert re.findall("^#include (.*)", text, re.MULTILINE)[0] == '"runtime/strict_math.h"'
    assert Path("out/runtime/gemm/kernels.cc") in files
    assert Path("out/cmake/kernels.cmake").is_file()
    assert Path("out/runtime/c/lanewise.cc").exists() == (flag != "--runtime")
    for name in ["native/module.cc", "native/exports.lds", "distribution/from_source.py"]:
        assert Path("out/python", name).exists() == (flag == "--python")


def test_emits_the_library_without_a_spec():
    emit("--runtime", "-o", "out")
    assert "Status softmax(" in Path("out/generated/kernels.h").read_text()
    assert Path("out/generated/kernels/softmax.kernel.cc").is_file()
    assert "needs a SPEC" in emit("-o", "other", status=1)


def test_updates_a_directory_that_it_wrote():
    Path("second.kernel").write_text(SPEC.replace("twice", "double"))
    emit("--c-interface", "--library", "a", "-o", "out", "größe.kernel", "second.kernel")
    Path("out/runtime/from_an_older_version.cc").touch()
    os.utime("out/runtime/call.cc", (1, 1))
    emit("--runtime", "--library", "b", "-o", "out", "größe.kernel")
    emit("--runtime", "--library", "a", "-o", "out", "second.kernel")
    sources = sorted(path.as_posix() for path in Path("out/generated").rglob("*.cc"))
    assert sources == ["out/generated/a/second.kernel.cc", "out/generated/b/größe.kernel.cc"]
    assert not Path("out/runtime/from_an_older_version.cc").exists()
    assert Path("out/runtime/c/lanewise.cc").exists()
    assert Path("out/runtime/call.cc").stat().st_mtime == 1


def test_writes_nothing_when_it_fails():
    Path("bad.kernel").write_text(SPEC.replace("x + x", "z"))
    assert "holds other files" in emit("--runtime", "größe.kernel", status=1)
    assert "bad.kernel:3" in emit("--runtime", "-o", "out", "bad.kernel", status=1)
    assert "library's name" in emit("--runtime", "--library", "../x", "-o", "out", status=1)
    assert sorted(os.listdir()) == ["bad.kernel", "größe.kernel"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_files_find_themselves(compiler, tmp_path):
    emit("--runtime", "--library", "a", "-o", "lw", "größe.kernel")
    emit("--library", "b", "-o", "b", "größe.kernel")
    name, hidden = "größe.kernel.cc", f"-ffile-prefix-map={tmp_path}=/elsewhere"
    for cwd, *arguments in [
        (".", "-Ilw", f"lw/generated/a/{name}"),
        ("lw/generated/a", "-I../..", name),
        (".", "-Ilw", tmp_path / "b" / name),
        (".", "-Ilw", "-I.", f"b/{name}"),
        (".", "-Ilw", "-Ib", f"b/{name}"),
        (".", "-Ilw", "-Ib", hidden, tmp_path / "b" / name),
    ]:
        assert_has_several_targets(preprocess(compiler, *arguments, cwd=cwd))

    emit("--library", "c", "-o", "c", "größe.kernel")
    mixed_up = preprocess(compiler, "-Ilw", "-Ic", "-Ib", f"b/{name}")
    assert mixed_up.returncode != 0
    assert "its own directory first" in mixed_up.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_refuses_fast_math(compiler):
    emit("--runtime", "-o", "lw", "größe.kernel")
    for flag in ["-ffast-math", "-ffinite-math-only"]:
        result = preprocess(compiler, "-Ilw", flag, "lw/runtime/driver/exact_sum.cc")
        assert result.returncode != 0
        assert "numeric contract" in result.stderr
