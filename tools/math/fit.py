"""Fits the polynomials of runtime/simd/math and prints coefficients.h.

    python tools/math/fit.py > runtime/simd/math/coefficients.h

Each fit is a weighted minimax one (Lawson's iteration). Coefficients are rounded lowest first, and
the rest refitted each time, so that they make up for the rounding.
"""

import struct
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, getcontext, localcontext
from itertools import count
from typing import TypeVar

getcontext().prec = 90

GRID_POINTS = 240
LAWSON_STEPS = 60
ONE = Decimal(1)
Number = TypeVar("Number", int, float)


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """Sums the series whose term k is term k - 1 times ratio(k)."""
    total = term = first
    for k in count(1):
        term *= ratio(k)
        if total + term == total:
            break
        total += term
    return total


with localcontext(prec=420):
    PI = series(Decimal(2), lambda k: Decimal(k) / (2 * k + 1))
    SQRT_PI = PI.sqrt()
LN2 = Decimal(2).ln()


def sin(x: Decimal) -> Decimal:
    return series(x, lambda k: -x * x / (2 * k * (2 * k + 1)))


def cos(x: Decimal) -> Decimal:
    return series(ONE, lambda k: -x * x / (2 * k * (2 * k - 1)))


def erfc(x: Decimal) -> Decimal:
    with localcontext(prec=60 + int(x * x / 2)):  # The subtraction cancels x^2 / ln 10 digits.
        twice_square = 2 * x * x
        return 1 - 2 / SQRT_PI * (-x * x).exp() * series(x, lambda k: twice_square / (2 * k + 1))


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    code: str  # for struct
    ln2_hi: Decimal  # as in primitives-inl.h

    def round(self, x: Decimal) -> Decimal:
        return Decimal(struct.unpack(self.code, struct.pack(self.code, float(x)))[0])

    def literal(self, x: Decimal) -> str:
        mantissa, exponent = float(x).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


F32 = Format("float", "f", "f", Decimal(float.fromhex("0x1.62e4p-1")))
F64 = Format("double", "", "d", Decimal(float.fromhex("0x1.62e42fefa38p-1")))

# The polynomial's variable, the value wanted, and the result's relative error per unit of its own.
Sample = tuple[Decimal, Decimal, Decimal]


def exp_sample(r: Decimal, _: Format) -> Sample:
    return r, (r.exp() - 1) / r, r * (1 if r < 0 else Decimal("0.6"))  # An ULP doubles at 1.


def exp2_sample(f: Decimal, form: Format) -> Sample:
    _, value, weight = exp_sample(f * LN2, form)
    return f, value * LN2, weight / LN2


def expm1_sample(r: Decimal, _: Format) -> Sample:
    return r, (r.exp() - 1 - r) / r**2, r**2 / (r.exp() - 1)


def log_sample(f: Decimal, _: Format) -> Sample:
    return f, ((1 + f).ln() - f) / f**2, f**2 / (1 + f).ln()


def atanh_sample(s: Decimal, _: Format) -> Sample:
    return s * s, (((1 + s) / (1 - s)).ln() / 2 - s - s**3 / 3) / s**5, s**4


def tanh_sample(r: Decimal, _: Format) -> Sample:
    return r * r, (1 - 2 / ((2 * r).exp() + 1) - r) / r**3, r * r


def sin_sample(r: Decimal, _: Format) -> Sample:
    return r * r, (sin(r) - r) / r**3, r**3 / sin(r)


def cos_sample(r: Decimal, _: Format) -> Sample:
    return r * r, (cos(r) - 1) / r**2, r**2 / cos(r)


def erf_small_sample(x: Decimal, _: Format) -> Sample:
    return x * x, (1 - erfc(x)) / x - 1, x / (1 - erfc(x))


def erf_large_sample(x: Decimal, form: Format) -> Sample:
    floor = Decimal("1e-6" if form is F32 else "1e-14")  # Keeps the far end from running wild.
    return x - 1, erfc(x).ln(), max(erfc(x), floor)


ERFC_NUMERATOR = Decimal("2.375")
ERFC_CENTER = Decimal("0.625")


def erfc_sample(t: Decimal, form: Format) -> Sample:
    a = ERFC_NUMERATOR / t - 2
    return t - ERFC_CENTER, (erfc(a) / t).ln() + a * a - t + 2 * form.ln2_hi, ONE


@dataclass(frozen=True)
class Fit:
    name: str
    formula: str
    sample: Callable[[Decimal, Format], Sample]
    low: float
    high: float
    terms: int


