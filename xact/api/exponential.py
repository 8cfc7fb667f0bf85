"""Exponentials and logarithms."""

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = ["exp"]


@kernel
def exp(x: Array, /, *, out: Array | None = None) -> Array:
    """e**x."""
    return apply(ops.exp, x)
