"""What the front end's tests share: small specs, and an interpreter of the IR on NumPy."""

import math

import numpy as np
import pytest

from dsl.diagnostics import SpecError
from dsl.dtypes import DType
from dsl.frontend import parse
from dsl.ir import in_order
from dsl.ops import Kind, Op

# The operands of the tables in docs/language.md.
OPERANDS = {
    "x": "f32[n]",
    "half": "f16[n]",
    "double": "f64[n]",
    "byte": "u8[n]",
    "short": "u16[n]",
    "i": "i32[n]",
    "long": "i64[n]",
    "mask": "bool[n]",
    "table": "bf16[rows]",
    "scale": "float",
    "k": "int",
    "flag": "bool",
}


def kernel_text(body, parameters="x: f32[n], y: Out[f32[n]]", decorator="@kernel"):
    lines = [decorator, f"def f({parameters}):", *(f"    {line}" for line in body.split("\n"))]
    return "\n".join(lines) + "\n"


def instance(body, outputs="y: Out[f32[n]]"):
    """Checks a kernel that has OPERANDS as its inputs."""
    inputs = ", ".join(f"{name}: {declared}" for name, declared in OPERANDS.items())
    return parse(kernel_text(body, f"{inputs}, {outputs}"), "test.kernel").kernels[0].instances[0]


def node_of(expression):
    """The node of an expression of OPERANDS, before any store has converted it."""
    names = instance(f"result = {expression}\ny = 0").names
    return next(node for node, name in names.items() if name == "result")


def messages(text):
    with pytest.raises(SpecError) as caught:
        parse(text, "test.kernel")
    return [diagnostic.message for diagnostic in caught.value.diagnostics]


def outline(spec):
    """All of a spec that generated code depends on, positions aside."""

    def graph(roots):
        numbers = {node: number for number, node in enumerate(in_order(roots))}
        return [(n.op, n.type, repr(n.attr), [numbers[a] for a in n.args]) for n in numbers]

    return [
        (
            kernel.name,
            kernel.doc,
            [(p.name, p.role, p.type, p.axes, p.default) for p in kernel.parameters],
            graph(store.value for store in i.stores),
            [(c.text, graph([c.holds])) for c in i.asserts + i.assumptions],
        )
        for kernel in spec.kernels
        for i in kernel.instances
    ]


_NUMPY_TYPES = {
    DType.F32: np.float32,
    DType.F64: np.float64,
    DType.I32: np.int32,
    DType.I64: np.int64,
    DType.BOOL: np.bool_,
}
_FUNCTIONS = {
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: np.divide,
    Op.NEG: np.negative,
    Op.POW: np.power,
    Op.FLOOR_DIV: np.floor_divide,
    Op.SHIFT_LEFT: np.left_shift,
    Op.SHIFT_RIGHT: np.right_shift,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
    Op.NOT: np.invert,
    Op.EQ: np.equal,
    Op.NE: np.not_equal,
    Op.LT: np.less,
    Op.LE: np.less_equal,
    Op.IS_FINITE: np.isfinite,
    Op.NORMAL_CDF: np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2, otypes=[np.float64]),
    Op.GATE: lambda x, z: x / (1 + np.exp(-np.longdouble(z))),
    Op.ERFC: np.vectorize(math.erfc, otypes=[np.float64]),
}


def interpret(root, **inputs):
    """Evaluates a node on vectors, in the types that the front end chose for each operation."""
    values = {}
    for node in in_order([root]):
        args = [values[arg] for arg in node.args]
        with np.errstate(all="ignore"):
            if node.op is Op.CONST:
                value = node.attr
            elif node.op in (Op.LOAD, Op.SCALAR):
                value = inputs[node.attr]
            elif node.op in (Op.SIZE, Op.INDEX):
                size = max(np.size(array) for array in inputs.values())
                value = size if node.op is Op.SIZE else np.arange(size)
            elif node.op is Op.CAST:
                saturates = node.attr.is_integer and node.args[0].type is not DType.BOOL
                value = np.clip(np.int64(args[0]), *node.attr.limits) if saturates else args[0]
            else:
                assert node.op.kind is not Kind.LEAF
                value = (_FUNCTIONS.get(node.op) or getattr(np, node.op.label))(*args)
            values[node] = np.asarray(value).astype(_NUMPY_TYPES[node.type])
    return values[root]
