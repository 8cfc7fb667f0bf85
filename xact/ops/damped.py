"""Exponential tails for derivatives, which must not underflow early or amplify a rounded exponent."""

from xact.approx import scaled_exp
from xact.dtypes import real_type
from xact.graph.node import Node, Value
from xact.graph.op import Op
from xact.graph.primitives import library_call, where

VANISHED = 800.0
"""From here on, exp(-x) times any low power of x is zero."""


def _in_halves(factor: Node, x: Node, *lo: Node) -> Node:
    half = library_call("exp", x * 0.5)
    return factor * half * half


def _slopes(factor: Node, x: Node, *lo: Node) -> tuple[Value, ...]:
    return times_exp(1, x, *lo), times_exp(factor, x, *lo), *(0 for _ in lo)


times_exp: Op = Op("times_exp", scaled_exp.times_exp, portable=_in_halves, derivative=_slopes)
"""(factor, x) or (factor, x, lo) -> factor * exp(x + lo), where lo is the rounding error of x."""


def is_complex(x: Node) -> bool:
    return x.dtype.kind == "c"


def real_part(x: Node) -> Node:
    return library_call("real", x, dtype=real_type(x.dtype)) if is_complex(x) else x


def leftward(x: Node, like: Node | None = None) -> Node:
    """x or -x, whichever has a real part below zero. Unlike -abs(x), it has a slope at 0.

    With `like`, x is negated where that would be.
    """
    return where(real_part(x if like is None else like) < 0, x, -x)
