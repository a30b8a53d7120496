"""Which objects count as arrays, and that none is copied."""

import array
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from lanewise import kernels


class Producer:
    """Has DLPack, and nothing else."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


class CopyingProducer(Producer):
    def __dlpack__(self, **options):
        return self.source.__dlpack__(max_version=(1, 0), copy=True)


class GpuProducer(Producer):
    def __dlpack_device__(self):
        return (2, 0)


class StandardArray(Producer):
    def __array_namespace__(self):
        return type("Namespace", (), {"from_dlpack": StandardArray})


class Subclass(np.ndarray):
    pass


def ones(*shape):
    return np.ones(shape, np.float32)


def read_only(values):
    values.flags.writeable = False
    return values


VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-2],
    "column": lambda a: a[:, 3],
    "element": lambda a: a[2, 3, ...],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(
    "wrap", [np.asarray, memoryview, Producer, OldProducer, lambda a: a.view(Subclass)]
)
def test_updates_any_view_in_place(wrap, view):
    target = np.arange(35, dtype=np.float32).reshape(5, 7)
    source, expected = target * 10, target.copy()
    view(expected)[...] += view(source)
    assert kernels.accumulate(wrap(view(target)), wrap(view(source))) is None
    np.testing.assert_array_equal(target, expected)


def test_takes_unaligned_fields_and_broadcasts():
    records = np.zeros(9, [("tag", "u1"), ("value", "f4")])
    kernels.accumulate(records["value"], np.broadcast_to(np.float32(2), 9))
    assert records.tolist() == [(0, 2.0)] * 9


def test_takes_and_releases_a_buffer():
    values = array.array("f", [1, 2, 3])
    kernels.accumulate(values, ones(3))
    values.append(5)  # A BufferError if it were still exported.
    assert values.tolist() == [2, 3, 4, 5]
    assert type(kernels.softmax(values)) is np.ndarray


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
def test_allocates_outputs_of_the_inputs_type(dtype):
    y = kernels.softmax(np.zeros((3, 4), dtype))
    assert (type(y), y.dtype, y.flags.owndata) == (np.ndarray, dtype, True)
    assert y.tolist() == [[0.25] * 4] * 3


def test_gives_outputs_to_the_callers_library():
    y = kernels.softmax(StandardArray(ones(4)))
    assert type(y) is StandardArray
    assert y.source.tolist() == [0.25] * 4


def test_long_long_is_i64():
    table = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert kernels.embedding(np.array([2], np.longlong), table).tolist() == [[4, 5]]


@pytest.mark.parametrize(
    ("dst", "error", "message"),
    [
        (read_only(ones(3)), ValueError, "read-only"),
        (Producer(read_only(ones(3))), ValueError, "read-only"),
        (OldProducer(read_only(ones(3))), ValueError, "readonly"),
        (CopyingProducer(ones(3)), ValueError, "read-only"),
        (memoryview(bytes(12)).cast("f"), ValueError, "read-only"),
        (np.float32(1), ValueError, "read-only"),
        (GpuProducer(ones(3)), ValueError, "expected the CPU"),
        (ones(*[1] * 17), ValueError, "has 17 axes"),
        (Producer(ones(*[1] * 17)), ValueError, "has 17 axes"),
        (np.ones(3), TypeError, "has type f64; expected f16 or bf16 or f32"),
        (np.ones(3, np.dtype("f4").newbyteorder()), TypeError, "byte order"),
        (np.ones(3, np.complex64), TypeError, "has type complex64"),
        (Producer(np.ones(3, np.uint32)), TypeError, "a type that no kernel takes"),
        (np.ones(3, ml_dtypes.float8_e4m3fn), TypeError, "has type float8_e4m3fn"),
        (np.ones(3, object), TypeError, "has type object"),
        (np.ma.array(ones(3)), TypeError, "masked"),
        ([1.0, 2.0, 3.0], TypeError, "must be an array; got list"),
        (1.0, TypeError, "must be an array; got float"),
        (None, TypeError, "must be an array; got NoneType"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_refuses_by_name(dst, error, message):
    with pytest.raises(error, match=f"^accumulate: argument 'dst' .*{message}"):
        kernels.accumulate(dst, ones(3))


def test_a_failed_call_writes_nothing():
    y = ones(4)
    with pytest.raises(ValueError, match=r"'y' has shape \[4\], but 'x' has shape \[3\]"):
        kernels.softmax(ones(3), y)
    with pytest.raises(ValueError, match="overlap"):
        kernels.gelu(y[1:], y[:-1])
    assert y.tolist() == [1] * 4


def test_an_output_that_cannot_fit_is_a_memory_error():
    with pytest.raises(MemoryError):
        kernels.gelu(np.broadcast_to(np.float32(1), (2**25, 2**25)))


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, Producer, OldProducer])
def test_keeps_no_reference(wrap):
    x = ones(3)
    before = sys.getrefcount(x)
    result = weakref.ref(kernels.softmax(wrap(x)))
    with pytest.raises(ValueError, match="shape"):
        kernels.softmax(wrap(x), ones(4))
    assert (sys.getrefcount(x), result()) == (before, None)


def test_a_packed_matrix_is_a_copy_that_stands_in_for_it():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(5, 40), (40, 70)])
    expected, packed = a @ b, lw.pack(b)
    b[...] = 0
    assert (packed.shape, packed.dtype) == ((40, 70), "f32")
    np.testing.assert_array_equal(kernels.matmul(a, packed), expected)
    with pytest.raises(ValueError, match="read-only"):
        kernels.accumulate(packed, b)
    with pytest.raises(ValueError, match="axes"):
        lw.pack(ones(3))
    with pytest.raises(TypeError, match="argument 'b' must be an array"):
        lw.pack([[1.0]])


def test_a_new_output_lies_like_the_first_array_with_its_axes():
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4).transpose(2, 0, 1)
    y = kernels.cast(x, out_dtype="f64")
    assert y.strides == x.astype(np.float64).strides
    np.testing.assert_array_equal(y, x)
    assert kernels.swiglu(np.broadcast_to(ones(3), x.shape), x).strides == x.strides
    assert kernels.row_sum(x).flags.c_contiguous
    assert kernels.matmul(ones(4, 4).T, ones(4, 4).T).flags.c_contiguous
