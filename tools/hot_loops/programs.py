"""Compiles kernels to assembly, and links them with their peers and probe.cc."""

import dataclasses
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from dsl.ir import Kernel, Spec
from generators.reference import emit_reference
from generators.source import emit_source
from tools.hot_loops.machines import Architecture

ROOT = Path(__file__).resolve().parents[2]

# The peers may fuse products at will, which the numeric contract forbids.
_PLAIN = ["-include", "tools/hot_loops/plain_loops.h", "-ffp-contract=fast", "-fno-math-errno"]
_PEERS = {
    "scalar": ["-O2", "-fno-vectorize", "-fno-slp-vectorize"],
    "auto": ["-O3", "-DLANEWISE_VECTORISE"],
}


class ToolError(Exception):
    """A program failed. The message has its own words."""


def run(*command: str | Path, text: str | None = None) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT)
    if done.returncode != 0:
        raise ToolError(f"{command[0]} failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout


class Compiler:
    """The project's cross compiler, for the architecture's vector target alone."""

    def __init__(self, architecture: Architecture, directory: Path) -> None:
        self.architecture = architecture
        self.directory = directory / architecture.name
        self.directory.mkdir(parents=True, exist_ok=True)

    def assembly(self, source: Path) -> Path:
        output = self.directory / f"{source.name}.s"
        targets = f"-DLANEWISE_TARGETS=HWY_{self.architecture.target}"
        self._clang("-O2", "-ffp-contract=off", targets, "-S", source, "-o", output)
        return output

    def kernels(self, spec: Spec) -> Path:
        """The spec's assembly."""
        source = self.directory / f"{Path(spec.path).name}.cc"
        source.write_text(emit_source(spec, "kernels"), encoding="utf-8")
        return self.assembly(source)

    def probe(self) -> Path:
        output = self.directory / "probe.o"
        self._clang("-O1", "-c", ROOT / "tools/hot_loops/probe.cc", "-o", output)
        return output

    def peers(self, spec: Spec, kernels: Sequence[Kernel]) -> list[Path]:
        """Objects with the plain loops of some of the spec's kernels."""
        spec = dataclasses.replace(spec, kernels=tuple(kernels))
        objects = []
        for name, flags in _PEERS.items():
            source = self.directory / f"{Path(spec.path).name}.{name}.cc"
            source.write_text(emit_reference(spec, name), encoding="utf-8")
            objects.append(source.with_suffix(".o"))
            self._clang(*_PLAIN, *flags, "-c", source, "-o", objects[-1])
        return objects

    def link(self, assembly: Path, objects: Sequence[Path]) -> Path:
        output = assembly.with_suffix(".probe")
        self._clang("-static", "-fuse-ld=lld", assembly, *objects, "-o", output)
        return output

    def _clang(self, *arguments: str | Path) -> None:
        run(
            *("clang++", "--no-default-config", "--sysroot=/", "--gcc-toolchain=/usr"),
            *(f"--target={self.architecture.triple}", f"-march={self.architecture.march}"),
            *("-std=c++20", "-DNDEBUG", "-I.", f"-I{self.directory}"),
            f"-idirafter{os.environ['LANEWISE_ENV']}/include",
            *arguments,
        )
