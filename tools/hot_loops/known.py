"""Shortfalls whose cause is known. They fail a run only if they grow. See docs/modelled.md."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Loss:
    cpus: str  # This and the next are regular expressions.
    kernels: str
    most: float  # Our cycles over the auto-vectorised loop's.
    cause: str


LOSSES = (
    Loss(
        "neoverse-v2",
        r"cast S=(f32,D=f(16|64)|f64,D=f32|bf16,D=f16)|(accumulate D|dequantize T)=f16",
        1.55,
        "NEON stores narrow elements a whole vector at a time",
    ),
    Loss("neoverse-.*", r"sum_(of_squares|unordered) T=bf16", 1.3, "NEON widens as it shifts"),
    Loss(
        "neoverse-.*",
        r"\w*(adam|amsgrad|adagrad|lion|sgd)\w*( .*)?",
        1.2,
        "SVE compares, converts and divides on fewer pipes than NEON",
    ),
    Loss(
        ".*",
        r"(\w*sum|mean|variance|\w*norm) .*",
        1.15,
        "subtotals keep a sum's error low, and the peer has none",
    ),
)


def loss(cpu: str, kernel: str) -> Loss | None:
    matches = (x for x in LOSSES if re.fullmatch(x.cpus, cpu) and re.fullmatch(x.kernels, kernel))
    return next(matches, None)
