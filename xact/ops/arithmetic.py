"""Arithmetic, signs, and the parts of complex numbers."""

import math
import operator

import numpy as np

from xact.approx import division
from xact.dtypes import BOOL, HALVES, signed_type
from xact.graph import primitives
from xact.graph.node import Node, constant
from xact.graph.op import Formula, Op, library
from xact.graph.primitives import alias, bitcast, cast, library_call, rarely, spread, trunc, where
from xact.ops.parts import from_parts, parts

__all__ = [
    "NEXTAFTER_IN_HALVES",
    "abs",
    "add",
    "conj",
    "copysign",
    "divide",
    "floor_divide",
    "imag",
    "multiply",
    "negative",
    "nextafter",
    "positive",
    "real",
    "reciprocal",
    "remainder",
    "sign",
    "square",
    "subtract",
]

add = Op(
    "add",
    lambda a, b: a | b if a.dtype == BOOL else a + b,
    derivative=lambda a, b: (1, 1),
    operands=2,
    accepts="biufc",
    ulp=0.5,
)
subtract = Op("subtract", operator.sub, derivative=lambda a, b: (1, -1), operands=2, accepts="iufc", ulp=0.5)
multiply = Op(
    "multiply",
    lambda a, b: a & b if a.dtype == BOOL else a * b,
    derivative=lambda a, b: (b, a),
    operands=2,
    accepts="biufc",
    ulp=0.5,
)


def _slope_by_divisor(a: Node, b: Node) -> Node:
    # A second division would magnify the rounding of a subnormal quotient.
    info = np.finfo(a.dtype)
    is_subnormal = (operator.abs(a / b) < float(info.smallest_normal)) & (a != 0)
    return -rarely(is_subnormal, a * 2.0**info.nmant / b / b * 2.0**-info.nmant, a / b / b)


_divisor_slope = Op("divisor_slope", _slope_by_divisor, lambda a, b: -(a / b) / b, operands=2, accepts="fc")
divide = Op(
    "divide",
    operator.truediv,
    derivative=lambda a, b: (1 / b, _divisor_slope(a, b)),
    operands=2,
    accepts="fc",
    floats=True,
    ulp=0.5,
)
negative = Op("negative", operator.neg, derivative=lambda x: -1, accepts="iufc", ulp=0)
positive = Op("positive", alias, derivative=lambda x: 1, accepts="iufc", ulp=0)
square = Op("square", lambda x: x * x, derivative=lambda x: x + x, accepts="iufc", ulp=0.5)
reciprocal: Op = Op(
    "reciprocal",
    lambda x: 1 / x,
    derivative=lambda x: -square(reciprocal(x)),
    accepts="fc",
    floats=True,
    ulp=0.5,
)


# Floored division


def _safe_divisor(b: Node) -> Node:
    """`b`, with 1 for the integers that can trap."""
    return where((b == 0) | (b == -1) if b.dtype.kind == "i" else b == 0, 1, b)


def _floor_divide(of_floats: Formula, of_integers: Formula) -> Formula:
    def formula(a: Node, b: Node) -> Node:
        if a.dtype.kind == "f":
            is_ordinary = (operator.abs(a) < math.inf) & (operator.abs(b) < math.inf) & (b != 0)
            return where(is_ordinary, primitives.copysign(of_floats(a, b), a / b), a / b)
        q = of_integers(a, _safe_divisor(b))
        return where(b == 0, 0, where(b == -1, -a, q) if b.dtype.kind == "i" else q)

    return formula


def _remainder(a: Node, b: Node) -> Node:
    if a.dtype.kind == "f":
        return division.remainder(a, b)
    b = _safe_divisor(b)
    return a - b * division.floor_divide_integers(a, b)


def _portable_remainder(a: Node, b: Node) -> Node:
    if a.dtype.kind == "f":
        return primitives.copysign(library_call("remainder", a, b), b)  # some libraries lose a zero's sign
    return library_call("remainder", a, _safe_divisor(b))


def _round_half_away(x: Node) -> Node:
    return where(operator.abs(x - trunc(x)) >= 0.5, trunc(x) + primitives.copysign(1, x), trunc(x))


