"""The runtime's enumerations, in their order."""

ROLES = ("in", "out", "inout", "scalar")

# Each element type's name in a spec, and in NumPy and PyTorch.
DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i64": "int64",
    "i32": "int32",
    "i16": "int16",
    "i8": "int8",
    "u16": "uint16",
    "u8": "uint8",
    "bool": "bool",
}
