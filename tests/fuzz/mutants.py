"""Damages random kernels with Hypothesis, and emits those that the compiler still accepts."""

import argparse
import re
from pathlib import Path
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from dsl.diagnostics import SpecError
from dsl.frontend import parse
from generators.reference import emit_reference
from generators.source import emit_source
from tests.fuzz.generate import generate

_TRIES_FOR_EACH = 40


def _tokens(seed: int) -> list[str]:
    return re.findall(r"\w+|\.\.\.|\s+|[*/<>=!+]+|.", generate(seed).text())


def _is_meaningful(token: str) -> bool:
    """Damage to the other tokens seldom gets past Python's parser."""
    return bool(token.strip(" \n()[],:="))


def _mutant(random: Random, name: str) -> str | None:
    """A kernel with a few tokens from another one, or None if that changes nothing."""
    original = _tokens(random.randrange(1 << 20))
    tokens = list(original)
    spares = list(filter(_is_meaningful, _tokens(random.randrange(1 << 20)) + tokens))
    places = [at for at, token in enumerate(tokens) if _is_meaningful(token)]
    for at in random.sample(places, random.randint(1, 2)):
        alike = [token for token in spares if token.isidentifier() == tokens[at].isidentifier()]
        tokens[at] = random.choice(alike)
    text = re.sub(r"def \w+", f"def {name}", "".join(tokens))
    return text if tokens != original and text.startswith(f"@kernel\ndef {name}(") else None


def accepted_mutants(count: int) -> list[str]:
    """Anything but acceptance or a SpecError is raised."""
    accepted: list[str] = []

    @settings(max_examples=count * _TRIES_FOR_EACH, derandomize=True, deadline=None, database=None)
    @given(st.randoms(use_true_random=True))
    def collect(random: Random) -> None:
        if len(accepted) < count and (text := _mutant(random, f"mutant{len(accepted)}")):
            try:
                parse(text, "mutants.kernel")
            except SpecError:
                return
            accepted.append(text)

    collect()
    assert len(accepted) == count, f"only {len(accepted)} mutants were accepted"
    return accepted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    for output in ("spec", "source", "reference"):
        parser.add_argument(output, type=Path)
    args = parser.parse_args()
    text = "\n".join(accepted_mutants(args.count))
    spec = parse(text, args.spec.name)
    args.spec.write_text(text, encoding="utf-8")
    args.source.write_text(emit_source(spec, "mutants"), encoding="utf-8")
    args.reference.write_text(emit_reference(spec, "mutants"), encoding="utf-8")


if __name__ == "__main__":
    main()
