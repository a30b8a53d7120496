"""From one kernel's IR to code in this process."""

import os
from collections.abc import Sequence
from dataclasses import replace

from dsl.ir import Kernel, Spec
from generators.reference import emit_reference
from generators.source import emit_source
from lanewise import _core
from lanewise._compiler import SOURCE_NAME, shared_object

_LIBRARY = "loaded"


def build_kernel(spec: Spec, kernel: Kernel, targets: Sequence[_core.Target]) -> _core.Kernel:
    """Compiles every instance of `kernel` for `targets`, which are best first, and loads it."""
    # Highway always compiles its baseline, so that is declared to be the last of the targets.
    flags = [
        f"-DLANEWISE_TARGETS={sum(target.bit for target in targets)}LL",
        f"-DHWY_BASELINE_TARGETS={targets[-1].bit}LL",
    ]
    source = emit_source(_alone(spec, kernel), _LIBRARY, loadable=True, include_path=SOURCE_NAME)
    return _core.load_kernel(os.fsencode(shared_object(source, flags)))


def build_references(spec: Spec, kernel: Kernel) -> bytes:
    """Compiles the scalar loops that `kernel` is tested against, and returns their path."""
    source = emit_reference(_alone(spec, kernel), _LIBRARY)
    return os.fsencode(shared_object(source, ["-fno-math-errno", "-fno-tree-slp-vectorize"]))


def _alone(spec: Spec, kernel: Kernel) -> Spec:
    """Has no path of its own, so that a spec is found in the cache wherever it is."""
    return replace(spec, path="spec", kernels=(kernel,))
