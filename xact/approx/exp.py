"""The exponential."""

import math

from xact.dtypes import FLOAT32
from xact.graph.node import Node, constant
from xact.graph.primitives import clamp, fma, rint, scale


def exp(x: Node) -> Node:
    """exp(x) = 2**n * exp(r), with r = x - n ln 2 in [-ln(2)/2, ln(2)/2], by its Taylor series."""
    limit, degree = (110.0, 7) if x.dtype == FLOAT32 else (750.0, 13)
    x = clamp(x, -limit, limit)
    n = rint(x * (1 / math.log(2)))
    r = fma(n, 2.12194440054690582e-4, fma(n, -0.693359375, x))
    p = constant(1 / math.factorial(degree), x.dtype)
    for k in reversed(range(degree)):
        p = fma(p, r, 1 / math.factorial(k))
    return scale(p, n)
