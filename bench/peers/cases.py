"""The fixed list of cases: every kernel at every size, with the other choices taken in rotation."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Parameter(NamedTuple):
    role: Literal["in", "out", "inout", "scalar"]
    dtype: str  # "T" is the case's type, and "cast" the one that it is converted to.
    axes: str  # Of "m", the rows, and "n".


_X, _Y, _XY = Parameter("in", "T", "mn"), Parameter("out", "T", "mn"), Parameter("inout", "T", "mn")
_F32, _WEIGHT = Parameter("in", "f32", "mn"), Parameter("in", "T", "n")
_INDEX, _SCALE = Parameter("in", "i64", "m"), Parameter("in", "f32", "m")
_PER_ROW, _TOTAL = Parameter("out", "f32", "m"), Parameter("out", "f32", "")

# Kernels for which rows mean nothing, so that a contiguous matrix can have any shape.
_FLAT = {
    "accumulate": (_XY, _F32),
    "axpy": (Parameter("scalar", "f64", ""), _X, _XY),
    "gelu": (_X, _Y),
    "gelu_tanh": (_X, _Y),
    "silu": (_X, _Y),
    "swiglu": (_X, _X, _Y),
    "cast": (_X, Parameter("out", "cast", "mn")),
    "rope": (_X, _X, _F32, _F32, _Y, _Y),
    "sum": (_X, _TOTAL),
    "dot": (_X, _X, _TOTAL),
    "sum_exact": (_X, _TOTAL),
    "sum_unordered": (_X, Parameter("inout", "f64", "")),
}
# A kernel's place decides its cases: add new ones at the end.
KERNELS: dict[str, tuple[Parameter, ...]] = _FLAT | {
    "quantize": (_X, Parameter("out", "i8", "mn"), _PER_ROW),
    "dequantize": (Parameter("in", "i8", "mn"), _SCALE, _Y),
    "embedding": (_INDEX, _X, _Y),
    "softmax": (_X, _Y),
    "log_softmax": (_X, _Y),
    "cross_entropy": (_X, _INDEX, _PER_ROW),
    "cross_entropy_grad": (_X, _INDEX, _SCALE, _Y),
    "layer_norm": (_X, _WEIGHT, _WEIGHT, _Y),
    "rms_norm": (_X, _WEIGHT, _Y),
    "add_rms_norm": (_X, _XY, _WEIGHT, _Y),
    "row_sum": (_X, _PER_ROW),
    "column_sum": (_X, Parameter("out", "f32", "n")),
    "mean": (_X, _PER_ROW),
    "variance": (_X, _PER_ROW),
    "norm": (_X, _PER_ROW),
    "min": (_X, Parameter("out", "T", "m")),
    "max": (_X, Parameter("out", "T", "m")),
    "argmax": (_X, Parameter("out", "i64", "m")),
}

SIZES = {"L1": 20 << 10, "L2": 512 << 10, "L3": 8 << 20, "memory": 192 << 20}  # Of all matrices.
DTYPES = ("f32", "f16", "bf16")
LAYOUTS = ("contiguous", "sliced", "stepped", "transposed")
THREADS = (1, 2)
TARGETS = ("best", "AVX2")

LAYER_NORM_EPS = 1e-5  # The kernels' defaults.
RMS_NORM_EPS = 2.0**-23

_LENGTHS = (10, 100, 768, 1001, 4096, 50257)
_BYTES = {"f32": 4, "f16": 2, "bf16": 2, "i8": 1}


def element_type(parameter: Parameter, dtype: str) -> str:
    cast = "bf16" if dtype == "f32" else "f32"
    return {"T": dtype, "cast": cast}.get(parameter.dtype, parameter.dtype)


@dataclass(frozen=True)
class Case:
    kernel: str
    size: str
    dtype: str
    rows: int
    n: int
    layout: str
    threads: int
    target: str

    @property
    def is_flat(self) -> bool:
        return self.kernel in _FLAT

    @property
    def thread_counts(self) -> tuple[int, ...]:
        """What a peer that is told how many threads to use should try."""
        return {"L1": (1,), "L2": tuple({1, self.threads})}.get(self.size, (self.threads,))

    def __str__(self) -> str:
        shape = f"{self.rows}x{self.n}"
        return f"{self.kernel}/{self.dtype}/{shape}/{self.layout}/{self.threads}t/{self.target}"


def _case(k: int, s: int) -> Case:
    """Kernel `k` at size `s`. The choices have different periods, so that none follows another."""
    kernel, size = list(KERNELS)[k], list(SIZES)[s]
    dtype = ("f32", "f16", "f32", "bf16")[(k + s) % 4]
    threads = THREADS[(k // 4 + (s + 1) // 2) % 2]
    target = "AVX2" if (k + s) % 3 == 0 else "best"
    strided = {2: "sliced", 5: "stepped" if kernel in _FLAT else "transposed"}
    layout = strided.get((k + 2 * s) % 7, "contiguous")

    spread = 2 if layout == "stepped" else 1
    matrices = [p for p in KERNELS[kernel] if p.axes == "mn"]
    elements = SIZES[size] // sum(spread * _BYTES[element_type(p, dtype)] for p in matrices)
    fewest_rows = 32 if layout == "transposed" else 2
    lengths = [n for n in _LENGTHS if n * fewest_rows <= elements]
    n = lengths[(k + k // 6 + 2 * s) % len(lengths)]
    return Case(kernel, size, dtype, elements // n // 2 * 2, n, layout, threads, target)


CASES = [_case(k, s) for k in range(len(KERNELS)) for s in range(len(SIZES))]
