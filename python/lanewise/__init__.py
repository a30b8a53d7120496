"""Write a numeric kernel once, and run it at full speed on any CPU's vectors.

import lanewise as lw

y = lw.kernels.softmax(x)
y = lw.load("mine.kernel").my_kernel(x)
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "CompileError",
    "Function",
    "Library",
    "Packed",
    "SpecError",
    "compile",
    "kernels",
    "load",
    "pack",
    "set_threads",
    "target",
    "targets",
    "threads",
    "use_target",
]

if TYPE_CHECKING:
    from dsl.diagnostics import SpecError
    from lanewise import kernels
    from lanewise._compiler import CompileError
    from lanewise._core import Function, Packed, pack
    from lanewise._library import Library, compile, load
    from lanewise._settings import set_threads, target, targets, threads, use_target
else:
    # Names are imported at first use: `lanewise emit` runs where there is no extension module, and
    # `lanewise.kernels` has no need of the front end.
    _HOMES = {
        "_compiler": ["CompileError"],
        "_core": ["Function", "Packed", "pack"],
        "_library": ["Library", "SpecError", "compile", "load"],
        "_settings": ["set_threads", "target", "targets", "threads", "use_target"],
    }

    def __getattr__(name: str) -> object:
        if name in ("deepspeed", "kernels", "optim"):
            return importlib.import_module(f"lanewise.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"lanewise.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'lanewise' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
