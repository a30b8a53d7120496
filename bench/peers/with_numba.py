"""Numba, on f32: it has no 16-bit floats on the CPU."""

import functools
import types
from collections.abc import Iterator
from typing import Any

import numba

from bench.peers import numba_loops
from bench.peers.problem import Problem, as_numpy
from bench.peers.timing import Contender


@functools.cache
def _jit(kernel: str, threads: int) -> Any:
    loop = getattr(numba_loops, kernel)
    # Numba's cache tells functions apart by name, and not by their options.
    renamed = types.FunctionType(loop.__code__, loop.__globals__)
    renamed.__qualname__ = f"{kernel}_{threads}"
    return numba.njit(cache=True, parallel=threads > 1, **numba_loops.OPTIONS)(renamed)


def contenders(problem: Problem) -> Iterator[Contender]:
    case = problem.case
    if case.dtype != "f32" or not hasattr(numba_loops, case.kernel):
        return
    for threads in case.thread_counts:
        arguments = list(problem.with_long_rows(threads))
        for i, parameter in enumerate(problem.parameters):
            if parameter.axes == "mn":
                n = arguments[i].shape[1]
                if case.layout == "sliced":  # Numba vectorises only arrays that are contiguous.
                    arguments[i] = arguments[i]._base
        call = functools.partial(_jit(case.kernel, threads), n, *map(as_numpy, arguments))
        yield Contender("Numba", "NumPy", call)
