"""Whatever the text, `parse` gives positioned errors or well-typed IR, and nothing else."""

import ast
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from dsl.diagnostics import SpecError
from dsl.dtypes import DType
from dsl.frontend import parse, prelude
from dsl.functions import BUILTINS
from dsl.ir import in_order
from dsl.ops import Kind, Op
from tests.dsl.golden import DIRECTORY
from tests.dsl.support import OPERANDS, kernel_text

SEEDS = [
    re.findall(r"\w+|\.\.\.|\s+|.", path.read_text(encoding="utf-8"))
    for directory in (Path("dsl/kernels"), DIRECTORY)
    for path in sorted(directory.glob("*.kernel"))
]
TOKENS = sorted({token for seed in SEEDS for token in seed} | {"\0", "\r", "\\", "\ud800", "**"})
FUZZ = settings(max_examples=400, derandomize=True, deadline=None)

FLOAT_ONLY = {Op.DIV, Op.SQRT, Op.FMA, Op.EXP, Op.LOG, Op.FLOOR, Op.COPY_SIGN, Op.IS_NAN}
NEVER_FLOAT = {Op.FLOOR_DIV, Op.MOD, Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.AND, Op.OR, Op.XOR, Op.NOT}
ON_MASKS = {Op.CAST, Op.WHERE, Op.AND, Op.OR, Op.XOR, Op.NOT}


def check_node(node):
    assert node.type is node.type.value_type
    assert (node.bounds is not None) == node.type.is_integer
    assert not (node.uniform and node.axes)
    if node.bounds:
        lowest, highest = node.type.limits
        assert lowest <= node.bounds[0] <= node.bounds[1] <= highest
    if node.op is Op.CONST:
        assert type(node.attr) is (float if node.type.is_float else int if node.bounds else bool)
    if not node.args:
        return
    chooses = node.op is Op.WHERE
    assert not chooses or node.args[0].type is DType.BOOL
    (operand_type,) = {arg.type for arg in node.args[chooses:]}
    assert operand_type is not DType.BOOL or node.op in ON_MASKS
    assert node.op not in (NEVER_FLOAT if operand_type.is_float else FLOAT_ONLY)
    if node.op.kind is Kind.ELEMENTWISE:
        assert node.type is (node.attr.value_type if node.op is Op.CAST else operand_type)


def check(text):
    try:
        spec = parse(text, "fuzz.kernel")
    except SpecError as error:
        assert re.match(r"fuzz\.kernel:\d+:\d+: error: ", str(error))
        for diagnostic in error.diagnostics:
            span = diagnostic.span
            assert 1 <= span.line <= span.end_line <= len(error.lines)
            assert 0 <= span.column <= len(error.lines[span.line - 1])
        return
    definitions = ast.parse("\n".join(spec.lines)).body
    assert len(spec.kernels) == sum(bool(getattr(d, "decorator_list", ())) for d in definitions)
    for kernel in spec.kernels:
        for instance in kernel.instances:
            outputs = [p.name for p in kernel.parameters if p.is_written]
            assert [store.parameter for store in instance.stores] == outputs
            for node in in_order(store.value for store in instance.stores):
                check_node(node)


@FUZZ
@given(st.randoms(use_true_random=True))
def test_mutated_specs(random):
    tokens = list(random.choice(SEEDS))
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        # Mostly a word for a word, as that gets past Python's parser.
        alike = [token for token in TOKENS if token.isidentifier() == tokens[at].isidentifier()]
        new = random.choice(alike if random.random() < 0.8 else TOKENS)
        tokens[at] = random.choice([new, new, new, "", tokens[at] + new])
    check("".join(tokens))


LEAVES = [*OPERANDS, "0", "2", "-1", "0.5", "-0.0", "True", "inf", "size(n)", "index(n)"]
LEAVES += ["where(mask, 0.5, scale)", "where(mask, 1, k)", "mask", "x > 0"]
SYMBOLS = ["+", "-", "*", "/", "**", "//", "%", "<<", ">>", "&", "|", "^", "<", "==", "and"]
FUNCTIONS = {name: f.parameters for name, f in {**BUILTINS, **prelude()}.items()}


def expression(random, depth):
    if depth == 0 or random.random() < 0.15:
        return f"({random.choice(LEAVES)})"
    a, b = expression(random, depth - 1), expression(random, depth - 1)
    name = random.choice(sorted(FUNCTIONS))
    fixed = {"over": "n", "axis": "n", "mode": '"exact"', "condition": f"{b} > 0"}
    arguments = [fixed.get(p) or expression(random, depth - 1) for p in FUNCTIONS[name]]
    call = f"{name}({', '.join(arguments)})"
    return random.choice([call, call, f"({a} {random.choice(SYMBOLS)} {b})", f"(-{a})"])


@FUZZ
@given(st.randoms(use_true_random=True), st.sampled_from(DType))
def test_random_expressions(random, dtype):
    inputs = ", ".join(f"{name}: {declared}" for name, declared in OPERANDS.items())
    check(kernel_text(f"y = {expression(random, 3)}", f"{inputs}, y: Out[{dtype}[n, rows]]"))


@FUZZ
@given(st.text())
def test_any_text(text):
    check(text)
