"""Powers, roots and logarithms to other bases."""

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["rsqrt", "sqrt"]


@kernel
def sqrt(x: Array, /, *, out: Array | None = None) -> Array:
    """The square root."""
    return apply(ops.sqrt, x)


@kernel
def rsqrt(x: Array, /, *, out: Array | None = None) -> Array:
    """1 / sqrt(x)."""
    return apply(ops.rsqrt, x)
