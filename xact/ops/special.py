"""The error function, tanh, the logistic function and their relatives.

A slope that is a record of its own stays accurate, and finite, through every further derivative.
"""

import math

from xact.approx import erf as approx_erf
from xact.approx import gaussian, logistic
from xact.approx import tanh as approx_tanh
from xact.approx.pair import two_product
from xact.dtypes import BOOL
from xact.graph.node import Node
from xact.graph.op import Op, library
from xact.graph.primitives import clamp, conj, fma, library_call, where
from xact.ops.damped import VANISHED, is_complex, leftward, real_part, times_exp
from xact.ops.exponential import exp, log, log1p
from xact.ops.parts import parts

__all__ = ["erf", "erfc", "logit", "sigmoid", "stanh", "tanh"]

_erf_slope: Op = Op(
    "erf_slope",
    gaussian.erf_slope,
    portable=lambda x: exp(-x * x) * (2 / math.sqrt(math.pi)),
    derivative=lambda x: -2 * clamp(x, -VANISHED, VANISHED) * _erf_slope(x),
)
erf = Op("erf", approx_erf.erf, portable=approx_erf.portable_erf, derivative=_erf_slope, floats=True, ulp=2)
erfc = Op(
    "erfc",
    gaussian.erfc,
    portable=approx_erf.portable_erfc,
    derivative=lambda x: -_erf_slope(x),
    floats=True,
    ulp=4,
)


def logistic_from(x: Node, e: Node) -> Node:
    """sigmoid(x), given e = exp(leftward(x)), which cannot overflow."""
    return where(real_part(x) < 0, e, 1) / (1 + e)


def square_of_one_plus(e: Node) -> Node:
    return fma(e, e + 2, 1)


def _sigmoid_slope(x: Node) -> Node:
    e = exp(leftward(x))
    return e / square_of_one_plus(e)


sigmoid_slope: Op = Op(
    "sigmoid_slope", _sigmoid_slope, derivative=lambda x: -sigmoid_slope(x) * tanh(x * 0.5), accepts="fc"
)
sigmoid = Op(
    "sigmoid",
    logistic.sigmoid,
    portable=lambda x: logistic_from(x, exp(leftward(x))),
    derivative=sigmoid_slope,
    accepts="fc",
    floats=True,
    ulp=4,
)


def _tanh_slope(x: Node) -> Node:
    return 4 * sigmoid_slope(x + x)


def _complex_tanh(z: Node) -> Node:
    """For inf + bj the standard's imaginary zero has the sign of b, and C's that of sin(2b)."""
    y = library_call("tanh", z)
    wanted, found = (library_call("signbit", parts(value)[1], dtype=BOOL) for value in (z, y))
    return where((abs(parts(z)[0]) == math.inf) & (wanted != found), conj(y), y)


tanh: Op = Op(
    "tanh",
    approx_tanh.tanh,
    portable=library("tanh"),
    complex=_complex_tanh,
    derivative=_tanh_slope,
    accepts="fc",
    floats=True,
    ulp=2,
)


def _stanh_slope(x: Node, inner: Node, outer: Node) -> Node:
    if is_complex(x):
        return inner * outer * _tanh_slope(inner * x)
    y = two_product(inner + inner, x)
    exponent = leftward(y.hi), leftward(y.lo, like=y.hi)
    return times_exp(4 * inner * outer / square_of_one_plus(times_exp(1, *exponent)), *exponent)


stanh = Op(
    "stanh",
    approx_tanh.scaled_tanh,
    portable=lambda x, inner, outer: outer * tanh(inner * x),
    derivative=_stanh_slope,
    accepts="fc",
    floats=True,
    ulp=2,
)
logit = Op(
    "logit",
    logistic.logit,
    portable=lambda x: where(x < 0.25, log(x / (1 - x)), log1p((2 * x - 1) / (1 - x))),
    derivative=lambda x: where((x < 0) | (x > 1), math.nan, 1 / (abs(x) * (1 - x))),
    floats=True,
    ulp=2,
)
