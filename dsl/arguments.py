"""Matches a call's arguments to a function's parameters."""

import ast
from collections.abc import Collection, Sequence

from dsl.diagnostics import CheckError, FollowOnError, did_you_mean, listed
from dsl.scope import UNKNOWN, Operand, Scope

_OVER_HINT = "name the axis: `over=n` for `x: f32[..., n]`, or `over=...` for the leading axes"
_KEYWORD_HINTS = {
    "axis": _OVER_HINT,
    "dim": _OVER_HINT,
    "keepdims": "leave it out: values broadcast by axis name",
    "keepdim": "leave it out: values broadcast by axis name",
    "dtype": "cast the operand, as in `f64(x)`",
    "out": "assign the result to the output",
}


def match_arguments(
    name: str,
    parameters: Sequence[str],
    optional: Collection[str],
    call: ast.Call,
    operands: Sequence[Operand],
    scope: Scope,
) -> dict[str, Operand]:
    """`operands` are the positional arguments, then the keywords'. The result is in order."""
    count = len(call.args)
    if name in ("max", "min") and "over" in parameters and count > 1:
        _refuse_pairwise(name, operands[1])
    if count > len(parameters):
        takes = f"{len(parameters)} argument{'' if len(parameters) == 1 else 's'}"
        raise CheckError(f"`{name}` takes {takes}, not {count}", _usage(name, parameters, optional))
    matched = dict(zip(parameters, operands[:count], strict=False))
    for keyword, operand in zip(call.keywords, operands[count:], strict=True):
        key, span = keyword.arg, scope.span(keyword)
        if key is None:
            raise CheckError("arguments cannot be unpacked", None, span)
        if key not in parameters:
            hint = _KEYWORD_HINTS.get(key) if "over" in parameters else None
            hint = hint or did_you_mean(key, parameters) or _usage(name, parameters, optional)
            raise CheckError(f"`{name}` has no parameter `{key}`", hint, span)
        if key in matched:
            raise CheckError(f"`{key}` is given twice", None, span)
        matched[key] = operand
    if missing := [p for p in parameters if p not in matched and p not in optional]:
        hint = _OVER_HINT if missing == ["over"] else _usage(name, parameters, optional)
        raise CheckError(f"this call of `{name}` lacks {listed(missing)}", hint)
    return {p: matched[p] for p in parameters if p in matched}


def _refuse_pairwise(name: str, second: Operand) -> None:
    if second.meaning == UNKNOWN:
        raise FollowOnError
    if not second.meaning.axes:
        raise CheckError(
            f"`{name}` reduces one value over an axis",
            f"to compare two values, write `{name}imum(a, b)`",
        )


def _usage(name: str, parameters: Sequence[str], optional: Collection[str]) -> str:
    return f"write `{name}({', '.join(p for p in parameters if p not in optional)})`"
