"""Rounding."""

import math
import operator

import numpy as np

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import Tracer, apply
from xact.typing import Array

__all__ = ["ceil", "floor", "round", "trunc"]


_PLACES_PAST_EVERY_FLOAT = 400


@kernel
def ceil(x: Array, /, *, out: Array | None = None) -> Array:
    """The smallest whole number that is not below x, in the dtype of x."""
    return apply(ops.ceil, x)


@kernel
def floor(x: Array, /, *, out: Array | None = None) -> Array:
    """The largest whole number that is not above x, in the dtype of x."""
    return apply(ops.floor, x)


@kernel
def trunc(x: Array, /, *, out: Array | None = None) -> Array:
    """x without its fraction, in the dtype of x."""
    return apply(ops.trunc, x)


@kernel
def round(x: Array, /, decimals: int = 0, *, out: Array | None = None) -> Array:
    """x rounded to `decimals` places, ties to even. Negative places lie left of the point.

    Floats are scaled by a power of ten, rounded and scaled back, with NumPy's results, except that a
    value too large to scale is returned as it is. Integers are rounded exactly.
    """
    if isinstance(decimals, bool):
        raise TypeError("decimals must be an integer, not a bool")
    decimals = operator.index(decimals)
    if decimals == 0:
        return apply(ops.round, x)
    places = min(abs(decimals), _PLACES_PAST_EVERY_FLOAT)
    if isinstance(x, Tracer) and x.dtype.kind in "biu":
        if decimals > 0:
            return apply(ops.round, x)
        if x.dtype.kind != "b" and 10**places > np.iinfo(x.dtype).max:
            return apply(ops.multiply, x, 0)
        return apply(ops.round_to_multiple, x, 10**places)
    power = math.prod([10.0] * places)  # rounded at each step, as NumPy's is
    return apply(ops.round_to_fraction if decimals > 0 else ops.round_to_multiple, x, power)
