"""Rewrites errors/*.txt, the messages expected of errors/*.kernel."""

import os
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.frontend import load

DIRECTORY = Path("tests/dsl/errors")
REFRESH = "./bazelw run //tests/dsl:refresh_golden"


def messages(spec: Path) -> str:
    try:
        load(spec, spec.name)
    except SpecError as error:
        return f"{error}\n"
    raise AssertionError(f"{spec} has no error")


if __name__ == "__main__":
    root = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    for path in (root / DIRECTORY).glob("*.kernel"):
        path.with_suffix(".txt").write_text(messages(path), encoding="utf-8")
