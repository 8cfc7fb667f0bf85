"""Reducing an angle: x = n pi/2 + r, with r in about [-pi/4, pi/4]."""

import math
from typing import NamedTuple

import numpy as np

from xact.approx import pair
from xact.approx.coefficients.trigonometric import HALF_PI, PI, QUARTER_TURNS
from xact.approx.pair import Pair, two_product, two_sum
from xact.approx.polynomial import nearest_integer
from xact.dtypes import FLOAT32, FLOAT64, signed_type
from xact.graph.node import Node
from xact.graph.primitives import bitcast, fma, lookup, rint

_HUGE = {FLOAT32: 2.0**17, FLOAT64: 2.0**30}


class Angle(NamedTuple):
    r: Pair
    n: Node
    """An integer whose low bits are those of n."""


def is_huge(x: Node) -> Node:
    """Whether three terms of pi are too few to reduce x."""
    return abs(x) > _HUGE[x.dtype]


def less_multiple(x: Node, unit: float) -> tuple[Node, Node]:
    """r and the low bits of n, for x = n * unit * pi + r. `unit` is a power of two, and x is not huge."""
    n, bits = nearest_integer(x, 1 / (unit * math.pi))
    for term in PI[x.dtype]:
        x = fma(n, -unit * term, x)
    return x, bits


def reduce_moderate(x: Node) -> Angle:
    """For x that is not huge. The low term is small, but can exceed an ULP of a tiny r."""
    n, bits = nearest_integer(x, 2 / math.pi)
    first, second, third = (-term / 2 for term in PI[x.dtype])
    exact = fma(n, first, x)
    hi = exact + n * second
    return Angle(Pair(hi, fma(n, third, fma(n, second, exact - hi))), bits)


def _modulo_four(x: Node) -> Node:
    return fma(rint(x * 0.25), -4, x)


def reduce_huge(x: Node) -> Angle:
    """For |x| >= 2, by Payne and Hanek's method: only a window of the digits of 2/pi matters.

    x is an integer times the smallest ULP in its run of exponents, and the table has that ULP in
    quarter turns. Whole turns drop out of each exact product.
    """
    info, integer = np.finfo(x.dtype), signed_type(x.dtype)
    run_bits = (info.maxexp // len(QUARTER_TURNS[x.dtype][0])).bit_length() - 1
    bits = bitcast(x, integer)
    run = bits >> (info.nmant + run_bits)
    sign_and_low_bits = bits & (1 << (info.bits - 1) | (1 << (info.nmant + run_bits)) - 1)
    count = bitcast(sign_and_low_bits + ((info.maxexp - 1 + info.nmant) << info.nmant), x.dtype)
    count = count + x * 0  # NaN for an infinite x
    first, second, third, fourth = (
        two_product(count, lookup(digits, run, x.dtype)) for digits in QUARTER_TURNS[x.dtype]
    )
    hi, lo = two_sum(_modulo_four(first.hi) + _modulo_four(first.lo), _modulo_four(second.hi))
    n, n_bits = nearest_integer(hi, 1)
    turns = Pair(hi - n, third.lo + fourth.hi)
    for term in (lo, second.lo, third.hi):
        turns = pair.add(turns, term)
    r = pair.multiply(two_sum(*turns), pair.constant_pair(HALF_PI[x.dtype], x.dtype))
    return Angle(pair.fast_two_sum(*r), n_bits)
