"""Times library kernels beside eager PyTorch and NumPy, each on its own kind of array."""

import argparse
import json
import statistics
import time
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import torch

import lanewise as lw
from bench.peers.cases import SHAPES, Call, Case, cases

_ROUNDS = 3
_BATCH_SECONDS = 1e-3
_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Result:
    kernel: str
    dtype: str
    size: str
    shape: tuple[int, int]
    seconds: float
    peer: str
    ratio: float


def _time(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def _measure(*calls: Call) -> list[float]:
    """The best batch of each, taken in turns."""
    best = [_time(call, 1) for call in calls]
    for _ in range(_ROUNDS):
        for i, call in enumerate(calls):
            best[i] = min(best[i], _time(call, 1 + int(_BATCH_SECONDS / best[i])))
    return best


def _hardest_peer(case: Case) -> tuple[float, str, float]:
    """Our time, the peer's name and the ratio, for the peer against which the ratio is least."""
    contests = {"PyTorch": (partial(case.kernel, *case.arguments), case.pytorch)}
    if case.numpy and case.arguments[0].dtype is torch.float32:
        arrays = [tensor.numpy() for tensor in case.arguments]
        contests["NumPy"] = partial(case.kernel, *arrays), partial(case.numpy, arrays[0])
    times = {peer: _measure(*calls) for peer, calls in contests.items()}
    peer = min(times, key=lambda name: times[name][1] / times[name][0])
    ours, theirs = times[peer]
    return ours, peer, theirs / ours


def _check(name: str, case: Case) -> None:
    """Makes sure that both did the same job. The tests are what checks accuracy."""
    case.kernel(*case.arguments)
    expected = case.pytorch()
    sample = slice(None, None, 1 + expected.numel() // 10_000)
    ours, theirs = (t.flatten()[sample].double() for t in (case.arguments[-1], expected))
    tolerance = 2e-2 if expected.dtype is torch.bfloat16 else 1e-3
    if not (ours - theirs).norm() <= tolerance * theirs.norm():
        raise SystemExit(f"{name}: Lanewise and PyTorch disagree")


def _report(results: list[Result]) -> None:
    for r in sorted(results, key=lambda result: result.ratio):
        case = f"{r.kernel}/{r.dtype}/{r.shape[0]}x{r.shape[1]}"
        print(f"{case:34}{r.size:8}{r.seconds * 1e6:11.2f} us{r.ratio:8.2f}x {r.peer}")
    print("\nGeometric mean of the ratios:")
    for field in ("kernel", "dtype", "size"):
        for value in dict.fromkeys(getattr(r, field) for r in results):
            ratios = [r.ratio for r in results if getattr(r, field) == value]
            print(f"{value:16}{statistics.geometric_mean(ratios):8.2f}x, worst {min(ratios):.2f}x")
    print(f"{'all':16}{statistics.geometric_mean(r.ratio for r in results):8.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--sizes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--json", type=Path, help="also write the results here")
    args = parser.parse_args()
    lw.set_threads(args.threads)
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)

    results = []
    for size in args.sizes:
        for shape in SHAPES[size]:
            for dtype_name, dtype in _DTYPES.items():
                for name, case in cases(shape, dtype).items():
                    _check(name, case)
                    results.append(Result(name, dtype_name, size, shape, *_hardest_peer(case)))
    _report(results)
    if args.json:
        args.json.write_text(json.dumps([asdict(result) for result in results], indent=1))


if __name__ == "__main__":
    main()
