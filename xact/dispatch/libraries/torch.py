"""PyTorch tensors."""

import functools
from collections.abc import Sequence
from typing import Any

import array_api_compat.torch as xp
import numpy as np
import torch

from xact.dispatch.libraries.base import Library, Typed
from xact.dtypes import NUMBER_TYPES

_NATIVES = {dtype: getattr(torch, dtype.name) for dtype in NUMBER_TYPES}
_DTYPES = {native: dtype for dtype, native in _NATIVES.items()}


class Torch(Library):
    name = "torch"
    xp = xp
    array_types = torch.Tensor

    def to_dtype(self, native: Any) -> np.dtype:
        if native not in _DTYPES:
            raise TypeError(f"{native} is not a dtype that xact computes with")
        return _DTYPES[native]

    def to_native(self, dtype: np.dtype) -> Any:
        return _NATIVES[dtype]

    def default_float(self) -> np.dtype:
        return _DTYPES[torch.get_default_dtype()]

    def promote_arrays(self, operands: Sequence[Typed]) -> np.dtype:
        """A 0-d tensor changes the type of the others only by being of a higher kind."""
        try:
            groups = [
                torch.empty((1,) * ndim, dtype=functools.reduce(xp.result_type, natives), device="meta")
                for ndim in (1, 0)
                if (natives := [_NATIVES[o.dtype] for o in operands if min(o.ndim, 1) == ndim])
            ]
            native = torch.result_type(groups[0], groups[-1])
        except RuntimeError as error:
            raise TypeError(str(error)) from None
        return _DTYPES[torch.complex64 if native == torch.complex32 else native]

    def write(self, target: Any, value: Any) -> None:
        target.copy_(value)


LIBRARY = Torch()
