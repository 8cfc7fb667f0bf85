"""array-api-strict, and any other library that follows the Array API standard."""

import functools
from typing import Any

import numpy as np

from xact.dispatch.libraries.base import Library
from xact.dtypes import NUMBER_TYPES, DType


class Standard(Library):
    def __init__(self, xp: Any) -> None:
        self.xp, self.name = xp, xp.__name__
        self._natives = {dtype: getattr(xp, dtype.name) for dtype in NUMBER_TYPES if hasattr(xp, dtype.name)}
        defaults = xp.__array_namespace_info__().default_dtypes()
        self._float, self._integer = (self.to_dtype(defaults[kind]) for kind in ("real floating", "integral"))

    def owns(self, value: Any) -> bool:
        return hasattr(type(value), "__array_namespace__") and value.__array_namespace__() is self.xp

    def to_dtype(self, native: Any) -> np.dtype:
        if isinstance(native, DType | np.dtype):
            return np.dtype(native)
        # The standard lets dtypes be compared, but not hashed.
        for dtype, candidate in self._natives.items():
            if candidate == native:
                return dtype
        raise TypeError(f"{native} is not a dtype that xact computes with")

    def to_native(self, dtype: np.dtype) -> Any:
        if dtype not in self._natives:
            raise TypeError(f"{self.name} has no {dtype}")
        return self._natives[dtype]

    def default_float(self) -> np.dtype:
        return self._float

    def index_type(self) -> np.dtype:
        return self._integer

    def check_writable(self, target: Any) -> None:
        # The standard has no way to ask, so try an assignment that changes nothing.
        nothing = (slice(0), ...) if target.ndim else (...,)
        try:
            target[nothing] = target[nothing]
        except (TypeError, ValueError, NotImplementedError) as error:
            raise ValueError("the array to write to is read-only or immutable") from error


@functools.cache
def standard_library(xp: Any) -> Library:
    return Standard(xp)