def fits(form: Format) -> list[Fit]:
    def pick(single: Number, double: Number) -> Number:
        return single if form is F32 else double

    erfc_formula = "erfc(a) = t exp(t - a^2 - 2 kLn2Hi + P(t - 0.625)), t = 2.375 / (a + 2)"
    return [
        Fit("kExp", "exp(r) = 1 + r P(r)", exp_sample, -0.3466, 0.3466, pick(5, 11)),
        Fit("kExpm1", "exp(r) = 1 + r + r^2 P(r)", expm1_sample, -0.4, 0.4, pick(5, 11)),
        Fit("kLog", "log(1 + f) = f + f^2 P(f)", log_sample, -0.25, 0.5, pick(8, 20)),
        Fit("kAtanh", "atanh(s) = s + s^3 / 3 + s^5 P(s^2)", atanh_sample, 0, 0.2, pick(3, 8)),
        Fit("kTanh", "tanh(r) = r + r^3 P(r^2)", tanh_sample, 0, 0.1733, pick(2, 6)),
        Fit("kSin", "sin(r) = r + r^3 P(r^2)", sin_sample, 0, 0.8, pick(3, 6)),
        Fit("kCos", "cos(r) = 1 + r^2 P(r^2)", cos_sample, 0, 0.8, pick(3, 7)),
        Fit("kErfSmall", "erf(x) = x + x P(x^2)", erf_small_sample, 0, 1, pick(6, 12)),
        Fit("kErfLarge", "erfc(x) = exp(P(x - 1))", erf_large_sample, 1, pick(4, 6), pick(7, 18)),
        Fit("kErfc", erfc_formula, erfc_sample, pick(0.197, 0.081), 1.1875, pick(11, 26)),
    ]


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Solves a positive definite system, given as its augmented matrix."""
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def least_squares(
    samples: list[Sample], emphasis: list[Decimal], fixed: list[Decimal], terms: int
) -> list[Decimal]:
    """Returns all the coefficients, of which the lowest are `fixed`."""
    moments = [Decimal(0)] * (2 * terms)
    targets = [Decimal(0)] * terms
    for (x, y, weight), share in zip(samples, emphasis, strict=True):
        power = share * weight * weight
        residual = y - evaluate(fixed, x)
        for k in range(2 * terms):
            moments[k] += power
            if k < terms:
                targets[k] += power * residual
            power *= x
    free = range(len(fixed), terms)
    return fixed + solve([[moments[i + j] for j in free] + [targets[i]] for i in free])


def evaluate(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def errors(samples: list[Sample], coefficients: list[Decimal]) -> list[Decimal]:
    return [abs((evaluate(coefficients, x) - y) * weight) for x, y, weight in samples]


def reweight(emphasis: list[Decimal], misses: list[Decimal]) -> list[Decimal]:
    worst = max(misses)
    return [share * miss / worst for share, miss in zip(emphasis, misses, strict=True)]


def chebyshev_grid(low: float, high: float) -> list[Decimal]:
    nodes = (cos(PI * (2 * i + 1) / (2 * GRID_POINTS)) for i in range(GRID_POINTS))
    return [(Decimal(low + high) + node * Decimal(high - low)) / 2 for node in nodes]


def minimax(fit: Fit, form: Format) -> tuple[list[Decimal], Decimal]:
    """Returns the rounded coefficients and their worst weighted error."""
    samples = [fit.sample(x, form) for x in chebyshev_grid(fit.low, fit.high)]
    emphasis = [ONE] * GRID_POINTS
    for _ in range(LAWSON_STEPS):
        misses = errors(samples, least_squares(samples, emphasis, [], fit.terms))
        emphasis = reweight(emphasis, misses)
    rounded: list[Decimal] = []
    for k in range(fit.terms):
        rounded.append(form.round(least_squares(samples, emphasis, rounded, fit.terms)[k]))
    return rounded, max(errors(samples, rounded))


def rational(samples: list[Sample], terms: int, degree: int) -> tuple[list[Decimal], list[Decimal]]:
    """Returns a numerator of `terms` coefficients and a monic denominator of `degree`."""
    emphasis = [ONE] * len(samples)
    denominator = [ONE]
    for _ in range(LAWSON_STEPS):
        # N - y Q is linear in the unknowns, and is the true error once divided by the last Q.
        rows = [
            (
                share * (weight / evaluate(denominator, x)) ** 2,
                [x**k for k in range(terms)] + [-y * x**k for k in range(degree)] + [y * x**degree],
            )
            for (x, y, weight), share in zip(samples, emphasis, strict=True)
        ]
        size = terms + degree
        normal = [
            [sum((w * row[i] * row[j] for w, row in rows), Decimal(0)) for j in range(size + 1)]
            for i in range(size)
        ]
        solution = solve(normal)
        numerator, denominator = solution[:terms], [*solution[terms:], ONE]
        misses = [
            abs(evaluate(numerator, x) / evaluate(denominator, x) - y) * w for x, y, w in samples
        ]
        emphasis = reweight(emphasis, misses)
    return numerator, denominator


def print_normal_cdf() -> None:
    """Prints the f32 NormalCdf's coefficients. Its error may grow with its sensitivity to a."""

    def sample(a: Decimal) -> Sample:
        return a, -erfc(a / Decimal(2).sqrt()).ln() / LN2 / a, a * LN2 / (2 + a * a)

    limit = 14.2
    numerator, exact = rational([sample(a) for a in chebyshev_grid(0, limit)], 5, 3)
    line = [F32.round(numerator[3] - numerator[4] * exact[2]), F32.round(numerator[4])]
    denominator = [F32.round(c) for c in exact]

    def remainder(a: Decimal, _: Format) -> Sample:
        a, value, weight = sample(a)
        q = evaluate(denominator, a)
        return a, (value - evaluate(line, a)) * q, weight / q

    print_fit(Fit("kExp2", "2^f = 1 + f P(f)", exp2_sample, -0.5, 0.5, 5), F32)
    formula = "erfc(a / sqrt 2) = 2^(-a (Line(a) + P(a) / Denominator(a)))"
    print_fit(Fit("kCdf", formula, remainder, 0, limit, 3), F32)
    print_array("kCdfLine", line, F32)
    print_array("kCdfDenominator", denominator, F32)


