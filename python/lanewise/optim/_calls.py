"""Runs library kernels over many tensors in one native call, on PyTorch's threads."""

from typing import Any

import torch

from lanewise import _core
from lanewise._torch import LIBRARY

_KERNELS = {kernel.name: kernel for kernel in _core.library_kernels()}
_OPENMP = _core.OpenMp.of(LIBRARY)

Row = tuple[Any, ...]


class Calls:
    """Calls that are all checked before any of them runs."""

    def __init__(self) -> None:
        self._groups: list[tuple[_core.Kernel, list[Row], dict[str, Any]]] = []

    def add(self, kernel: str, rows: list[Row], **shared: Any) -> None:
        """Adds a call for each row, which holds the arguments that come before the shared ones."""
        if rows:
            self._groups.append((_KERNELS[kernel], rows, shared))

    def run(self) -> None:
        _core.call_many(self._groups, _OPENMP, torch.get_num_threads())


def call(kernel: str, arguments: Row) -> None:
    """Makes a single call."""
    _core.call_many([(_KERNELS[kernel], [arguments], {})], _OPENMP, torch.get_num_threads())
