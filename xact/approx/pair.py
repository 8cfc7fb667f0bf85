"""Two-term arithmetic: a value as the unevaluated sum hi + lo, with about twice the precision.

For kernels only, as it needs a true `fma`. Where `hi` is not finite, `lo` is meaningless.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xact.graph.node import Node, Value, constant, lift
from xact.graph.primitives import fma


class Pair(NamedTuple):
    hi: Node
    lo: Node


def constant_pair(terms: Sequence[float], dtype: np.dtype) -> Pair:
    return Pair(constant(terms[0], dtype), constant(terms[1], dtype))


def fast_two_sum(large: Value, small: Node) -> Pair:
    """The exact sum, if |large| >= |small| or large is 0."""
    hi = large + small
    return Pair(hi, (large - hi) + small)


def two_sum(a: Node, b: Value) -> Pair:
    """The exact sum."""
    hi = a + b
    b_part = hi - a
    return Pair(hi, (a - (hi - b_part)) + (b - b_part))


def two_product(a: Node, b: Value) -> Pair:
    """The exact product, unless it underflows."""
    hi = a * b
    return Pair(hi, fma(a, b, -hi))


def add(a: Pair, b: Pair | Value) -> Pair:
    if isinstance(b, Pair):
        hi, lo = two_sum(a.hi, b.hi)
        return Pair(hi, lo + (a.lo + b.lo))
    hi, lo = two_sum(a.hi, b)
    return Pair(hi, lo + a.lo)


def multiply(a: Pair, b: Pair | Value) -> Pair:
    if isinstance(b, Pair):
        hi, lo = multiply(a, b.hi)
        return Pair(hi, fma(a.hi, b.lo, lo))
    hi, lo = two_product(a.hi, b)
    return Pair(hi, fma(a.lo, b, lo))


def divide(a: Pair | Value, b: Pair | Node) -> Pair:
    divisor = b.hi if isinstance(b, Pair) else b
    dividend = a.hi if isinstance(a, Pair) else lift(a, divisor.dtype)
    hi = dividend / divisor
    rest = fma(-hi, divisor, dividend)
    if isinstance(a, Pair):
        rest = rest + a.lo
    if isinstance(b, Pair):
        rest = fma(-hi, b.lo, rest)
    return Pair(hi, rest / divisor)
