"""A multiple of an exponential, which may be in range where the exponential alone is not."""

import math

from xact.approx.exp import FULL_RANGE, NORMAL_RANGE, bounded, exp_parts
from xact.approx.log import split_exponent
from xact.graph.node import Node
from xact.graph.primitives import clamp, copysign, rarely, scale, where


def times_exp(factor: Node, x: Node, lo: Node | None = None) -> Node:
    """factor * exp(x + lo), for a finite factor."""
    value, whole = exp_parts(x, lo)
    usual = factor * (value * whole.power)

    limit = FULL_RANGE[x.dtype]
    value, whole = exp_parts(*bounded(x, lo, 2 * limit))
    mantissa, k = split_exponent(abs(factor))
    most = math.floor(limit / math.log(2))
    size = scale(mantissa * value, clamp(whole.n + k, -most, most))
    far = where(abs(factor) > 0, copysign(size, factor), factor)
    return rarely(abs(x) > NORMAL_RANGE[x.dtype], far, usual)
