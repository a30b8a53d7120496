"""How names, types, literals and users' text are spelt in C++."""

import math
import re
from collections.abc import Iterable

from dsl.dtypes import DType
from dsl.ops import Op

TYPES = {
    DType.F64: "double",
    DType.F32: "float",
    DType.F16: "F16",
    DType.BF16: "BF16",
    DType.I64: "int64_t",
    DType.I32: "int32_t",
    DType.I16: "int16_t",
    DType.I8: "int8_t",
    DType.U16: "uint16_t",
    DType.U8: "uint8_t",
    DType.BOOL: "bool",
}

# Keywords, namespaces, and the lower-case macros of compilers and the C library.
_RESERVED = re.compile(
    r"""alignas|alignof|and_eq|asm|auto|bitand|bitor|bool|case|catch|char|co_await|co_return
    |co_yield|compl|concept|const|const_cast|consteval|constexpr|constinit|decltype|default|delete
    |do|double|dynamic_cast|enum|explicit|export|extern|false|float|friend|goto|inline|int|long
    |module|mutable|namespace|new|noexcept|not_eq|nullptr|operator|or_eq|private|protected|public
    |register|reinterpret_cast|requires|short|signed|sizeof|static|static_assert|static_cast|struct
    |switch|template|this|thread_local|throw|true|typedef|typeid|typename|typeof|union|unsigned
    |using|virtual|void|volatile|xor|xor_eq|and|or|not|if|else|for|while|break|continue|class|try
    |return|import|assert|std|hwy|hn|lanewise|errno|linux|unix|i386|stdin|stdout|stderr|offsetof
    |alloca|math_errhandling|sched_priority|issubnormal|va_\w+|(be|le)\d+toh|hto(be|le)\d+|strn?dupa
    |L_(ctermid|cuserid|tmpnam)|P_tmpdir|\w+_t|[A-Z][A-Z0-9_]{2,}\w*""",
    re.VERBOSE,
)


def identifier(name: str) -> str:
    """A spec's name as an ASCII identifier that is no keyword and could be no macro."""
    name = re.sub(r"[^A-Za-z0-9_]", lambda match: f"u{ord(match[0]):04x}", name)
    name = re.sub(r"__+", "_", name)
    if not name[:1].isalpha():
        name = "v" + name
    if name.endswith("_H_"):  # As include guards do.
        name += "v"
    return name + "_" if _RESERVED.fullmatch(name) and not name.endswith("_") else name


class Scope:
    """Hands out distinct identifiers, as near to the names asked for as it can."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(taken, 1)

    def claim(self, name: str) -> str:
        base = unique = identifier(name)
        while unique in self._uses:
            self._uses[base] += 1
            unique = identifier(f"{base.rstrip('_')}_{self._uses[base]}")
        self._uses[unique] = 1
        return unique


def method(op: Op) -> str:
    """The member of `Scalars` and `Lanes` that implements an elementwise operation."""
    return "".join(word.capitalize() for word in op.label.split("_"))


def literal(value: float, dtype: DType) -> str:
    """An expression of exactly the value type `dtype`."""
    name = TYPES[dtype]
    if dtype is DType.BOOL:
        return "true" if value else "false"
    if dtype.is_integer:
        if value == dtype.limits[0]:
            return f"std::numeric_limits<{name}>::min()"
        return f"{value}" if dtype is DType.I32 else f"{name}{{{value}}}"
    if math.isnan(value):
        return f"std::numeric_limits<{name}>::quiet_NaN()"
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}std::numeric_limits<{name}>::infinity()"
    if dtype is DType.F64:
        return repr(float(value))
    return f"{float(f'{value:.9g}')!r}F"  # Nine digits identify any f32.


def string(text: str) -> str:
    """A string literal that holds `text` as UTF-8, whatever is in it."""
    escapes = {ord("\n"): "\\n", ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}
    parts = (
        escapes.get(byte, chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(parts)}"'


def comment(text: str) -> str:
    """`//` lines that hold `text` and cannot run on into the code after them."""
    lines = []
    for line in text.splitlines():
        shown = "".join(c if c.isprintable() else " " for c in line).rstrip()
        if shown.endswith(("\\", "??/")):  # Either would splice the next line to this one.
            shown += " ."
        lines.append(f"// {shown}".rstrip())
    return "\n".join(lines)
