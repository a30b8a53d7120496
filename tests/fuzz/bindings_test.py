"""Extremes through the Python package."""

import resource
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from lanewise import kernels


@pytest.mark.parametrize("stride", [2**62, -(2**62), 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
def test_strides_whose_reach_overflows_are_refused(stride, wrap):
    x = wrap(as_strided(np.ones(1, np.float32), (5,), (stride,)))
    y = np.zeros(5, np.float32)
    with pytest.raises(ValueError, match="overflow"):
        kernels.gelu(x, y)
    assert not y.any()


def test_sizes_that_overflow_only_together_are_refused():
    tall = np.broadcast_to(np.float32(1), (2**40, 1))
    with pytest.raises(ValueError, match="too many"):
        kernels.matmul(tall, tall.T)


def test_a_million_calls_leak_nothing():
    x, y = np.ones((2, 2), np.float32), np.ones((2, 2), np.float32)

    def usage_after(rounds):
        for _ in range(rounds):
            kernels.softmax(x)
            kernels.softmax(memoryview(x), y)
            kernels.matmul(x, x)
            kernels.accumulate(dst=y, src=x)
            try:
                kernels.softmax(x, y[0])
            except ValueError:
                continue
            pytest.fail("the shapes disagree")
        return sys.getallocatedblocks(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    blocks, kibibytes = np.diff([usage_after(1000), usage_after(200_000)], axis=0)[0]
    assert blocks < 100
    assert kibibytes < 1024
