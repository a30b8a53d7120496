"""Turns expressions and statements into IR, inlining helpers."""

import ast
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain

from dsl.arguments import match_arguments
from dsl.arithmetic import Arithmetic, Value
from dsl.diagnostics import (
    CheckError,
    FatalError,
    Report,
    did_you_mean,
    listed,
    printable,
)
from dsl.dtypes import DType
from dsl.functions import BUILTINS, CONSTANTS, INTRINSICS, Builtin, Call, Interface, cast_to
from dsl.graph import Graph
from dsl.intervals import fits
from dsl.ir import LEADING, Condition, Node, Span
from dsl.limits import MAX_HELPER_DEPTH
from dsl.mistakes import (
    ABSENT,
    RENAMED,
    renamed,
    unsupported_expression,
    unsupported_statement,
    unsupported_target,
)
from dsl.operators import binary, compare, logical, unary
from dsl.scope import UNKNOWN, Helper, Meaning, Operand, Scope

_CONDITION_CHARACTERS = 500  # Of a condition's text that a failed call quotes.


class Evaluator:
    """Evaluates the code of one instance. After an error it goes on, with UNKNOWN as the result."""

    def __init__(
        self, graph: Graph, interface: Interface, prelude: Mapping[str, Helper], report: Report
    ) -> None:
        self.arithmetic = Arithmetic(graph)
        self.asserts: list[Condition] = []
        self.assumptions: list[tuple[Condition, Span]] = []
        self.names: dict[Node, str] = {}
        self._interface = interface
        self._prelude = prelude
        self._report = report
        self._inlined: dict[tuple[Helper, tuple[Meaning | None, ...]], Meaning] = {}
        self._active: list[Helper] = []

    def at(self, span: Span) -> AbstractContextManager[None]:
        """Gives `span` to new nodes and to errors, and ends the block at an error."""
        self.arithmetic.graph.span = span
        return self._report.at(span)

    def evaluate(self, root: ast.expr, scope: Scope, into_f64: bool = False) -> Operand:
        """`into_f64` says that the value goes straight to an f64 output."""
        done: list[Operand] = []
        stack: list[tuple[ast.expr, int | None]] = [(root, None)]
        while stack:
            expression, first = stack.pop()
            if first is None:
                stack.append((expression, len(done)))
                stack.extend((part, None) for part in reversed(_parts(expression)))
                continue
            meaning = UNKNOWN
            with self.at(scope.span(expression)):
                meaning = self._apply(expression, done[first:], scope, into_f64 and not stack)
            done[first:] = [Operand(meaning, expression, scope)]
        return done[0]

    def execute(self, statement: ast.stmt, scope: Scope, into_f64: bool = False) -> None:
        with self.at(scope.span(statement)):
            match statement:
                case ast.Assign(targets=targets, value=value):
                    meaning = UNKNOWN
                    if not isinstance(
                        targets[0], ast.Tuple
                    ):  # One error is enough for `a, b = c, d`.
                        meaning = self.evaluate(value, scope, into_f64).meaning
                    for target in targets:
                        self._assign(target, meaning, scope)
                case ast.AugAssign(target=ast.Name() as target, op=op, value=value):
                    a, b = self.evaluate(target, scope), self.evaluate(value, scope, into_f64)
                    meaning = UNKNOWN
                    with self.at(scope.span(statement)):
                        meaning = Meaning(binary(self.arithmetic, op, a, b))
                    self._assign(target, meaning, scope)
                case ast.AugAssign(target=target):
                    self._assign(target, UNKNOWN, scope)
                case ast.Assert():
                    self._assert(statement, scope)
                case ast.Expr(value=ast.Call(func=ast.Name(id="assume")) as call):
                    self._assume(call, scope)
                case ast.Expr(value=ast.Constant(value=str())) | ast.Pass():
                    pass
                case _:
                    self.forget(statement, scope)
                    raise unsupported_statement(statement)

    def inline(
        self, helper: Helper, arguments: Mapping[str, Meaning], call: Span | None
    ) -> Meaning:
        """`call` stands for every position in a helper of the prelude."""
        key = helper, tuple(arguments.get(name) for name in helper.parameters)
        if key in self._inlined:
            return self._inlined[key]
        if helper in self._active:
            raise CheckError(
                f"`{helper.definition.name}` calls itself",
                "helpers are inlined, so they cannot recurse",
            )
        if len(self._active) == MAX_HELPER_DEPTH:
            message = f"helpers call each other more than {MAX_HELPER_DEPTH} deep"
            raise FatalError(self.arithmetic.graph.span, message)
        self._active.append(helper)
        scope = Scope(helper.module, dict(arguments), call=call)
        for name, default in helper.defaults.items():
            if name not in arguments:
                scope.names[name] = self.evaluate(default, Scope(helper.module, call=call)).meaning
        self._inlined[key] = self._run_helper(helper.definition, scope)
        self._active.pop()
        return self._inlined[key]

    def forget(self, syntax: ast.stmt | ast.expr, scope: Scope) -> None:
        """Makes UNKNOWN what refused code would have assigned, so that no error follows from it."""
        span = scope.span(syntax)
        for node in ast.walk(syntax):
            self._report.step(span)
            match node:
                case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
                    scope.bind(name, UNKNOWN)

    def _run_helper(self, definition: ast.FunctionDef, scope: Scope) -> Meaning:
        for statement in definition.body:
            if not isinstance(statement, ast.Return):
                self.execute(statement, scope)
            elif statement.value and statement is definition.body[-1]:
                return self.evaluate(statement.value, scope).meaning
            else:
                message = "a helper has one `return`, which comes last and has a value"
                self._report.error(scope.span(statement), message)
        return UNKNOWN  # dsl/module.py reports a helper with no `return`.

    def _assign(self, target: ast.expr, meaning: Meaning, scope: Scope) -> None:
        if not isinstance(target, ast.Name):
            self.forget(target, scope)
            error = unsupported_target(target, scope.module.source)
            raise CheckError(error.message, error.hint, scope.span(target))
        scope.bind(target.id, meaning)
        if meaning.value:
            self.names.setdefault(meaning.value.node, target.id)

    def _assert(self, statement: ast.Assert, scope: Scope) -> None:
        operand = self.evaluate(statement.test, scope)
        if not operand.value().node.uniform:
            raise operand.error(
                "`assert` works on scalars and sizes, but this depends on an array",
                "to state what an array holds, write `assume(...)`",
            )
        text = scope.module.source.text(statement.test)[:_CONDITION_CHARACTERS]
        match statement.msg:
            case ast.Constant(value=str(message)):
                text += f": {message[:_CONDITION_CHARACTERS]}"
            case ast.expr() as other:
                raise CheckError("the message must be a plain string", None, scope.span(other))
        self.asserts.append(Condition(operand.mask().node, printable(text)))

    def _assume(self, call: ast.Call, scope: Scope) -> None:
        operands = [self.evaluate(part, scope) for part in _parts(call)]
        (operand,) = match_arguments("assume", ["condition"], (), call, operands, scope).values()
        node = operand.mask().node
        if node.uniform:
            raise operand.error("`assume` works on arrays", "for scalars and sizes, write `assert`")
        text = printable(scope.module.source.text(operand.syntax)[:_CONDITION_CHARACTERS])
        self.assumptions.append((Condition(node, text), scope.span(operand.syntax)))

    def _apply(
        self, expression: ast.expr, operands: Sequence[Operand], scope: Scope, into_f64: bool
    ) -> Meaning:
        arithmetic = self.arithmetic
        if (number := _literal(expression)) is not None:
            return Meaning(self._number(number))
        match expression:
            case ast.Constant(value=str(text)):
                return Meaning(text=text)
            case ast.Constant(value=value) if value is Ellipsis:
                return self._leading_axes()
            case ast.Name():
                return self._look_up(expression, scope)
            case ast.Tuple():
                return _join_axes(operands)
            case ast.Call():
                return self._call(expression, operands, scope, into_f64)
            case ast.BinOp(op=op):
                return Meaning(binary(arithmetic, op, *operands))
            case ast.UnaryOp(op=op):
                return Meaning(unary(arithmetic, op, *operands))
            case ast.BoolOp(op=op):
                return Meaning(logical(arithmetic, op, operands))
            case ast.Compare(ops=ops):
                return Meaning(compare(arithmetic, ops, operands))
            case ast.IfExp():
                condition, a, b = operands
                return Meaning(arithmetic.where(condition.mask(), a.value(), b.value()))
        raise unsupported_expression(expression, scope.module.source)

    def _number(self, number: float) -> Value:
        if isinstance(number, int) and not fits((number, number), DType.I64):
            hint = "for a float, add `.0`"
            if 0 < number < 2**64:
                hint = f"for the same 64 bits write `{number - 2**64}`; {hint}"
            raise CheckError("this integer does not fit in i64", hint)
        if math.isinf(number):
            raise CheckError("this number does not fit in f64", "for infinity, write `inf`")
        return self.arithmetic.literal(number)

    def _leading_axes(self) -> Meaning:
        axes = self._interface.axes
        if LEADING not in axes:
            hint = f"the axes are {listed(axes)}; several go in a tuple" if axes else None
            raise CheckError("no array here has the leading axes `...`", hint)
        return Meaning(axes=(LEADING,))

    def _look_up(self, expression: ast.Name, scope: Scope) -> Meaning:
        name, module = expression.id, scope.module
        span = scope.span(expression)
        scope.reads.setdefault(name, span)
        if name in scope.names:
            return scope.names[name]
        if name in scope.unassigned:
            raise Operand(UNKNOWN, expression, scope).read_too_early()
        if name in module.constants:
            return module.constants[name]
        if name in CONSTANTS:
            return Meaning(self.arithmetic.literal(CONSTANTS[name]))
        if self._function(name, scope):
            raise CheckError(f"`{name}` is a function, not a value", f"call it: `{name}(...)`")
        known = chain(CONSTANTS, reversed(scope.names), sorted(scope.unassigned), module.constants)
        hint = None if span in self._report.found else did_you_mean(name, known)
        raise CheckError(f"`{name}` is not defined", hint)

    def _function(self, name: str, scope: Scope) -> Helper | Builtin | None:
        if name in scope.types:
            return cast_to(scope.types[name])
        if scope.module.is_prelude and name in INTRINSICS:
            return INTRINSICS[name]
        return scope.module.helpers.get(name) or self._prelude.get(name) or BUILTINS.get(name)

    def _call(
        self, call: ast.Call, operands: Sequence[Operand], scope: Scope, into_f64: bool
    ) -> Meaning:
        if not isinstance(call.func, ast.Name):
            error = unsupported_expression(call.func, scope.module.source)
            raise CheckError(error.message, error.hint, scope.span(call.func))
        name = call.func.id
        function = self._function(name, scope)
        if function is None:
            raise self._unknown_function(call, call.func, scope)
        optional = function.optional if isinstance(function, Builtin) else function.defaults
        arguments = match_arguments(name, function.parameters, optional, call, operands, scope)
        if isinstance(function, Builtin):
            request = Call(self.arithmetic, self._interface, arguments, into_f64)
            return Meaning(function.build(request))
        meanings = {key: operand.meaning for key, operand in arguments.items()}
        in_prelude = self._prelude.get(name) is function
        if in_prelude:  # Here, a mistake can be shown in the user's own words.
            for key, operand in arguments.items():
                expect = operand.axes if key == "over" else operand.value
                expect()
        return self.inline(function, meanings, scope.span(call) if in_prelude else scope.call)

    def _unknown_function(self, call: ast.Call, callee: ast.Name, scope: Scope) -> CheckError:
        name, span = callee.id, scope.span(callee)
        if name == "assume":
            return CheckError("`assume` has no value", "put it on a line of its own", span)
        if name in scope.module.kernel_names:
            hint = "move what the kernels share into a helper: a `def` with no decorator"
            return CheckError(f"`{name}` is a kernel, which a spec cannot call", hint, span)
        if name in RENAMED:
            hint = f"write `{renamed(call, name)}`"
            return CheckError(f"there is no function `{name}`", hint, span)
        if name in ABSENT:
            return CheckError(f"the language has no `{name}`", None, span)
        known = chain(BUILTINS, ["assume"], self._prelude, scope.module.helpers)
        guess = None if span in self._report.found else did_you_mean(name, known)
        return CheckError(f"there is no function `{name}`", guess, span)


def _literal(expression: ast.expr) -> float | None:
    match expression:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number  # The least i64 has no positive counterpart.
    return None


def _parts(expression: ast.expr) -> list[ast.expr]:
    """The operands to evaluate before `expression`."""
    match expression:
        case ast.BinOp(left=left, right=right):
            return [left, right]
        case ast.UnaryOp(operand=operand) if _literal(expression) is None:
            return [operand]
        case ast.BoolOp(values=parts) | ast.Tuple(elts=parts):
            return parts
        case ast.Compare(left=left, comparators=rest):
            return [left, *rest]
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return [test, body, orelse]
        case ast.Call(args=positional, keywords=keywords):
            return [*positional, *(keyword.value for keyword in keywords)]
    return []


def _join_axes(operands: Sequence[Operand]) -> Meaning:
    if not operands or all(o.meaning.value and not o.meaning.axes for o in operands):
        raise CheckError("a tuple holds the names of axes", "as in `over=(..., n)`")
    axes: list[str] = []
    for operand in operands:
        for axis in operand.axes():
            if axis in axes:
                raise operand.error(f"axis `{axis}` is named twice")
            axes.append(axis)
    return Meaning(axes=tuple(axes))
