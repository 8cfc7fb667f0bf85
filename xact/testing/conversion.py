"""Moving values between NumPy and the library under test, bfloat16 included."""

from typing import Any

import array_api_compat
import numpy as np

from xact.dispatch.libraries import library_for, library_of
from xact.dispatch.libraries.base import Library
from xact.dtypes import BFLOAT16, FLOAT32


def library_of_namespace(xp: Any) -> Library:
    return library_of([xp.zeros(1)])


def to_numpy(x: Any) -> np.ndarray:
    """The values of any library's array, on any device, as a NumPy array of the same dtype."""
    library = library_for(x)
    if library is None or isinstance(x, np.ndarray | np.generic):
        return np.asarray(x)
    if array_api_compat.is_torch_array(x):
        x = x.detach().resolve_conj().resolve_neg().cpu()
    if array_api_compat.is_cupy_array(x):
        return x.get()
    dtype = library.dtype_of(x)
    if dtype == BFLOAT16:  # which DLPack and the buffer protocol cannot hand to NumPy
        x = library.xp.astype(x, library.to_native(FLOAT32))
    with np.errstate(invalid="ignore"):
        return np.asarray(x).astype(dtype, copy=False)


def from_numpy(xp: Any, x: np.ndarray) -> Any:
    """A copy of `x` as an array of the namespace `xp`, with the same dtype."""
    library = library_of_namespace(xp)
    dtype = x.dtype.newbyteorder("=")
    with np.errstate(invalid="ignore"):
        copy = xp.asarray(np.array(x, FLOAT32 if dtype == BFLOAT16 else dtype, order="C"))
        if dtype == BFLOAT16:
            copy = library.xp.astype(copy, library.to_native(dtype))
    if library.dtype_of(copy) != dtype:
        raise TypeError(f"from_numpy: {library.name} turns {dtype} into {library.dtype_of(copy)}")
    return copy
