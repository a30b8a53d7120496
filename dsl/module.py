"""Checks the top level of a spec: its constants, helpers and kernels."""

import ast
from collections.abc import Iterator, Mapping

from dsl.body import Body
from dsl.diagnostics import CheckError, Report, printable
from dsl.dtypes import DType
from dsl.evaluator import Evaluator
from dsl.functions import NO_KERNEL, UNTYPED
from dsl.graph import Graph, known_number
from dsl.ir import Instance, Kernel, Parameter, Span
from dsl.mistakes import unsupported_statement
from dsl.scope import UNKNOWN, Helper, Module, Scope
from dsl.signature import Combination, Signature, defaults_of, plain_parameters
from dsl.source import Source


class ModuleChecker:
    def __init__(self, source: Source, prelude: Mapping[str, Helper], report: Report) -> None:
        self.module = Module(source)
        self._source = source
        self._prelude = prelude
        self._report = report
        self._constants = Graph()
        self._evaluator = Evaluator(self._constants, NO_KERNEL, prelude, report)
        self._untyped = Evaluator(Graph(self._constants), UNTYPED, prelude, report)
        self._kernels: dict[str, ast.FunctionDef] = {}

    def declare(self, tree: ast.Module) -> None:
        """Finds the functions, evaluates the constants, and checks the helpers."""
        for statement in tree.body:
            if isinstance(statement, ast.FunctionDef):
                self._declare_function(statement)
        for statement in tree.body:
            if not isinstance(statement, ast.FunctionDef):
                with self._evaluator.at(self._source.span(statement)):
                    self._define_constant(statement)
        # Even a helper that nothing calls gets every check that needs no types.
        for helper in self.module.helpers.values():
            self._untyped.inline(helper, dict.fromkeys(helper.parameters, UNKNOWN), None)

    def kernels(self) -> Iterator[Kernel]:
        """Checks each kernel, and yields those that have no error."""
        for name, definition in self._kernels.items():
            errors = self._report.count
            signature = Signature(definition, self._source, self._report, self._default)
            if self._report.count > errors:
                self._check_without_types(definition)
                continue
            parameters = tuple(signature.parameters)
            instances = tuple(
                self._instance(definition, parameters, types) for types in signature.combinations
            )
            if self._report.count == errors:
                lines = (ast.get_docstring(definition) or "").split("\n")
                doc = "\n".join(printable(line).rstrip() for line in lines).strip()
                yield Kernel(name, doc, parameters, instances, self._source.name_span(definition))

    def _instance(
        self, definition: ast.FunctionDef, parameters: tuple[Parameter, ...], types: Combination
    ) -> Instance:
        graph = Graph(self._constants)
        body = Body(parameters, types, self.module, graph, self._prelude, self._report)
        return body.check(definition)

    def _declare_function(self, definition: ast.FunctionDef) -> None:
        name, span = definition.name, self._source.name_span(definition)
        if name in (self._kernels if definition.decorator_list else self.module.helpers):
            self._refuse_second(name, span)
        elif definition.decorator_list:
            self._kernels[name] = definition
            self.module.kernel_names.add(name)
        else:
            args = plain_parameters(definition, self._source, self._report)
            parameters = tuple(arg.arg for arg in args)
            helper = Helper(definition, self.module, parameters, defaults_of(definition))
            self.module.helpers[name] = helper
            if not any(isinstance(node, ast.Return) for node in ast.walk(definition)):
                hint = "end it with `return`, or put `@kernel` above it"
                self._report.error(span, f"helper `{name}` returns nothing", hint)

    def _refuse_second(self, name: str, span: Span) -> None:
        self._report.error(span, f"`{name}` is defined twice", "rename one of them")

    def _define_constant(self, statement: ast.stmt) -> None:
        constants = self.module.constants
        match statement:
            case ast.Expr(value=ast.Constant(value=str())):
                pass
            case ast.Assign(targets=[ast.Name(id=name) as target], value=value):
                operand = self._evaluator.evaluate(value, Scope(self.module))
                if name in constants:
                    self._refuse_second(name, self._source.span(target))
                constants[name] = UNKNOWN
                operand.value()
                constants[name] = operand.meaning
                if self._evaluator.asserts:
                    self._evaluator.asserts.clear()
                    raise CheckError(
                        "a constant cannot call a helper that has an `assert`",
                        "call it in the kernel, where each call checks it",
                    )
            case _:
                self._evaluator.forget(statement, Scope(self.module, constants))
                if isinstance(statement, ast.Import | ast.ImportFrom | ast.AnnAssign):
                    raise unsupported_statement(statement)
                raise CheckError(
                    "the top level of a spec holds only constants, helpers and kernels",
                    "a constant is written `NAME = 1.5`",
                )

    def _default(self, syntax: ast.expr) -> float:
        operand = self._evaluator.evaluate(syntax, Scope(self.module))
        number = known_number(operand.value().node)
        if number is None:
            message = "a default must be a literal, or a constant that names one"
            raise operand.error(message, "write out its value, or compute it in the kernel")
        return number

    def _check_without_types(self, definition: ast.FunctionDef) -> None:
        """Finds what it can in the body of a kernel whose signature is wrong."""
        scope = Scope(self.module)
        for part in (definition.args, *definition.decorator_list):
            for node in ast.walk(part):
                match node:
                    case ast.arg(arg=name) | ast.Name(id=name):
                        scope.bind(name, UNKNOWN)
                    case ast.keyword(arg=str(name)):
                        scope.types[name] = DType.F32
        for statement in definition.body:
            self._untyped.execute(statement, scope)
