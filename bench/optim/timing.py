"""Times contenders in turns, so that a change in the machine's speed reaches all of them."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

import lanewise as lw

Work = Callable[[], object]


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    lw.set_threads(threads)


def medians(
    contenders: Mapping[str, Work],
    rounds: int = 7,
    burst: float = 0.01,
    before: Work = lambda: None,
) -> dict[str, float]:
    """Median seconds. A turn lasts `burst` seconds or one call. `before` is not timed."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, work in contenders.items():
            turn: list[float] = []
            deadline = time.perf_counter() + burst
            while not turn or time.perf_counter() < deadline:
                before()
                start = time.perf_counter()
                work()
                turn.append(time.perf_counter() - start)
            samples[name].append(statistics.median(turn))
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def report(title: str, seconds: Mapping[str, float]) -> None:
    """Prints the times, and how many times as fast as the best peer each of ours is."""
    best = min(time for name, time in seconds.items() if "lanewise" not in name)
    cells = (
        f"{name} {time * 1e3:.4g} ms" + (f" ({best / time:.2f}x)" if "lanewise" in name else "")
        for name, time in seconds.items()
    )
    print(f"{title:32}", " | ".join(cells), flush=True)
