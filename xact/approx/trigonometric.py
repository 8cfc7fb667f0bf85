"""Sine, cosine, tangent and their inverses. Each series p gives f(r) = r + r**3 p(r**2)."""

import math

import numpy as np

from xact.approx.angle import Angle, is_huge, less_multiple, reduce_huge, reduce_moderate
from xact.approx.coefficients.trigonometric import ASIN, ATAN, COS, HALF_PI, SIN, SIN_TO_HALF_PI, TAN
from xact.approx.pair import fast_two_sum
from xact.approx.polynomial import polynomial
from xact.dtypes import signed_type
from xact.graph.node import Node, constant
from xact.graph.primitives import at_least, bitcast, clamp, copysign, fma, rarely, sqrt, where


def _negated_if_odd(x: Node, n: Node) -> Node:
    return bitcast(bitcast(x, n.dtype) ^ (n << (8 * x.dtype.itemsize - 1)), x.dtype)


def _times_sign(x: Node, sign: Node) -> Node:
    integer = signed_type(x.dtype)
    return bitcast(bitcast(x, integer) ^ (bitcast(sign, integer) & np.iinfo(integer).min), x.dtype)


def _sin_of_quarters(r: Node, n: Node) -> Node:
    """sin(n pi/2 + r) for |r| <= pi/4."""
    z, is_odd = r * r, (n & 1) != 0
    first = where(is_odd, 1, r)
    series = where(is_odd, polynomial(z, COS[r.dtype]), polynomial(z, SIN[r.dtype]))
    return _negated_if_odd(fma(first * z, series, first), n >> 1)


def sin(x: Node) -> Node:
    """sin(n pi + r) = (-1)**n sin(r), which takes one polynomial on [-pi/2, pi/2]."""
    r, n = less_multiple(x, 1)
    z = r * r
    # Adding 0 makes the factor +0 at r = -0, so that the sum stays -0.
    value = fma(r, fma(z, polynomial(z, SIN_TO_HALF_PI[x.dtype]), 0), r)
    far = reduce_huge(x)
    return rarely(is_huge(x), _sin_of_quarters(far.r.hi, far.n), _negated_if_odd(clamp(value, -1, 1), n))


def cos(x: Node) -> Node:
    """cos(x) = sin(x + pi/2), by quarter turns, which keeps it accurate to the last bit near 0."""
    r, n = less_multiple(x, 0.5)
    far = reduce_huge(x)
    return rarely(is_huge(x), _sin_of_quarters(far.r.hi, far.n + 1), _sin_of_quarters(r, n + 1))


def _tan_of(angle: Angle) -> Node:
    """tan(r) for even n, and for odd n -1 / tan(r), with one Newton step on the two-term tan(r)."""
    (r, r_lo), n = angle
    z = r * r
    hi, lo = fast_two_sum(r, fma(r * z, polynomial(z, TAN[r.dtype]), fma(r_lo, z, r_lo)))
    turned = -1 / hi
    return where((n & 1) != 0, fma(turned, fma(turned, lo, fma(turned, hi, 1)), turned), hi)


def tan(x: Node) -> Node:
    size = abs(x)
    return _times_sign(rarely(is_huge(x), _tan_of(reduce_huge(size)), _tan_of(reduce_moderate(size))), x)


def _arc(x: Node, offset: Node) -> Node:
    """offset + asin(s), where s is |x| up to 1/2, and sqrt((1 - |x|) / 2) beyond."""
    is_outer = abs(x) > 0.5
    z = where(is_outer, fma(abs(x), -0.5, 0.5), x * x)
    s = where(is_outer, sqrt(z), abs(x))
    return s + fma(s * z, polynomial(z, ASIN[x.dtype]), offset)


def asin(x: Node) -> Node:
    """Beyond 1/2, asin(x) = pi/2 - 2 asin(sqrt((1 - x) / 2))."""
    hi, lo = HALF_PI[x.dtype]
    is_outer = abs(x) > 0.5
    arc = _arc(x, where(is_outer, constant(-lo / 2, x.dtype), 0))
    return copysign(where(is_outer, fma(arc, -2, hi), arc), x)


def acos(x: Node) -> Node:
    """pi/2 - asin(x); beyond 1/2 that is 2 asin(s), and below -1/2 it is pi - 2 asin(s)."""
    hi, lo = HALF_PI[x.dtype]
    is_outer = abs(x) > 0.5
    factor = copysign(where(is_outer, constant(2, x.dtype), 1), where(is_outer, x, -x))
    quarters = where(is_outer, 1 - copysign(1, x), 1)
    offset = where(x > 0.5, 0, copysign(1, factor) * lo)
    return fma(factor, _arc(x, offset), quarters * hi)


def _eighths_plus_atan(eighths: Node, t: Node) -> Node:
    """eighths * pi/4 + atan(t), for |t| <= 1/2."""
    hi, lo = HALF_PI[t.dtype]
    z = t * t
    return fma(eighths, hi / 2, t + fma(t * z, polynomial(z, ATAN[t.dtype]), eighths * (lo / 2)))


def _from_nearest_direction(y: Node, x: Node, difference: Node, total: Node) -> tuple[Node, Node]:
    """The angle of (x, y), both >= 0, as eighths of a turn and the tangent of the rest.

    `difference` and `total` are y - x and y + x, on any common scale. The first is exact where it is used.
    """
    is_steep, is_flat = y - x > x, y - x <= -y
    top = where(is_steep, -x, where(is_flat, y, difference))
    smallest = float(np.finfo(x.dtype).smallest_subnormal)
    bottom = where(is_steep, y, where(is_flat, at_least(x, smallest), total))
    return where(is_steep, 2, where(is_flat, constant(0, x.dtype), 1)), top / bottom


def atan(x: Node) -> Node:
    size = abs(x)
    direction = _from_nearest_direction(size, constant(1, x.dtype), size - 1, size + 1)
    return copysign(_eighths_plus_atan(*direction), x)


def atan2(y: Node, x: Node) -> Node:
    rise, run = abs(y), abs(x)
    shrink = where(rise > 1, constant(0.5, x.dtype), 1)
    difference = where((rise == math.inf) & (run == math.inf), 0, (rise - run) * shrink)
    eighths, t = _from_nearest_direction(rise, run, difference, fma(run, shrink, rise * shrink))
    eighths = where(bitcast(x, signed_type(x.dtype)) < 0, 4 - eighths, eighths)
    return copysign(_eighths_plus_atan(eighths, _times_sign(t, x)), y)
