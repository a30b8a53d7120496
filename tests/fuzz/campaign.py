"""Compiles random kernels in batches for one target of this CPU, and checks calls of each."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.fuzz.batch import is_accepted, write_batch
from tests.fuzz.generate import generate

_BATCH = 200
_ENVIRONMENT = Path(sys.prefix)


def _compile(source: Path, library: Path, target: str, level: str) -> bool:
    flags = f"-std=c++20 -O{level} -ffp-contract=off -fPIC -shared -Wall -Werror".split()
    flags += [f"-DLANEWISE_TARGETS=HWY_{target}", f"-DHWY_BASELINE_TARGETS=HWY_{target}"]
    flags += ["-I", os.environ["BUILD_WORKSPACE_DIRECTORY"], f"-isystem{_ENVIRONMENT}/include"]
    return subprocess.call([_ENVIRONMENT / "bin/clang++", *flags, source, "-o", library]) == 0


def _run(args: argparse.Namespace, seeds: range) -> Counter[str]:
    with tempfile.TemporaryDirectory() as directory:
        source, library, calls = (Path(directory, n) for n in ("fuzz.cc", "fuzz.so", "calls"))
        tally = write_batch(seeds, source, calls, [30, 200, 200, 3000, 3000, args.elements])
        built = _compile(source, library, args.target, args.optimize)
        passed = built and subprocess.call([os.environ["REPLAY"], calls, library]) == 0
        tally["failed batches"] += not passed
    print(f"seeds {seeds[0]} to {seeds[-1]}: {dict(tally)}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--target", default="AVX2", help="as Highway names it")
    parser.add_argument("--optimize", default="0", help="the compiler's -O level")
    parser.add_argument("--elements", type=int, default=60_000, help="in the largest call")
    parser.add_argument("--jobs", type=int, help="by default, one for each CPU")
    parser.add_argument("--show", action="store_true", help="only print the specs")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    if args.show:
        print(*(spec.text() for spec in map(generate, seeds) if is_accepted(spec)), sep="\n")
        return
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    with ProcessPoolExecutor(args.jobs) as pool:
        tally = sum(pool.map(partial(_run, args), batches), Counter[str]())
    print(*(f"{count:,} {what}" for what, count in tally.items()), sep="\n")
    sys.exit(tally["failed batches"] > 0)


if __name__ == "__main__":
    main()
