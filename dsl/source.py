"""A spec's text: its syntax tree, and positions in it."""

import ast
import bisect
import itertools
import re
import warnings

from dsl.diagnostics import FatalError
from dsl.ir import Span
from dsl.limits import MAX_FILE_CHARACTERS, MAX_NESTING

Located = ast.expr | ast.stmt | ast.arg | ast.keyword

START = Span(1, 0, 1, 1)
_QUOTED_CHARACTERS = 40
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # Bytes that are not UTF-8 arrive as surrogates.


class Source:
    def __init__(self, text: str) -> None:
        self._too_long = len(text) > MAX_FILE_CHARACTERS
        text = text[:MAX_FILE_CHARACTERS].removeprefix("\ufeff")
        self.lines = tuple(re.split(r"\r\n?|\n", text))
        self._byte_offsets: dict[int, list[int]] = {}
        self._texts: dict[Located, str] = {}

    def parse(self) -> ast.Module:
        """Raises FatalError if the text cannot be read as Python at all."""
        if self._too_long:
            message = f"this file is longer than {MAX_FILE_CHARACTERS:,} characters"
            raise FatalError(START, message, "split it into several files")
        for number, line in enumerate(self.lines, 1):
            if found := _NOT_TEXT.search(line):
                span = Span(number, found.start(), number, found.end())
                raise FatalError(span, "this is not UTF-8 text", "save the file as UTF-8")
        try:
            with warnings.catch_warnings(action="ignore"):  # Such as of `\s` in a docstring.
                tree = ast.parse("\n".join(self.lines))
        except SyntaxError as error:
            is_odd_space = "non-printable character" in error.msg
            hint = "it looks like a space or nothing; delete it" if is_odd_space else None
            raise FatalError(self._syntax_span(error), error.msg, hint) from None
        except (RecursionError, MemoryError):
            # Python gives no position. Only a long statement can nest so deeply.
            number, line = max(enumerate(self.lines, 1), key=lambda pair: len(pair[1]))
            raise _too_deep(Span(number, 0, number, len(line))) from None
        self._check_nesting(tree)
        return tree

    def span(self, node: Located) -> Span:
        end_line = node.end_lineno or node.lineno
        return Span(
            node.lineno,
            self._column(node.lineno, node.col_offset),
            end_line,
            self._column(end_line, node.end_col_offset or 0),
        )

    def name_span(self, node: ast.FunctionDef) -> Span:
        """The name that follows `def`."""
        start = self.span(node)
        found = re.compile(r"def\s+(\w+)").match(self.lines[start.line - 1], start.column)
        return Span(start.line, found.start(1), start.line, found.end(1)) if found else start

    def text(self, node: Located) -> str:
        """A node as the spec has it, on one line."""
        if node not in self._texts:
            span = self.span(node)
            code = (self._code(number, span) for number in range(span.line, span.end_line + 1))
            self._texts[node] = " ".join(" ".join(code).split())
        return self._texts[node]

    def brief(self, node: Located, otherwise: str) -> str:
        """A node's text if that is short enough for a message."""
        text = self.text(node)
        return text if len(text) <= _QUOTED_CHARACTERS else otherwise

    def _code(self, number: int, span: Span) -> str:
        """The part of a line that is in `span`, without a comment or continuation."""
        line, first = self.lines[number - 1], span.column if number == span.line else 0
        if number == span.end_line:
            return line[first : span.end_column]
        return line[first:].partition("#")[0].removesuffix("\\")

    def _column(self, number: int, byte_offset: int) -> int:
        line = self.lines[number - 1]
        if line.isascii():
            return byte_offset
        if number not in self._byte_offsets:
            self._byte_offsets[number] = list(itertools.accumulate(len(c.encode()) for c in line))
        return bisect.bisect_right(self._byte_offsets[number], byte_offset)

    def _syntax_span(self, error: SyntaxError) -> Span:
        number = min(max(error.lineno or 1, 1), len(self.lines))
        column = min(max((error.offset or 1) - 1, 0), len(self.lines[number - 1]))
        end = (error.end_offset or 0) - 1 if error.end_lineno == number else 0
        return Span(number, column, number, max(end, column + 1))

    def _check_nesting(self, tree: ast.Module) -> None:
        stack: list[tuple[ast.AST, ast.stmt, int]] = [(s, s, 0) for s in tree.body]
        while stack:
            node, statement, depth = stack.pop()
            if isinstance(node, ast.stmt):
                statement, depth = node, 0
            elif isinstance(node, ast.expr) and depth > MAX_NESTING:
                raise _too_deep(self.span(statement))
            stack.extend((child, statement, depth + 1) for child in ast.iter_child_nodes(node))


def _too_deep(span: Span) -> FatalError:
    return FatalError(
        span, f"this nests more than {MAX_NESTING:,} levels deep", "name some of its parts"
    )
