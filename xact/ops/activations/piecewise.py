"""Activations made of straight lines and quotients."""

import math

from xact.approx.logistic import bent_below_zero
from xact.graph.node import Node, Value, constant
from xact.graph.op import Op
from xact.graph.primitives import at_least, at_most, cast, clamp, copysign, fma, where
from xact.ops.activations.ordering import exceeds
from xact.ops.damped import is_complex

__all__ = [
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "relu",
    "relu6",
    "softshrink",
    "softsign",
    "thresholded_relu",
]


def _slope_unless(is_flat: Node, x: Node, slope: Value = 1) -> Node:
    """0 where `is_flat`, else `slope`; a NaN x stays NaN."""
    return where(is_flat, 0, where(x == x, slope, x))


relu = Op("relu", lambda x: at_least(x, 0), derivative=lambda x: _slope_unless(x <= 0, x), ulp=4)
hardtanh = Op(
    "hardtanh", clamp, derivative=lambda x, low, high: _slope_unless((x <= low) | (x >= high), x), ulp=4
)
relu6 = Op("relu6", lambda x: hardtanh(x, 0, 6), ulp=4)
thresholded_relu = Op(
    "thresholded_relu",
    lambda x, threshold, value: where(x <= threshold, value, x),
    derivative=lambda x, threshold, value: _slope_unless(x <= threshold, x),
    ulp=4,
)


def _leaky_relu(x: Node, slope: Node) -> Node:
    # A slope of 0 must not meet -inf.
    lowest = where(slope == 0, constant(-1, x.dtype), -math.inf)
    return bent_below_zero(x, at_least(x, lowest) * slope, slope)


leaky_relu = Op(
    "leaky_relu",
    _leaky_relu,
    derivative=lambda x, slope: (where(x <= 0, slope, where(x == x, 1, x)), where(x > 0, 0, x)),
    ulp=4,
)


def _shrink_slope(x: Node, threshold: Node) -> Node:
    return _slope_unless(abs(x) <= threshold, x)


hardshrink = Op(
    "hardshrink", lambda x, threshold: where(abs(x) <= threshold, 0, x), derivative=_shrink_slope, ulp=4
)
softshrink = Op(
    "softshrink",
    lambda x, threshold: where(abs(x) <= threshold, 0, x - copysign(threshold, x)),
    derivative=_shrink_slope,
    ulp=4,
)


def _hardsigmoid_slope(x: Node, slope: Node, offset: Node) -> Node:
    return _slope_unless((x * slope <= -offset) | (x * slope >= 1 - offset), x, slope)


# Rounding the product, which `fma` would not, is what makes 3 * (1/6) exactly 1/2.
hardsigmoid = Op(
    "hardsigmoid",
    lambda x, slope, offset: clamp(x * slope + offset, 0, 1),
    derivative=_hardsigmoid_slope,
    ulp=4,
)


def _hardswish(x: Node) -> Node:
    x = at_least(x, -3)
    return x * at_most((x + 3) * (1 / 6), 1)


def _hardswish_slope(x: Node) -> Node | tuple[()]:
    if is_complex(x):
        return ()
    return where(x <= -3, 0, where(x >= 3, 1, fma(x, 2, 3) * (1 / 6)))


hardswish = Op(
    "hardswish",
    _hardswish,
    complex=lambda x: where(exceeds(x, 3), x, where(exceeds(-x, 3), 0, x * (x + 3) / 6)),
    derivative=_hardswish_slope,
    accepts="fc",
    ulp=4,
)


def _softsign(x: Node) -> Node:
    x = clamp(x, -(2.0**70), 2.0**70)
    return x / (1 + abs(x))


softsign = Op(
    "softsign",
    _softsign,
    complex=lambda x: x / cast(1 + abs(x), x.dtype),
    derivative=lambda x: () if is_complex(x) else 1 / (1 + abs(x)) / (1 + abs(x)),
    accepts="fc",
    ulp=4,
)
