"""Contenders that are called from C++: Lanewise, oneDNN, OpenBLAS and the limits' loops."""

import ctypes
import os
import sys
import weakref
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint8, c_void_p
from typing import Any

from bench.peers.arithmetic import operations
from bench.peers.cases import Case, element_type
from bench.peers.problem import Problem
from bench.peers.timing import Contender
from lanewise._numbering import DTYPES

_ROLES = ("in", "out", "inout")  # As runtime/kernel.h numbers them.
_LINE_BYTES = 64


class _Operand(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("scalar", c_double),
        ("dtype", c_uint8),
        ("rank", c_int),
        ("shape", c_int64 * 2),
        ("strides", c_int64 * 2),
    )


class _Track(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("words", c_int64), ("role", c_uint8))


# PyTorch has loaded MKL and a oneDNN of its own, whose symbols must not stand in for these.
_, _openblas, _native = (
    ctypes.CDLL(path, os.RTLD_DEEPBIND)
    for path in (
        f"{sys.prefix}/lib/libdnnl.so.3",
        f"{sys.prefix}/lib/libopenblas.so.0",
        "bazel-bin/bench/peers/native.so",
    )
)
_native.MakeJob.argtypes = (c_char_p, c_char_p, c_void_p, c_size_t)
_native.MakeStream.argtypes = (c_void_p, c_size_t, c_int64, c_int64, c_bool, c_bool)
_native.MakePeak.argtypes = (c_bool, c_int64, c_int)
_native.MakeJob.restype = _native.MakeStream.restype = _native.MakePeak.restype = c_void_p
_native.TimeJob.argtypes, _native.TimeJob.restype = (c_void_p, c_int64), c_double
_native.DeleteJob.argtypes = (c_void_p,)


def set_threads(threads: int) -> None:
    """oneDNN follows OpenMP's setting, which is PyTorch's."""
    _native.SetLanewiseThreads(threads)
    _openblas.openblas_set_num_threads(threads)


def _contender(name: str, job: int, scale: float = 1) -> Contender:
    def time_calls(calls: int) -> float:
        return scale * float(_native.TimeJob(job, calls))

    weakref.finalize(time_calls, _native.DeleteJob, job)
    return Contender(name, "C++", lambda: time_calls(1), time_calls=time_calls)


def _operand(argument: Any, dtype: str) -> _Operand:
    if isinstance(argument, float):
        return _Operand(scalar=argument)
    number, shape = list(DTYPES).index(dtype), tuple(argument.shape)
    return _Operand(argument.data_ptr(), 0, number, len(shape), shape, argument.stride())


def contenders(library: str, problem: Problem) -> Iterator[Contender]:
    case = problem.case
    dtypes = [element_type(parameter, case.dtype) for parameter in problem.parameters]
    operands = (_Operand * len(dtypes))(*map(_operand, problem.arguments, dtypes))
    if job := _native.MakeJob(library.encode(), case.kernel.encode(), operands, len(operands)):
        yield _contender(library, job)


def peaks(case: Case) -> list[list[Contender]]:
    """For each kind of operation, loops that make as many as the case does, and nothing else."""
    return [
        [
            _contender("peak", _native.MakePeak(kind == "divide", count, n))
            for n in case.thread_counts
        ]
        for kind, count in operations(case).items()
    ]


def streams(problem: Problem) -> Iterator[Contender]:
    """Loops that move the cache lines of the problem's matrices, in each way that may be best."""
    case = problem.case
    storages = [(role, matrix.untyped_storage()) for role, matrix in problem.matrices]
    total = sum(storage.nbytes() for _, storage in storages)
    matrix = problem.matrices[0][1]
    elements = matrix.untyped_storage().nbytes() // matrix.element_size()
    styles = [(512, False, False)]  # Elements in a step, prefetching, bypassing the cache.
    if case.size != "L1":
        styles += [(128, False, False), (128, True, False)]
    if case.size in ("L3", "memory") and any(role == "out" for role, _ in storages):
        styles += [(128, False, True), (128, True, True)]
    for step, prefetch, bypass in styles:
        steps = elements // step
        tracks = (_Track * len(storages))()
        for track, (role, storage) in zip(tracks, storages, strict=True):
            track.data, track.role = storage.data_ptr(), _ROLES.index(role)
            track.words = storage.nbytes() // steps // _LINE_BYTES * _LINE_BYTES // 4
        moved = sum(4 * track.words * steps for track in tracks)
        for threads in case.thread_counts:
            in_task = -(-steps // threads)
            job = _native.MakeStream(tracks, len(tracks), steps, in_task, prefetch, bypass)
            yield _contender("stream", job, total / moved)
