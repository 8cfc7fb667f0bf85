"""The exponential: exp(x) = 2**n * exp(r), with r = x - n ln 2 in [-ln(2)/2, ln(2)/2].

A function that takes `lo` computes at x + lo, for arguments whose rounding would cost accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from xact.approx.coefficients.exp import EXP, EXPM1, LN2
from xact.approx.pair import Pair, fast_two_sum
from xact.approx.polynomial import nearest_integer, polynomial
from xact.dtypes import FLOAT32, FLOAT64
from xact.graph.node import Node, Value
from xact.graph.primitives import at_least, bitcast, clamp, copysign, fma, rarely, scale, where

NORMAL_RANGE = {FLOAT32: 86.0, FLOAT64: 707.0}
"""Up to this |x|, 2**n and exp(x) are normal numbers."""
FULL_RANGE = {FLOAT32: 170.0, FLOAT64: 1400.0}
"""Up to this |x|, `scale` takes n. Far before it, exp(x) is 0 or infinite."""
NEGLIGIBLE = 40.0
"""1 + exp(-x) is 1 from here on."""


class Steps(NamedTuple):
    n: Node
    power: Node
    """2**n where that is a normal number: cheaper than `scale` on most processors."""


def steps(x: Node, per_unit: float = 1 / math.log(2), offset: Value = 0) -> Steps:
    """n = round(x * per_unit). A whole `offset` is added to the exponent of the power."""
    info = np.finfo(x.dtype)
    n, biased = nearest_integer(x, per_unit, offset=offset + (info.maxexp - 1))
    return Steps(n, bitcast(biased << info.nmant, x.dtype))


def less_steps(x: Node, n: Node, lo: Node | None = None) -> Node:
    """x - n ln 2."""
    ln2_hi, ln2_lo = LN2[x.dtype]
    exact = fma(n, -ln2_hi, x)
    return fma(n, -ln2_lo, exact) if lo is None else exact + fma(n, -ln2_lo, lo)


def reduced(x: Node, lo: Node | None = None) -> tuple[Node, Steps]:
    """r and n, for |x| up to twice `FULL_RANGE`."""
    whole = steps(x if lo is None else x + lo)
    return less_steps(x, whole.n, lo), whole


def exp_parts(x: Node, lo: Node | None = None) -> tuple[Node, Steps]:
    """exp(r) and n, for |x| up to twice `FULL_RANGE`."""
    r, whole = reduced(x, lo)
    return polynomial(r, EXP[x.dtype]), whole


def bounded(x: Node, lo: Node | None, limit: float) -> tuple[Node, Node | None]:
    """x within [-limit, limit]. Outside, `lo` is dropped, as it may be huge or NaN."""
    return clamp(x, -limit, limit), None if lo is None else where(abs(x) < limit, lo, 0)


def exp(x: Node, lo: Node | None = None) -> Node:
    """For any x, without a branch."""
    value, whole = exp_parts(*bounded(x, lo, FULL_RANGE[x.dtype]))
    return scale(value, whole.n)


def _expm1_terms(x: Node, lo: Node | None) -> tuple[Node, Node, Steps]:
    """expm1(r) as an exact head and a rest several times smaller, and n."""
    ln2_hi, ln2_lo = LN2[x.dtype]
    whole = steps(x)
    head = fma(whole.n, -ln2_hi, x)
    tail = whole.n * -ln2_lo if lo is None else fma(whole.n, -ln2_lo, lo)
    r = head + tail
    return head, fma(r * r, polynomial(r, EXPM1[x.dtype][2:]), tail), whole


def expm1_pair(x: Node, lo: Node | None = None) -> Pair:
    """exp(x) - 1 in two terms, good to about half an ULP, for |x| up to `NORMAL_RANGE`."""
    head, rest, (_, power) = _expm1_terms(x, lo)
    hi, low = fast_two_sum(power - 1, power * head)
    return fast_two_sum(hi, fma(power, rest, low))


def expm1(x: Node) -> Node:
    """exp(x) - 1 = (2**n - 1) + 2**n * expm1(r)."""
    head, rest, (_, power) = _expm1_terms(at_least(x, -NEGLIGIBLE), None)
    usual = copysign(fma(power, rest, fma(power, head, power - 1)), x)
    return rarely(x > NORMAL_RANGE[x.dtype], exp(x), usual)


def expm1_of_negative(x: Node) -> Node:
    """A shorter `expm1` for x < 0, where 2**n damps the error of a one-term ln 2."""
    x = at_least(x, -NEGLIGIBLE)
    n, power = steps(x)
    r = fma(n, -math.log(2), x)
    return fma(power, fma(r * r, polynomial(r, EXP[x.dtype][2:]), r), power - 1)
