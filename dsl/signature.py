"""Reads a kernel's decorators and parameters."""

import ast
import itertools
from collections.abc import Callable, Collection

from dsl.diagnostics import CheckError, Report, did_you_mean, listed
from dsl.dtypes import DType
from dsl.ir import LEADING, Parameter, Role
from dsl.limits import MAX_COMBINATIONS, MAX_NAMED_AXES, MAX_PARAMETERS
from dsl.source import Located, Source

Combination = dict[str, DType]

_ELEMENT_TYPES = {dtype.value: dtype for dtype in DType}
_SCALAR_TYPES = {"float": DType.F64, "int": DType.I64, "bool": DType.BOOL}
_ROLES = {"Out": Role.OUT, "InOut": Role.INOUT}
_OTHER_SPELLINGS = {
    **{f"{word}{t.bits}": t for word in ("float", "fp") for t in (DType.F64, DType.F32, DType.F16)},
    **{t.value.replace("i", "int").replace("u", "uint"): t for t in DType if t.is_integer},
    "bfloat16": DType.BF16,
    "double": DType.F64,
    "float": DType.F64,
    "half": DType.F16,
    "int": DType.I64,
}
_FORMS = "write `f32[..., n]`, `Out[f32[..., n]]`, `InOut[f32[..., n]]`, `float`, `int` or `bool`"


def plain_parameters(definition: ast.FunctionDef, source: Source, report: Report) -> list[ast.arg]:
    """The parameters of a kernel or helper, all of which must be of the ordinary kind."""
    args = definition.args
    for arg in filter(None, [*args.posonlyargs, args.vararg, *args.kwonlyargs, args.kwarg]):
        report.error(source.span(arg), "a parameter list has no `*`, `**` or `/`", "remove it")
    parameters = [*args.posonlyargs, *args.args]
    if len(parameters) > MAX_PARAMETERS:
        message = f"`{definition.name}` has more than {MAX_PARAMETERS} parameters"
        report.error(source.span(parameters[MAX_PARAMETERS]), message)
    seen = set()
    for arg in parameters:
        if arg.arg in seen:
            report.error(source.span(arg), f"there are two parameters named `{arg.arg}`")
        seen.add(arg.arg)
    return parameters


def defaults_of(definition: ast.FunctionDef) -> dict[str, ast.expr]:
    args = definition.args
    last_first = zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False)
    return {arg.arg: default for arg, default in last_first}


