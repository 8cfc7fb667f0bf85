"""The data types xact computes with. Inside xact a dtype is always a `numpy.dtype`."""

import ml_dtypes
import numpy as np

BOOL = np.dtype(np.bool_)
INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)
UINT16, UINT32, UINT64 = np.dtype(np.uint16), np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, BFLOAT16 = np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
COMPLEX64, COMPLEX128 = np.dtype(np.complex64), np.dtype(np.complex128)

HALVES = (FLOAT16, BFLOAT16)
FLOATS = (*HALVES, FLOAT32, FLOAT64)
INTEGERS = tuple(np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8))
NUMBER_TYPES = (BOOL, *INTEGERS, *FLOATS, COMPLEX64, COMPLEX128)


def kind(dtype: np.dtype) -> str:
    """NumPy's kind letter (b, i, u, f, c), with bfloat16 counted as a float."""
    return "f" if dtype == BFLOAT16 else dtype.kind


def compute_type(dtype: np.dtype) -> np.dtype:
    """The type that arithmetic on `dtype` runs in."""
    return FLOAT32 if dtype in HALVES else dtype


def real_type(dtype: np.dtype) -> np.dtype:
    """The type of one part of a complex dtype; any other dtype is its own."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def signed_type(dtype: np.dtype) -> np.dtype:
    """The signed integer type of the same width."""
    return np.dtype(f"i{dtype.itemsize}")


def unsigned_type(dtype: np.dtype) -> np.dtype:
    """The unsigned integer type of the same width."""
    return np.dtype(f"u{dtype.itemsize}")


def has_kernels(dtype: np.dtype) -> bool:
    """Whether compiled kernels handle `dtype`. Complex and long double go to the library's functions."""
    return dtype.kind in "biu" or dtype in FLOATS


def can_store(result: np.dtype, target: np.dtype) -> bool:
    """NumPy's `same_kind` casting rule, with bfloat16 treated like float16."""
    result, target = (FLOAT16 if dtype == BFLOAT16 else dtype for dtype in (result, target))
    return bool(np.can_cast(result, target, "same_kind"))


class DType:
    """A public dtype such as `xact.float32`, equal to every library's own dtype of that name.

    NumPy, and the libraries that use its dtypes, read the `dtype` attribute.
    """

    __slots__ = ("dtype", "name")

    def __init__(self, name: str) -> None:
        self.name, self.dtype = name, np.dtype(name)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, np.dtype | type):
            return bool(self.dtype == other)
        # torch.float32 and its like
        return type(other).__name__.lower() == "dtype" and str(other).rpartition(".")[2] == self.name

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __reduce__(self) -> tuple[type["DType"], tuple[str]]:
        return DType, (self.name,)

    def __repr__(self) -> str:
        return f"xact.{self.name}"