def print_double_normal_cdf() -> None:
    """The same for f64, where a factor of the result converges faster than a part of its log."""

    def sample(a: Decimal) -> Sample:
        value = erfc(a / Decimal(2).sqrt()) * (a * a / 2).exp()
        return a, value, 1 / value / (Decimal("0.1") + a * a)

    samples = [sample(root * root) for root in chebyshev_grid(0, 6.22)]
    numerator, denominator = rational(samples, 9, 9)
    print_fit(Fit("kExp2", "2^f = 1 + f P(f)", exp2_sample, -0.5, 0.5, 11), F64)
    print("  // erfc(a / sqrt 2) = exp(-a^2 / 2) P(a) / Denominator(a)")
    print_array("kCdf", [c / denominator[0] for c in numerator], F64)
    print_array("kCdfDenominator", [c / denominator[0] for c in denominator], F64)


def print_fit(fit: Fit, form: Format) -> None:
    coefficients, error = minimax(fit, form)
    print(f"  // {fit.formula}; error {error:.1e}")
    print_array(fit.name, coefficients, form)


def print_array(name: str, coefficients: list[Decimal], form: Format) -> None:
    print(f"  static constexpr {form.name} {name}[] = {{")
    print(wrap([form.literal(c) for c in coefficients], 6) + "};")


def wrap(literals: list[str], indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(", ".join(literals), 99, initial_indent=margin, subsequent_indent=margin)


def main() -> None:
    print("// Generated by tools/math/fit.py. Do not edit.\n#pragma once\n\n#include <cstdint>\n")
    print("// clang-format off\nnamespace lanewise::math_detail {\n")
    print("// Lowest power first.\ntemplate <class T>\nstruct Coefficients;")
    for form in (F32, F64):
        print(f"\ntemplate <>\nstruct Coefficients<{form.name}> {{")
        for fit in fits(form):
            print_fit(fit, form)
        if form is F32:
            print_normal_cdf()
        else:
            print_double_normal_cdf()
        print("};")
    with localcontext(prec=420):
        bits = int(2 / PI * 2 ** (64 * 19))
    print("\n// The bits of 2 / pi, after one word of zeros for those before the binary point.")
    print("inline constexpr uint64_t kTwoOverPiBits[] = {")
    print(wrap([f"0x{bits >> 64 * i & 2**64 - 1:016x}" for i in reversed(range(20))], 4) + "};")
    print("\n}  // namespace lanewise::math_detail\n// clang-format on")


if __name__ == "__main__":
    main()
