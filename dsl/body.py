"""Checks a kernel's body for one combination of types, and finds what it stores."""

import ast
from collections.abc import Mapping

from dsl.arithmetic import Value, typed
from dsl.diagnostics import CheckError, FollowOnError, Report, listed
from dsl.dtypes import DType
from dsl.evaluator import Evaluator
from dsl.functions import Interface
from dsl.graph import Graph
from dsl.ir import LEADING, Instance, Node, Parameter, Role, Span, Store, in_order
from dsl.ops import Kind, Op
from dsl.scope import UNKNOWN, Helper, Meaning, Module, Operand, Scope


class Body:
    def __init__(
        self,
        parameters: tuple[Parameter, ...],
        variables: Mapping[str, DType],
        module: Module,
        graph: Graph,
        prelude: Mapping[str, Helper],
        report: Report,
    ) -> None:
        self._parameters = {p.name: p for p in parameters}
        self._variables = variables
        self._dtypes = {
            p.name: variables[p.type] if isinstance(p.type, str) else p.type for p in parameters
        }
        axes = dict.fromkeys(axis for p in parameters for axis in p.axes)
        self._axes = tuple(sorted(axes, key=lambda axis: axis != LEADING))
        self._graph = graph
        self._report = report
        interface = Interface(self._parameters, self._dtypes, self._axes)
        self._evaluator = Evaluator(graph, interface, prelude, report)
        self._scope = Scope(module, types=dict(variables))
        self._assigned: dict[str, ast.Assign | ast.AugAssign] = {}  # Each parameter's last.
        self._shared: dict[str, Operand] = {}  # What is added to each shared total.

    def check(self, definition: ast.FunctionDef) -> Instance:
        """The result is only meaningful if nothing was reported."""
        errors = self._report.count
        self._declare()
        for statement in definition.body:
            self._execute(statement)
        is_whole = self._report.count == errors  # No statement was skipped.
        stores = []
        for parameter in self._parameters.values():
            with self._evaluator.at(parameter.span):
                if parameter.is_written:
                    stores.append(self._store(parameter))
                elif is_whole:
                    self._check_input(parameter)
        if self._report.count == errors and not stores:
            self._report.error(
                self._scope.module.source.name_span(definition),
                f"kernel `{definition.name}` has no output",
                "declare one, as in `y: Out[f32[...]]` or `x: InOut[f32[...]]`",
            )
        self._check_assumptions()
        evaluator = self._evaluator
        assumptions = tuple(condition for condition, _ in evaluator.assumptions)
        asserts = tuple(evaluator.asserts)
        return Instance(
            self._variables, self._dtypes, tuple(stores), asserts, assumptions, evaluator.names
        )

    def _declare(self) -> None:
        for axis in self._axes:
            if axis != LEADING:
                self._scope.bind(axis, Meaning(axes=(axis,)))
        for name, parameter in self._parameters.items():
            dtype = self._dtypes[name]
            self._graph.span = parameter.span
            if parameter.role is Role.OUT:
                self._scope.unassigned.add(name)
            elif parameter.role is Role.SCALAR:
                node = self._graph.node(Op.SCALAR, (), dtype, name)
                self._scope.bind(name, Meaning(Value(node, weak=True)))
            else:
                node = self._graph.element(Op.LOAD, name, dtype, frozenset(parameter.axes))
                self._scope.bind(name, Meaning(typed(node, dtype)))

    def _execute(self, statement: ast.stmt) -> None:
        if not isinstance(statement, ast.Assign | ast.AugAssign):
            self._evaluator.execute(statement, self._scope)
            return
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = [t.id for t in targets if isinstance(t, ast.Name) and t.id in self._parameters]
        outputs = [name for name in names if self._parameters[name].is_written]
        for name in names:
            if name in self._shared:
                self._refuse_use_of_total(name, self._scope.span(statement))
        if outputs and self._adds_unordered_sum(statement):
            self._share(self._parameters[outputs[0]], statement)
        else:
            straight = isinstance(statement, ast.Assign) or isinstance(statement.op, ast.Add)
            into_f64 = straight and any(self._dtypes[name] is DType.F64 for name in outputs)
            self._evaluator.execute(statement, self._scope, into_f64)
        self._assigned.update(dict.fromkeys(names, statement))

    def _adds_unordered_sum(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.AugAssign(op=ast.Add(), value=ast.Call(func=ast.Name(id="sum")) as call):
                arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                return "sum" not in self._scope.module.helpers and any(
                    map(self._is_unordered, arguments)
                )
        return False

    def _is_unordered(self, argument: ast.expr) -> bool:
        if isinstance(argument, ast.Name):
            return self._scope.names.get(argument.id, UNKNOWN).text == "unordered"
        return isinstance(argument, ast.Constant) and argument.value == "unordered"

    def _share(self, total: Parameter, statement: ast.Assign | ast.AugAssign) -> None:
        name, span = total.name, self._scope.span(statement)
        if total.role is not Role.INOUT or self._dtypes[name] is not DType.F64:
            self._report.error(
                span,
                f"an unordered sum adds into an f64 that the caller passes, which `{name}` is not",
                f"declare `{name}: InOut[f64]`, or leave out the mode",
            )
            self._scope.bind(name, UNKNOWN)
            return
        if name in self._assigned:
            self._refuse_use_of_total(name, self._scope.span(self._assigned[name]))
        self._shared[name] = self._evaluator.evaluate(statement.value, self._scope, into_f64=True)

    def _refuse_use_of_total(self, name: str, span: Span) -> None:
        self._report.error(
            span,
            f"other threads may be adding to `{name}`, so one unordered sum must be its only use",
            'remove this use, or leave out `mode="unordered"`',
        )

    def _store(self, output: Parameter) -> Store:
        name, scope = output.name, self._scope
        statement = self._assigned.get(name)
        if statement is None:
            if scope.names.get(name) == UNKNOWN:  # Assigned by a statement that was refused.
                raise FollowOnError
            raise self._never_assigned(output)
        shared = name in self._shared
        if shared and name in scope.reads:
            self._refuse_use_of_total(name, scope.reads[name])
        meaning = self._shared[name].meaning if shared else scope.names.get(name, UNKNOWN)
        value = Operand(meaning, statement.value, scope).value()
        span = scope.span(statement)
        if extra := [a for a in self._axes if a in value.node.axes and a not in output.axes]:
            over = extra[0] if len(extra) == 1 else f"({', '.join(extra)})"
            raise CheckError(
                f"this value varies along {listed(extra)}, which `{name}` lacks",
                f"reduce it, as in `sum(x, over={over})`, or add to the axes of `{name}`",
                span,
            )
        if shared or value.weak or self._dtypes[name] is DType.BOOL:
            self._graph.span = span
            value = self._evaluator.arithmetic.cast(value, self._dtypes[name])
        return Store(name, value.node, span, shared)

    def _never_assigned(self, output: Parameter) -> CheckError:
        name = output.name
        if output.role is Role.INOUT:
            hint = "assign to it, or remove `InOut` if it is only read"
            return CheckError(f"`{name}` is declared `InOut` but never assigned", hint)
        return CheckError(
            f"output `{name}` is never assigned", "assign to it, or remove the parameter"
        )

    def _check_input(self, parameter: Parameter) -> None:
        """An input's name may be rebound, but if nothing reads it a store was surely meant."""
        name = parameter.name
        if name in self._assigned and name not in self._scope.reads:
            form = f"InOut[{parameter.type}]" if parameter.role is Role.SCALAR else "InOut"
            raise CheckError(
                f"`{name}` is an input, so this assignment has no effect",
                f"to write to it, declare it `{form}`",
                self._scope.span(self._assigned[name]),
            )

    def _check_assumptions(self) -> None:
        reduced: set[Node] = set()
        for node in in_order(condition.holds for condition, _ in self._evaluator.assumptions):
            if node.op.kind is Kind.REDUCER or not reduced.isdisjoint(node.args):
                reduced.add(node)
        for condition, span in self._evaluator.assumptions:
            if condition.holds in reduced:
                hint = "state what holds for each element, as in `assume(x >= 0)`"
                self._report.error(span, "`assume` cannot depend on a reduction", hint)
