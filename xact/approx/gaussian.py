"""Functions that decay like exp(-rate * a**2 / 2), for a = |x|: erfc (rate 2), GELU and its slope (rate 1).

What is fitted is their logarithm, which is nearly a parabola, so that one exponential gives the
whole value. With c the nearest of even steps from 0 to 8 / rate, and h = c - a,

    f(a) = 2**exponent * exp(rate * c * h + piece(h)),

where the one large term, c * h, is exact. Past the last piece, up to a power of a,

    f(a) = exp(-rate * a**2 / 2 + far(1 / a**2)) / 2.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from xact.approx.coefficients import gaussian as fitted
from xact.approx.exp import FULL_RANGE, exp, exp_parts
from xact.approx.pair import two_product
from xact.approx.polynomial import nearest_multiple, piecewise, polynomial
from xact.graph.node import Node
from xact.graph.primitives import at_least, at_most, bitcast, fma, lookup, rarely, scale, where


class _Decay(NamedTuple):
    rate: int
    exponents: Mapping[Any, Sequence[int]]
    pieces: Mapping[Any, Sequence[Sequence[float]]]
    beyond: Mapping[Any, Sequence[float]]

    def step(self, dtype: np.dtype) -> float:
        return 8 / len(self.pieces[dtype]) / self.rate

    def is_far(self, a: Node) -> Node:
        return a >= (len(self.pieces[a.dtype]) - 0.5) * self.step(a.dtype)

    def near(self, a: Node) -> tuple[Node, Node]:
        """A value near 1 and a power of two, whose product is f(a)."""
        c, index = nearest_multiple(a, self.step(a.dtype))
        h = c - a
        large = c * h if self.rate == 1 else c * h * self.rate
        value, whole = exp_parts(large, piecewise(h, index, self.pieces[a.dtype]))
        shifts = [exponent << np.finfo(a.dtype).nmant for exponent in self.exponents[a.dtype]]
        return value, bitcast(bitcast(whole.power, index.dtype) + lookup(shifts, index, index.dtype), a.dtype)

    def far(self, a: Node) -> tuple[Node, Node, Node]:
        """`a` held to where f has long vanished, a value near 1, and its exponent for `scale`."""
        a = at_most(a, math.sqrt(2 * FULL_RANGE[a.dtype] / self.rate))
        hi, lo = two_product(a, a * (-self.rate / 2))
        value, whole = exp_parts(hi, lo + polynomial(1 / (a * a), self.beyond[a.dtype]))
        return a, value, whole.n - 1


_ERFC = _Decay(2, fitted.ERFC_EXPONENTS, fitted.ERFC_PIECES, fitted.ERFC_FAR)
_GELU = _Decay(1, fitted.GELU_EXPONENTS, fitted.GELU_PIECES, fitted.GELU_FAR)
_SLOPE = _Decay(1, fitted.SLOPE_EXPONENTS, fitted.SLOPE_PIECES, fitted.SLOPE_FAR)


def erfc(x: Node) -> Node:
    value, power = _ERFC.near(abs(x))
    a, far, n = _ERFC.far(abs(x))
    tail = rarely(_ERFC.is_far(abs(x)), scale(far / a, n), value * power)
    return where(x < 0, 2 - tail, tail)


def gelu(x: Node) -> Node:
    """x P(X < x) = max(x, 0) - a P(X > a), for a standard normal X."""
    ramp = at_least(x, -0.0)
    value, power = _GELU.near(abs(x))
    _, far, n = _GELU.far(abs(x))
    return rarely(_GELU.is_far(abs(x)), ramp - scale(far, n), fma(-(abs(x) * power), value, ramp))


def gelu_slope(x: Node) -> Node:
    """gelu'(-a) = (root - a) * f(a), which takes out the zero crossing, and gelu'(a) = 1 - gelu'(-a)."""
    root_hi, root_lo = fitted.SLOPE_ROOT[x.dtype]
    value, power = _SLOPE.near(abs(x))
    a, far, n = _SLOPE.far(abs(x))
    near = (root_hi - abs(x) + root_lo) * power * value
    left = rarely(_SLOPE.is_far(abs(x)), scale(-a * far, n), near)
    return where(x > 0, 1 - left, left)


def erf_slope(x: Node) -> Node:
    return exp(*two_product(x, -x)) * (2 / math.sqrt(math.pi))
