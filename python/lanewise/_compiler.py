"""Finds a C++ compiler, and builds shared objects with it."""

import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lanewise import __version__, _cache

SOURCE_NAME = "kernel.cc"  # By which the file being compiled can include itself.

_INCLUDE = Path(__file__).with_name("include")
_OLDEST = {"clang": 14, "g++": 12}
_NEEDED = " or ".join(f"{family} {version}+" for family, version in _OLDEST.items())
_FLAGS = "-std=c++20 -O2 -DNDEBUG -ffp-contract=off -fPIC -fvisibility=hidden -shared -pipe -w"
_SHOWN_LINES = 20


class CompileError(RuntimeError):
    """A correct spec could not be built: there is no compiler, it failed, or the cache is unfit."""

    __module__ = "lanewise"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str  # As in "clang 22".
    macros: str  # All that it predefines, which tells versions and options apart.


def find_compiler() -> Compiler:
    """The compiler that CXX names, or else the first on the PATH that is new enough."""
    return _find_compiler(os.environ.get("CXX", "").strip(), os.environ.get("PATH"))


def shared_object(source: str, flags: Sequence[str]) -> Path:
    """Compiles one C++ file against the package's headers, unless the cache has the result."""
    compiler = find_compiler()
    command = [*compiler.command, *_FLAGS.split(), *flags]
    key = repr((__version__, _headers_digest(), compiler.macros, command, source))
    try:
        return _cache.find_or_make(key, lambda: _compile(command, source))
    except OSError as error:
        raise CompileError(
            f"cannot keep a compiled kernel: {error}; "
            "LANEWISE_CACHE can name another directory for them"
        ) from None


def _compile(command: list[str], source: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="lanewise-") as directory:
        file, output = Path(directory, SOURCE_NAME), Path(directory, "kernel.so")
        file.write_text(source, encoding="utf-8")
        result = _run([*command, f"-I{_INCLUDE}", f"-I{directory}", str(file), "-o", str(output)])
        if result.returncode != 0:
            log = "\n".join(result.stdout.splitlines()[:_SHOWN_LINES])
            raise CompileError(f"{command[0]} failed with status {result.returncode}:\n{log}")
        return output.read_bytes()


@cache
def _find_compiler(chosen: str, _path: str | None) -> Compiler:
    reasons = []
    for candidate in [chosen] if chosen else ["clang++", "g++", "c++"]:
        try:
            return _probe(tuple(shlex.split(candidate)))
        except OSError as error:
            reasons.append(f"{candidate}: {error.strerror}")
        except ValueError as error:
            reasons.append(f"{candidate}: {error}")
    advice = "CXX names none" if chosen else "install one, or name it in CXX"
    raise CompileError(
        f"no C++ compiler: building a spec needs {_NEEDED}; {advice} ({'; '.join(reasons)})"
    )


def _probe(command: tuple[str, ...]) -> Compiler:
    """Raises OSError or ValueError if `command` will not do."""
    result = _run([*command, "-x", "c++", "-dM", "-E", "-include", "cstddef", os.devnull])
    macros = dict(re.findall(r"^#define (\w+) (.*)$", result.stdout, re.MULTILINE))
    if result.returncode != 0 or "__GNUC__" not in macros:
        raise ValueError("not a working clang or g++")
    family = "clang" if "__clang_major__" in macros else "g++"
    major = int(macros.get("__clang_major__") or macros["__GNUC__"])
    if major < _OLDEST[family]:
        raise ValueError(f"{family} {major} is too old")
    if "__GLIBCXX__" not in macros:  # Kernels' tables have libstdc++'s layout.
        raise ValueError("does not use libstdc++")
    return Compiler(command, f"{family} {major}", repr(sorted(macros.items())))


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )


@cache
def _headers_digest() -> str:
    digest = hashlib.sha256()
    for header in sorted(_INCLUDE.rglob("*.h")):
        digest.update(hashlib.sha256(header.read_bytes()).digest())
    return digest.hexdigest()
