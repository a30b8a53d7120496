"""What a cast makes of a constant: rule 2 of the numeric contract, in exact arithmetic."""

import math
from fractions import Fraction

from dsl.dtypes import DType

# Significant bits, and the exponent of the largest finite value.
_FORMATS = {DType.F64: (53, 1023), DType.F32: (24, 127), DType.F16: (11, 15), DType.BF16: (8, 127)}


def round_to(number: float, dtype: DType) -> bool | int | float:
    if dtype is DType.BOOL:
        return number != 0
    if dtype.is_integer:
        lowest, highest = dtype.limits
        return 0 if math.isnan(number) else round(min(max(number, lowest), highest))
    if number == 0 or not math.isfinite(number):
        return float(number)
    precision, top = _FORMATS[dtype]
    exponent = number.bit_length() if isinstance(number, int) else math.frexp(number)[1]
    unit = Fraction(2) ** (max(exponent, 2 - top) - precision)
    magnitude = round(abs(Fraction(number)) / unit) * unit
    return math.copysign(math.inf if magnitude >= 2 ** (top + 1) else float(magnitude), number)
