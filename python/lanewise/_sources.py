"""Lanewise's own sources, as a build without Bazel needs them."""

from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parent

# An installed package carries a copy of the checkout's files.
ROOT = _PACKAGE / "source" if (_PACKAGE / "source").is_dir() else _PACKAGE.parents[1]

RUNTIME = ("CMakeLists.txt", "LICENSE", "cmake", "runtime")
C_INTERFACE = "runtime/c"
PYTHON = ("dsl", "generators", "harness", "python/lanewise", "python/native", "python/distribution")


def read(parts: Iterable[str]) -> dict[str, bytes]:
    """The files that `parts` name or hold, by their paths from the root. Bazel's are left out."""
    paths = [path for part in parts for path in [ROOT / part, *(ROOT / part).rglob("*")]]
    return {
        path.relative_to(ROOT).as_posix(): path.read_bytes()
        for path in sorted(paths)
        if path.is_file() and path.name != "BUILD" and path.suffix not in (".bzl", ".pyc")
    }


def update(directory: Path, files: dict[str, bytes], owned: Iterable[str]) -> None:
    """Writes `files`, and deletes all else but a compiler's output from the subdirectories `owned`.

    An unchanged file keeps its time, so that nothing is compiled again for it.
    """
    for part in owned:
        for path in list((directory / part).rglob("*")):
            stale = path.relative_to(directory).as_posix() not in files
            if stale and path.is_file() and path.suffix not in (".o", ".d", ".so"):
                path.unlink()
    for place, content in files.items():
        path = directory / place
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
