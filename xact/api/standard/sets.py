"""Membership and distinct values. Each NaN is distinct and the zeros are one. The order is the library's."""

from typing import Generic, NamedTuple

from xact.dispatch.namespaces import arrays_among, namespace_of
from xact.dispatch.public import delegated
from xact.typing import Array

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAll(NamedTuple, Generic[Array]):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple, Generic[Array]):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple, Generic[Array]):
    values: Array
    inverse_indices: Array


@delegated
def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Whether each value of `x1` is among those of `x2`, or with `invert` is not."""
    xp = namespace_of(x2) if type(x1) in (int, float) else namespace_of(x1, *arrays_among(x2))
    return xp.isin(xp.number(x1), xp.number(x2), invert=invert)


@delegated
def unique_all(x: Array, /) -> UniqueAll[Array]:
    """The distinct values, where each first occurs, the indices that rebuild `x`, and their counts."""
    return UniqueAll._make(namespace_of(x).unique_all(x))


@delegated
def unique_counts(x: Array, /) -> UniqueCounts[Array]:
    """The distinct values, and how often each occurs."""
    return UniqueCounts._make(namespace_of(x).unique_counts(x))


@delegated
def unique_inverse(x: Array, /) -> UniqueInverse[Array]:
    """The distinct values, and the indices into them that rebuild `x`."""
    return UniqueInverse._make(namespace_of(x).unique_inverse(x))


@delegated
def unique_values(x: Array, /) -> Array:
    """The distinct values, as a vector."""
    return namespace_of(x).unique_values(x)
