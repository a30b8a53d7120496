"""A kernel's signature in Python, for its function and for its stub."""

import inspect
from collections.abc import Iterable

Row = tuple[str, str, str, float | None]  # A parameter's name, role, element type and default.

_SCALAR_TYPES = {"f64": float, "i64": int, "bool": bool}


def python_signature(rows: Iterable[Row]) -> inspect.Signature:
    """The spec's parameters, then the two options, which yield their names to a parameter."""
    empty = inspect.Parameter.empty
    parameters: list[inspect.Parameter] = []
    for name, role, dtype, fallback in rows:
        default: object = fallback
        if fallback is None and role != "out":
            # Python has no way to write a required parameter after an optional one.
            default = ... if parameters and parameters[-1].default is not empty else empty
        annotation = _SCALAR_TYPES[dtype] if role == "scalar" else empty
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    for option in ("out_dtype", "variant"):
        while any(parameter.name == option for parameter in parameters):
            option += "_"
        parameters.append(inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=None))
    return inspect.Signature(parameters)
