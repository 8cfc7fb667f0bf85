"""A library's own versions of the standard's functions that have no kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xact.dispatch.libraries.base import Library
from xact.dtypes import BFLOAT16, FLOAT32, HALVES

LINALG = frozenset(
    {"cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matrix_norm"}
    | {"matrix_power", "matrix_rank", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "trace"}
    | {"vector_norm"}
)
FFT = frozenset(
    {"fft", "ifft", "fftn", "ifftn", "rfft", "irfft", "rfftn", "irfftn", "hfft", "ihfft"}
    | {"fftfreq", "rfftfreq", "fftshift", "ifftshift"}
)


class Namespace:
    """The main functions, `linalg` and `fft` under one roof. A subclass mends what its library lacks."""

    def __init__(self, library: Library) -> None:
        self.library, self.xp = library, library.xp

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        module = self.xp.linalg if name in LINALG else self.xp.fft if name in FFT else self.xp
        return vars(self).setdefault(name, getattr(module, name))

    def is_half(self, x: Any) -> bool:
        return self.library.dtype_of(x) in HALVES

    def promoted(self, *dtypes: np.dtype) -> np.dtype:
        """The common type of arrays of these types."""
        return self.library.promote([Operand(dtype) for dtype in dtypes])

    def common_type(self, *arrays: Any) -> Any:
        return self.library.to_native(self.promoted(*map(self.library.dtype_of, arrays)))

    def number(self, value: Any) -> Any:
        """An operand that may be a NumPy scalar, which is a Python number to other libraries."""
        is_weak = isinstance(value, np.generic) and not self.library.has_strong_scalars
        return value.item() if is_weak else value

    def in_float32(self, function: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
        """Call `function` with halves widened to float32, and round its real results back."""
        for x in arrays:
            if self.is_half(x):
                break
        else:
            return function(*arrays, **options)
        dtype, wide = self.common_type(*arrays), self.library.to_native(FLOAT32)

        def rounded(y: Any) -> Any:
            with np.errstate(over="ignore"):
                return self.astype(y, dtype) if self.library.dtype_of(y) == FLOAT32 else y

        if self.library.to_dtype(dtype) not in HALVES:
            return function(*(self.astype(x, dtype, copy=False) for x in arrays), **options)
        result = function(*(self.astype(x, wide) for x in arrays), **options)
        return tuple(map(rounded, result)) if isinstance(result, tuple) else rounded(result)


class Operand:
    """An array's dtype, or if `is_weak` a Python number's, as promotion sees it."""

    def __init__(self, dtype: np.dtype, ndim: int = 1, *, is_weak: bool = False) -> None:
        self.dtype, self.ndim, self.is_weak = dtype, ndim, is_weak


class NumPyLike(Namespace):
    """For libraries with NumPy's dtypes, to which bfloat16 is a stranger."""

    _halves = frozenset((*HALVES, *(dtype.newbyteorder() for dtype in HALVES)))
    _bfloat16 = type(BFLOAT16)

    def is_half(self, x: Any) -> bool:
        return getattr(x, "dtype", None) in self._halves

    def has_bfloat16(self, x1: Any, x2: Any) -> bool:
        return type(x1.dtype) is self._bfloat16 or type(x2.dtype) is self._bfloat16

    def matmul(self, x1: Any, x2: Any) -> Any:
        if self.has_bfloat16(x1, x2):
            return self.in_float32(self.xp.matmul, x1, x2)
        return self.xp.matmul(x1, x2)

    def vecdot(self, x1: Any, x2: Any, *, axis: int) -> Any:
        if self.has_bfloat16(x1, x2):
            return self.in_float32(self.xp.vecdot, x1, x2, axis=axis)
        return self.xp.vecdot(x1, x2, axis=axis)

    def tensordot(self, x1: Any, x2: Any, *, axes: Any) -> Any:
        if self.has_bfloat16(x1, x2):
            return self.in_float32(self.xp.tensordot, x1, x2, axes=axes)[()]
        return self.xp.tensordot(x1, x2, axes=axes)[()]
