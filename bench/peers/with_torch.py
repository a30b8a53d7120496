"""PyTorch, eager and compiled."""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import _nn
from torch.nn import functional

from bench.peers.formulas import FORMULAS
from bench.peers.problem import Problem
from bench.peers.timing import Contender


def _rope(x1: Tensor, x2: Tensor, cos: Tensor, sin: Tensor, y1: Tensor, y2: Tensor) -> Any:
    torch.mul(x1, cos, out=y1).addcmul_(x2, sin, value=-1)
    return y1, torch.mul(x2, cos, out=y2).addcmul_(x1, sin)


def _cross_entropy_grad(x: Tensor, target: Tensor, grad_loss: Tensor, _: Tensor) -> Any:
    p = x.softmax(1)
    return p.scatter_(1, target[:, None], -1, reduce="add").mul_(grad_loss[:, None])


# Ways that may beat the formula: they write into an output, or round a result to the input's type.
_SHORTCUTS: dict[str, Callable[..., Any]] = {
    "gelu": lambda x, y: _nn.gelu(x, out=y),
    "gelu_tanh": lambda x, y: _nn.gelu(x, approximate="tanh", out=y),
    "silu": lambda x, y: _nn.silu(x, out=y),
    "swiglu": lambda gate, up, y: _nn.silu(gate, out=y).mul_(up),
    "cast": lambda x, y: y.copy_(x),
    "rope": _rope,
    "sum": lambda x, _: x.sum(),
    "dot": lambda x, y, _: torch.dot(x.reshape(-1), y.reshape(-1)),
    "dequantize": lambda q, scale, y: y.copy_(q).mul_(scale[:, None]),
    "embedding": lambda indices, weight, y: torch.index_select(weight, 0, indices, out=y),
    "softmax": lambda x, y: torch.softmax(x, 1, out=y),
    "log_softmax": lambda x, y: torch.log_softmax(x, 1, out=y),
    "cross_entropy": lambda x, target, _: functional.cross_entropy(x, target, reduction="none"),
    "cross_entropy_grad": _cross_entropy_grad,
    "row_sum": lambda x, _: x.sum(1),
    "column_sum": lambda x, _: x.sum(0),
    "mean": lambda x, _: x.mean(1),
    "variance": lambda x, _: x.var(1),
    "norm": lambda x, _: torch.linalg.vector_norm(x, dim=1),
    "min": lambda x, y: torch.amin(x, 1, out=y),
    "max": lambda x, y: torch.amax(x, 1, out=y),
    "argmax": lambda x, _: x.max(1).indices,
}


def eager(problem: Problem) -> Iterator[Contender]:
    for ways in (FORMULAS, _SHORTCUTS):
        if way := ways.get(problem.case.kernel):
            call = partial(way, *problem.arguments)
            yield Contender("PyTorch", "PyTorch", call, returns_results=True)


@functools.cache
def _enable_vectors(target: str) -> None:
    """Without this, Inductor's probe of the compiler fails, and it silently emits scalar code."""
    from torch._inductor import config, cpu_vec_isa

    ctypes.CDLL(f"{sys.prefix}/lib/libsleef.so", ctypes.RTLD_GLOBAL)
    config.cpp.vec_isa_ok = True
    if target == "AVX2":
        config.cpp.march = "haswell"
    if not cpu_vec_isa.pick_vec_isa():
        raise SystemExit("torch.compile would emit scalar code")


def compiled(problem: Problem) -> Iterator[Contender]:
    case = problem.case
    _enable_vectors(case.target)
    options = {"cpp.threads": case.threads, "size_asserts": False}
    function = torch.compile(FORMULAS[case.kernel], dynamic=False, fullgraph=True, options=options)
    call = partial(function, *problem.arguments)
    yield Contender("torch.compile", "PyTorch", call, returns_results=True)
