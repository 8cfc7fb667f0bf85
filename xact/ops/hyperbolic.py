"""The hyperbolic functions and their inverses."""

from xact.approx import hyperbolic as approx
from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import rarely
from xact.ops.arithmetic import reciprocal, square
from xact.ops.power import LARGE, rsqrt
from xact.ops.trigonometric import elementary, one_minus_square

__all__ = ["acosh", "asinh", "atanh", "cosh", "sinh"]


def _asinh_slope(x: Node) -> Node:
    usual = rsqrt(1 + square(x))
    return usual if x.dtype.kind == "c" else rarely(abs(x) > LARGE, reciprocal(abs(x)), usual)


def _acosh_slope(x: Node) -> Node:
    if x.dtype.kind == "c":
        return rsqrt(x - 1) * rsqrt(x + 1)
    return rarely(abs(x) > LARGE, reciprocal(abs(x)), rsqrt(0 - one_minus_square(x)))


sinh: Op = elementary("sinh", approx.sinh, lambda x: cosh(x))
cosh: Op = elementary("cosh", approx.cosh, sinh)
asinh = elementary("asinh", approx.asinh, _asinh_slope)
acosh = elementary("acosh", approx.acosh, _acosh_slope)
atanh = elementary("atanh", approx.atanh, lambda x: reciprocal(one_minus_square(x)))
