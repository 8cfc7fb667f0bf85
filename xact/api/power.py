"""Powers, roots and logarithms to other bases."""

from xact import ops
from xact.api.operands import counted
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["hypot", "log2", "log10", "logaddexp", "pow", "rsqrt", "sqrt"]


@kernel
def sqrt(x: Array, /, *, out: Array | None = None) -> Array:
    """The square root."""
    return apply(ops.sqrt, x)


@kernel
def rsqrt(x: Array, /, *, out: Array | None = None) -> Array:
    """1 / sqrt(x)."""
    return apply(ops.rsqrt, x)


@kernel
def pow(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 ** x2.

    Integers wrap on overflow. An integer to a negative power is the true value without its fraction:
    0, unless x1 is 1 or -1.
    """
    return apply(ops.pow, *counted(x1, x2))


@kernel
def hypot(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """sqrt(x1**2 + x2**2), without overflow or underflow on the way."""
    return apply(ops.hypot, x1, x2)


@kernel
def log2(x: Array, /, *, out: Array | None = None) -> Array:
    """The logarithm to base 2."""
    return apply(ops.log2, x)


@kernel
def log10(x: Array, /, *, out: Array | None = None) -> Array:
    """The logarithm to base 10."""
    return apply(ops.log10, x)


@kernel
def logaddexp(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """log(exp(x1) + exp(x2)), without overflow or underflow on the way."""
    return apply(ops.logaddexp, x1, x2)
