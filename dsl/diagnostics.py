"""Errors in a spec, and how they are shown."""

import difflib
import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dsl.ir import Span
from dsl.limits import MAX_ERRORS, MAX_STEPS

_SHOWN_COLUMNS = 160  # A longer line is cut down to the part around the error.
_SPELLING_CANDIDATES = 500
_SPELLING_LENGTH = 60


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    message: str
    hint: str | None = None

    def render(self, path: str, lines: tuple[str, ...]) -> str:
        span = self.span
        line = lines[span.line - 1] if span.line <= len(lines) else ""
        end = span.end_column if span.end_line == span.line else len(line)
        first = max(0, span.column - _SHOWN_COLUMNS // 2) if len(line) > _SHOWN_COLUMNS else 0
        last = first + _SHOWN_COLUMNS
        shown = printable(line[first:last]).rstrip()
        indent = _width(line[first : span.column])
        underline = "^".ljust(_width(line[span.column : min(end, last)]), "~")
        gutter = " " * len(str(span.line))
        rows = [
            f"{path}:{span.line}:{span.column + 1}: error: {printable(self.message)}",
            f" {span.line} | {shown}".rstrip(),
            f" {gutter} | {' ' * indent}{underline}",
        ]
        if self.hint:
            rows.append(f" {gutter} = hint: {printable(self.hint)}")
        return "\n".join(rows)


class SpecError(Exception):
    """All that is wrong with one spec, in the order of the file."""

    def __init__(self, path: str, lines: Iterable[str], diagnostics: Iterable[Diagnostic]) -> None:
        self.path = path
        self.lines = tuple(lines)
        self.diagnostics = tuple(
            sorted(set(diagnostics), key=lambda d: (d.span, d.message, d.hint or ""))
        )
        super().__init__(self.path, self.lines, self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(d.render(self.path, self.lines) for d in self.diagnostics)


class CheckError(Exception):
    """One mistake, after which checking goes on. With no span, it is in the current expression."""

    def __init__(self, message: str, hint: str | None = None, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.span = span


class FollowOnError(Exception):
    """An operand's mistake has been reported already, so there is nothing to add."""


class FatalError(Exception):
    """The file cannot be parsed or is past a limit, so checking stops."""

    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(span, message, hint)


class PlanError(FatalError):
    """A kernel is well formed, but fits no plan. The file's other kernels are still checked."""


class Report:
    """Collects a file's errors: the first for each span, as type combinations repeat them."""

    def __init__(self) -> None:
        self.found: dict[Span, Diagnostic] = {}
        self.count = 0  # With repeats, so that it grows whenever a check fails.
        self._steps = 0

    def error(self, span: Span, message: str, hint: str | None = None) -> None:
        self.count += 1
        if span not in self.found and len(self.found) == MAX_ERRORS:
            raise FatalError(span, f"stopping after {MAX_ERRORS} errors")
        self.found.setdefault(span, Diagnostic(span, message, hint))

    @contextmanager
    def at(self, span: Span) -> Iterator[None]:
        """One step of work, which an error ends. An error with no span gets this one."""
        self.step(span)
        try:
            yield
        except CheckError as error:
            self.error(error.span or span, error.message, error.hint)
        except FollowOnError:
            self.count += 1

    def step(self, span: Span) -> None:
        """Counts one unit of the file's work."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise FatalError(
                span,
                f"this file has more than {MAX_STEPS:,} expressions, counting every type "
                "combination and inlined helper",
                "split the file, or list fewer types",
            )


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    known = {c.lower(): c for c in itertools.islice(candidates, _SPELLING_CANDIDATES) if c != name}
    close = difflib.get_close_matches(name.lower()[:_SPELLING_LENGTH], known, n=1, cutoff=0.65)
    return f"did you mean `{known[close[0]]}`?" if close else None


def listed(names: Iterable[object]) -> str:
    """Quotes names as in "`a`, `b` and `c`"."""
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} and {last}" if rest else last


def printable(text: str) -> str:
    """Makes one line of the user's text safe to show."""
    spaced = text.replace("\t", "    ")
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in spaced)


def _width(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    visible = (c for c in printable(text) if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)
