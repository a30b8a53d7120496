"""Finds the loops that a call ran, from QEMU's log of it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

_MARK = "LanewiseMark"
_FEWEST_TRIPS = 4
_MOST_SAMPLED_TRIPS = 16
_SAMPLED_INSTRUCTIONS = 256


@dataclass(frozen=True)
class HotLoop:
    start: int  # Where in the trace its first trip begins.
    trips: int
    instructions: float  # In all its trips.
    sample: Sequence[int]  # The addresses of a few whole trips.
    sampled_trips: int


def marked_calls(log: Iterable[str]) -> Iterator[list[int]]:
    """The address of every instruction run between each pair of marks.

    The log, from `-d in_asm,exec,nochain`, lists a block when it is first met and names it each
    time that it runs.
    """
    blocks: dict[str, list[int]] = {}
    listed: list[int] = []
    trace: list[int] | None = None
    for line in log:
        if line.startswith("0x"):
            listed.append(int(line.partition(":")[0], 16))
        elif line.startswith("Trace"):
            block = line.partition("[")[2]
            if listed:
                blocks[block], listed = listed, []
            if not block.endswith(f" {_MARK}\n"):
                if trace is not None:
                    trace += blocks[block]
            elif trace is None:
                trace = []
            else:
                yield trace
                trace = None


def hot_loops(trace: Sequence[int], is_own: Callable[[int], bool], start: int = 0) -> list[HotLoop]:
    """The loops of the function whose addresses satisfy `is_own`, with all that they call.

    A trip runs from one visit of an innermost loop to the next, so it includes an outer loop's
    share.
    """
    visits = {address: count for address, count in Counter(trace).items() if is_own(address)}
    if max(visits.values(), default=0) < _FEWEST_TRIPS:
        return []
    # A loop's test may run once more than its body, so take the commonest of the high counts.
    most = max(visits.values())
    [(trips, _)] = Counter(n for n in visits.values() if n >= 0.75 * most).most_common(1)
    header = next(address for address, count in visits.items() if count == trips)
    starts = [position for position, address in enumerate(trace) if address == header]
    first, last = starts[0], starts[-1]
    length = (last - first) / (trips - 1)
    sampled = min(max(round(_SAMPLED_INSTRUCTIONS / length), 1), _MOST_SAMPLED_TRIPS, trips - 1)
    sample = trace[starts[-1 - sampled] : last]
    return [
        *hot_loops(trace[:first], is_own, start),
        HotLoop(start + first, trips, length * trips, sample, sampled),
        *hot_loops(trace[last:], is_own, start + last),
    ]


class Disassembly:
    """The output of `llvm-objdump --no-show-raw-insn`."""

    def __init__(self, listing: str) -> None:
        self.text: dict[int, str] = {}
        self.function: dict[int, str] = {}
        function = ""
        for line in listing.splitlines():
            if match := re.match(r"\s+([0-9a-f]+):\s+(.*)", line):
                address = int(match[1], 16)
                self.text[address] = match[2]
                self.function[address] = function
            elif match := re.match(r"[0-9a-f]+ <([^.].*)>:", line):
                function = match[1]

    def loops(self, trace: Sequence[int]) -> list[HotLoop]:
        """The hot loops of the first function that the trace enters."""
        caller = self.function[trace[0]]
        callee = next(name for name in map(self.function.__getitem__, trace) if name != caller)
        return hot_loops(trace, lambda address: self.function[address] == callee)
