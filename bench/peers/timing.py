"""Contenders, and how they take turns."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

_BATCH_SECONDS = 1e-3
_WARM_SECONDS = 1.5e-3  # Longer than the last contender's idle threads spin.
_HOPELESS = 3  # A peer this many times slower than another gets no more turns.


@dataclass
class Contender:
    name: str
    arrays: str  # What it is called with: "C++" views, "NumPy" arrays or "PyTorch" tensors.
    call: Callable[[], Any]
    returns_results: bool = False  # Else it leaves them in the problem's arrays.
    time_calls: Callable[[int], float] | None = None  # Seconds for so many, if not from Python.
    seconds: float = math.inf  # For one call, in the best batch so far.

    def take_turn(self) -> None:
        spent, calls = 0.0, 0
        while spent < _WARM_SECONDS:
            spent += self._time(calls + 1)
            calls += calls + 1
        self.seconds = min(self.seconds, spent / calls)
        if self.seconds < 10 * _BATCH_SECONDS:
            calls = math.ceil(_BATCH_SECONDS / self.seconds)
            self.seconds = min(self.seconds, self._time(calls) / calls)

    def _time(self, calls: int) -> float:
        if self.time_calls:
            return self.time_calls(calls)
        call, start = self.call, time.perf_counter()
        for _ in itertools.repeat(None, calls):
            call()
        return time.perf_counter() - start


def race(ours: Sequence[Contender], rivals: Sequence[Sequence[Contender]], rounds: int) -> None:
    """Times all in turns. Of each group of `rivals`, only the fastest matters."""
    for done in range(rounds):
        for contender in ours:
            contender.take_turn()
        for group in rivals:
            best = min((contender.seconds for contender in group), default=0)
            for contender in group:
                if done < 2 or contender.seconds < _HOPELESS * best:
                    contender.take_turn()
