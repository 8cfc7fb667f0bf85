"""The exponentials of a row, for softmax and its relatives.

Only their ratios matter. So they come multiplied by a power of two that keeps every one of them a
normal number, which makes them cheaper than `exp`.
"""

import math

from xact.approx.coefficients.exp import EXP
from xact.approx.exp import less_steps, steps
from xact.approx.polynomial import nearest_integer, polynomial
from xact.dtypes import FLOAT32, FLOAT64
from xact.graph.node import Node, Value
from xact.graph.primitives import at_least, where

_DEPTH = {FLOAT32: 135.0, FLOAT64: 780.0}
"""Entries this far below the top add up to less than the smallest number, in a row of any length."""
_HEADROOM = {FLOAT32: 72, FLOAT64: 128}


def _times_power(x: Node, exponent: Value) -> Node:
    """exp(x) * 2**exponent, where that is a normal number."""
    whole = steps(x, offset=exponent)
    return polynomial(less_steps(x, whole.n), EXP[x.dtype]) * whole.power


def weights(x: Node, top: Node) -> Node:
    """In proportion to exp(x - top). The top's is a power of two, so that a lone one comes out as 1."""
    return _times_power(at_least(x - top, -_DEPTH[x.dtype]), _HEADROOM[x.dtype])


def exact_weights(x: Node, top: Node) -> tuple[Node, Node]:
    """In proportion to exp(x), with no difference rounded on the way; and the weight of `top`."""
    depth = _DEPTH[x.dtype]
    # Far from zero, the difference is exact for every entry that counts. Near it, none is needed.
    is_far = abs(top) >= 2 * depth
    shift, top = where(is_far, top, 0), where(is_far, 0, top)
    exponent = _HEADROOM[x.dtype] - nearest_integer(top, 1 / math.log(2))[0]
    return _times_power(at_least(x - shift, top - depth), exponent), _times_power(top, exponent)
