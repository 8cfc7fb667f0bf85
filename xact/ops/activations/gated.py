"""Activations of the form x * gate(x): SiLU, GELU and Mish.

Where gate(-x) = 1 - gate(x), slope(x) = 1 - slope(-x), so only the decaying side needs a formula.
"""

import math

from xact.approx import gaussian, logistic
from xact.approx.exp import NEGLIGIBLE
from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import at_least, clamp, fma, rarely, where
from xact.ops.damped import VANISHED, is_complex, leftward, times_exp
from xact.ops.exponential import exp
from xact.ops.special import erfc, sigmoid, sigmoid_slope, square_of_one_plus, tanh

__all__ = ["gelu", "gelu_tanh", "mish", "mish_with_cutoff", "silu"]

_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = _LINEAR * 0.044715


def _finite(x: Node) -> Node:
    """x, held to where the gate has long been 0 or 1, so that no product is 0 * inf."""
    return clamp(x, -VANISHED, VANISHED)


def _portable_silu(x: Node) -> Node:
    held = at_least(x, -VANISHED)
    return where(x < -NEGLIGIBLE, times_exp(held, held), x * sigmoid(x))


def _silu_slope(x: Node) -> Node:
    if is_complex(x):
        return sigmoid(x) + x * sigmoid_slope(x)
    t = at_least(leftward(x), -VANISHED)
    e = times_exp(1, t)
    left = times_exp((1 + t + e) / square_of_one_plus(e), t)
    return where(x < 0, left, 1 - left)


silu = Op(
    "silu",
    logistic.silu,
    portable=_portable_silu,
    complex=lambda x: x * sigmoid(x),
    derivative=_silu_slope,
    accepts="fc",
    ulp=4,
)


def _normal_cdf(x: Node) -> Node:
    return 0.5 * erfc(x * -math.sqrt(0.5))


def _normal_pdf(x: Node) -> Node:
    return exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))


_gelu_slope = Op(
    "gelu_slope",
    gaussian.gelu_slope,
    portable=lambda x: _normal_cdf(x) + _finite(x) * _normal_pdf(x),
    derivative=lambda x: (2 - _finite(x) * _finite(x)) * _normal_pdf(_finite(x)),
)
gelu = Op(
    "gelu",
    gaussian.gelu,
    portable=lambda x: at_least(x, -VANISHED) * _normal_cdf(x),
    derivative=_gelu_slope,
    ulp=4,
)


def _cubic(x: Node) -> Node:
    return x * fma(x * x, _CUBIC, _LINEAR)


def _portable_gelu_tanh_slope(x: Node) -> Node:
    x = _finite(x)
    return sigmoid(_cubic(x)) + x * fma(x * x, 3 * _CUBIC, _LINEAR) * sigmoid_slope(_cubic(x))


gelu_tanh = Op(
    "gelu_tanh",
    logistic.gelu_tanh,
    portable=lambda x: at_least(x, -VANISHED) * sigmoid(_cubic(x)),
    derivative=Op("gelu_tanh_slope", logistic.gelu_tanh_slope, portable=_portable_gelu_tanh_slope),
    ulp=4,
)


def _portable_mish(x: Node) -> Node:
    held = clamp(x, -VANISHED, NEGLIGIBLE)
    e = exp(held)
    d = fma(e, e + 2, 2)
    return where(x > 0, x * (1 - 2 / d), times_exp(held * ((e + 2) / d), held))


def _mish_slope(x: Node) -> Node:
    """With e = exp(x) and q = 2 / (e**2 + 2 e + 2), it is 1 - q + x q**2 e (e + 1).

    For x < 0, that is expanded in powers of e so that only the last sum can cancel.
    """
    x = clamp(x, -VANISHED, NEGLIGIBLE)
    e = times_exp(1, x)
    q = 2 / fma(e, e + 2, 2)
    right = 1 + q * fma(x * (q * e), e + 1, -1)
    top = fma(e, fma(e, fma(e, 0.25, 1), x + 1.5), x + 1)
    left = times_exp(top / square_of_one_plus(fma(e * 0.5, e, e)), x)
    return where(x < 0, left, right)


mish = Op("mish", logistic.mish, portable=_portable_mish, derivative=_mish_slope, ulp=4)


def _mish_with_cutoff(x: Node, threshold: Node) -> Node:
    """softplus(x) is taken as x above the threshold, and as exp(x) below its negative."""
    is_cut = (abs(x) > threshold) & (abs(x) < NEGLIGIBLE)
    return rarely(is_cut, x * tanh(where(x > threshold, x, exp(x))), mish(x))


mish_with_cutoff = Op("mish_with_cutoff", _mish_with_cutoff, ulp=4)
