"""Powers: |x| ** y = exp(y log|x|).

The exponential magnifies the logarithm's error up to 745 times, and exact powers must come out exact.
So both halves carry two terms, and use tables to keep their series short.
"""

import math
from typing import NamedTuple

import numpy as np

from xact.approx.coefficients.power import (
    BIN_LOGS,
    COARSE_LN2,
    EXP_FROM_SQUARE,
    FIRST_BIN,
    LOG_FROM_CUBE,
    RECIPROCALS,
    STEP,
    STEP_POWERS,
)
from xact.approx.exp import FULL_RANGE, NORMAL_RANGE
from xact.approx.log import with_limits
from xact.approx.pair import Pair, fast_two_sum
from xact.approx.polynomial import nearest_integer, polynomial
from xact.dtypes import signed_type
from xact.graph.node import Node, constant
from xact.graph.primitives import (
    bitcast,
    cast,
    copysign,
    floor,
    fma,
    lookup,
    rarely,
    scale,
    sqrt,
    trunc,
    where,
)


def _index_bits(table: tuple[float, ...]) -> int:
    return len(table).bit_length() - 1


def _log(x: Node, k_offset: Node | None = None) -> Pair:
    """log(x * 2**k_offset) for a normal x > 0: k ln 2 - log(c) + log(1 + r), where r = c x / 2**k - 1."""
    dtype, width, integer = x.dtype, np.finfo(x.dtype).nmant, signed_type(x.dtype)
    first_bin = int(np.asarray(FIRST_BIN[dtype], dtype).view(integer))
    offset = bitcast(x, integer) - first_bin
    k, index = cast(offset >> width, dtype), offset >> (width - _index_bits(RECIPROCALS[dtype]))
    k = k if k_offset is None else k + k_offset
    mantissa = bitcast((offset & (1 << width) - 1) + first_bin, dtype)
    r = fma(mantissa, lookup(RECIPROCALS[dtype], index, dtype), -1)
    coarse, fine = (
        fma(k, ln2, lookup(logs, index, dtype))
        for ln2, logs in zip(COARSE_LN2[dtype], BIN_LOGS[dtype], strict=True)
    )
    linear, half = fast_two_sum(coarse, r), r * -0.5
    hi = fma(half, r, linear.hi)
    lost = fma(half, r, linear.hi - hi) + (linear.lo + fine)
    return Pair(hi, fma(r * r * r, polynomial(r, LOG_FROM_CUBE[dtype]), lost))


class _Power(NamedTuple):
    """exp(exponent) = value * 2**floor(steps / the length of the table)."""

    exponent: Node
    value: Node
    steps: Node
    step_bits: Node


def _exp_of_product(log: Pair, y: Node) -> _Power:
    step, step_lo = STEP[y.dtype]
    small = y * log.lo
    exponent = fma(y, log.hi, small)
    n, bits = nearest_integer(exponent, 1 / (step + step_lo))
    r = fma(y, log.hi, n * -step) + fma(n, -step_lo, small)
    hi, lo = (lookup(table, bits, y.dtype) for table in STEP_POWERS[y.dtype])
    return _Power(exponent, hi + fma(hi, fma(r * r, polynomial(r, EXP_FROM_SQUARE[y.dtype]), r), lo), n, bits)


def _extreme_power(x: Node, y: Node) -> Node:
    """x ** y for any x >= 0 and any y."""
    info, limit = np.finfo(x.dtype), FULL_RANGE[x.dtype]
    is_subnormal = x < float(info.smallest_normal)
    k_offset = where(is_subnormal, constant(-info.nmant, x.dtype), 0)
    log = _log(where(is_subnormal, x * 2.0**info.nmant, x), k_offset)
    _, value, steps, _ = _exp_of_product(log, y)
    value = scale(value, floor(steps * (1 / len(STEP_POWERS[x.dtype][0]))))
    rough = y * with_limits(x, log.hi)
    value = where(abs(rough) < 0.9 * limit, value, where(rough < 0, 0, rough * math.inf))
    return where((x == 1) | (y == 0), 1, value)


def _positive_power(x: Node, y: Node) -> Node:
    info = np.finfo(x.dtype)
    exponent, value, _, bits = _exp_of_product(_log(x), y)
    doublings = bits >> _index_bits(STEP_POWERS[x.dtype][0])
    usual = bitcast(bitcast(value, bits.dtype) + (doublings << info.nmant), x.dtype)
    is_usual = (x >= float(info.smallest_normal)) & (x < math.inf) & (abs(exponent) < NORMAL_RANGE[x.dtype])
    return rarely(~is_usual, _extreme_power(x, y), usual)


def sign_of_power(x: Node, y: Node) -> Node:
    """x ** y over |x| ** y: 1, -1 or NaN."""
    is_whole = trunc(y) == y
    sign = where(is_whole & (trunc(y * 0.5) + trunc(y * 0.5) != y), copysign(1, x), 1)
    return where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, sign)


def _any_power(x: Node, y: Node) -> Node:
    size = _positive_power(abs(x), y)
    return rarely(bitcast(x, signed_type(x.dtype)) < 0, size * sign_of_power(x, y), size)


def power(x: Node, y: Node) -> Node:
    """The commonest exponents have formulas of their own, and a vector of them skips the general one."""
    root = where(x == -math.inf, math.inf, sqrt(x) + 0)
    special = x * where(y == 1, 1, x) * where(y == 3, x, 1)
    special = rarely(y == 0.5, root, rarely(y == -1, 1 / x, special))
    is_special = (y == 1) | (y == 2) | (y == 3) | (y == 0.5) | (y == -1)
    # Each of those has two significant bits at most, so one test clears most other exponents.
    is_short = (bitcast(y, signed_type(y.dtype)) & (1 << np.finfo(y.dtype).nmant - 1) - 1) == 0
    general = _any_power(x, y)
    if_short = rarely(y != 2, rarely(~is_special, general, special), x * x)
    return rarely(is_short, if_short, rarely(~is_short, general, x))


def integer_power(x: Node, y: Node) -> Node:
    """x ** y modulo 2**width, for y >= 0, by repeated squaring."""
    n_steps = 4 * x.dtype.itemsize

    def from_bit(first: int, base: Node) -> Node:
        """base ** (y >> first). The usual, small exponents never reach the later runs of bits."""
        if first == n_steps:
            # By now an even base is 0, and an odd one is 1 + u with u * u == 0, so its powers are linear.
            return where(base == 0, 0, 1 + (y >> first) * (base - 1))
        stop, value = min(n_steps, 3 if first == 0 else 6 if first == 3 else n_steps), constant(1, x.dtype)
        for bit in range(first, stop):
            value, base = where((y & 1 << bit) != 0, value * base, value), base * base
        return rarely(y >> stop != 0, value * from_bit(stop, base), value)

    return from_bit(0, x)
