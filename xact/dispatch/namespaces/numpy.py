"""What NumPy's namespace lacks of the 2025.12 standard."""

from functools import partialmethod
from typing import Any

import numpy as np

from xact.dispatch.namespaces.base import NumPyLike
from xact.dtypes import COMPLEX64


class NumPy(NumPyLike):
    def diff(self, x: Any, *, axis: int, n: int, prepend: Any, append: Any) -> Any:
        ends = {name: end for name, end in (("prepend", prepend), ("append", append)) if end is not None}
        return np.diff(x, n, axis, **ends)

    def take(self, x: Any, indices: Any, *, axis: int | None) -> Any:
        return np.take(x, _signed(indices), axis)

    def repeat(self, x: Any, repeats: Any, *, axis: int | None) -> Any:
        return np.repeat(x, _signed(repeats), axis)

    # Before 0.7, ml_dtypes gives NaN no place in the order of bfloat16, which scrambles every sort.

    def _unique(self, name: str, x: Any) -> Any:
        return self.in_float32(getattr(self.xp, name), x)

    unique_all = partialmethod(_unique, "unique_all")
    unique_counts = partialmethod(_unique, "unique_counts")
    unique_inverse = partialmethod(_unique, "unique_inverse")
    unique_values = partialmethod(_unique, "unique_values")

    def searchsorted(self, x1: Any, x2: Any, *, side: Any, sorter: Any) -> Any:
        if type(x1.dtype) is self._bfloat16:
            x1 = x1.astype(np.float32)
        return np.searchsorted(x1, x2, side, _signed(sorter))

    def sort(self, x: Any, *, axis: int, descending: bool, stable: bool) -> Any:
        if type(x.dtype) is self._bfloat16:
            return self.in_float32(self.sort, x, axis=axis, descending=descending, stable=stable)
        result = np.array(x, subok=True)
        # The unstable sort is several times faster, and only a zero's sign can tell the two apart.
        if stable and (x.dtype.kind in "iu" or (x.dtype.kind == "f" and x.size > 512)):
            stable = x.dtype.kind == "f" and bool(np.signbit(result[result == 0]).any())
        (np.flip(result, axis) if descending else result).sort(axis, kind="stable" if stable else None)
        return result

    def argsort(self, x: Any, *, axis: int, descending: bool, stable: bool) -> Any:
        if type(x.dtype) is self._bfloat16:
            x = x.astype(np.float32)
        kind: Any = "stable" if stable else None
        if not descending:
            return np.argsort(x, axis, kind)
        # Sorting the reversed array keeps equal values in their first order.
        reversed_order = np.flip(np.argsort(np.flip(x, axis), axis, kind), axis)
        return x.shape[axis] - 1 - reversed_order

    def eig(self, x: Any) -> Any:
        return tuple(map(_complex, np.linalg.eig(x)))

    def eigvals(self, x: Any) -> Any:
        return _complex(np.linalg.eigvals(x))

    def fftfreq(self, n: int, *, d: float, dtype: Any, device: Any) -> Any:
        return np.asarray(np.fft.fftfreq(n, d, device=device), dtype)

    def rfftfreq(self, n: int, *, d: float, dtype: Any, device: Any) -> Any:
        return np.asarray(np.fft.rfftfreq(n, d, device=device), dtype)


def _signed(counts: Any) -> Any:
    """NumPy refuses uint64 for indices and counts."""
    return counts.astype(np.intp) if isinstance(counts, np.ndarray) and counts.dtype.kind == "u" else counts


def _complex(x: Any) -> Any:
    return x.astype(np.promote_types(x.dtype, COMPLEX64), copy=False)
