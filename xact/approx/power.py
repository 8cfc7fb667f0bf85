"""Powers, the hypotenuse, and logarithms to other bases."""

import math
from collections.abc import Sequence

import numpy as np

from xact.approx import pair
from xact.approx.coefficients.log import SERIES
from xact.approx.coefficients.power import LOG2_E, LOG10_2, LOG10_E
from xact.approx.exp import FULL_RANGE, bounded, exp, exp_pair
from xact.approx.log import _factors, log1p_of_fraction, log_pair, split_exponent, with_limits
from xact.graph.node import Node, constant
from xact.graph.primitives import at_least, copysign, fma, rarely, scale, sqrt, trunc, where


def _scaled_log(mantissa: Node, factor: Sequence[float]) -> Node:
    """log(mantissa) times a two-term factor."""
    f, (hi, lo) = mantissa - 1, factor
    s, rest = _factors(f, SERIES[f.dtype])
    return fma(f, hi, fma(s * rest, hi, f * lo))


def log2(x: Node) -> Node:
    mantissa, k = split_exponent(x)
    return with_limits(x, k + _scaled_log(mantissa, LOG2_E[x.dtype]))


def log10(x: Node) -> Node:
    mantissa, k = split_exponent(x)
    hi, lo = LOG10_2[x.dtype]
    return with_limits(x, fma(k, hi, fma(k, lo, _scaled_log(mantissa, LOG10_E[x.dtype]))))


def hypot(a: Node, b: Node) -> Node:
    """A power of two moves extreme operands to where their squares are normal numbers."""
    reach = np.finfo(a.dtype).maxexp
    limit, step = 2.0 ** (2 * reach // 5), 2.0 ** (3 * reach // 4)
    size = abs(a) + abs(b)

    def factor(for_large: float) -> Node:
        return where(size > limit, for_large, where(size < 1 / limit, constant(1 / for_large, a.dtype), 1))

    x, y = a * factor(1 / step), b * factor(1 / step)
    is_infinite = (abs(a) == math.inf) | (abs(b) == math.inf)
    return where(is_infinite, math.inf, sqrt(fma(x, x, y * y)) * factor(step))


def logaddexp(a: Node, b: Node) -> Node:
    """max(a, b) + log(1 + exp(-|a - b|))."""
    return at_least(a, b) + log1p_of_fraction(exp(where(a == b, 0, -abs(a - b))))


def power_of_size(x: Node, y: Node) -> Node:
    """|x| ** y = exp(y log|x|), in two terms until the last rounding, so that exact powers come out exact."""
    size = abs(x)
    log = log_pair(size)
    exponent = pair.multiply(log._replace(hi=with_limits(size, log.hi)), y)
    value, whole = exp_pair(*bounded(*exponent, FULL_RANGE[x.dtype]))
    return where((size == 1) | (y == 0), 1, scale(value.hi, whole.n))


def sign_of_power(x: Node, y: Node) -> Node:
    """x ** y over |x| ** y: 1, -1 or NaN."""
    is_whole = trunc(y) == y
    sign = where(is_whole & (trunc(y * 0.5) + trunc(y * 0.5) != y), copysign(1, x), 1)
    return where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, sign)


def power(x: Node, y: Node) -> Node:
    """The commonest exponents have formulas of their own, and a vector of them skips the rest."""
    root = where(x == -math.inf, math.inf, sqrt(x) + 0)
    value = x * where(y == 1, 1, x) * where(y == 3, x, 1)
    value = rarely(y == 0.5, root, rarely(y == -1, 1 / x, value))
    is_common = (y == 1) | (y == 2) | (y == 3) | (y == 0.5) | (y == -1)
    return rarely(~is_common, power_of_size(x, y) * sign_of_power(x, y), value)


def integer_power(x: Node, y: Node) -> Node:
    """x ** y modulo 2**width, for y >= 0, by repeated squaring."""
    n_steps = 4 * x.dtype.itemsize

    def from_bit(first: int, base: Node) -> Node:
        """base ** (y >> first). The usual, small exponents never reach the later runs of bits."""
        if first == n_steps:
            # By now an even base is 0, and an odd one is 1 + u with u * u == 0, so its powers are linear.
            return where(base == 0, 0, 1 + (y >> first) * (base - 1))
        stop, value = min(n_steps, 3 if first == 0 else 6 if first == 3 else n_steps), constant(1, x.dtype)
        for bit in range(first, stop):
            value, base = where((y & 1 << bit) != 0, value * base, value), base * base
        return rarely(y >> stop != 0, value * from_bit(stop, base), value)

    return from_bit(0, x)
