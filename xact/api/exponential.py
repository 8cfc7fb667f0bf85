"""Exponentials and logarithms."""

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["exp", "expm1", "log", "log1p"]


@kernel
def exp(x: Array, /, *, out: Array | None = None) -> Array:
    """e**x."""
    return apply(ops.exp, x)


@kernel
def expm1(x: Array, /, *, out: Array | None = None) -> Array:
    """e**x - 1, accurate near 0."""
    return apply(ops.expm1, x)


@kernel
def log(x: Array, /, *, out: Array | None = None) -> Array:
    """The natural logarithm: -inf at 0, and NaN for negative real x."""
    return apply(ops.log, x)


@kernel
def log1p(x: Array, /, *, out: Array | None = None) -> Array:
    """log(1 + x), accurate near 0."""
    return apply(ops.log1p, x)
