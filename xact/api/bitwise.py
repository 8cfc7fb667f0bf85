"""Bitwise and logical functions."""

from xact import ops
from xact.api.operands import counted, truth
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
]


@kernel
def bitwise_and(x1: Array | int, x2: Array | int, /, *, out: Array | None = None) -> Array:
    """x1 & x2, for integers and bools."""
    return apply(ops.bitwise_and, x1, x2)


@kernel
def bitwise_or(x1: Array | int, x2: Array | int, /, *, out: Array | None = None) -> Array:
    """x1 | x2, for integers and bools."""
    return apply(ops.bitwise_or, x1, x2)


@kernel
def bitwise_xor(x1: Array | int, x2: Array | int, /, *, out: Array | None = None) -> Array:
    """x1 ^ x2, for integers and bools."""
    return apply(ops.bitwise_xor, x1, x2)


@kernel
def bitwise_invert(x: Array, /, *, out: Array | None = None) -> Array:
    """~x, for integers and bools."""
    return apply(ops.bitwise_invert, x)


@kernel
def bitwise_left_shift(x1: Array | int, x2: Array | int, /, *, out: Array | None = None) -> Array:
    """x1 << x2. A negative count, or one of the dtype's width or more, gives 0."""
    return apply(ops.bitwise_left_shift, *counted(x1, x2))


@kernel
def bitwise_right_shift(x1: Array | int, x2: Array | int, /, *, out: Array | None = None) -> Array:
    """x1 >> x2. A negative count, or one of the dtype's width or more, gives 0, or -1 if x1 < 0."""
    return apply(ops.bitwise_right_shift, *counted(x1, x2))


@kernel
def logical_and(x1: Array | bool, x2: Array | bool, /, *, out: Array | None = None) -> Array:
    """Whether x1 and x2 are both nonzero."""
    return apply(ops.logical_and, truth(x1), truth(x2))


@kernel
def logical_or(x1: Array | bool, x2: Array | bool, /, *, out: Array | None = None) -> Array:
    """Whether x1 or x2 is nonzero."""
    return apply(ops.logical_or, truth(x1), truth(x2))


@kernel
def logical_xor(x1: Array | bool, x2: Array | bool, /, *, out: Array | None = None) -> Array:
    """Whether exactly one of x1 and x2 is nonzero."""
    return apply(ops.logical_xor, truth(x1), truth(x2))


@kernel
def logical_not(x: Array, /, *, out: Array | None = None) -> Array:
    """Whether x is zero."""
    return apply(ops.logical_not, truth(x))
