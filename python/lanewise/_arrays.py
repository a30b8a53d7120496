"""The arguments that the extension module has no fast way to read.

An error's message is a predicate, which the extension puts after the argument's name.
"""

import contextlib
import numbers
import sys
from functools import cache
from typing import Any

import numpy as np

from lanewise._numbering import DTYPES

_DLPACK_HOST_DEVICES = (1, 3, 11)  # The CPU, and its memory as CUDA and ROCm pin it.
_NUMBERS = {name: number for number, names in enumerate(DTYPES.items()) for name in names}


def export(array: Any) -> object:
    """Returns a NumPy array or a DLPack capsule that shares the memory of `array`."""
    if _is_instance(array, "torch", "Tensor"):
        from lanewise import _torch

        return _torch.export(array)
    if _is_instance(array, "numpy.ma", "MaskedArray"):
        raise TypeError("is a masked array, whose mask would be ignored; pass its filled() or data")
    if isinstance(array, np.ndarray):
        return array
    if isinstance(array, np.generic):
        copy = np.array(array)
        copy.flags.writeable = False
        return copy
    # A buffer comes first, because it always says whether it is read-only.
    with contextlib.suppress(TypeError, ValueError, BufferError):
        return np.asarray(memoryview(array))
    if hasattr(array, "__dlpack__"):
        return _capsule(array)
    raise TypeError(f"must be an array; got {type(array).__name__}")


def plain_number(value: object) -> float | None:
    """The int or float that `value` stands for, if it is a number of some other class."""
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, np.floating | numbers.Rational | float):
        return float(value)
    return None


def adopt(result: object, like: Any) -> object:
    """Gives a NumPy array to the library of `like`, if that follows the array API standard."""
    if isinstance(like, np.ndarray) or not hasattr(like, "__array_namespace__"):
        return result
    return like.__array_namespace__().from_dlpack(result)


def dtype_number(dtype: Any) -> int | None:
    """Numbers an element type of a spec, NumPy or PyTorch. A spec's names come first: "i8"."""
    try:
        return _dtype_number(dtype)
    except (TypeError, ValueError, KeyError):
        return None


@cache
def numpy_bfloat16() -> object:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("a NumPy array of bf16 needs the package ml_dtypes") from None
    return np.dtype(ml_dtypes.bfloat16)


@cache
def _dtype_number(dtype: Any) -> int:
    if isinstance(dtype, str) or _is_instance(dtype, "torch", "dtype"):
        return _NUMBERS[str(dtype).removeprefix("torch.")]
    if not np.dtype(dtype).isnative:
        raise TypeError
    return _NUMBERS[np.dtype(dtype).name]


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _capsule(array: Any) -> object:
    device = array.__dlpack_device__()[0] if hasattr(array, "__dlpack_device__") else 1
    if device not in _DLPACK_HOST_DEVICES:
        raise ValueError(f"is on DLPack device type {int(device)}; expected the CPU")
    try:
        try:
            return array.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:  # The protocol's way to find a producer from before version 1.
            return array.__dlpack__()
    except BufferError as error:
        raise ValueError(f"cannot be shared through DLPack: {error}") from None
