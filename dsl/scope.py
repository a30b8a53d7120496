"""What names and expressions stand for."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from dsl.arithmetic import Value
from dsl.diagnostics import CheckError, FollowOnError
from dsl.dtypes import DType
from dsl.ir import Span
from dsl.source import Located, Source


@dataclass(frozen=True)
class Meaning:
    """A value, some axes or a string. One name may be both a value and an axis: its use decides."""

    value: Value | None = None
    axes: tuple[str, ...] | None = None
    text: str | None = None


UNKNOWN = Meaning()  # Of an expression whose error has been reported.


@dataclass
class Module:
    """The top level of a spec, or of the prelude."""

    source: Source
    helpers: dict[str, "Helper"] = field(default_factory=dict)
    constants: dict[str, Meaning] = field(default_factory=dict)
    kernel_names: set[str] = field(default_factory=set)
    is_prelude: bool = False


@dataclass(frozen=True, eq=False)
class Helper:
    definition: ast.FunctionDef
    module: Module
    parameters: tuple[str, ...]
    defaults: Mapping[str, ast.expr]


@dataclass
class Scope:
    """The inside of one kernel, or of one call of a helper."""

    module: Module
    names: dict[str, Meaning] = field(default_factory=dict)
    types: dict[str, DType] = field(default_factory=dict)
    call: Span | None = None  # Within the prelude, the user's call.
    unassigned: set[str] = field(default_factory=set)  # Outputs that have no value yet.
    reads: dict[str, Span] = field(default_factory=dict)  # Of each name, since it was last bound.

    def span(self, node: Located) -> Span:
        return self.call or self.module.source.span(node)

    def bind(self, name: str, meaning: Meaning) -> None:
        """Binds a name. An axis of that name stays an axis."""
        if meaning.value and not meaning.axes and name in self.names:
            meaning = Meaning(meaning.value, self.names[name].axes)
        self.names[name] = meaning
        self.unassigned.discard(name)
        self.reads.pop(name, None)


@dataclass(frozen=True)
class Operand:
    """An evaluated expression. Its accessors raise an error that points at it."""

    meaning: Meaning
    syntax: ast.expr
    scope: Scope

    def spelling(self, otherwise: str) -> str:
        """As the user wrote it, if they did and it is short."""
        source = self.scope.module.source
        return otherwise if self.scope.call else source.brief(self.syntax, otherwise)

    @property
    def subject(self) -> str:
        text = self.spelling("")
        return f"`{text}`" if text else "this value"

    def error(self, message: str, hint: str | None = None) -> CheckError:
        return CheckError(message, hint, self.scope.span(self.syntax))

    def value(self) -> Value:
        if self.meaning.value:
            return self.meaning.value
        if isinstance(self.syntax, ast.Name) and self.syntax.id in self.scope.unassigned:
            raise self.read_too_early()
        if axes := self.meaning.axes:
            if len(axes) > 1:
                raise self.error("a tuple of axes is not a value")
            hint = f"`size({axes[0]})` is its length, and `index({axes[0]})` the position along it"
            raise self.error(f"`{axes[0]}` is an axis, not a value", hint)
        if self.meaning.text is not None:
            raise self.error("a string is not a value")
        raise FollowOnError

    def mask(self) -> Value:
        value = self.value()
        if not value.is_mask:
            raise self.error(
                f"a condition must be true or false, but {self.subject} is a number",
                "compare it, as in `x != 0`",
            )
        return value

    def integer(self, symbol: str, hint: str | None) -> Value:
        value = self.value()
        if value.is_float:
            raise self.error(f"`{symbol}` does not work on floats, such as {self.subject}", hint)
        return value

    def axes(self) -> tuple[str, ...]:
        if self.meaning.axes:
            return self.meaning.axes
        if self.meaning == UNKNOWN:
            raise FollowOnError
        raise self.error(
            f"{self.subject} is not an axis",
            "axes go by name: declare `x: f32[..., n]`, and then write `n` or `...`",
        )

    def axis(self) -> str:
        first, *rest = self.axes()
        if rest:
            raise self.error("only one axis can go here")
        return first

    def read_too_early(self) -> CheckError:
        return self.error(
            f"output {self.subject} is read before it is assigned",
            "to read what the caller passed, declare it `InOut`",
        )
