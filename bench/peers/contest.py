"""Runs the cases of one target. main.py starts it, with the environment that the peers need."""

import importlib
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

import lanewise as lw
from bench.peers import with_cpp, with_numpy, with_torch
from bench.peers.cases import Case
from bench.peers.formulas import FORMULAS
from bench.peers.problem import Problem, as_numpy
from bench.peers.report import Result, write_json
from bench.peers.timing import Contender, race

_SAMPLED_ROWS = 200
# Of the error's norm, for f32 and the 16-bit types. The tests are what checks accuracy.
_TOLERANCES = {torch.float16: 3e-3, torch.bfloat16: 2e-2, torch.int8: 2e-2}
_F32_TOLERANCE = 1e-3

Peer = Callable[[Problem], Iterable[Contender]]


def _imported_on_use(module: str) -> Peer:
    return lambda problem: importlib.import_module(f"bench.peers.{module}").contenders(problem)


_PEERS: dict[str, Peer] = {
    "oneDNN": partial(with_cpp.contenders, "oneDNN"),
    "OpenBLAS": partial(with_cpp.contenders, "OpenBLAS"),
    "PyTorch": with_torch.eager,
    "torch.compile": with_torch.compiled,
    "NumPy": with_numpy.contenders,
    "Numba": _imported_on_use("with_numba"),
    "Halide": _imported_on_use("with_halide"),
}


def _ours(problem: Problem) -> list[Contender]:
    kernel = getattr(lw.kernels, problem.case.kernel)
    return [
        *with_cpp.contenders("Lanewise", problem),
        Contender("Lanewise", "NumPy", partial(kernel, *map(as_numpy, problem.arguments))),
        Contender("Lanewise", "PyTorch", partial(kernel, *problem.arguments)),
    ]


def _sample(results: Any) -> list[torch.Tensor]:
    """Of each result, evenly spaced rows and the last."""
    arrays = map(torch.atleast_1d, [results] if torch.is_tensor(results) else results)
    return [torch.cat([a[:: 1 + len(a) // _SAMPLED_ROWS], a[-1:]]).double() for a in arrays]


def _check(problem: Problem, contenders: Sequence[Contender]) -> None:
    """Makes sure that all do the same job."""
    dtypes = [matrix.dtype for _, matrix in problem.matrices]
    tolerance = max(_TOLERANCES.get(dtype, _F32_TOLERANCE) for dtype in dtypes)
    expected = _sample(FORMULAS[problem.case.kernel](*problem.arguments))
    for contender in contenders:
        problem.reset()
        returned = contender.call()
        actual = _sample(returned if contender.returns_results else problem.written)
        for got, wanted in zip(actual, expected, strict=True):
            if not (error := (got - wanted).norm() / wanted.norm()) <= tolerance:
                who = f"{contender.name}, called with {contender.arrays} arrays,"
                raise SystemExit(f"{problem.case}: {who} is off by {error:.2g} of the result")


def _results(
    case: Case, ours: Sequence[Contender], peers: Sequence[Contender], limits: tuple[float, float]
) -> Iterable[Result]:
    """Each peer is held against Lanewise on the same kind of array."""
    our_seconds = {contender.arrays: contender.seconds for contender in ours}
    for interface, kinds in (("C++", ["C++"]), ("Python", ["NumPy", "PyTorch"])):
        rivals = sorted((p for p in peers if p.arrays in kinds), key=lambda p: -p.seconds)
        hardest = min(rivals, key=lambda p: p.seconds / our_seconds[p.arrays], default=None)
        seconds = our_seconds[hardest.arrays if hardest else kinds[0]]
        times = {peer.name: peer.seconds for peer in rivals}  # The fastest way of each stays.
        ratios = {peer.name: peer.seconds / our_seconds[peer.arrays] for peer in rivals}
        yield Result(case, interface, seconds, *limits, times, ratios)


def _run(case: Case, peer_names: Sequence[str], rounds: int) -> Iterable[Result]:
    for set_threads in (lw.set_threads, with_cpp.set_threads, torch.set_num_threads):
        set_threads(case.threads)
    problem = Problem(case)
    ours = _ours(problem)
    peers = [contender for name in peer_names for contender in _PEERS[name](problem)]
    _check(problem, ours + peers)
    if not rounds:
        return []
    streams = list(with_cpp.streams(problem))
    groups = [[peer for peer in peers if peer.arrays == one.arrays] for one in ours]
    peaks = with_cpp.peaks(case)
    race(ours, [*groups, streams, *peaks], rounds if case.size == "memory" else 3 * rounds)
    peak = max((min(loop.seconds for loop in kind) for kind in peaks), default=0)
    return _results(case, ours, peers, (min(stream.seconds for stream in streams), peak))


def main() -> None:
    order = json.load(sys.stdin)
    torch.set_grad_enabled(False)
    results: list[Result] = []
    for fields in order["cases"]:
        case = Case(**fields)
        print(f"{case.size:7}{case}", flush=True)
        results += _run(case, order["peers"], order["rounds"])
    write_json(results, Path(order["output"]))


if __name__ == "__main__":
    main()
