"""New arrays: of the library of an array argument or `like=`, else of `device=` or `dtype=`, else NumPy."""

from typing import Any, Literal

import numpy as np

from xact.dispatch.namespaces import destination, namespace_if_array, namespace_of, native, owner_of
from xact.dispatch.namespaces.base import Namespace
from xact.dispatch.public import delegated
from xact.dispatch.tracer import Tracer, as_tracer
from xact.dtypes import BFLOAT16, FLOAT32
from xact.graph.primitives import spread
from xact.typing import Array, Device, DType, Integers

__all__ = [
    "arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "linspace",
    "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip


@delegated
def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None, like: Any = None
) -> Any:
    """An array of numbers, nested sequences, a buffer or another array.

    An array stays in its library, unless `like=` or `device=` is another's. It moves through host memory.
    `copy=None` copies only if needed, and `copy=False` raises a ValueError if it is.
    """
    source = namespace_if_array(obj)
    if source is not None and like is None and not _names_a_library(device):
        return source.asarray(obj, dtype=native(source, dtype), device=device, copy=copy)
    xp, dtype, device = destination(like, dtype, device)
    if source is not None and source.library is xp.library:
        xp = source  # which knows whether there is a mask to keep
    elif source is not None:
        obj = _on_host(source, obj, copy)
    return xp.asarray(obj, dtype=dtype, device=device, copy=copy)


def _names_a_library(device: Device) -> bool:
    return device is not None and not isinstance(device, str) and owner_of(device) is not None


def _on_host(xp: Namespace, x: Any, copy: bool | None) -> np.ndarray:
    if np.ma.is_masked(x):
        raise ValueError("only NumPy has masked values; fill them first")
    dtype = xp.library.dtype_of(x)  # in this machine's byte order
    if isinstance(x, np.ndarray) or dtype != BFLOAT16:
        return np.asarray(x, dtype, copy=False if copy is False else None)
    # Libraries have no common way to hand over bfloat16.
    wide = np.asarray(xp.astype(x, xp.library.to_native(FLOAT32)))
    return np.asarray(wide, BFLOAT16, copy=copy)


@delegated
def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None, like: Any = None) -> Any:
    """An array that shares the memory of `x`, in the library of `like=` or `device=`, else in that of `x`."""
    follows_x = like is None and not _names_a_library(device)
    xp = (follows_x and namespace_if_array(x)) or destination(like, None, device)[0]
    return xp.from_dlpack(x, device=device, copy=copy)


@delegated
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType = None,
    device: Device = None,
    like: Any = None,
) -> Any:
    """`start`, `start + step`, ... short of `stop`. One argument counts from 0 up to it."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.arange(start, stop, step, dtype=dtype, device=device)


@delegated
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType = None,
    device: Device = None,
    endpoint: bool = True,
    like: Any = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.linspace(start, stop, num, dtype=dtype, device=device, endpoint=endpoint)


@delegated
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    device: Device = None,
    like: Any = None,
) -> Any:
    """A matrix of zeros, with ones on the diagonal `k` places above the main one."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.eye(n_rows, n_cols, k=k, dtype=dtype, device=device)


@delegated
def empty(shape: Integers, *, dtype: DType = None, device: Device = None, like: Any = None) -> Any:
    """An array whose values are not set."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.empty(shape, dtype=dtype, device=device)


@delegated
def zeros(shape: Integers, *, dtype: DType = None, device: Device = None, like: Any = None) -> Any:
    """An array of zeros."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.zeros(shape, dtype=dtype, device=device)


@delegated
def ones(shape: Integers, *, dtype: DType = None, device: Device = None, like: Any = None) -> Any:
    """An array of ones."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.ones(shape, dtype=dtype, device=device)


@delegated
def full(
    shape: Integers, fill_value: complex, *, dtype: DType = None, device: Device = None, like: Any = None
) -> Any:
    """An array of one value, by default in the library's default type for that kind of number."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.full(shape, xp.number(fill_value), dtype=dtype, device=device)


@delegated
def empty_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    """An array like `x` whose values are not set."""
    xp = namespace_of(x)
    return xp.empty_like(x, dtype=native(xp, dtype), device=device)


@delegated
def zeros_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    """Zeros, with the shape of `x` and by default its dtype and device."""
    if isinstance(x, Tracer):
        return _traced_fill(x, 0, dtype)
    xp = namespace_of(x)
    return xp.zeros_like(x, dtype=native(xp, dtype), device=device)


@delegated
def ones_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    """Ones, with the shape of `x` and by default its dtype and device."""
    if isinstance(x, Tracer):
        return _traced_fill(x, 1, dtype)
    xp = namespace_of(x)
    return xp.ones_like(x, dtype=native(xp, dtype), device=device)


@delegated
def full_like(x: Array, /, fill_value: complex, *, dtype: DType = None, device: Device = None) -> Array:
    """One value, with the shape of `x` and by default its dtype and device."""
    if isinstance(x, Tracer):
        return _traced_fill(x, fill_value, dtype)
    xp = namespace_of(x)
    return xp.full_like(x, xp.number(fill_value), dtype=native(xp, dtype), device=device)


def _traced_fill(x: Tracer, value: complex, dtype: DType) -> Any:
    dtype = x.dtype if dtype is None else x.trace.library.to_dtype(dtype)
    return x.like(spread(as_tracer(x.trace, value).astype(dtype).node, x.node), dtype)


@delegated
def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Coordinate grids from vectors. With `"xy"` the first two axes are swapped."""
    return tuple(namespace_of(*arrays).meshgrid(*arrays, indexing=indexing)) if arrays else ()


@delegated
def tril(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros above its `k`-th diagonal."""
    return namespace_of(x).tril(x, k=k)


@delegated
def triu(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros below its `k`-th diagonal."""
    return namespace_of(x).triu(x, k=k)