floor_divide = Op(
    "floor_divide",
    _floor_divide(division.floor_divide, division.floor_divide_integers),
    portable=_floor_divide(library("floor_divide"), library("floor_divide")),
    derivative=lambda a, b: (0, 0),
    operands=2,
    accepts="iuf",
)
_nearest_quotient = Op(
    "nearest_quotient",
    lambda a, b: from_parts(*map(_round_half_away, parts(a / b))),
    derivative=lambda a, b: (0, 0),
    operands=2,
    accepts="c",
)
remainder = Op(
    "remainder",
    _remainder,
    portable=_portable_remainder,
    complex=lambda a, b: a - b * _nearest_quotient(a, b),
    derivative=lambda a, b: (1, -(_nearest_quotient if a.dtype.kind == "c" else floor_divide)(a, b)),
    operands=2,
    accepts="iufc",
    ulp=0.5,
)


# Signs and neighbours


def _sign(x: Node) -> Node:
    if x.dtype.kind == "u":
        return cast(x != 0, x.dtype)
    return where(x > 0, 1, where(x < 0, -1, operator.abs(x)))


def _complex_sign(z: Node) -> Node:
    return where(z == z, library_call("sign", z), complex(math.nan, math.nan))


def _sign_pullback(dy: Node, z: Node) -> Node:
    return where(z == 0, 0, (dy - square(sign(z)) * conj(dy)) / cast(2 * abs(z), z.dtype))


sign: Op = Op(
    "sign",
    _sign,
    complex=_complex_sign,
    derivative=lambda x: 0,
    pullback=_sign_pullback,
    accepts="iufc",
    ulp=0,
)
abs = Op(
    "abs",
    lambda x: alias(x) if x.dtype.kind in "bu" else operator.abs(x),
    derivative=sign,
    pullback=lambda dy, z: cast(dy, z.dtype) * sign(z),
    accepts="biufc",
    returns="real",
    ulp=0,
)
copysign = Op(
    "copysign",
    primitives.copysign,
    derivative=lambda a, b: (sign(a) * primitives.copysign(1, b), 0),
    operands=2,
    floats=True,
    ulp=0,
)


def _nextafter(storage: np.dtype | None = None) -> Op:
    """The record that steps through the values of `storage`, or else of the compute type."""

    def stored(x: Node) -> Node:
        return cast(x, storage or x.dtype)

    def formula(a: Node, b: Node) -> Node:
        dtype = stored(a).dtype
        a, b = cast(stored(a), a.dtype), cast(stored(b), b.dtype)
        start = where(a == 0, primitives.copysign(0, b), a)
        bits = bitcast(stored(start), signed_type(dtype))
        is_outward = (a == 0) | ~((a < b) ^ (a > 0))
        moved = cast(bitcast(where(is_outward, bits + 1, bits - 1), dtype), a.dtype)
        return where((a < b) | (a > b), moved, where(a == a, b, a))

    return Op(
        "nextafter",
        formula,
        portable=lambda a, b: cast(library_call("nextafter", stored(a), stored(b)), a.dtype),
        derivative=lambda a, b: (where(a != b, constant(1, a.dtype), 0), 0),
        operands=2,
        floats=True,
        ulp=0,
    )


nextafter = _nextafter()
NEXTAFTER_IN_HALVES = {dtype: _nextafter(dtype) for dtype in HALVES}


# Complex parts

real = Op(
    "real",
    alias,
    complex=lambda z: parts(z)[0],
    derivative=lambda x: 1,
    pullback=lambda dy, z: cast(dy, z.dtype),
    accepts="biufc",
    returns="real",
    ulp=0,
)
imag = Op(
    "imag",
    lambda x: spread(0, x),
    complex=lambda z: parts(z)[1],
    derivative=lambda x: 0,
    pullback=lambda dy, z: cast(dy, z.dtype) * 1j,
    accepts="biufc",
    returns="real",
    ulp=0,
)
conj: Op = Op(
    "conj",
    alias,
    complex=primitives.conj,
    derivative=lambda x: 1,
    pullback=lambda dy, z: conj(dy),
    accepts="biufc",
    ulp=0,
)
