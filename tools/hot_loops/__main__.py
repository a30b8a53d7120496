"""Reports the spills, instructions and modelled cycles of kernels' loops on SVE and RVV.

Fails if a loop spills, or if a kernel is modelled slower than the auto-vectorised loop.
"""

import argparse
import dataclasses
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.frontend import load
from dsl.ir import Spec
from tools.hot_loops.machines import ARCHITECTURES, Architecture
from tools.hot_loops.programs import ROOT, Compiler, ToolError
from tools.hot_loops.report import Findings
from tools.hot_loops.survey import survey_gemm, survey_spec


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("./bazelw env python -m tools.hot_loops", description=__doc__)
    parser.add_argument("specs", type=Path, nargs="*", help="default: the library and the GEMM")
    parser.add_argument("--kernel", action="append", help="only this kernel; may be repeated")
    parser.add_argument("--target", choices=[a.target for a in ARCHITECTURES])
    parser.add_argument("--loops", action="store_true", help="print one trip of each hot loop")
    parser.add_argument("--spills-only", action="store_true", help="model no cycles")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def _load(path: Path, names: Sequence[str] | None) -> Spec:
    spec = load(path)
    kernels = tuple(kernel for kernel in spec.kernels if not names or kernel.name in names)
    return dataclasses.replace(spec, kernels=kernels)


def _survey_file(
    compiler: Compiler, probe: Path | None, path: Path, names: list[str] | None
) -> Findings:
    return survey_spec(compiler, probe, _load(path, names))


def _survey(architectures: Sequence[Architecture], args: argparse.Namespace) -> Iterator[Findings]:
    paths = [path.resolve() for path in args.specs] or sorted(ROOT.glob("dsl/kernels/*.kernel"))
    specs = {path: _load(path, args.kernel) for path in paths}
    known = {kernel.name for spec in specs.values() for kernel in spec.kernels}
    if unknown := set(args.kernel or ()) - known:
        raise ToolError(f"no kernel is called {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(args.jobs) as pool:
        parts: dict[str, list[Future[Findings]]] = {}
        for architecture in architectures:
            shared = Compiler(architecture, Path(directory))
            probe = None if args.spills_only else shared.probe()
            parts[architecture.target] = jobs = []
            for number, path in enumerate(path for path in specs if specs[path].kernels):
                compiler = Compiler(architecture, Path(directory, str(number)))
                jobs.append(pool.submit(_survey_file, compiler, probe, path, args.kernel))
            if not args.specs and not args.kernel:
                jobs.append(pool.submit(survey_gemm, shared))
        for target, jobs in parts.items():
            whole = Findings(target)
            for job in jobs:
                whole.extend(job.result())
            yield whole


def main() -> int:
    args = _parser().parse_args()
    if "LANEWISE_CROSS" not in os.environ:
        sys.exit("run `./bazelw setup-cross` once, then `./bazelw env python -m tools.hot_loops`")
    faults: list[str] = []
    try:
        for findings in _survey(
            [a for a in ARCHITECTURES if args.target in (None, a.target)], args
        ):
            print(*(findings.listings() if args.loops else ()), *findings.tables(), sep="\n")
            faults += findings.faults()
    except (SpecError, ToolError) as error:
        sys.exit(str(error))
    sys.stdout.flush()
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
