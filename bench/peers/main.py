"""Times the library's kernels beside their peers. docs/comparison.md describes the method."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bench.peers.cases import CASES, DTYPES, KERNELS, LAYOUTS, SIZES, TARGETS, THREADS, Case
from bench.peers.chart import chart
from bench.peers.report import Result, ranked, read_json, table, write_json

_PEERS = ("oneDNN", "OpenBLAS", "PyTorch", "torch.compile", "NumPy", "Numba", "Halide")
_FILTERS: dict[str, Sequence[object]] = {
    "kernel": list(KERNELS),
    "size": list(SIZES),
    "dtype": DTYPES,
    "layout": LAYOUTS,
    "threads": THREADS,
    "target": TARGETS,
}
_HELD_TO_AVX2 = {
    "LANEWISE_TARGET": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def _environment(target: str) -> dict[str, str]:
    cache = Path(sys.prefix, "var", "compiled", target)
    unwanted = {*_HELD_TO_AVX2, "OPENBLAS_L2_SIZE"}  # They would keep a peer from its best code.
    return {
        **{name: value for name, value in os.environ.items() if name not in unwanted},
        **(_HELD_TO_AVX2 if target == "AVX2" else {}),
        # A peer that allocates its output reuses mapped memory. All arrays are on huge pages.
        "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.hugetlb=1"
        f":glibc.malloc.trim_threshold={1 << 34}",
        "KMP_BLOCKTIME": "1",  # Milliseconds. Idle OpenMP threads must not spin into the next turn.
        "LANEWISE_PEERS_CACHE": str(cache),
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "NUMBA_NUM_THREADS": str(max(THREADS)),
        "NUMBA_THREADING_LAYER": "omp",
        "TORCHINDUCTOR_CACHE_DIR": str(cache / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def _run(cases: Sequence[Case], peers: Sequence[str], rounds: int) -> list[Result]:
    """Peers choose their instructions once, so each target has a process."""
    results: list[Result] = []
    for target in dict.fromkeys(case.target for case in cases):
        chosen = [asdict(case) for case in cases if case.target == target]
        with tempfile.NamedTemporaryFile() as output:
            order = {"cases": chosen, "peers": peers, "rounds": rounds, "output": output.name}
            contest = subprocess.run(
                [sys.executable, "-m", "bench.peers.contest"],
                input=json.dumps(order),
                stdout=sys.stderr,
                env=_environment(target),
                text=True,
            )
            if contest.returncode:
                raise SystemExit(f"the cases for target {target} ended with {contest.returncode}")
            results += read_json(Path(output.name))
    return results


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bench/peers/run.sh", description=__doc__)
    for field, values in _FILTERS.items():
        parser.add_argument(
            f"--{field}", nargs="+", type=type(values[0]), choices=values, default=values
        )
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=_PEERS)
    parser.add_argument("--rounds", type=int, default=5, help="turns; three times as many in cache")
    parser.add_argument("--json", type=Path, help="write the results here")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    instead = parser.add_argument_group("instead of timing").add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="print the cases")
    instead.add_argument("--prepare", action="store_true", help="compile the peers and check them")
    instead.add_argument("--read", nargs="+", type=Path, help="report on these files from --json")
    return parser


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    cases = [c for c in CASES if all(getattr(c, f) in getattr(args, f) for f in _FILTERS)]
    if not cases:
        parser.error("no case passes these filters; --list prints the cases")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.list:
        print("\n".join(f"{case.size:7}{case}" for case in cases))
        return
    if args.prepare:
        _run(cases, args.peers, rounds=0)
        return
    if args.read:
        saved = [result for path in args.read for result in read_json(path)]
        results = list({(r.case, r.interface): r for r in saved if r.case in cases}.values())
    else:
        results = _run(cases, args.peers, args.rounds)
    print("\n".join(table(results)))
    if args.json:
        write_json(results, args.json)
    if args.chart:
        if not ranked(results):
            parser.error("no case has a peer, so there is nothing to chart")
        args.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
