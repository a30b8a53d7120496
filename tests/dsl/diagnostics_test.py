import pickle

import pytest

from dsl.diagnostics import Diagnostic, SpecError
from dsl.frontend import parse
from dsl.ir import Span
from tests.dsl.golden import DIRECTORY, REFRESH, messages
from tests.dsl.support import kernel_text


@pytest.mark.parametrize("spec", sorted(DIRECTORY.glob("*.kernel")), ids=lambda path: path.stem)
def test_golden(spec):
    expected = spec.with_suffix(".txt").read_text(encoding="utf-8")
    assert messages(spec) == expected, f"if the change is right, run {REFRESH}"


def test_there_are_golden_files():
    assert list(DIRECTORY.glob("*.kernel"))


def test_errors_are_sorted_distinct_and_survive_pickling():
    first, second = Diagnostic(Span(1, 0, 1, 2), "one", "fix"), Diagnostic(Span(2, 1, 2, 2), "two")
    error = pickle.loads(pickle.dumps(SpecError("a.kernel", ["ab", "cd"], [second, first, second])))
    assert str(error).split("\n") == [
        "a.kernel:1:1: error: one",
        " 1 | ab",
        "   | ^~",
        "   = hint: fix",
        "a.kernel:2:2: error: two",
        " 2 | cd",
        "   |  ^",
    ]


def rendered(text):
    with pytest.raises(SpecError) as caught:
        parse(text, "test.kernel")
    return str(caught.value).split("\n")


def test_underline_allows_for_tabs_and_wide_characters():
    rows = rendered(kernel_text("重み = x; y = zzz").replace("    ", "\t"))
    assert rows[:3] == [
        "test.kernel:3:14: error: `zzz` is not defined",
        " 3 |     重み = x; y = zzz",
        "   |                   ^~~",
    ]


def test_a_long_line_is_cut_around_the_error():
    _, line, underline = rendered(kernel_text("y = " + "x + " * 500 + "zzz" + " + x" * 400))
    assert len(line) < 200
    assert line[underline.index("^") :].startswith("zzz")


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in "".join(rendered(kernel_text("y = zzz  # \x1b[2J")))
