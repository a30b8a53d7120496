"""Writes the C++ of a range of random kernels, and the calls that replay.cc makes of them."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.frontend import parse
from generators.source import emit_source
from tests.fuzz.calls import Call
from tests.fuzz.generate import generate
from tests.fuzz.spec import Spec

_MATMUL_LIMIT = "matrix product"  # Is in each message that refuses a use of one.


def is_accepted(spec: Spec) -> bool:
    """Raises AssertionError if the compiler refuses what the language allows."""
    try:
        parse(spec.text(), "fuzz.kernel")
    except SpecError as error:
        if spec.must_plan or _MATMUL_LIMIT not in str(error):
            raise AssertionError(f"{spec.text()}\n{error}") from None
        return False
    return True


def write_batch(
    seeds: Iterable[int], source: Path, calls: Path, grids: Iterable[int]
) -> Counter[str]:
    """Each kernel gets a call for each of `grids`, the most elements that it may loop over."""
    specs = [spec for spec in map(generate, seeds) if is_accepted(spec)]
    parsed = parse("\n".join(spec.text() for spec in specs), source.stem)
    source.write_text(emit_source(parsed, "fuzz"), encoding="utf-8")
    tally = Counter(kernels=len(specs))
    with calls.open("wb") as file:
        for number, elements in enumerate(grids):
            for spec in specs:
                Call(spec, number, elements, tally).write(file)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("source", type=Path)
    parser.add_argument("calls", type=Path)
    args = parser.parse_args()
    write_batch(range(args.count), args.source, args.calls, [200] * 4 + [3000] * 3 + [20_000])


if __name__ == "__main__":
    main()
