"""A case's arrays, which every contender shares."""

from typing import Any

import ml_dtypes
import torch

from bench.peers.cases import KERNELS, Case, Parameter, element_type

TORCH_DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i8": torch.int8,
}
_SLICED_OFF = 7  # Elements after each row of a sliced matrix.
_SCALAR = 0.5


def as_numpy(argument: Any) -> Any:
    if isinstance(argument, float):
        return argument
    if argument.dtype is torch.bfloat16:
        return argument.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return argument.numpy()


def _allocate(case: Case, parameter: Parameter) -> Any:
    if parameter.role == "scalar":
        return _SCALAR
    dtype = TORCH_DTYPES[element_type(parameter, case.dtype)]
    if dtype is torch.int64 and parameter.role == "in":
        is_lookup = case.kernel == "embedding"  # Reads each row once.
        return torch.randperm(case.rows) if is_lookup else torch.randint(case.n, (case.rows,))

    def filled(*shape: int) -> torch.Tensor:
        array = torch.empty(shape, dtype=dtype)
        if parameter.role == "out":
            return array.zero_()
        return array.copy_(torch.randn(shape)) if dtype.is_floating_point else array.random_()

    if parameter.axes != "mn":
        return filled(*(case.rows if axis == "m" else case.n for axis in parameter.axes))
    if case.layout == "sliced":
        return filled(case.rows, case.n + _SLICED_OFF)[:, : case.n]
    if case.layout == "stepped":
        return filled(case.rows, 2 * case.n)[:, ::2]
    return filled(case.n, case.rows).T if case.layout == "transposed" else filled(case.rows, case.n)


class Problem:
    def __init__(self, case: Case) -> None:
        torch.manual_seed(0)
        self.case = case
        self.parameters = KERNELS[case.kernel]
        self.arguments = [_allocate(case, parameter) for parameter in self.parameters]
        pairs = list(zip(self.parameters, self.arguments, strict=True))
        self.written = [array for p, array in pairs if p.role in ("out", "inout")]
        self.matrices = [(p.role, array) for p, array in pairs if p.axes == "mn"]
        self._outputs = [array for p, array in pairs if p.role == "out"]
        self._originals = [(array, array.clone()) for p, array in pairs if p.role == "inout"]

    def reset(self) -> None:
        """Undoes a call, so that a contender cannot pass with another's results."""
        for array in self._outputs:
            array.zero_()
        for array, original in self._originals:
            array.copy_(original)

    def with_long_rows(self, threads: int) -> list[Any]:
        """The arguments, with one row for each thread where that is the same job."""
        if not (self.case.is_flat and self.case.layout in ("contiguous", "stepped")):
            return self.arguments
        pairs = zip(self.parameters, self.arguments, strict=True)
        return [array.view(threads, -1) if p.axes == "mn" else array for p, array in pairs]
