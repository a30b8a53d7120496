"""The specs and kernels that a command names."""

from collections.abc import Sequence
from pathlib import Path

from dsl.diagnostics import SpecError
from dsl.frontend import load
from dsl.ir import Kernel, Spec

Selection = Sequence[tuple[Spec, Kernel]]


class CommandError(Exception):
    """A mistake in how the command was used."""


class RejectedSpecsError(Exception):
    """Its message is complete: each error starts with its file."""


def load_specs(paths: Sequence[Path]) -> list[Spec]:
    """Reports the errors of all the files at once."""
    specs, errors = [], []
    for path in paths:
        try:
            specs.append(load(path))
        except SpecError as error:
            errors.append(str(error))
        except OSError as error:
            errors.append(f"{path}: error: {error.strerror}")
    if errors:
        raise RejectedSpecsError("\n".join(errors))
    return specs


def select_kernels(specs: Sequence[Spec], names: Sequence[str]) -> Selection:
    """All of them, if there are no `names`."""
    present = [kernel.name for spec in specs for kernel in spec.kernels]
    for name in names:
        if name not in present:
            raise CommandError(f"no kernel '{name}'; those present are {', '.join(present)}")
    return [(spec, k) for spec in specs for k in spec.kernels if not names or k.name in names]
