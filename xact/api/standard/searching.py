"""Indexing, searching and sorting."""

from typing import Literal

from xact.dispatch.namespaces import arrays_among, namespace_of
from xact.dispatch.public import delegated
from xact.typing import Array

__all__ = ["argsort", "nonzero", "searchsorted", "sort", "take", "take_along_axis"]


@delegated
def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The slices of `x` at a vector of indices along `axis`, which a vector `x` may leave out."""
    return namespace_of(x, indices).take(x, indices, axis=axis)


@delegated
def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """From each row of `x` along `axis`, the values at that row's own indices, such as `argsort` gives."""
    return namespace_of(x, indices).take_along_axis(x, indices, axis=axis)


@delegated
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """The indices of the values that are not zero, in row-major order: one vector for each axis."""
    return tuple(namespace_of(x).nonzero(x))


@delegated
def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each value of `x2` would go in the ascending vector `x1`, or `x1[sorter]`.

    It goes before any equal values, or with `side="right"` after them.
    """
    xp = namespace_of(x1, *arrays_among(x2, sorter))
    return xp.searchsorted(x1, xp.number(x2), side=side, sorter=sorter)


@delegated
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A sorted copy. If `stable`, equal values keep their order, also when `descending`."""
    return namespace_of(x).sort(x, axis=axis, descending=descending, stable=stable)


@delegated
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort `x`. If `stable`, equal values keep their order, also when `descending`."""
    return namespace_of(x).argsort(x, axis=axis, descending=descending, stable=stable)
