"""The hyperbolic tangent."""

import math

from xact.approx import pair
from xact.approx.coefficients.logistic import COTH, COTH_END
from xact.approx.exp import NEGLIGIBLE, bounded, expm1_pair, steps
from xact.approx.polynomial import polynomial
from xact.graph.node import Node
from xact.graph.primitives import at_most, fma, where, with_sign_of

LINEAR_BELOW = 2.0**-60
"""Below this, tanh(x) and expm1(x) are x."""


def tanh(x: Node) -> Node:
    """From one polynomial, R = h coth(h), and one division.

    With |x| = h + n ln(2) / 2, m = 2**-n and t = (m - 1) (R - h) / 2, tanh|x| = 1 - m + m (h + t) / (R + t).
    While tanh is under 1/2 that sum would cancel, so there n is 0, which leaves h / R.
    """
    a = at_most(abs(x), NEGLIGIBLE / 2)
    minus_n, m = steps(where(a >= COTH_END[x.dtype], a, 0), -2 / math.log(2))
    h = fma(minus_n, math.log(2) / 2, a)
    even = polynomial(h * h, (1, *COTH[x.dtype]))
    half, gap = fma(m, 0.5, -0.5), even - h
    return with_sign_of(x, fma(m, fma(half, gap, h) / fma(half, gap, even), 1 - m))


def scaled_tanh(x: Node, inner: Node, outer: Node) -> Node:
    """outer * tanh(y) for y = inner * x, as m / (m + 2) with m = expm1(2 y), all in two terms."""
    y = pair.two_product(inner, x)
    m = expm1_pair(*bounded(y.hi * 2, y.lo * 2, NEGLIGIBLE))
    ratio = pair.divide(m, pair.add(m, 2))
    return where(abs(y.hi) < LINEAR_BELOW, outer * inner * x, fma(outer, ratio.hi, outer * ratio.lo))
