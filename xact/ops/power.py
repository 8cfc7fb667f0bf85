"""Powers, roots and logarithms to other bases."""

import math

import numpy as np

from xact.approx import exp as approx_exp
from xact.approx import power as approx
from xact.approx.pair import two_sum
from xact.approx.pow import integer_power, power, sign_of_power
from xact.graph import primitives
from xact.graph.node import Node, constant
from xact.graph.op import Formula, Op, library
from xact.graph.primitives import copysign, library_call, rarely, trunc, where
from xact.ops.exponential import exp, log
from xact.ops.parts import parts

__all__ = ["hypot", "log2", "log10", "logaddexp", "pow", "rsqrt", "sqrt"]

LARGE = 2.0**30
"""From here on 1 is lost beside x**2, which is still far from overflow."""

sqrt: Op = Op("sqrt", primitives.sqrt, derivative=lambda x: 0.5 / sqrt(x), accepts="fc", floats=True, ulp=0.5)
rsqrt: Op = Op(
    "rsqrt", lambda x: 1 / sqrt(x), derivative=lambda x: -0.5 * rsqrt(x) / x, accepts="fc", floats=True, ulp=2
)


def _logarithm(base: int, formula: Formula) -> Op:
    name, factor = f"log{base}", 1 / math.log(base)
    return Op(name, formula, library(name), derivative=lambda x: factor / x, accepts="fc", floats=True, ulp=2)


log2 = _logarithm(2, approx.log2)
log10 = _logarithm(10, approx.log10)


def moderate_scale(a: Node, b: Node) -> Node:
    """A power of two that keeps the length of (a, b) from overflowing or being subnormal."""
    info, size = np.finfo(a.dtype), abs(a) + abs(b)
    return where(size < 1, 2.0 ** (info.nmant + 1), where(size > LARGE, constant(0.5, a.dtype), 1))


def _hypot_slopes(a: Node, b: Node) -> tuple[Node, ...]:
    factor = moderate_scale(a, b)
    length = hypot(a * factor, b * factor)
    return tuple(where(abs(side) == math.inf, copysign(1, side), side * factor / length) for side in (a, b))


hypot: Op = Op(
    "hypot", approx.hypot, library("hypot"), derivative=_hypot_slopes, operands=2, floats=True, ulp=2
)


def _share(a: Node, b: Node, small: Node) -> Node:
    return where(a < b, small, 1) / (1 + small)


def _kernel_share(a: Node, b: Node) -> Node:
    # The exponential magnifies the rounding error of the difference.
    hi, lo = two_sum(where(a < b, a, b), -where(a < b, b, a))
    return _share(a, b, where(a == b, 1, approx_exp.exp(hi, lo)))


def _share_slopes(a: Node, b: Node) -> tuple[Node, ...]:
    slope = _exp_share(a, b) * _exp_share(b, a)
    return slope, -slope


_exp_share: Op = Op(
    "exp_share",  # exp(a) / (exp(a) + exp(b))
    _kernel_share,
    portable=lambda a, b: _share(a, b, where(a == b, 1, exp(-abs(a - b)))),
    derivative=_share_slopes,
    operands=2,
)
logaddexp = Op(
    "logaddexp",
    approx.logaddexp,
    library("logaddexp"),
    derivative=lambda a, b: (_exp_share(a, b), _exp_share(b, a)),
    operands=2,
    floats=True,
    ulp=4,
)


def _power(of_floats: Formula, of_integers: Formula) -> Formula:
    def formula(x: Node, y: Node) -> Node:
        if x.dtype.kind == "f":
            return of_floats(x, y)
        if x.dtype.kind == "u":
            return of_integers(x, y)
        # Only 1 and -1 have negative powers that are more than a fraction.
        return where((y < 0) & (abs(x) != 1), 0, of_integers(x, where(y < 0, y & 1, y)))

    return formula


def _times_power(factor: Node, x: Node, y: Node) -> Node:
    """factor * |x|**y, also where the power alone would overflow or be subnormal."""
    whole, root = pow(abs(x), y), pow(abs(x), y * 0.5)
    is_extreme = (whole == math.inf) | (whole < float(np.finfo(x.dtype).smallest_normal))
    return rarely(is_extreme, factor * root * root, factor * whole)


def _sign_of_slope(x: Node, y: Node) -> Node:
    return sign_of_power(x, y) * where(trunc(y) == y, copysign(1, x), 1)


def _kernel_slope_by_base(x: Node, y: Node) -> Node:
    lowered, lost = two_sum(y, -1)
    # |x|**lost is 1 + lost * log|x| wherever the result is neither 0 nor infinite.
    excess = lost * log(abs(x))
    correction = rarely(lost != 0, where(abs(excess) < 0.5, 1 + excess, 1), 1)
    return _times_power(y, x, lowered) * correction * _sign_of_slope(x, y)


def _portable_slope_by_base(x: Node, y: Node) -> Node:
    # Rounding can make y - 1 whole or even when it is not, which a negative base would show.
    is_odd_case = (trunc(y) != y) | (abs(y) >= 2.0 ** (np.finfo(y.dtype).nmant + 1))
    is_misleading = (trunc(y - 1) == y - 1) & is_odd_case & (copysign(1, x) < 0)
    return y * pow(where(is_misleading, -x, x), y - 1) * where(is_misleading, _sign_of_slope(x, y), 1)


def _kernel_slope_by_exponent(x: Node, y: Node) -> Node:
    return _times_power(log(x), x, y)


_slope_by_base = Op(
    "pow_slope_by_base",
    _kernel_slope_by_base,
    _portable_slope_by_base,
    complex=lambda x, y: y * pow(x, y - 1),
    operands=2,
    accepts="fc",
)
_slope_by_exponent = Op(
    "pow_slope_by_exponent",
    _kernel_slope_by_exponent,
    lambda x, y: pow(x, y) * log(x),
    operands=2,
    accepts="fc",
)


def _pow_slopes(x: Node, y: Node) -> tuple[Node, ...]:
    is_level = (x == 0) & ((parts(y)[0] >= 0) & (parts(y)[1] == 0) if y.dtype.kind == "c" else y >= 0)
    return where(y == 0, 0, _slope_by_base(x, y)), where(is_level, 0, _slope_by_exponent(x, y))


def _portable_power(x: Node, y: Node) -> Node:
    # Libraries take a lone exponent of 0.5 to sqrt, which differs from pow at -0 and -inf.
    is_edge = (y == 0.5) & ((x == 0) | (x == -math.inf))
    return library_call("pow", where(is_edge, abs(x), x), y)


pow: Op = Op(
    "pow",
    _power(power, integer_power),
    portable=_power(_portable_power, library("pow")),
    complex=library("pow"),
    derivative=_pow_slopes,
    operands=2,
    accepts="iufc",
    ulp=2,
)
