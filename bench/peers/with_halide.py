"""Halide, compiled ahead of time for each case's exact shape, and called with prepared buffers."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from ctypes import c_int32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import halide as hl
import torch

from bench.peers.halide_kernels import PIPELINES
from bench.peers.halide_schedule import Rows
from bench.peers.problem import Problem
from bench.peers.timing import Contender

_TYPES = {
    torch.float64: hl.Float(64),
    torch.float32: hl.Float(32),
    torch.float16: hl.Float(16),
    torch.bfloat16: hl.BFloat(16),
    torch.int64: hl.Int(64),
    torch.int8: hl.Int(8),
}
_SHORT_ROW = 16
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*halide*.py")))


class _Buffer(ctypes.Structure):
    """halide_buffer_t. A pipeline without assertions reads neither its type nor its rank."""

    _fields_ = (
        ("device", c_uint64 * 2),
        ("host", c_void_p),
        ("flags", c_uint64),
        ("type_and_rank", c_int32 * 2),
        ("dim", ctypes.POINTER(c_int32)),
        ("padding", c_void_p),
    )


def _dimensions(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """Extents and strides, in Halide's order."""
    return list(zip(tensor.shape, tensor.stride(), strict=True))[::-1]


def _buffer(tensor: torch.Tensor) -> _Buffer:
    fields = [field for extent, stride in _dimensions(tensor) for field in (0, extent, stride, 0)]
    return _Buffer(host=tensor.data_ptr(), dim=(c_int32 * len(fields))(*fields))


def _fix_layout(parameter: Any, tensor: torch.Tensor, with_bounds: bool = True) -> None:
    parameter.set_host_alignment(64)
    for axis, (extent, stride) in enumerate(_dimensions(tensor)):
        parameter.dim(axis).set_stride(stride)
        if with_bounds:
            parameter.dim(axis).set_bounds(0, extent)


def _library(key: object, compile_to: Callable[[str], None], mode: int = 0) -> ctypes.CDLL:
    digest = hashlib.sha256(_SOURCES + repr(key).encode()).hexdigest()[:24]
    path = Path(os.environ["LANEWISE_PEERS_CACHE"], "halide", f"{digest}.so")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            compile_to(f"{scratch}/code.o")
            subprocess.run(["g++", "-shared", "code.o", "-o", "code.so"], cwd=scratch, check=True)
            Path(scratch, "code.so").rename(path)
    return ctypes.CDLL(str(path), mode)


@functools.cache
def _runtime() -> ctypes.CDLL:
    """One for all pipelines, so that they share a thread pool."""
    host = hl.get_host_target()
    return _library(
        str(host), lambda path: hl.compile_standalone_runtime(path, host), ctypes.RTLD_GLOBAL
    )


def _contender(problem: Problem, target: Any, threads: int, by_force_across: bool) -> Contender:
    kernel = problem.case.kernel
    arguments = problem.with_long_rows(threads)
    if kernel == "column_sum":
        arguments = [arguments[0].T, arguments[1]]
    pairs = list(zip(problem.parameters, arguments, strict=True))
    inputs = [(p.axes, torch.as_tensor(array)) for p, array in pairs if p.role != "out"]
    outputs = [array for p, array in pairs if p.role in ("out", "inout")]
    matrix = next(array for p, array in pairs if p.axes == "mn")
    if kernel == "quantize":  # Outputs of one loop nest have one shape.
        outputs[1] = outputs[1][:, None].expand(matrix.shape)

    def compile_to(path: str) -> None:
        lanes = target.natural_vector_size(hl.Float(32))
        across = len(matrix) if matrix.stride(0) == 1 else lanes * by_force_across
        rows = Rows(len(matrix), matrix.shape[1], lanes, threads, across)
        images, elements = [], []
        for axes, tensor in inputs:
            images.append(hl.ImageParam(_TYPES[tensor.dtype], tensor.ndim))
            _fix_layout(images[-1], tensor)
            element = images[-1][[rows.i if axis == "m" else rows.j for axis in reversed(axes)]]
            elements.append(hl.f32(element) if tensor.element_size() == 2 else element)
        output = PIPELINES[kernel](rows, _TYPES[outputs[0].dtype], *elements)
        for parameter, tensor in zip(output.output_buffers(), outputs, strict=True):
            _fix_layout(parameter, tensor, with_bounds=tensor is outputs[0])
        output.compile_to_object(path, images, "pipeline", target)

    tensors = [tensor for _, tensor in inputs] + outputs
    layouts = [(tensor.dtype, _dimensions(tensor)) for tensor in tensors]
    library = _library((kernel, layouts, str(target), threads, by_force_across), compile_to)
    buffers = (ctypes.POINTER(_Buffer) * len(tensors))(*map(ctypes.pointer, map(_buffer, tensors)))
    buffers.tensors = tensors  # type: ignore[attr-defined]  # Keeps them alive.
    return Contender("Halide", "NumPy", functools.partial(library.pipeline_argv, buffers))


def contenders(problem: Problem) -> Iterator[Contender]:
    case = problem.case
    base = "host" if case.target == "best" else "x86-64-linux-sse41-avx-avx2-f16c-fma"
    target = hl.Target(f"{base}-no_runtime-no_asserts-no_bounds_query")
    _runtime().halide_set_num_threads(case.threads)
    has_short_rows = case.n <= _SHORT_ROW and not case.is_flat and case.layout != "transposed"
    for threads in case.thread_counts:
        yield _contender(problem, target, threads, by_force_across=False)
        if has_short_rows and case.kernel != "column_sum":
            yield _contender(problem, target, threads, by_force_across=True)
