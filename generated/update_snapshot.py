"""Rewrites the snapshot in the source tree."""

import os
from pathlib import Path

from dsl.frontend import load
from generators.interface import emit_header
from generators.source import emit_source

DIRECTORY = Path("generated/snapshot")


def fresh_files() -> dict[Path, str]:
    spec = load(DIRECTORY / "samples.kernel")
    return {
        DIRECTORY / "samples.h": emit_header([spec], "samples"),
        DIRECTORY / "samples.kernel.cc": emit_source(spec, "samples"),
    }


if __name__ == "__main__":
    os.chdir(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    for path, text in fresh_files().items():
        path.write_text(text, encoding="utf-8")
