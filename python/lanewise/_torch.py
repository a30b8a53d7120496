"""What the extension module needs of PyTorch. It is imported once the caller has imported that.

An error's message is a predicate, which the extension puts after the argument's name.
"""

import os

import torch
from torch import Tensor, empty_like, get_num_threads, is_grad_enabled
from torch._C import _increment_version as increment_versions
from torch._C import _is_tracing as is_tracing
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version
from torch.nn import Parameter
from torch.utils.dlpack import to_dlpack

from lanewise._numbering import DTYPES

__all__ = [
    "Parameter",
    "Tensor",
    "empty",
    "empty_like",
    "export",
    "forward_ad",
    "get_num_threads",
    "increment_version",
    "increment_versions",
    "is_tracing",
]

LIBRARY = os.fsencode(torch._C.__file__)  # Where to look for its OpenMP runtime.

_DTYPES = [getattr(torch, name) for name in DTYPES.values()]
_CPU = torch.device("cpu")


def empty(shape: list[int], strides: list[int], dtype: int) -> Tensor:
    try:
        return torch.empty_strided(shape, strides, dtype=_DTYPES[dtype], device=_CPU)
    except RuntimeError as error:
        raise MemoryError(f"cannot allocate a tensor of shape {shape}: {error}") from None


def export(tensor: Tensor) -> object:
    """Returns a DLPack capsule, unless a kernel could not rightly use the tensor's memory."""
    if not tensor.is_cpu:
        raise ValueError(f"is on device '{tensor.device}'; expected the CPU")
    if tensor.layout is not torch.strided or tensor.is_nested:
        layout = "nested" if tensor.is_nested else tensor.layout
        raise TypeError(f"has layout {layout}; expected a dense tensor")
    if tensor.dtype not in _DTYPES:
        raise TypeError(f"has type {tensor.dtype}; expected one of {', '.join(DTYPES)}")
    if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        raise TypeError(f"is a {type(tensor).__name__}; expected a tensor that holds its elements")
    if tensor.requires_grad and is_grad_enabled():
        raise ValueError(
            "requires grad, but autograd cannot see into a kernel; "
            "call it under torch.no_grad(), or pass a detach()"
        )
    if is_tracing():
        raise ValueError("is being traced, but torch.jit.trace cannot see into a kernel")
    if tensor.is_neg():
        raise ValueError("is lazily negated; pass its resolve_neg()")
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError("has a forward-mode tangent, but autograd cannot see into a kernel")
    try:
        if tensor.numel() and tensor.data_ptr() == tensor.storage_offset() * tensor.element_size():
            raise BufferError("its storage is empty")
        return to_dlpack(tensor)
    except (RuntimeError, BufferError) as error:
        raise ValueError(f"has no memory to share: {str(error).splitlines()[0]}") from None
