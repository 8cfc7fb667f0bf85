"""Running sums, running products and differences."""

from collections.abc import Callable
from typing import Any

from xact.dispatch.namespaces import namespace_of, native
from xact.dispatch.namespaces.base import Namespace
from xact.dispatch.public import delegated
from xact.dtypes import HALVES
from xact.typing import Array, DType

__all__ = ["cumulative_prod", "cumulative_sum", "diff"]


def _scan(
    xp: Namespace, scan: Callable[..., Any], x: Any, axis: int | None, dtype: DType, initial: bool
) -> Any:
    if dtype is not None:
        dtype = native(xp, dtype)
        if xp.library.to_dtype(dtype) in HALVES:
            x, dtype = xp.astype(x, dtype, copy=False), None
    if dtype is None and xp.is_half(x):
        return xp.in_float32(scan, x, axis=axis, include_initial=initial)
    return scan(x, axis=axis, dtype=dtype, include_initial=initial)


@delegated
def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """Running sums along an axis, after a first 0 if `include_initial`. Halves accumulate in float32."""
    xp = namespace_of(x)
    return _scan(xp, xp.cumulative_sum, x, axis, dtype, include_initial)


@delegated
def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    """Running products along an axis, after a first 1 if `include_initial`. Halves accumulate in float32."""
    xp = namespace_of(x)
    return _scan(xp, xp.cumulative_prod, x, axis, dtype, include_initial)


@delegated
def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    """Each value less the one before it, `n` times over, once `prepend` and `append` are joined on."""
    xp = namespace_of(x, x if prepend is None else prepend, x if append is None else append)
    return xp.diff(x, axis=axis, n=n, prepend=prepend, append=append)
