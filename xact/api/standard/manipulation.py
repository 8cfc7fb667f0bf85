"""Reshaping, joining and rearranging."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from xact.dispatch.namespaces import namespace_of
from xact.dispatch.namespaces.base import Namespace
from xact.dispatch.public import delegated
from xact.typing import Array, Axes, Integers

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "expand_dims", "flip", "moveaxis",
    "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "tile", "unstack",
]  # fmt: skip


@delegated
def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """The arrays, broadcast to one shape."""
    return tuple(namespace_of(*arrays).broadcast_arrays(*arrays)) if arrays else ()


@delegated
def broadcast_shapes(*shapes: Sequence[int | None]) -> tuple[int | None, ...]:
    """The shape that arrays of these shapes broadcast to. An unknown size, None, stays unknown."""
    result = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        known = {operator.index(size) for size in sizes if size is not None} - {1}
        if len(known) > 1 or min(known, default=1) < 0:
            raise ValueError(f"the shapes {', '.join(map(str, shapes))} do not broadcast")
        result.append(None if None in sizes else min(known, default=1))
    return tuple(reversed(result))


@delegated
def broadcast_to(x: Array, /, shape: Sequence[int]) -> Array:
    """`x` broadcast to `shape`, as a view where the library has views."""
    return namespace_of(x).broadcast_to(x, shape)


def _namespace_of_all(arrays: Sequence[Any]) -> Namespace:
    if not len(arrays):
        raise ValueError("expected at least one array")
    return namespace_of(*arrays)


@delegated
def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays joined along an existing axis, or flattened and joined if `axis` is None."""
    return _namespace_of_all(arrays).concat(arrays, axis=axis)


@delegated
def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis."""
    return _namespace_of_all(arrays).stack(arrays, axis=axis)


@delegated
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""
    return namespace_of(x).unstack(x, axis=axis)


@delegated
def expand_dims(x: Array, /, axis: Integers) -> Array:
    """`x` with new axes of size 1, at these positions of the result."""
    return namespace_of(x).expand_dims(x, axis=axis)


@delegated
def squeeze(x: Array, /, axis: Integers) -> Array:
    """`x` without these axes, which must have size 1."""
    return namespace_of(x).squeeze(x, axis=axis)


@delegated
def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """`x` reversed along these axes, by default all."""
    return namespace_of(x).flip(x, axis=axis)


@delegated
def moveaxis(x: Array, source: Integers, destination: Integers, /) -> Array:
    """`x` with the axes `source` at the positions `destination`, and the others in their order."""
    return namespace_of(x).moveaxis(x, source, destination)


@delegated
def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """`x` with its axes in the order `axes`."""
    return namespace_of(x).permute_dims(x, axes)


@delegated
def reshape(x: Array, /, shape: Integers, *, copy: bool | None = None) -> Array:
    """The values of `x`, in row-major order, in a new shape. One size may be -1.

    `copy=None` copies only if needed, and `copy=False` raises a ValueError if it is.
    """
    return namespace_of(x).reshape(x, (shape,) if type(shape) is int else shape, copy=copy)


@delegated
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each slice along `axis`, or each value of the flattened array, `repeats` times."""
    xp = namespace_of(x) if type(repeats) is int else namespace_of(x, repeats)
    return xp.repeat(x, xp.number(repeats), axis=axis)


@delegated
def roll(x: Array, /, shift: Integers, *, axis: Axes = None) -> Array:
    """`x` shifted along these axes, or as if flattened. What falls off one end comes back at the other."""
    if isinstance(axis, tuple) and not isinstance(shift, tuple):
        shifts: Any = (shift,) * len(axis)
        shift = shifts
    return namespace_of(x).roll(x, shift, axis=axis)


@delegated
def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    """`x` laid end to end, so many times along each of its last axes."""
    return namespace_of(x).tile(x, repetitions)
