"""What array-api-compat's torch namespace lacks of the 2025.12 standard."""

from typing import Any

import numpy as np
import torch

from xact.dispatch.libraries.torch import LIBRARY
from xact.dispatch.namespaces.base import Namespace
from xact.dtypes import BFLOAT16


class Torch(Namespace):
    def asarray(self, obj: Any, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Any:
        if isinstance(obj, torch.Tensor):
            # torch.asarray may cut the autograd graph.
            result = obj.to(device=device, dtype=dtype, copy=bool(copy))
            if copy is False and result is not obj:
                raise ValueError("changing the dtype or device needs a copy")
            return result
        if isinstance(obj, list | tuple | int | float | complex | range):
            return torch.asarray(obj, dtype=dtype, device=device, copy=copy)
        # torch would read a buffer as raw bytes, and takes only the plainest of NumPy's arrays.
        array = np.asarray(obj)
        if not (array.flags.behaved and array.dtype.isnative) or min(array.strides, default=0) < 0:
            array = np.array(array, array.dtype.newbyteorder("="), copy=copy is not False)
        if array.dtype == BFLOAT16:
            tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        else:
            tensor = torch.from_numpy(array)
        return self.asarray(tensor, dtype=dtype, device=device, copy=copy)

    def cumulative_sum(self, x: Any, **options: Any) -> Any:
        return _scan(torch.cumsum, 0, x, **options)

    def cumulative_prod(self, x: Any, **options: Any) -> Any:
        return _scan(torch.cumprod, 1, x, **options)

    def take(self, x: Any, indices: Any, *, axis: int | None) -> Any:
        return self.xp.take(x, _indices(indices), axis=axis)

    def take_along_axis(self, x: Any, indices: Any, *, axis: int) -> Any:
        return self.xp.take_along_axis(x, _indices(indices), axis=axis)

    def repeat(self, x: Any, repeats: Any, *, axis: int | None) -> Any:
        return self.xp.repeat(x, _indices(repeats), axis=axis)

    def searchsorted(self, x1: Any, x2: Any, *, side: str, sorter: Any) -> Any:
        x2 = x2.contiguous() if isinstance(x2, torch.Tensor) else x2
        return torch.searchsorted(x1.contiguous(), x2, side=side, sorter=_indices(sorter))

    def unique_all(self, x: Any) -> Any:
        """torch.unique has no first indices or complex input, and miscounts NaNs."""
        flat = x.reshape(-1)
        order = torch.arange(len(flat), device=x.device)
        for key in (flat.imag, flat.real) if x.is_complex() else (flat,):
            order = order[torch.argsort(key[order], stable=True)]
        ordered = flat[order]
        is_first = torch.ones_like(order, dtype=torch.bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        groups = torch.cumsum(is_first, 0) - 1
        inverse = torch.empty_like(order).scatter_(0, order, groups)
        return ordered[is_first], order[is_first], inverse.reshape(x.shape), torch.bincount(groups)

    def unique_counts(self, x: Any) -> Any:
        values, _, _, counts = self.unique_all(x)
        return values, counts

    def unique_inverse(self, x: Any) -> Any:
        values, _, inverse, _ = self.unique_all(x)
        return values, inverse

    def unique_values(self, x: Any) -> Any:
        return self.unique_all(x)[0]


def _scan(
    scan: Any, initial: int, x: Any, *, axis: int | None, include_initial: bool, dtype: Any = None
) -> Any:
    """array-api-compat's version makes `torch.compile` warn."""
    if axis is None and x.ndim > 1:
        raise ValueError("an array with more than one axis needs axis=")
    result, axis = scan(torch.atleast_1d(x), axis or 0, dtype=dtype), axis or 0
    if not include_initial:
        return result
    shape = list(result.shape)
    shape[axis] = 1
    return torch.cat([result.new_full(shape, initial), result], axis)


def _indices(value: Any) -> Any:
    """torch indexes with int64 only."""
    is_integral = isinstance(value, torch.Tensor) and not value.is_floating_point()
    return value.long() if is_integral else value


_UNCACHED = Torch(LIBRARY)


def if_all_torch(*values: Any) -> Namespace | None:
    """The namespace if these are torch's objects, found by steps that `torch.compile` can follow."""
    kinds = torch.Tensor, torch.dtype, torch.device
    return _UNCACHED if all(isinstance(value, kinds) for value in values) else None
