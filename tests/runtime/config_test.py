"""What runtime/simd/config.h accepts and refuses, asked of the preprocessor."""

import os
import subprocess

import pytest

SOURCE = """
#include "runtime/simd/config.h"
#if (HWY_TARGETS & (HWY_SSE2 | HWY_NEON_WITHOUT_AES)) == 0
#error "The baseline is gone"
#endif
"""


def preprocess(*flags):
    highway = os.environ["LANEWISE_ENV"] + "/include"
    command = ["clang++", "-E", "-xc++", "-Werror", "-I.", "-isystem", highway, *flags, "-"]
    return subprocess.run(command, input=SOURCE, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("flags", [[], ["-march=native"], ["-DHWY_DISABLED_TARGETS=HWY_SSSE3"]])
def test_keeps_every_target(flags):
    result = preprocess(*flags)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-DHWY_BROKEN_TARGETS=(HWY_AVX3|HWY_SVE)"], "drops one of LANEWISE_TARGETS"),
        (["-DHWY_COMPILE_ONLY_STATIC"], "drops one of LANEWISE_TARGETS"),
        (["-DLANEWISE_TARGETS=(HWY_AVX3|HWY_SVE)"], "lacks a baseline"),
        (["-include", "hwy/detect_targets.h"], "before any Highway header"),
        (["-ffast-math"], "-ffast-math"),
    ],
)
def test_refuses(flags, message):
    result = preprocess(*flags)
    assert result.returncode != 0
    assert message in result.stderr
