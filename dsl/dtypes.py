"""Element types, and the value types that computation uses."""

from enum import Enum


class DType(Enum):
    """An element type, by its name in a spec."""

    F64 = "f64"
    F32 = "f32"
    F16 = "f16"
    BF16 = "bf16"
    I64 = "i64"
    I32 = "i32"
    I16 = "i16"
    I8 = "i8"
    U16 = "u16"
    U8 = "u8"
    BOOL = "bool"

    def __str__(self) -> str:
        return self.value

    @property
    def bits(self) -> int:
        return 8 if self is DType.BOOL else int(self.value.lstrip("bfiu"))

    @property
    def is_float(self) -> bool:
        return "f" in self.value

    @property
    def is_integer(self) -> bool:
        return self.value[0] in "iu"

    @property
    def limits(self) -> tuple[int, int]:
        """The least and greatest value of an integer type or bool."""
        if self is DType.BOOL:
            return 0, 1
        lowest = -(1 << (self.bits - 1)) if self.value[0] == "i" else 0
        return lowest, lowest + (1 << self.bits) - 1

    @property
    def value_type(self) -> "DType":
        """What a load makes of an element: f32, f64, i32, i64 or bool."""
        if self.bits >= 32 or self is DType.BOOL:
            return self
        return DType.F32 if self.is_float else DType.I32
