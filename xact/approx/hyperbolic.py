"""The hyperbolic functions and their inverses."""

import math

import numpy as np

from xact.approx import pair
from xact.approx.coefficients.hyperbolic import SINH
from xact.approx.exp import FULL_RANGE, exp_parts
from xact.approx.log import log_of_pair
from xact.approx.pair import Pair, fast_two_sum, two_product, two_sum
from xact.approx.polynomial import polynomial
from xact.graph.node import Node
from xact.graph.primitives import at_least, at_most, copysign, fma, scale, sqrt, where


def _half_exp(size: Node) -> Node:
    """exp(size) / 2, which stays finite a little longer than exp does."""
    value, whole = exp_parts(at_most(size, FULL_RANGE[size.dtype]))
    return scale(value, whole.n - 1)


def cosh(x: Node) -> Node:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def sinh(x: Node) -> Node:
    """Below 1 the two exponentials would cancel, and a series takes over."""
    size, z = abs(x), x * x
    half = _half_exp(size)
    return copysign(where(size < 1, fma(size * z, polynomial(z, SINH[x.dtype]), size), half - 0.25 / half), x)


def _negligible(dtype: np.dtype) -> float:
    """The size below which x**2 is lost beside 1."""
    return 2.0 ** -(np.finfo(dtype).nmant // 2 + 1)


def _log_of_sum_with_root(x: Node, shift: float) -> Node:
    """log(x + sqrt(x**2 + shift)) for x >= 0, with the argument of the logarithm in two terms."""
    square = pair.add(two_product(x, x), shift)
    root = sqrt(fma(x, x, shift))
    root_lo = (fma(-root, root, square.hi) + square.lo) / at_least(root + root, _negligible(x.dtype))
    hi, lo = two_sum(x, root)
    is_huge = x > 1 / _negligible(x.dtype)
    value = log_of_pair(Pair(where(is_huge, x, hi), where(is_huge, 0, lo + root_lo)))
    return where(x < math.inf, where(is_huge, value + math.log(2), value), x)


def asinh(x: Node) -> Node:
    return where(abs(x) < _negligible(x.dtype), x, copysign(_log_of_sum_with_root(abs(x), 1), x))


def acosh(x: Node) -> Node:
    return where(x < 1, math.nan, _log_of_sum_with_root(x, -1))


def atanh(x: Node) -> Node:
    """log((1 + x) / (1 - x)) / 2, with the ratio in two terms."""
    size = abs(x)
    value = 0.5 * log_of_pair(pair.divide(fast_two_sum(1, size), fast_two_sum(1, -size)))
    value = where(size < 1, value, where(size == 1, size * math.inf, math.nan))
    return where(size < _negligible(x.dtype), x, copysign(value, x))