class Signature:
    """A kernel's parameters and type combinations; complete only if nothing was reported."""

    def __init__(
        self,
        definition: ast.FunctionDef,
        source: Source,
        report: Report,
        number: Callable[[ast.expr], float],
    ) -> None:
        """`number` evaluates a default."""
        self._source = source
        self._report = report
        self._number = number
        self._variables: dict[str, ast.keyword] = {}
        self._named_axes: set[str] = set()
        self._combinations: dict[tuple[DType, ...], Combination] = {}
        self.parameters: list[Parameter] = []
        errors = report.count
        for decorator in definition.decorator_list:
            with self._report.at(source.span(decorator)):
                self._read_decorator(decorator, definition.decorator_list[0])
        defaults = defaults_of(definition)
        for arg in plain_parameters(definition, source, report)[:MAX_PARAMETERS]:
            with self._report.at(source.span(arg)):
                self._read_parameter(arg, defaults.get(arg.arg))
        if (returns := definition.returns) and source.text(returns) != "None":
            hint = "add a parameter declared `Out`"
            report.error(source.span(returns), "a kernel returns nothing", hint)
        if report.count == errors:
            self._check_variables_used()

    @property
    def combinations(self) -> list[Combination]:
        return list(self._combinations.values())

    def _error(self, where: Located, message: str, hint: str | None = None) -> CheckError:
        return CheckError(message, hint, self._source.span(where))

    def _read_decorator(self, decorator: ast.expr, first: ast.expr) -> None:
        keywords = decorator.keywords if isinstance(decorator, ast.Call) else []
        expected = [k.arg for k in first.keywords if k.arg] if isinstance(first, ast.Call) else []
        self._variables.update({keyword.arg: keyword for keyword in keywords if keyword.arg})
        match decorator:
            case ast.Name(id="kernel") | ast.Call(func=ast.Name(id="kernel"), args=[]):
                pass
            case _:
                hint = "write `@kernel`, or `@kernel(T=[f32, f16])`"
                raise CheckError("this is not a kernel's decorator", hint)
        choices: dict[str, list[DType]] = {}
        for keyword in keywords:
            name = keyword.arg
            if not name or name in choices or name in _ELEMENT_TYPES | _SCALAR_TYPES | _ROLES:
                raise self._error(keyword, "a type variable needs a name of its own, such as `T`")
            choices[name] = self._read_choices(name, keyword.value)
        if decorator is not first and set(choices) != set(expected):
            hint = f"the first has {listed(expected) if expected else 'none'}"
            raise CheckError("stacked decorators must have the same type variables", hint)
        if len(choices) > MAX_PARAMETERS:
            raise CheckError(f"this kernel has more than {MAX_PARAMETERS} type variables")
        names = list(dict.fromkeys(expected))
        for dtypes in itertools.product(*(choices[name] for name in names)):
            self._report.step(self._source.span(decorator))
            self._combinations[dtypes] = dict(zip(names, dtypes, strict=True))
            if len(self._combinations) > MAX_COMBINATIONS:
                raise CheckError(
                    f"this kernel has more than {MAX_COMBINATIONS} type combinations",
                    "stack decorators to list only those that you need",
                )

    def _read_choices(self, name: str, choices: ast.expr) -> list[DType]:
        if not isinstance(choices, ast.List | ast.Tuple) or not choices.elts:
            hint = f"as in `{name}=[f32, f16]`"
            raise self._error(choices, f"`{name}` needs a list of element types", hint)
        return list(dict.fromkeys(_ELEMENT_TYPES[self._type_name(e, ())] for e in choices.elts))

    def _type_name(self, syntax: ast.expr, variables: Collection[str]) -> str:
        name = self._source.brief(syntax, "") if not isinstance(syntax, ast.Name) else syntax.id
        if isinstance(syntax, ast.Name) and (name in _ELEMENT_TYPES or name in variables):
            return name
        if spelling := _OTHER_SPELLINGS.get(name.rpartition(".")[2]):
            hint = f"write `{spelling}`"
        elif len(name) == 1 and name.isupper():
            hint = f"declare a type variable with `@kernel({name}=[f32, f16])`"
        else:
            guess = did_you_mean(name, [*variables, *_ROLES, *_SCALAR_TYPES])
            hint = guess or f"the element types are {' '.join(_ELEMENT_TYPES)}"
        raise self._error(syntax, f"{f'`{name}`' if name else 'this'} is not an element type", hint)

    def _read_parameter(self, arg: ast.arg, default: ast.expr | None) -> None:
        name, annotation, span = arg.arg, arg.annotation, self._source.span(arg)
        if annotation is None:
            raise CheckError(f"parameter `{name}` has no type", _FORMS)
        if isinstance(annotation, ast.Name) and annotation.id in _SCALAR_TYPES:
            value = self._read_default(default, annotation.id) if default else None
            dtype = _SCALAR_TYPES[annotation.id]
            self.parameters.append(Parameter(name, Role.SCALAR, dtype, (), span, value))
            return
        role = Role.IN
        match annotation:
            case ast.Subscript(value=ast.Name(id=word), slice=inner) if word in _ROLES:
                role, annotation = _ROLES[word], inner
            case ast.Name(id=word) if word in _ROLES:
                raise self._error(annotation, f"`{word}` needs a type", f"write `{word}[f32[...]]`")
        element = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        type_name = self._type_name(element, self._variables)
        axes = self._read_axes(annotation.slice) if isinstance(annotation, ast.Subscript) else ()
        if default:
            hint = "a scalar is declared `float`, `int` or `bool`"
            raise self._error(default, f"`{name}` is an array, so it cannot have a default", hint)
        element_type = _ELEMENT_TYPES.get(type_name, type_name)
        self.parameters.append(Parameter(name, role, element_type, axes, span))

    def _read_default(self, default: ast.expr, kind: str) -> bool | int | float:
        number = self._number(default)
        if kind == "float" and not isinstance(number, bool):
            return float(number)
        if type(number).__name__ != kind:
            raise self._error(default, f"the default {number} is not of type `{kind}`")
        return number

    def _read_axes(self, subscript: ast.expr) -> tuple[str, ...]:
        axes: list[str] = []
        for item in subscript.elts if isinstance(subscript, ast.Tuple) else [subscript]:
            if isinstance(item, ast.Constant) and item.value is Ellipsis:
                if axes:
                    raise self._error(item, "`...` stands for the leading axes, so must come first")
                axes.append(LEADING)
                continue
            if not isinstance(item, ast.Name):
                hint = "write `f32[m, n]`; `assert size(n) == 3` fixes a size"
                raise self._error(item, "an axis is a name or `...`", hint)
            if item.id in axes:
                hint = "use two names, and `assert size(m) == size(n)`"
                raise self._error(item, f"axis `{item.id}` appears twice in one array", hint)
            if item.id not in self._named_axes and len(self._named_axes) == MAX_NAMED_AXES:
                message = f"this kernel has more than {MAX_NAMED_AXES} named axes"
                raise self._error(item, message, "`...` stands for any number of leading axes")
            self._named_axes.add(item.id)
            axes.append(item.id)
        return tuple(axes)

    def _check_variables_used(self) -> None:
        used = {parameter.type for parameter in self.parameters}
        for name, keyword in self._variables.items():
            if name not in used:
                message = f"no parameter has the type `{name}`"
                self._report.error(self._source.span(keyword), message, "use it or remove it")
