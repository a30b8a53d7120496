"""Times calls on small arrays against NumPy and PyTorch, and a new kernel's first call."""

import importlib.util
import os
import tempfile
import time
import timeit

import numpy as np

import lanewise as lw

_SPEC = """
@kernel(T=[f32, f16, bf16, f64])
def add(a: T[...], b: T[...], c: Out[T[...]]):
    c = a + b
"""
_CALLS = 2_000


def _compare(statements: list[str], names: dict[str, object]) -> None:
    """The best of 200 rounds, taken in turns. The first statement is the yardstick."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    rounds = [[timer.timeit(_CALLS) / _CALLS for timer in timers] for _ in range(200)]
    best = np.min(rounds, axis=0)
    for statement, seconds in zip(statements, best, strict=True):
        print(f"{statement:36}{seconds * 1e9:7.0f} ns{seconds / best[0]:7.2f}x")
    print()


def main() -> None:
    a, b, c, d = (np.ones(16, np.float32) for _ in range(4))
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LANEWISE_CACHE"] = cache
        for case in ("first call", "first call, from the cache"):
            start = time.perf_counter()
            add = lw.compile(_SPEC).add
            add(a, b, c)
            print(f"{case:36}{time.perf_counter() - start:7.3f} s")
    print()

    calls = ["add(a, b, c)", "add(a, b, c=c)", "lw.kernels.accumulate(d, a)"]
    calls += ["lw.kernels.softmax(a, c)", "add(a, b)"]
    names = {"np": np, "lw": lw, "add": add, "a": a, "b": b, "c": c, "d": d}
    _compare(["np.add(a, b, out=c)", *calls, "np.add(a, b)"], names)
    if importlib.util.find_spec("torch"):
        import torch

        names |= {"torch": torch} | {name: torch.ones(16) for name in "abcd"}
        _compare(["torch.add(a, b, out=c)", *calls, "torch.add(a, b)"], names)


if __name__ == "__main__":
    main()
