"""Exact floored division and remainder."""

import math

import numpy as np

from xact.dtypes import FLOAT32, FLOAT64, INT32, signed_type, unsigned_type
from xact.graph.node import Node, constant
from xact.graph.primitives import (
    at_least,
    at_most,
    bitcast,
    cast,
    copysign,
    floor,
    fma,
    iterate,
    quotient,
    rarely,
    trunc,
    where,
)


def _shrunk(a: Node, divisor: Node, limit: Node) -> Node:
    """`a` less a whole multiple of the positive `divisor`, exactly, and smaller than `limit`."""
    info, integer = np.finfo(a.dtype), signed_type(a.dtype)
    fraction_mask = (1 << info.nmant) - 1
    normal = where(divisor < 1, divisor * 2.0**info.nmant, divisor)
    one = bitcast(constant(1, a.dtype), integer)
    significand = bitcast(bitcast(normal, integer) & fraction_mask | one, a.dtype)

    def step(r: Node) -> Node:
        # The divisor times the power of two that leaves a quotient whose integer part a float can hold.
        binade = bitcast(bitcast(abs(r), integer) & ~fraction_mask, a.dtype)
        multiple = at_least(significand * binade * 2.0 ** (1 - info.nmant), divisor)
        return fma(-trunc(r / multiple), multiple, r)

    return iterate(lambda r: abs(r) >= limit, step, where(divisor == 0, math.nan, a))


def _modulo(a: Node, divisor: Node) -> Node:
    """a - floor(a / divisor) * divisor, rounded once, for a divisor that is not negative."""
    info = np.finfo(a.dtype)
    limit = divisor * 2.0**info.nmant
    a = rarely(abs(a) >= limit, _shrunk(a, divisor, limit), a)
    r = fma(-floor(a / divisor), at_most(divisor, float(info.max)), a)
    # A quotient that was rounded up to a whole number leaves an exact, negative r.
    return where(r < 0, r + divisor, r)


def remainder(a: Node, b: Node) -> Node:
    """The remainder of floats, with the sign of `b`."""
    return copysign(_modulo(a * copysign(1, b), abs(b)), b)


def floor_divide(a: Node, b: Node) -> Node:
    """(a - a % b) / b for finite floats and b != 0, rounded as NumPy rounds it, but for a zero's sign."""
    left = copysign(_modulo(abs(a), abs(b)), a)
    near = (a - left) / b
    near = where(left * copysign(1, b) < 0, near - 1, near)
    whole = floor(near)
    return where(near - whole > 0.5, whole + 1, whole)


def floor_divide_integers(a: Node, b: Node) -> Node:
    """a // b, for b other than 0 and -1. Floats divide in vectors, exactly enough while they hold `a`."""
    if a.dtype.itemsize <= 2:
        return cast(cast(floor(cast(a, FLOAT32) / cast(b, FLOAT32)), INT32), a.dtype)
    through_floats = cast(floor(cast(a, FLOAT64) / cast(b, FLOAT64)), a.dtype)
    if a.dtype.itemsize == 4:
        return through_floats
    q = quotient(a, b)
    q = where((q * b != a) & ((a ^ b) < 0), q - 1, q)
    return rarely(bitcast(abs(a), unsigned_type(a.dtype)) >= 2**52, q, through_floats)
