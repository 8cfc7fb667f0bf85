"""Polynomials, and rounding to a table index."""

from collections.abc import Sequence

import numpy as np

from xact.dtypes import signed_type
from xact.graph.node import Node, Value, lift
from xact.graph.primitives import bitcast, fma, lookup


def polynomial(x: Node, coefficients: Sequence[Value]) -> Node:
    """c0 + c1 x + c2 x**2 + ... by Horner's rule. Kernels keep several vectors in flight to hide its latency."""
    total = lift(coefficients[-1], x.dtype)
    for coefficient in coefficients[-2::-1]:
        total = fma(total, x, coefficient)
    return total


def piecewise(x: Node, index: Node, pieces: Sequence[Sequence[float]]) -> Node:
    """The polynomial `pieces[index % len(pieces)]` at x."""
    return polynomial(x, [lookup(column, index, x.dtype) for column in zip(*pieces, strict=True)])


def nearest_integer(x: Node, factor: float, offset: int = 0) -> tuple[Node, Node]:
    """n = round(x * factor), and an integer whose low bits are those of n + offset. For |n| < 2**21."""
    # The last place of this number is 1, so adding it does the rounding.
    magic = 1.5 * 2.0 ** np.finfo(x.dtype).nmant + offset
    shifted = fma(x, factor, magic)
    return shifted - magic, bitcast(shifted, signed_type(x.dtype))
