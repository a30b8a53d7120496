"""Runs library kernels over many tensors in one native call, on PyTorch's threads."""

from typing import Any

import torch

from lanewise import _core
from lanewise._torch import LIBRARY

KERNELS = {kernel.name: kernel for kernel in _core.library_kernels()}
_OPENMP = _core.OpenMp.of(LIBRARY)

Row = tuple[Any, ...]
Scalars = dict[str, Any]


class Calls:
    """Calls that are all checked before any of them runs."""

    def __init__(self) -> None:
        self._groups: list[tuple[_core.Kernel, list[Row], Scalars, bool]] = []

    def add(self, kernel: str, rows: list[Row], shared: Scalars, *, counted: bool = False) -> None:
        """Adds a call for each row, which holds the arguments that come before the shared ones.

        If `counted`, a row ends with its counter of steps, which advances.
        """
        if rows:
            self._groups.append((KERNELS[kernel], rows, shared, counted))

    def run(self) -> None:
        _core.call_many(self._groups, _OPENMP, torch.get_num_threads())
