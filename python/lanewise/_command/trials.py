"""`lanewise test` and `lanewise bench`. Results go to stdout, and progress to stderr."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from lanewise import _core, _settings
from lanewise._build import build_kernel, build_references
from lanewise._command.specs import Selection

Targets = Sequence[_core.Target]


def select_targets(names: Sequence[str]) -> Targets:
    """Best first. All that this CPU can run, if there are no `names`."""
    chosen = {_core.find_target(name).name for name in names or _settings.targets()}
    return [target for target in _core.compiled_targets() if target.name in chosen]


def test(kernels: Selection, targets: Targets, rounds: int, seed: int) -> bool:
    """Returns whether every instance passed."""
    failures = passes = 0
    for _, subject in _subjects(kernels, targets, "testing"):
        try:
            calls = subject.check(sum(target.bit for target in targets), rounds, seed)
        except (TypeError, ValueError) as error:
            failures += 1
            print(f"FAILED {subject.name}: {error}", flush=True)
        else:
            passes += 1
            print(f"ok     {subject.name} ({calls:,} calls)", flush=True)
    print(f"{passes} passed and {failures} failed on {', '.join(t.name for t in targets)}")
    return failures == 0


def bench(kernels: Selection, targets: Targets, elements: int, threads: int) -> None:
    _settings.set_threads(threads)
    for kernel, subject in _subjects(kernels, targets, "timing"):
        workload = _core.Workload(subject, elements)
        scalar = workload.time_scalar_loop()
        rows = [("scalar loop", "", scalar)]
        for target in targets:
            for variant in ["", *kernel.variants] if len(kernel.variants) > 1 else [""]:
                seconds = workload.time_kernel(target.name, variant)
                rows.append((target.name, variant or "auto", seconds))
        print(f"{subject.name}: {workload.description}")
        print(f"  {'target':12}{'variant':12}{'us/call':>12}{'GB/s':>9}{'speed-up':>10}")
        for name, variant, seconds in rows:
            rate, gain = workload.bytes / seconds / 1e9, scalar / seconds
            print(f"  {name:12}{variant:12}{seconds * 1e6:12.2f}{rate:9.1f}{gain:9.1f}x")
        print(flush=True)


def _subjects(
    kernels: Selection, targets: Targets, doing: str
) -> Iterator[tuple[_core.Kernel, _core.Subject]]:
    """Compiles each kernel as it comes to it, so that no compiler runs beside a timing."""
    total = sum(len(kernel.instances) for _, kernel in kernels)
    done = 0
    for spec, kernel in kernels:
        _progress(f"[{done + 1}/{total}] compiling {kernel.name}")
        with ThreadPoolExecutor() as pool:
            references = pool.submit(build_references, spec, kernel)
            compiled = build_kernel(spec, kernel, targets)
        for number in range(len(kernel.instances)):
            subject = _core.Subject(compiled, number, references.result())
            done += 1
            _progress(f"[{done}/{total}] {doing} {subject.name}")
            yield compiled, subject


def _progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
