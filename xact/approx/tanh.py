"""The hyperbolic tangent."""

import math

from xact.approx import pair
from xact.approx.coefficients.logistic import COTH, COTH_END
from xact.approx.exp import NEGLIGIBLE, bounded, expm1_pair, steps
from xact.approx.polynomial import polynomial
from xact.graph.node import Node
from xact.graph.primitives import at_most, copysign, fma, where

LINEAR_BELOW = 2.0**-60
"""Below this, tanh(x) and expm1(x) are x."""


def tanh(x: Node) -> Node:
    """From one polynomial, R = h coth(h), and one division. With a = |x|:

    below 0.8, h = a and tanh(a) = h / R;
    above, h = a - n ln(2) / 2, exp(2 a) = 2**n (R + h) / (R - h) and tanh(a) = 1 - 2 / (1 + exp(2 a)).
    """
    a = at_most(abs(x), NEGLIGIBLE / 2)
    is_large = a >= COTH_END[x.dtype]
    n, power = steps(a, 2 / math.log(2))
    h = where(is_large, fma(n, -math.log(2) / 2, a), a)
    even = polynomial(h * h, (1, *COTH[x.dtype]))
    below = where(is_large, even - h, h)
    quotient = below / where(is_large, fma(power, even + h, below), even)
    return copysign(where(is_large, fma(quotient, -2, 1), quotient), x)


def scaled_tanh(x: Node, inner: Node, outer: Node) -> Node:
    """outer * tanh(y) for y = inner * x, as m / (m + 2) with m = expm1(2 y), all in two terms."""
    y = pair.two_product(inner, x)
    m = expm1_pair(*bounded(y.hi * 2, y.lo * 2, NEGLIGIBLE))
    ratio = pair.divide(m, pair.add(m, 2))
    return where(abs(y.hi) < LINEAR_BELOW, outer * inner * x, fma(outer, ratio.hi, outer * ratio.lo))
