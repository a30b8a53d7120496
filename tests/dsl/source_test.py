"""A file as people really save it reads like a clean one."""

import pytest

from dsl.diagnostics import SpecError
from dsl.frontend import load, parse
from tests.dsl.support import kernel_text, outline

CLEAN = '''\
@kernel(T=[f32, f16])
def scaled(x: T[..., n], y: Out[T[..., n]], by: float = 2):
    """Scales.

    y = x * by
    """
    assert (by > 0  # comment
            and by < 9), "out of range"
    y = x * by  # comment
'''

VARIANTS = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace("    ", "\t"),
    "non_ascii": CLEAN.replace("comment", "größe 重み \u2028 \x0c \x85 🙂"),
    "coding_line": "# -*- coding: latin-1 -*-\n" + CLEAN,
    "no_last_newline": CLEAN.rstrip(),
    "trailing_spaces": CLEAN.replace("\n", "  \n"),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_give_the_same_ir(text, tmp_path):
    path = tmp_path / "variant.kernel"
    path.write_bytes(text.encode())
    expected = outline(parse(CLEAN, "clean.kernel"))
    assert outline(load(path)) == expected
    assert outline(parse(text, "variant.kernel")) == expected


@pytest.mark.parametrize(("encoding", "position"), [("latin-1", "1:5"), ("utf-16", "1:1")])
def test_other_encodings_are_named_as_the_cause(encoding, position, tmp_path):
    path = tmp_path / "other.kernel"
    path.write_bytes(("# größe\n" + CLEAN).encode(encoding))
    with pytest.raises(SpecError, match=f"^shown:{position}: error: this is not UTF-8 text"):
        load(path, "shown")


def test_a_pasted_no_break_space_gets_a_hint():
    with pytest.raises(SpecError, match=r"(?s)U\+00A0.*looks like a space"):
        parse("SCALE =\u00a02", "pasted.kernel")


def test_a_condition_is_quoted_on_one_line():
    (condition,) = parse(CLEAN, "clean.kernel").kernels[0].instances[0].asserts
    assert condition.text == "by > 0 and by < 9: out of range"


@pytest.mark.filterwarnings("error")
def test_a_docstring_holds_only_printable_text():
    text = kernel_text(r'"""a\0b\ud800c\rd \sum"""' + "\ny = x")
    assert parse(text, "test.kernel").kernels[0].doc == "a\ufffdb\ufffdc d \\sum"
