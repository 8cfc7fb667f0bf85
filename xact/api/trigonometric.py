"""Trigonometric functions and their inverses. Angles are in radians."""

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["acos", "asin", "atan", "atan2", "cos", "sin", "tan"]


@kernel
def sin(x: Array, /, *, out: Array | None = None) -> Array:
    """The sine of x radians."""
    return apply(ops.sin, x)


@kernel
def cos(x: Array, /, *, out: Array | None = None) -> Array:
    """The cosine of x radians."""
    return apply(ops.cos, x)


@kernel
def tan(x: Array, /, *, out: Array | None = None) -> Array:
    """The tangent of x radians."""
    return apply(ops.tan, x)


@kernel
def asin(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse sine, in [-pi/2, pi/2]."""
    return apply(ops.asin, x)


@kernel
def acos(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse cosine, in [0, pi]."""
    return apply(ops.acos, x)


@kernel
def atan(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse tangent, in [-pi/2, pi/2]."""
    return apply(ops.atan, x)


@kernel
def atan2(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """The angle of the point whose y is x1 and whose x is x2, in [-pi, pi]."""
    return apply(ops.atan2, x1, x2)
