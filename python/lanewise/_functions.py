"""Makes the function that calls a kernel."""

import sys
from collections.abc import Callable, Iterable

from lanewise import _core
from lanewise._numbering import ROLES
from lanewise._signature import python_signature


def make_function(
    kernel: _core.Kernel,
    doc: str,
    variants: Iterable[str],
    compile_instance: Callable[[int, str], _core.Kernel] | None = None,
) -> _core.Function:
    """`compile_instance(number, target)` supplies the code of a kernel that has none."""
    signature = python_signature(
        (name, ROLES[role], dtype, default) for name, role, dtype, default in kernel.parameters
    )
    keywords = [sys.intern(name) for name in signature.parameters]
    function = _core.make_function(kernel, keywords, compile_instance)
    function.__name__ = function.__qualname__ = kernel.name
    function.__doc__ = f"{doc}\n\n{kernel.signature}".strip()
    function.__signature__ = signature
    function.variants = tuple(variants)
    return function


def reduce(function: _core.Function) -> object:
    """A library kernel is pickled by name, as functions are, and a user's by its `_recipe`."""
    return getattr(function, "_recipe", function.__name__)
