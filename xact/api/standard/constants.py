"""The dtypes and the constants."""

from math import e, inf, nan, pi

from xact.dtypes import DType

__all__ = [
    "bfloat16", "bool", "complex64", "complex128", "e", "float16", "float32", "float64", "inf", "int8",
    "int16", "int32", "int64", "nan", "newaxis", "pi", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

newaxis = None

bool = DType("bool")
int8, int16, int32, int64 = DType("int8"), DType("int16"), DType("int32"), DType("int64")
uint8, uint16, uint32, uint64 = DType("uint8"), DType("uint16"), DType("uint32"), DType("uint64")
float16, bfloat16, float32, float64 = DType("float16"), DType("bfloat16"), DType("float32"), DType("float64")
complex64, complex128 = DType("complex64"), DType("complex128")

DTYPES = {value.name: value for value in list(globals().values()) if isinstance(value, DType)}
