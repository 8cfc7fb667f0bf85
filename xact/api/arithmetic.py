"""Arithmetic, signs, and the parts of complex numbers."""

from xact import ops
from xact.api.operands import counted
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply
from xact.typing import Array

__all__ = [
    "abs",
    "add",
    "conj",
    "copysign",
    "divide",
    "floor_divide",
    "imag",
    "mod",
    "multiply",
    "negative",
    "nextafter",
    "positive",
    "real",
    "reciprocal",
    "remainder",
    "sign",
    "square",
    "subtract",
]


@kernel
def add(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 + x2. For bools, their logical or."""
    return apply(ops.add, x1, x2)


@kernel
def subtract(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 - x2."""
    return apply(ops.subtract, x1, x2)


@kernel
def multiply(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 * x2. For bools, their logical and."""
    return apply(ops.multiply, x1, x2)


@kernel
def divide(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 / x2. Integers give floats."""
    return apply(ops.divide, x1, x2)


@kernel
def floor_divide(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """x1 / x2, rounded down to a whole number.

    An integer divided by zero gives 0. With an infinite operand the result is x1 / x2.
    """
    return apply(ops.floor_divide, *counted(x1, x2))


@kernel
def remainder(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 - floor(x1 / x2) * x2, correctly rounded, with the sign of x2.

    An integer's remainder by zero is 0. For complex input, each part of the quotient is rounded to
    the nearest whole number, ties away from zero.
    """
    return apply(ops.remainder, *counted(x1, x2))


mod = remainder


@kernel
def negative(x: Array, /, *, out: Array | None = None) -> Array:
    """-x."""
    return apply(ops.negative, x)


@kernel
def positive(x: Array, /, *, out: Array | None = None) -> Array:
    """A copy of x."""
    return apply(ops.positive, x)


@kernel
def square(x: Array, /, *, out: Array | None = None) -> Array:
    """x * x."""
    return apply(ops.square, *counted(x))


@kernel
def reciprocal(x: Array, /, *, out: Array | None = None) -> Array:
    """1 / x. Integers give floats."""
    return apply(ops.reciprocal, x)


@kernel
def abs(x: Array, /, *, out: Array | None = None) -> Array:
    """The absolute value, which is real for complex x."""
    return apply(ops.abs, x)


@kernel
def sign(x: Array, /, *, out: Array | None = None) -> Array:
    """x / abs(x), and 0 at 0."""
    return apply(ops.sign, x)


@kernel
def copysign(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """The magnitude of x1 with the sign of x2."""
    return apply(ops.copysign, x1, x2)


@kernel
def nextafter(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """The value of the result's dtype that follows x1 in the direction of x2."""
    result = apply(ops.nextafter, x1, x2)
    in_halves = ops.NEXTAFTER_IN_HALVES.get(result.dtype)
    return apply(in_halves, x1, x2) if in_halves else result


@kernel
def real(x: Array, /, *, out: Array | None = None) -> Array:
    """The real part, as a new array."""
    return apply(ops.real, x)


@kernel
def imag(x: Array, /, *, out: Array | None = None) -> Array:
    """The imaginary part, as a new array. It is 0 for real x."""
    return apply(ops.imag, x)


@kernel
def conj(x: Array, /, *, out: Array | None = None) -> Array:
    """The complex conjugate."""
    return apply(ops.conj, x)
