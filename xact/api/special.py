"""The error function, tanh, the logistic function and their relatives."""

from xact import ops
from xact.dispatch.public import kernel, spellings
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["erf", "erfc", "logit", "sigmoid", "stanh", "tanh", "tanh_"]


@kernel
def erf(x: Array, /, *, out: Array | None = None) -> Array:
    """The error function: 2 / sqrt(pi) times the integral of exp(-t**2) from 0 to x."""
    return apply(ops.erf, x)


@kernel
def erfc(x: Array, /, *, out: Array | None = None) -> Array:
    """1 - erf(x), accurate for large x."""
    return apply(ops.erfc, x)


@kernel
def sigmoid(x: Array, /, *, inplace: bool = False, out: Array | None = None) -> Array:
    """The logistic function, 1 / (1 + exp(-x))."""
    return apply(ops.sigmoid, x)


@kernel
def logit(x: Array, /, *, out: Array | None = None) -> Array:
    """log(x / (1 - x)), the inverse of `sigmoid`. It is NaN outside [0, 1]."""
    return apply(ops.logit, x)


@kernel
def tanh(x: Array, /, *, inplace: bool = False, out: Array | None = None) -> Array:
    """The hyperbolic tangent."""
    return apply(ops.tanh, x)


@spellings
def tanh_(x: Array) -> Array:
    """`tanh` in place."""
    return tanh(x, inplace=True)


@kernel
def stanh(x: Array, /, scale_a: float = 0.67, scale_b: float = 1.7159, *, out: Array | None = None) -> Array:
    """scale_b * tanh(scale_a * x)."""
    return apply(ops.stanh, x, scale_a, scale_b)
