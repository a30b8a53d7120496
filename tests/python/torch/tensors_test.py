"""Kernels on PyTorch's tensors."""

import multiprocessing
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad

import lanewise as lw
from lanewise import kernels


class Subclass(torch.Tensor):
    """Takes the general way into a kernel, as every tensor of an older PyTorch does."""


@pytest.fixture(params=[torch.Tensor, Subclass])
def kind(request):
    return request.param


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_allocates_a_tensor(dtype, kind):
    x = torch.randn(7, 33, generator=torch.manual_seed(0)).to(dtype)
    with torch.device("meta"):
        y = kernels.softmax(x.T.as_subclass(kind))
    assert type(y) is torch.Tensor
    torch.testing.assert_close(y, x.T.softmax(-1))


def test_updates_a_view_in_place(kind):
    x = torch.zeros(4, 6)
    kernels.accumulate(x[1:, 1::2].as_subclass(kind), torch.ones(1).expand(3, 3))
    assert x.tolist() == [[0] * 6] + [[0, 1] * 3] * 3


def test_mixes_with_numpy_and_numbers():
    y = np.ones(2, np.float32)
    kernels.axpy(torch.tensor(2.0), torch.ones(2), y)
    assert y.tolist() == [3, 3]
    assert type(kernels.dot(y, torch.ones(2))) is np.ndarray
    assert torch.equal(kernels.dot(torch.ones(2), y), torch.tensor(6.0))
    assert kernels.cast(torch.ones(2), out_dtype=torch.bfloat16).dtype == torch.bfloat16
    assert kernels.softmax(torch.ones(0, 3)).shape == (0, 3)
    product = kernels.matmul(torch.ones(1, 3), lw.pack(torch.ones(3, 2)))
    assert torch.equal(product, torch.full((1, 2), 3.0))


def test_refuses_what_autograd_would_miss():
    weight = torch.nn.Parameter(torch.ones(3))
    for call in [
        lambda: kernels.softmax(weight),
        lambda: kernels.accumulate(weight, torch.ones(3)),
        lambda: kernels.axpy(weight[0], torch.ones(3), torch.ones(3)),
        lambda: lw.pack(weight[None]),
    ]:
        with pytest.raises(ValueError, match=r"argument '\w+' requires grad"):
            call()
    with forward_ad.dual_level():
        assert kernels.sum(torch.ones(3)) == 3
        with pytest.raises(ValueError, match="'x' has a forward-mode tangent"):
            kernels.sum(forward_ad.make_dual(torch.ones(3), torch.ones(3)))


def test_autograd_notices_a_change_in_place(kind):
    weight = torch.ones(3).as_subclass(kind).requires_grad_()
    loss, gradient = (weight * weight).sum(), torch.ones(3)
    with torch.no_grad():
        with pytest.raises(ValueError, match="shape"):
            kernels.accumulate(weight, torch.ones(4))
        assert weight._version == 0
        kernels.accumulate(weight, gradient)
    assert (weight.tolist(), gradient._version) == ([2, 2, 2], 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode():
    ordinary = torch.ones(2, requires_grad=True)
    with torch.inference_mode():
        x = torch.ones(2)
        kernels.accumulate(x, ordinary)
        kernels.accumulate(ordinary, x)
        assert kernels.softmax(x).is_inference()
    assert (x.tolist(), ordinary.tolist(), ordinary._version) == ([2, 2], [3, 3], 1)


def test_a_lazy_clone_keeps_its_elements(kind):
    original = torch.ones(3)
    clone = original._lazy_clone().as_subclass(kind)
    kernels.accumulate(clone, torch.ones(3))
    assert (original.tolist(), clone.tolist()) == ([1] * 3, [2] * 3)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda x: (x * 1j).conj().imag, ValueError, "lazily negated"),
        (lambda x: (x * 1j).conj(), TypeError, "has type torch.complex64"),
        (lambda x: x.to("meta")[1:], ValueError, "on device 'meta'"),
        (lambda x: x.to_sparse(), TypeError, "layout torch.sparse_coo"),
        (lambda x: x.to_sparse_csr(), TypeError, "layout torch.sparse_csr"),
        (lambda x: x.to_mkldnn(), TypeError, "layout torch._mkldnn"),
        (lambda x: torch.nested.nested_tensor([x, x]), TypeError, "nested"),
        (lambda x: x.to(torch.float8_e5m2), TypeError, "has type torch.float8_e5m2"),
        (lambda x: FakeTensorMode().from_tensor(x)[1:], TypeError, "is a FakeTensor"),
        (lambda x: torch._efficientzerotensor(4)[1:], ValueError, "no memory"),
        (lambda x: [x[1], x.untyped_storage().resize_(0)][0], ValueError, "no memory"),
    ],
)
def test_refuses_a_tensor_whose_memory_is_not_its_elements(make, error, message):
    with warnings.catch_warnings(action="ignore"):
        tensor = make(torch.ones(2, 2))
    with pytest.raises(error, match=f"argument 'x' .*{message}"):
        kernels.sum(tensor)


@pytest.mark.filterwarnings("ignore")
def test_refuses_to_be_traced():
    with pytest.raises(ValueError, match="is being traced"):
        torch.jit.trace(lambda x: kernels.softmax(x), torch.ones(2, 8))


def test_refuses_a_tensor_inside_vmap():
    with pytest.raises(ValueError, match="'x' has no memory"):
        torch.vmap(kernels.sum)(torch.ones(2, 2))


def test_running_out_of_memory():
    with pytest.raises(MemoryError):
        kernels.gelu(torch.ones(1).expand(2**25, 2**25))


@pytest.mark.skipif(not os.path.exists("/sys/kernel/mm/transparent_hugepage"), reason="no THP")
def test_a_large_output_asks_for_huge_pages():
    y = kernels.gelu(torch.ones(1).expand(2**21))
    inside = False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        first, *rest = line.split()
        if not first.endswith(":"):
            start, end = (int(address, 16) for address in first.split("-"))
            inside = start <= y.data_ptr() < end
        elif inside and first == "VmFlags:":
            flags = rest
    assert "hg" in flags


def test_torch_is_not_imported_for_those_who_do_not_use_it():
    program = (
        "import sys, lanewise as lw; lw.kernels.sum(memoryview(bytes(8)).cast('d'));"
        "assert 'torch' not in sys.modules; import torch; assert lw.kernels.sum(torch.ones(2)) == 2"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_pytorchs_threads_give_the_same_bits_and_a_forked_child_finishes():
    x = torch.randn(300, 1000)
    expected = kernels.softmax(x.numpy())
    assert (kernels.softmax(x).numpy() == expected).all()

    def child():
        os._exit(int((kernels.softmax(x).numpy() != expected).any()))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_a_new_output_is_a_plain_tensor_in_the_layout_that_pytorch_gives():
    matrix = torch.randn(4, 6)
    images = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    large = torch.randn(1200, 1000).T
    with torch.no_grad():
        for x in (matrix, matrix.T, matrix[:, :3], torch.nn.Parameter(matrix), images, large):
            y, expected = lw.kernels.silu(x), torch.nn.functional.silu(x)
            assert (type(y), y.requires_grad) == (torch.Tensor, False)
            torch.testing.assert_close(y, expected, check_stride=True)
