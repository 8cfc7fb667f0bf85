"""Hyperbolic functions and their inverses."""

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["acosh", "asinh", "atanh", "cosh", "sinh"]


@kernel
def sinh(x: Array, /, *, out: Array | None = None) -> Array:
    """(e**x - e**-x) / 2."""
    return apply(ops.sinh, x)


@kernel
def cosh(x: Array, /, *, out: Array | None = None) -> Array:
    """(e**x + e**-x) / 2."""
    return apply(ops.cosh, x)


@kernel
def asinh(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic sine, log(x + sqrt(x**2 + 1))."""
    return apply(ops.asinh, x)


@kernel
def acosh(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic cosine, log(x + sqrt(x**2 - 1))."""
    return apply(ops.acosh, x)


@kernel
def atanh(x: Array, /, *, out: Array | None = None) -> Array:
    """The inverse hyperbolic tangent, log((1 + x) / (1 - x)) / 2."""
    return apply(ops.atanh, x)
