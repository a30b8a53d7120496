"""The examples and tables of the docs, checked against the front end."""

import ast
import re
import textwrap
from pathlib import Path

import pytest

import dsl.limits
import dsl.plan
from dsl.frontend import parse, prelude
from dsl.functions import BUILTINS, CONSTANTS
from tests.dsl.support import OPERANDS, node_of

PAGES = {
    p: p.read_text(encoding="utf-8") for p in [*Path().glob("*.md"), *Path("docs").glob("*.md")]
}
LANGUAGE = PAGES[Path("docs/language.md")]
_DECORATOR = re.compile(r"^\s*@kernel", re.MULTILINE)


def specs():
    """Each Python block that is a spec, and each spec that such a block has in a string."""
    for path, page in PAGES.items():
        for block in re.finditer(r"^( *)```python\n(.*?)^\1```", page, re.MULTILINE | re.DOTALL):
            code = textwrap.dedent(block[2])
            if not _DECORATOR.search(code):
                continue
            constants = (n.value for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Constant))
            quoted = [text for text in constants if _DECORATOR.search(str(text))]
            line = page.count("\n", 0, block.start()) + 1
            yield from (pytest.param(text, id=f"{path}:{line}") for text in quoted or [code])


def rows(page, *last_headings):
    """The rows, as lists of cells, of the tables whose last columns have these headings."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        headings, _, *body = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in table.splitlines()
        )
        if tuple(headings[-len(last_headings) :]) == last_headings:
            found += body
    assert found
    return found


EXAMPLES = [
    (example, result.strip("`"))
    for *_, examples, result in rows(LANGUAGE, "Examples", "Result")
    for example in re.findall("`(.*?)`", examples)
]


@pytest.mark.parametrize("text", list(specs()))
def test_example_specs_are_valid(text):
    assert parse(text, "example.kernel").kernels


def test_operands():
    for name, declared, value_type in rows(LANGUAGE, "Declared as", "Value type"):
        assert OPERANDS[name.strip("`")] == declared.strip("`")
        assert str(node_of(name.strip("`")).type) == value_type.strip("`")


@pytest.mark.parametrize(("example", "result"), EXAMPLES)
def test_result_types(example, result):
    assert str(node_of(example).type) == result


def test_every_function_has_an_example():
    shown = {word for example, _ in EXAMPLES for word in re.findall(r"\w+", example)}
    assert {*BUILTINS, *CONSTANTS, *prelude()} - shown == set()


@pytest.mark.parametrize(
    ("heading", "module"), [("Limit", dsl.limits), ("Limit of a plan", dsl.plan)]
)
def test_limits(heading, module):
    documented = [int(most.replace(",", "")) for _, most in rows(LANGUAGE, heading, "Most")]
    assert documented == [value for name, value in vars(module).items() if name.startswith("MAX_")]


def test_rounding():
    for row in rows(PAGES[Path("docs/numerics.md")], "Value", "Type", "Result"):
        value, dtype, result = (cell.strip("`") for cell in row)
        assert node_of(f"{dtype}({value})").attr == float(result)
