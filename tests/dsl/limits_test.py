import sys

import pytest

from dsl.diagnostics import SpecError
from dsl.frontend import load, parse, prelude
from dsl.ir import in_order
from tests.dsl.support import kernel_text, messages


def chain(length):
    """Each value is used twice, so as a tree this would be exponential."""
    return kernel_text("x = x * x + 1\n" * length + "y = x")


def weak_chain(length):
    return kernel_text("w = 0.5\n" + "w = where(x > 0, w, w * 0.5)\n" * length + "y = w")


def long_sum(length):
    return kernel_text("y = " + " + ".join(["x"] * length))


def many_constants(length):
    lines = "".join(f"C{i + 1} = C{i} * C{i}\n" for i in range(length))
    return "C0 = 0.5\n" + lines + kernel_text(f"y = x * C{length}")


def many_assumptions(length):
    return kernel_text("x = x + 1\nassume(x > 0)\n" * length + "y = x")


def helpers(depth, body):
    lines = (f"def h{i + 1}(v):\n    return {body.format(h=f'h{i}')}\n" for i in range(depth - 1))
    return "def h0(v):\n    return v + 1\n" + "".join(lines) + kernel_text(f"y = h{depth - 1}(x)")


def work(text):
    """Counts calls of functions, Python's and C's, where a clock would be unreliable."""
    prelude()
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        parse(text, "test.kernel")
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("make", [chain, weak_chain, long_sum, many_constants, many_assumptions])
def test_work_grows_linearly(make):
    assert work(make(400)) < 4.2 * work(make(100))


@pytest.mark.parametrize("make", [chain, weak_chain, many_constants])
def test_a_chain_may_be_longer_than_the_call_stack(make):
    length = 2 * sys.getrecursionlimit()
    (store,) = parse(make(length), "test.kernel").kernels[0].instances[0].stores
    assert len(in_order([store.value])) > length


def test_a_repeated_call_is_inlined_once():
    spec = parse(helpers(64, "{h}(v) * {h}(v)"), "test.kernel")
    assert len(in_order([spec.kernels[0].instances[0].stores[0].value])) == 66


def parameters(count):
    return kernel_text("y = 0", "".join(f"a{i}: float, " for i in range(count - 1)) + "y: Out[f32]")


def axes(count):
    return kernel_text("y = 0", f"y: Out[f32[{', '.join(f'a{i}' for i in range(count))}]]")


def combinations(variables, body="y = 0"):
    decorator = f"@kernel({', '.join(f'T{i}=[f32, f16]' for i in range(variables))})"
    inputs = "".join(f"a{i}: T{i}, " for i in range(variables))
    return kernel_text(body, inputs + "y: Out[f32]", decorator)


@pytest.mark.parametrize(
    ("make", "most", "message"),
    [
        (lambda n: chain(1).ljust(n, "#"), 10**6, "this file is longer than 1,000,000 characters"),
        (long_sum, 1000, "this nests more than 1,000 levels deep"),
        (lambda n: helpers(n, "{h}(v)"), 64, "helpers call each other more than 64 deep"),
        (parameters, 64, "`f` has more than 64 parameters"),
        (axes, 16, "this kernel has more than 16 named axes"),
        (combinations, 8, "this kernel has more than 256 type combinations"),
    ],
)
def test_at_and_past_a_limit(make, most, message):
    assert parse(make(most), "test.kernel").kernels
    assert messages(make(most + 1)) == [message]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (helpers(60, "{h}({h}(v))"), "more than 50,000 values"),
        (combinations(64), "more than 256 type combinations"),
        (combinations(65), "more than 64 type variables"),
        (long_sum(100_000), "levels deep"),
        (kernel_text("y = " + "-" * 100_000 + "x"), "levels deep"),
        (kernel_text("y = " + "x if x > 0 else " * 20_000 + "x"), "levels deep"),
        (kernel_text("y = " + "(" * 10_000 + "x" + ")" * 10_000), "too many nested parentheses"),
        (kernel_text("y = " + "9" * 100_000), "limit"),
        (kernel_text("y = 0x" + "f" * 100_000), "does not fit in i64"),
        (kernel_text("y = 2 ** 9223372036854775807"), "does not fit in i64"),
        (kernel_text("y = zzz\n" * 1000), "stopping after 100 errors"),
    ],
    ids=lambda value: value[:30],
)
def test_far_past_a_limit(text, message):
    assert any(message in found for found in messages(text))


def test_the_work_of_all_combinations_is_capped(monkeypatch):
    monkeypatch.setattr("dsl.diagnostics.MAX_STEPS", 5000)
    assert parse(combinations(1, "y = a0\n" * 100), "test.kernel").kernels
    (message,) = messages(combinations(8, "y = a0\n" * 100))
    assert "more than 5,000 expressions" in message


def test_a_huge_file_is_not_read_whole(tmp_path):
    path = tmp_path / "huge.kernel"
    with path.open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(SpecError, match="longer than"):
        load(path)
