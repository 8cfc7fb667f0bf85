"""Comparisons, classification and selection."""

import math
import operator

from xact.dtypes import BOOL, signed_type
from xact.graph import primitives
from xact.graph.node import Node, constant
from xact.graph.op import Formula, Op, library
from xact.graph.primitives import at_least, at_most, bitcast, spread

__all__ = [
    "clip",
    "equal",
    "greater",
    "greater_equal",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "not_equal",
    "signbit",
    "where",
]


def _less(a: Node, b: Node) -> Node:
    return ~a & b if a.dtype == BOOL else a < b


def _less_equal(a: Node, b: Node) -> Node:
    return ~a | b if a.dtype == BOOL else a <= b


def _comparison(name: str, formula: Formula, accepts: str = "biuf") -> Op:
    return Op(name, formula, operands=2, accepts=accepts, returns="bool")


equal = _comparison("equal", operator.eq, "biufc")
not_equal = _comparison("not_equal", operator.ne, "biufc")
less = _comparison("less", _less)
less_equal = _comparison("less_equal", _less_equal)
greater = _comparison("greater", lambda a, b: _less(b, a))
greater_equal = _comparison("greater_equal", lambda a, b: _less_equal(b, a))


def _classification(name: str, of_floats: Formula, *, of_integers: bool) -> Op:
    def extended(formula: Formula) -> Formula:
        return lambda x: formula(x) if x.dtype.kind in "fc" else spread(constant(of_integers, BOOL), x)

    return Op(name, extended(of_floats), extended(library(name, BOOL)), accepts="biufc", returns="bool")


isnan = _classification("isnan", lambda x: x != x, of_integers=False)
isinf = _classification("isinf", lambda x: abs(x) == math.inf, of_integers=False)
isfinite = _classification("isfinite", lambda x: abs(x) < math.inf, of_integers=True)
signbit = Op(
    "signbit",
    lambda x: bitcast(x, signed_type(x.dtype)) < 0,
    portable=library("signbit", BOOL),
    floats=True,
    returns="bool",
)

where = Op("where", primitives.where, operands=2, verbatim=(0,), accepts="biufc")


def _one_if(condition: Node, like: Node) -> Node:
    return primitives.where(condition, constant(1, like.dtype), 0)


def _share(is_beaten: Node, a: Node, b: Node) -> Node:
    """The part of an extreme's gradient that one operand gets. A tie splits it."""
    return primitives.where(is_beaten, 0, primitives.where(a == b, constant(0.5, a.dtype), 1))


def _extreme(name: str, of_numbers: Formula, of_bools: Formula, loses: Formula) -> Op:
    def formula(a: Node, b: Node) -> Node:
        if a.dtype == BOOL:
            return of_bools(a, b)
        return primitives.where(b != b, b, of_numbers(a, b))

    return Op(
        name,
        formula,
        portable=lambda a, b: (of_bools if a.dtype == BOOL else library(name))(a, b),
        derivative=lambda a, b: (_share(loses(a, b), a, b), _share(loses(b, a), a, b)),
        operands=2,
        accepts="biuf",
        ulp=0,
    )


maximum = _extreme("maximum", at_least, operator.or_, operator.lt)
minimum = _extreme("minimum", at_most, operator.and_, operator.gt)


def _clip_slopes(x: Node, low: Node, high: Node) -> tuple[Node, ...]:
    chosen = (low <= x) & (x <= high), (x < low) & (low < high), (high < x) | (high < low)
    return tuple(_one_if(condition, x) for condition in chosen)


clip = Op(
    "clip",
    lambda x, low, high: minimum(maximum(x, low), high),
    derivative=_clip_slopes,
    accepts="iuf",
    ulp=0,
)
