"""From a spec's text to typed IR. The text is parsed, and never executed."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from dsl.diagnostics import Diagnostic, FatalError, PlanError, Report, SpecError
from dsl.ir import Kernel, Spec
from dsl.limits import MAX_FILE_CHARACTERS
from dsl.module import ModuleChecker
from dsl.plan import plan_kernel
from dsl.scope import Helper
from dsl.source import START, Source

_PRELUDE = Path(__file__).with_name("prelude.kernel")


def parse(text: str, path: str) -> Spec:
    """Checks a spec, or raises SpecError with all of its errors. Messages call it `path`."""
    source, report = Source(text), Report()
    kernels: list[Kernel] = []
    diagnostics: list[Diagnostic] = []
    try:
        checker = ModuleChecker(source, prelude(), report)
        checker.declare(source.parse())
        for kernel in checker.kernels():
            kernels.append(kernel)
            try:
                plan_kernel(kernel)
            except PlanError as error:
                diagnostics.append(error.diagnostic)
    except FatalError as error:
        diagnostics.append(error.diagnostic)
    diagnostics.extend(report.found.values())
    if not kernels and not diagnostics:
        diagnostics.append(
            Diagnostic(START, "this file has no kernel", "put `@kernel` above a `def`")
        )
    if diagnostics:
        raise SpecError(path, source.lines, diagnostics)
    return Spec(path, source.lines, tuple(kernels))


def load(path: Path, shown: str | None = None) -> Spec:
    """Parses a UTF-8 file, which messages call `shown`. Raises OSError if it cannot be read."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        return parse(file.read(MAX_FILE_CHARACTERS + 1), shown or str(path))


@cache
def prelude() -> Mapping[str, Helper]:
    """The functions that every spec can call, beside the built-in ones."""
    source, report = Source(_PRELUDE.read_text(encoding="utf-8")), Report()
    checker = ModuleChecker(source, {}, report)
    checker.module.is_prelude = True
    checker.declare(source.parse())
    if report.found:
        raise SpecError(str(_PRELUDE), source.lines, report.found.values())
    return {name: h for name, h in checker.module.helpers.items() if not name.startswith("_")}
