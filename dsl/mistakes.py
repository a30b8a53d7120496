"""What to tell someone who writes Python or NumPy that the language lacks."""

import ast

from dsl.diagnostics import CheckError
from dsl.functions import BUILTINS, CONSTANTS
from dsl.source import Source

_NO_LOOPS = "an operation applies to every element: write `y = 2 * x`, or `sum(x, over=n)`"
_MODULES = ("np", "numpy", "math", "torch", "jnp", "F", "scipy")

# What other libraries' names are called here.
RENAMED = {
    "absolute": "abs(x)",
    "amax": "max(x, over=n)",
    "amin": "min(x, over=n)",
    "arange": "index(n)",
    "astype": "f32(x)",
    "clip": "clamp(x, lo, hi)",
    "dot": "sum(a * b, over=k)",
    "fabs": "abs(x)",
    "float": "f32(x)",
    "float16": "f16(x)",
    "float32": "f32(x)",
    "float64": "f64(x)",
    "int": "i64(x)",
    "isinf": "abs(x) == inf",
    "len": "size(n)",
    "log2": "log(x) / log(2)",
    "log10": "log(x) / log(10)",
    "log_softmax": "x - logsumexp(x, over=n)",
    "matmul": "sum(a * b, over=k)",
    "pow": "a ** b",
    "power": "a ** b",
    "range": "index(n)",
    "rint": "round(x)",
    "shape": "size(n)",
    "square": "x ** 2",
    "tan": "sin(x) / cos(x)",
    "trunc": "copysign(floor(abs(x)), x)",
    "u32": "x & 0xFFFFFFFF",
    "var": "mean((x - mean(x, over=n)) ** 2, over=n)",
}


# Functions with no counterpart here, for which a like-named one would be a wrong suggestion.
ABSENT = ("asin", "atan", "atan2", "cosh", "cumprod", "cumsum", "prod", "sinh", "sort")


def renamed(call: ast.Call, name: str) -> str:
    """How to write a call of a function in RENAMED."""
    match name, call.args:
        case "float", [ast.Constant(value="inf" | "-inf" | "nan" as text)]:
            return text
    return RENAMED[name]


def unsupported_statement(statement: ast.stmt) -> CheckError:
    match statement:
        case ast.For() | ast.While() | ast.AsyncFor():
            return CheckError("a spec has no loops", _NO_LOOPS)
        case ast.If() | ast.Match():
            hint = "choose between values: `y = where(x > 0, a, b)`, or `y = a if flag else b`"
            return CheckError("a spec has no branching statements", hint)
        case ast.Import() | ast.ImportFrom():
            return CheckError("a spec has no imports", "`exp`, `sum` and the rest are built in")
        case ast.Return():
            return CheckError("a kernel returns nothing", "assign to a parameter declared `Out`")
        case ast.FunctionDef():
            return CheckError("functions cannot be nested", "move it to the top level of the file")
        case ast.AnnAssign():
            return CheckError("only parameters have annotations", "to convert, write `f32(x)`")
        case ast.Expr():
            return CheckError("this value is not used", "assign it to a name")
    return CheckError("this kind of statement is not part of the language")


def unsupported_target(target: ast.expr, source: Source) -> CheckError:
    if isinstance(target, ast.Subscript):
        hint = f"assign the whole array, as in `{source.brief(target.value, 'y')} = 2 * x`"
        return CheckError("arrays are not indexed", hint)
    return CheckError("only a name can be assigned", "write one assignment for each name")


def unsupported_expression(expression: ast.expr, source: Source) -> CheckError:
    match expression:
        case ast.Subscript(value=ast.Attribute() as attribute):
            return unsupported_expression(attribute, source)
        case ast.Subscript(value=array):
            hint = (
                f"write `{source.brief(array, 'x')}` for every element, or `take(table, i, over=n)`"
                " for a lookup; the caller passes a view for a slice"
            )
            return CheckError("arrays are not indexed", hint)
        case ast.Attribute(value=ast.Name(id=module), attr=name) if module in _MODULES:
            known = name in BUILTINS or name in CONSTANTS
            spelling = name if known else RENAMED.get(name)
            hint = f"write `{spelling}`" if spelling else "functions are built in, with no prefix"
            return CheckError(f"a spec cannot use `{module}`", hint)
        case ast.Attribute(value=owner, attr=name):
            return CheckError(
                f"values have no attributes, such as `.{name}`", _method(owner, name, source)
            )
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
            return CheckError("a spec has no loops", _NO_LOOPS)
        case ast.Lambda():
            return CheckError("a spec has no lambdas", "define a helper with `def`")
        case ast.List():
            return CheckError("a spec has no lists", "several axes are a tuple: `over=(m, n)`")
        case ast.Constant(value=None):
            return CheckError(
                "`None` is not a value", "for leading axes write `over=...`, and for no limit `inf`"
            )
    return CheckError("this kind of expression is not part of the language")


def _method(owner: ast.expr, name: str, source: Source) -> str | None:
    if name == "T":
        return "values broadcast by axis name, so none needs transposing"
    if name == "size" or name in RENAMED:
        return f"write `{RENAMED.get(name, 'size(n)')}`"
    if name not in BUILTINS:
        return None
    rest = ["over=n" if p == "over" else p for p in BUILTINS[name].parameters[1:] if p != "mode"]
    return f"write `{name}({', '.join([source.brief(owner, 'x'), *rest])})`"
