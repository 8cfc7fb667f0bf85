"""The trigonometric functions and their inverses."""

import math
from collections.abc import Callable

from xact.approx import trigonometric as approx
from xact.graph.node import Node, Value
from xact.graph.op import Formula, Op, library
from xact.graph.primitives import fma, rarely, where
from xact.ops.arithmetic import reciprocal, square
from xact.ops.power import LARGE, hypot, moderate_scale, rsqrt

__all__ = ["acos", "asin", "atan", "atan2", "cos", "sin", "tan"]


def elementary(name: str, formula: Formula, derivative: Callable[[Node], Value]) -> Op:
    """The record of a function that every library has, for real and complex input."""
    return Op(name, formula, library(name), derivative=derivative, accepts="fc", floats=True, ulp=2)


one_minus_square = Op(
    "one_minus_square",
    lambda x: fma(-x, x, 1),
    portable=lambda x: (1 - x) * (1 + x),
    derivative=lambda x: -2 * x,
    accepts="fc",
)


def _atan_slope(x: Node) -> Node:
    if x.dtype.kind == "c":
        return reciprocal(1 + square(x))
    return rarely(abs(x) > LARGE, square(reciprocal(x)), reciprocal(1 + square(x)))


def _atan2_slopes(y: Node, x: Node) -> tuple[Node, ...]:
    factor = moderate_scale(y, x)
    length = hypot(y * factor, x * factor)
    is_flat = (length == 0) | (length == math.inf)
    return tuple(where(is_flat, 0, side * factor * factor / length / length) for side in (x, -y))


sin: Op = elementary("sin", approx.sin, lambda x: cos(x))
cos: Op = elementary("cos", approx.cos, lambda x: -sin(x))
tan: Op = elementary("tan", approx.tan, lambda x: 1 + square(tan(x)))
asin = elementary("asin", approx.asin, lambda x: rsqrt(one_minus_square(x)))
acos = elementary("acos", approx.acos, lambda x: -rsqrt(one_minus_square(x)))
atan = elementary("atan", approx.atan, _atan_slope)
atan2 = Op("atan2", approx.atan2, library("atan2"), derivative=_atan2_slopes, operands=2, floats=True, ulp=2)
