"""Results, and their table."""

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bench.peers.cases import DTYPES, KERNELS, LAYOUTS, SIZES, TARGETS, THREADS, Case

LOSS = 0.95  # A ratio below this is more than noise.
_CLASSES: dict[str, Sequence[object]] = {
    "size": list(SIZES),
    "dtype": DTYPES,
    "layout": LAYOUTS,
    "threads": THREADS,
    "target": TARGETS,
    "kernel": list(KERNELS),
}


@dataclass(frozen=True)
class Result:
    case: Case
    interface: str
    seconds: float
    stream_seconds: float
    peak_seconds: float
    peer_seconds: dict[str, float]
    peer_ratios: dict[str, float]  # Each one's time over ours, on the same kind of array.

    @property
    def hardest_peer(self) -> str | None:
        return min(self.peer_ratios, key=self.peer_ratios.__getitem__, default=None)

    @property
    def ratio(self) -> float:
        return min(self.peer_ratios.values())

    @property
    def limit_seconds(self) -> float:
        return max(self.stream_seconds, self.peak_seconds)

    @property
    def is_capped(self) -> bool:
        """Whether even the limit is less than twice as fast as the hardest peer."""
        return self.ratio * self.seconds < 2 * self.limit_seconds

    @property
    def share_of_limit(self) -> float:
        return self.limit_seconds / self.seconds


def write_json(results: Sequence[Result], path: Path) -> None:
    path.write_text(json.dumps([asdict(result) for result in results], indent=1))


def read_json(path: Path) -> list[Result]:
    return [replace(Result(**r), case=Case(**r["case"])) for r in json.loads(path.read_text())]


def ranked(results: Sequence[Result]) -> list[Result]:
    """Those that have a peer, worst first."""
    return sorted((r for r in results if r.hardest_peer), key=lambda r: r.ratio)


def mean_ratio(results: Sequence[Result]) -> float:
    return statistics.geometric_mean(r.ratio for r in results)


def _line(r: Result) -> str:
    ratio = f"{r.ratio:.2f}" if r.hardest_peer else "-"
    bound = "a" if r.peak_seconds > r.stream_seconds else " "
    peers = sorted(r.peer_seconds.items(), key=lambda peer: (peer[0] != r.hardest_peer, peer[1]))
    return (
        f"{ratio:>6}  {r.case!s:58}{r.case.size:7}{r.interface:7}{r.seconds * 1e6:10.2f}"
        f"{r.limit_seconds * 1e6:10.2f}{bound}{r.share_of_limit:5.0%}  "
        + ", ".join(f"{name} {seconds * 1e6:.2f}" for name, seconds in peers)
    ).rstrip()


def _summary(name: str, results: Sequence[Result]) -> Iterator[str]:
    if contested := ranked(results):
        losses = sum(r.ratio < LOSS for r in contested)
        share = statistics.geometric_mean(r.share_of_limit for r in results)
        yield (
            f"{name:28}{len(contested):6}{mean_ratio(contested):7.2f}{contested[0].ratio:7.2f}"
            f"{losses:8}{sum(r.is_capped for r in contested):8}{share:10.0%}"
        )


def table(results: Sequence[Result]) -> Iterator[str]:
    yield (
        f"{'Ratio':>6}  {'Case':58}{'Size':7}{'From':7}{'Ours, us':>10}{'Limit, us':>10}"
        f"{'Share':>6}  Peers, us (the hardest first)"
    )
    yield from map(_line, ranked(results))
    yield from (_line(r) for r in results if not r.hardest_peer)
    yield f"\n{'Geometric means':28} Cases  Ratio  Worst  Losses  Capped  Of limit"
    yield from _summary("all", results)
    for interface in ("C++", "Python"):
        yield from _summary(f"from {interface}", [r for r in results if r.interface == interface])
    for field, values in _CLASSES.items():
        for value in values:
            members = [r for r in results if getattr(r.case, field) == value]
            yield from _summary(f"{field} {value}", members)
    for peer in dict.fromkeys(name for r in results for name in r.peer_ratios):
        met = (r for r in results if peer in r.peer_ratios)
        duels = [replace(r, peer_ratios={peer: r.peer_ratios[peer]}) for r in met]
        yield from _summary(f"against {peer} alone", duels)
