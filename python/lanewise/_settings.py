"""The choice of target and of the number of threads."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lanewise import _core

_chosen: ContextVar[_core.Target | None] = ContextVar("lanewise.target", default=None)


def targets() -> list[str]:
    """The instruction sets that this CPU can run kernels with, best first."""
    return [target.name for target in _core.compiled_targets() if target.vector_bytes]


def target() -> str:
    """The target that calls use here: that of `use_target`, else LANEWISE_TARGET, else the best."""
    return (_chosen.get() or _core.find_target("")).name


@contextmanager
def use_target(name: str) -> Iterator[None]:
    """Runs this thread's or task's calls with one of `targets()`, inside a `with` block."""
    if not isinstance(name, str):
        raise TypeError(f"a target's name is a str, such as {targets()[0]!r}; got {name!r}")
    _core.watch_target(_chosen.get)
    token = _chosen.set(_core.find_target(name))
    try:
        yield
    finally:
        _chosen.reset(token)


def threads() -> int:
    """How many threads a large call uses."""
    return _core.threads()


def set_threads(n: int) -> None:
    """Sets `threads()` for the whole process. Results do not depend on it."""
    if not 1 <= operator.index(n) <= _core.MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_core.MAX_THREADS}; got {n}")
    _core.set_threads(operator.index(n))
