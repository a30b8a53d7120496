"""Users' own kernels: checked at once, and compiled piece by piece as they are called."""

import functools
import os
import textwrap
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from dsl.diagnostics import SpecError
from dsl.frontend import load as load_spec
from dsl.frontend import parse
from dsl.ir import Kernel, Spec
from dsl.plan import plan_kernel
from generators.interface import signature
from generators.variants import variants
from lanewise import _core
from lanewise._build import build_kernel
from lanewise._functions import make_function
from lanewise._numbering import DTYPES, ROLES

__all__ = ["Library", "SpecError", "compile", "load"]


class Library(SimpleNamespace):
    """Has a function for each kernel of a spec. `vars(library)` lists them."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> _core.Function: ...


def load(path: str | os.PathLike[str]) -> Library:
    """Reads a `.kernel` file. Raises SpecError with all of its mistakes, or OSError."""
    return _library(load_spec(Path(path)))


def compile(text: str) -> Library:
    """Like `load`, for the text of a spec, which may be indented."""
    if not isinstance(text, str):
        raise TypeError(
            f"compile takes a spec's text, not {type(text).__name__}; load takes a path"
        )
    if text.endswith(".kernel") and "\n" not in text:
        raise ValueError(f"compile takes a spec's text; to read {text!r}, use load")
    return _library(parse(textwrap.dedent(text), "<spec>"))


def _library(spec: Spec) -> Library:
    library = Library()
    vars(library).update({kernel.name: _function(spec, kernel) for kernel in spec.kernels})
    return library


def _function(spec: Spec, kernel: Kernel) -> _core.Function:
    def compile_instance(number: int, target: str) -> _core.Kernel:
        alone = replace(kernel, instances=(kernel.instances[number],))
        return build_kernel(spec, alone, [_core.find_target(target)])

    parameters = [
        (p.name, ROLES.index(p.role.value), [kernel.axes.index(a) for a in p.axes], p.default)
        for p in kernel.parameters
    ]
    instances = [
        [list(DTYPES).index(instance.dtypes[p.name].value) for p in kernel.parameters]
        for instance in kernel.instances
    ]
    declaration = _core.Declaration(kernel.name, signature(kernel), parameters, instances)
    names = variants(plan_kernel(kernel))
    function = make_function(declaration, kernel.doc, names, compile_instance)
    function._recipe = _unpickle, (spec.lines, spec.path, kernel.name)
    return function


def _unpickle(lines: tuple[str, ...], path: str, name: str) -> _core.Function:
    return getattr(_unpickled_library(lines, path), name)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=32)  # A pool of processes sends the function with every task.
def _unpickled_library(lines: tuple[str, ...], path: str) -> Library:
    return _library(parse("\n".join(lines), path))
