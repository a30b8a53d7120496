"""Emits a library's header: a typed function for each instance of each kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from dsl.diagnostics import Diagnostic, SpecError
from dsl.dtypes import DType
from dsl.ir import Instance, Kernel, Parameter, Role, Spec
from generators import cpp
from generators.render import render

# Names in namespace lanewise that the header or its users need to find without ambiguity.
_RUNTIME_NAMES = """Argument Array BF16 Call DType Error Executor Extents F16 Instance Kernel
Kernels Name Options Pack Packed Parameter Shape Single SingleArray Status Target Threads View
descriptors gemm math"""

_SCALAR_NAMES = {DType.F64: "float", DType.I64: "int", DType.BOOL: "bool"}


@dataclass(frozen=True)
class Overload:
    parameters: list[str]
    arguments: list[str]


@dataclass(frozen=True)
class Function:
    name: str
    doc: str
    overloads: list[Overload]


def function_name(kernel: Kernel) -> str:
    return cpp.Scope(_RUNTIME_NAMES.split()).claim(kernel.name)


def namespace_name(library: str) -> str:
    """Not just the library's name, which one of its kernels often has too."""
    return cpp.identifier(f"{library}_library")


def signature(kernel: Kernel) -> str:
    """The kernel's name and parameters, as a spec would have them."""
    return f"{kernel.name}({', '.join(map(_annotated, kernel.parameters))})"


def emit_header(specs: Sequence[Spec], library: str) -> str:
    """Raises SpecError if two kernels would get one name."""
    functions: dict[str, Function] = {}
    homes: dict[str, str] = {}
    for spec in specs:
        for kernel in spec.kernels:
            name = function_name(kernel)
            if name in functions:
                message = f"library '{library}' already has a function '{name}', from {homes[name]}"
                diagnostic = Diagnostic(kernel.span, message, "rename one of the two kernels")
                raise SpecError(spec.path, spec.lines, [diagnostic])
            doc = f"{signature(kernel)}\n\n{kernel.doc}".strip()
            overloads = [_overload(kernel, instance) for instance in kernel.instances]
            functions[name], homes[name] = Function(name, doc, overloads), spec.path
    return render(
        "library.h.j2",
        sources=", ".join(PurePath(spec.path).name for spec in specs),
        namespace=namespace_name(library),
        functions=functions.values(),
    )


def _annotated(parameter: Parameter) -> str:
    if parameter.role is Role.SCALAR:
        assert isinstance(parameter.type, DType)
        default = "" if parameter.default is None else f" = {parameter.default!r}"
        return f"{parameter.name}: {_SCALAR_NAMES[parameter.type]}{default}"
    array = f"{parameter.type}[{', '.join(parameter.axes)}]" if parameter.axes else parameter.type
    wrapper = {Role.IN: "{}", Role.OUT: "Out[{}]", Role.INOUT: "InOut[{}]"}[parameter.role]
    return f"{parameter.name}: {wrapper.format(array)}"


def _overload(kernel: Kernel, instance: Instance) -> Overload:
    scope = cpp.Scope(["options", "arguments", "kernel", *_RUNTIME_NAMES.split()])
    overload = Overload([], [])
    for parameter in kernel.parameters:
        name, dtype = scope.claim(parameter.name), instance.dtypes[parameter.name]
        element = cpp.TYPES[dtype] if parameter.is_written else f"const {cpp.TYPES[dtype]}"
        if parameter.role is Role.SCALAR:
            default = parameter.default
            initializer = "" if default is None else f" = {cpp.literal(default, dtype)}"
            overload.parameters.append(f"{cpp.TYPES[dtype]} {name}{initializer}")
            overload.arguments.append(name)
        elif parameter.axes:
            overload.parameters.append(f"const View<{element}>& {name}")
            overload.arguments.append(f"{name}.array()")
        else:
            overload.parameters.append(f"{element}& {name}")
            overload.arguments.append(f"SingleArray({name})")
    return overload
