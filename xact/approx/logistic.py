"""The logistic function, its inverse, and the activations that are made of one exponential."""

from collections.abc import Callable
from typing import NamedTuple

from xact.approx import pair
from xact.approx.coefficients import logistic as fitted
from xact.approx.exp import (
    FULL_RANGE,
    NEGLIGIBLE,
    NORMAL_RANGE,
    Steps,
    bounded,
    exp,
    exp_parts,
    expm1_of_negative,
    expm1_pair,
    reduced,
    steps,
)
from xact.approx.log import log1p_of_fraction, log_of_pair, with_limits
from xact.approx.polynomial import polynomial
from xact.approx.scaled_exp import times_exp
from xact.approx.tanh import LINEAR_BELOW
from xact.dtypes import FLOAT32, FLOAT64
from xact.graph.node import Node, Value, lift
from xact.graph.primitives import at_least, at_most, copysign, fma, rarely, scale, where

# The x at which the exponent of tanh-GELU is safely within NORMAL_RANGE and FULL_RANGE.
_CUBIC_NORMAL_RANGE = {FLOAT32: 9.5, FLOAT64: 21.0}
_CUBIC_FULL_RANGE = {FLOAT32: 12.0, FLOAT64: 25.0}


class _Ratio(NamedTuple):
    """An exponential as 2**n * above / below.

    exp(r) = (R + r) / (R - r) for the even function R = r coth(r / 2), which needs half the terms that
    exp(r) does. The division comes free where the formula has one anyway.
    """

    above: Node
    below: Node
    whole: Steps


def _exp_of_minus(x: Node) -> _Ratio:
    r, whole = reduced(-x)
    even = polynomial(r * r, fitted.EVEN[x.dtype])
    return _Ratio(even + r, even - r, whole)


def _exp_of_minus_cubic(x: Node) -> _Ratio:
    """exp(-k x w), with w = x**2 + ratio in two terms. x w is reduced by ln(2) / k; the fit holds k."""
    ratio_hi, ratio_lo = fitted.GELU_RATIO[x.dtype]
    period_hi, period_lo = fitted.GELU_PERIOD[x.dtype]
    w = fma(x, x, ratio_hi)
    w_lo = fma(x, x, ratio_hi - w) + ratio_lo
    whole = steps(x * w, -1 / period_hi)
    r = fma(x, w, whole.n * period_hi) + fma(x, w_lo, whole.n * period_lo)
    even = polynomial(r * r, fitted.GELU_EVEN[x.dtype])
    return _Ratio(even - r, even + r, whole)


def _gate(x: Node, decay: Callable[[Node], _Ratio], normal: float, full: float, *, times_x: bool) -> Node:
    """1 or x over 1 + decay(x). Past -`normal` the 1 is negligible, and past -`full` the result is zero."""
    above, below, whole = decay(at_most(x, normal))
    usual = below / fma(above, whole.power, below)
    held = at_least(x, -full)
    above, below, whole = decay(held)
    far = below / above
    if times_x:
        usual, far = x * usual, held * far
    return rarely(x < -normal, scale(far, -whole.n), usual)


def sigmoid(x: Node) -> Node:
    """1 / (1 + exp(-x))."""
    return _gate(x, _exp_of_minus, NORMAL_RANGE[x.dtype], FULL_RANGE[x.dtype], times_x=False)


def silu(x: Node) -> Node:
    """x / (1 + exp(-x))."""
    return _gate(x, _exp_of_minus, NORMAL_RANGE[x.dtype], FULL_RANGE[x.dtype], times_x=True)


def gelu_tanh(x: Node) -> Node:
    """x (1 + tanh(u)) / 2 = x / (1 + exp(-2 u))."""
    return _gate(
        x, _exp_of_minus_cubic, _CUBIC_NORMAL_RANGE[x.dtype], _CUBIC_FULL_RANGE[x.dtype], times_x=True
    )


def gelu_tanh_slope(x: Node) -> Node:
    """At -a it is e (1 + e - 2 a u'(a)) / (1 + e)**2, with e = exp(-2 u(a)); at a, 1 minus that."""
    a = at_most(abs(x), _CUBIC_FULL_RANGE[x.dtype])
    above, below, whole = _exp_of_minus_cubic(a)
    value = above / below
    e = scale(value, whole.n)
    linear, cubic = (
        pair.constant_pair(c[x.dtype], x.dtype) for c in (fitted.GELU_LINEAR, fitted.GELU_THRICE_CUBIC)
    )
    growth = pair.multiply(pair.add(pair.multiply(pair.two_product(a, a), cubic), linear), a)
    left = scale(((1 - growth.hi) + (e - growth.lo)) * value / fma(e, e + 2, 1), whole.n)
    return where(x > 0, 1 - left, left)


def mish(x: Node) -> Node:
    """x tanh(softplus(x)) = x (1 - 2 / d) = x e (1 - (e**2 + e) / d), with e = exp(x), d = e**2 + 2 e + 2.

    The first form serves x > 0 and the second x < 0, so that the quotient is at most 2/5.
    """
    value, whole = exp_parts(x)
    e = value * whole.power
    base = x * at_most(e, 1)
    share = at_most(fma(e, e, e), 2) / fma(e, e + 2, 2)
    held = at_least(x, -FULL_RANGE[x.dtype])
    far = where(x > 0, x, times_exp(held, held))
    return rarely(abs(x) > NEGLIGIBLE, far, copysign(fma(-base, share, base), x))


def unit_softplus(x: Node) -> Node:
    """max(x, 0) + log1p(exp(-|x|))."""
    value, whole = exp_parts(-at_most(abs(x), FULL_RANGE[x.dtype]))
    return at_least(x, 0) + log1p_of_fraction(scale(value, whole.n))


def softplus(x: Node, beta: Node) -> Node:
    """softplus(y) / beta, with y = beta * x in two terms."""
    y = pair.two_product(beta, x)
    hi, lo = -abs(y.hi), where(y.hi > 0, -y.lo, y.lo)
    rest = where(hi < -NEGLIGIBLE, times_exp(1 / beta, hi, lo), log1p_of_fraction(exp(hi, lo)) / beta)
    return rarely(beta != 1, where(y.hi > 0, x + rest, rest), unit_softplus(x))


def bent_below_zero(x: Node, bent: Node, slope: Node) -> Node:
    """`bent` for x < 0, else x. -0.0 takes the sign of its limit, where `bent` comes in with `slope`."""
    return where(x < 0, bent, x + copysign(0, -slope))


def elu(x: Node, alpha: Value) -> Node:
    alpha = lift(alpha, x.dtype)
    return bent_below_zero(x, alpha * expm1_of_negative(x), alpha)


def celu(x: Node, alpha: Node) -> Node:
    """alpha * expm1(y) for x < 0, with y = x / alpha in two terms, as a negative alpha makes it grow."""
    y = pair.divide(x, alpha)
    bent = where(y.hi >= NEGLIGIBLE, times_exp(alpha, *y), alpha * expm1_pair(*bounded(*y, NEGLIGIBLE)).hi)
    return rarely(alpha != 1, where((x < 0) & (abs(y.hi) > LINEAR_BELOW), bent, x), elu(x, 1))


def logit(x: Node) -> Node:
    """log(x / (1 - x)), with the odds in two terms."""
    odds = pair.divide(x, pair.two_sum(-x, 1))
    return with_limits(odds.hi, log_of_pair(odds))
