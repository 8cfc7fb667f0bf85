"""The logarithm: x = 2**k * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).

With s = f / (2 + f), log(1 + f) = 2 atanh(s) = f - s * (f - s**2 * series(s**2)). The last form keeps
the rounding of s out of the leading term.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from xact.approx.coefficients.exp import LN2
from xact.approx.coefficients.log import SERIES, SERIES_TO_TWO
from xact.approx.pair import Pair
from xact.approx.polynomial import polynomial
from xact.dtypes import FLOAT32, signed_type
from xact.graph.node import Node
from xact.graph.primitives import bitcast, cast, copysign, fma, rarely, scale, where


def _bits_of(value: float, dtype: np.dtype) -> int:
    return int(np.asarray(value, dtype).view(signed_type(dtype)))


def _split_normal(x: Node) -> tuple[Node, Node]:
    width, start = np.finfo(x.dtype).nmant, _bits_of(math.sqrt(0.5), x.dtype)
    offset = bitcast(x, signed_type(x.dtype)) - start
    mantissa = bitcast((offset & ((1 << width) - 1)) + start, x.dtype)
    return mantissa, cast(offset >> width, x.dtype)


def split_exponent(x: Node) -> tuple[Node, Node]:
    """(1 + f, k), for finite x > 0, subnormals included."""
    info = np.finfo(x.dtype)
    is_subnormal = x < float(info.smallest_normal)
    mantissa, k = _split_normal(where(is_subnormal, x * 2.0**info.nmant, x))
    return mantissa, where(is_subnormal, k - info.nmant, k)


def _factors(f: Node, series: Sequence[float]) -> tuple[Node, Node]:
    """Two numbers whose product is log(1 + f) - f."""
    s = f / (f + 2)
    return s, fma(s * s, polynomial(s * s, series), -f)


def _log_of_parts(f: Node, k: Node, lo: Node | None = None) -> Node:
    if f.dtype == FLOAT32 and lo is None:
        # ln 2 happens to lie within 0.04 ULP of a float32, so one term will do.
        return fma(k, math.log(2), fma(*_factors(f, SERIES[f.dtype]), f))
    ln2_hi, ln2_lo = LN2[f.dtype]
    small = k * ln2_lo if lo is None else fma(k, ln2_lo, lo)
    return fma(k, ln2_hi, f + fma(*_factors(f, SERIES[f.dtype]), small))


def log_less_linear(f: Node) -> Node:
    """log(1 + f) - f."""
    s, rest = _factors(f, SERIES[f.dtype])
    return s * rest


def with_limits(x: Node, value: Node) -> Node:
    """`value` for finite x > 0, and elsewhere what every logarithm gives."""
    return where(x > 0, where(x < math.inf, value, x), where(x == 0, -math.inf, x * math.nan))


def log(x: Node, of_parts: Callable[[Node, Node], Node] = _log_of_parts) -> Node:
    """Negative x stays on the usual path. Another base comes with its own `of_parts(f, k)`."""
    mantissa, k = _split_normal(x)
    usual = where(x < 0, math.nan, of_parts(mantissa - 1, k))
    mantissa, k = split_exponent(x)
    is_odd = ~(abs(x) >= float(np.finfo(x.dtype).smallest_normal)) | (abs(x) == math.inf)
    return rarely(is_odd, with_limits(x, of_parts(mantissa - 1, k)), usual)


def log1p(x: Node) -> Node:
    """log(1 + x). f = x / 2**k + (1 / 2**k - 1) keeps the bits that 1 + x loses."""
    _, k = _split_normal(abs(x + 1))
    shrink = scale(x * 0 + 1, -k)
    return with_limits(x + 1, copysign(_log_of_parts(fma(x, shrink, shrink - 1), k), x))


def log1p_of_fraction(f: Node) -> Node:
    """log(1 + f) for f in [0, 1], which needs no reduction."""
    return fma(*_factors(f, SERIES_TO_TWO[f.dtype]), f)


def log_of_pair(x: Pair) -> Node:
    """log(hi + lo), for finite hi > 0."""
    mantissa, k = split_exponent(x.hi)
    return _log_of_parts(mantissa - 1, k, x.lo / x.hi)
