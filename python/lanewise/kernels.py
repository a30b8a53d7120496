"""The kernel library: a function for each kernel, compiled for every target."""

from typing import TYPE_CHECKING

from lanewise import _core, _functions

__all__: list[str] = []


def _define_functions() -> None:
    for kernel in _core.library_kernels():
        function = _functions.make_function(kernel, kernel.doc, kernel.variants)
        function.__module__ = __name__
        globals()[kernel.name] = function
        __all__.append(kernel.name)


_define_functions()

if TYPE_CHECKING:  # The installed package has kernels.pyi, with each function's signature.

    def __getattr__(name: str) -> _core.Function: ...
