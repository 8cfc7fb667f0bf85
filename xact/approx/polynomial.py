"""Polynomials, and rounding to a table index."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from xact.dtypes import FLOAT32, FLOAT64, signed_type
from xact.graph.node import Node, Value, lift
from xact.graph.primitives import bitcast, fma, lookup

T = TypeVar("T")


def polynomial(x: Node, coefficients: Sequence[Value]) -> Node:
    """c0 + c1 x + c2 x**2 + ... by Horner's rule, whose latency the several vectors in flight hide."""
    total = lift(coefficients[-1], x.dtype)
    for coefficient in coefficients[-2::-1]:
        total = fma(total, x, coefficient)
    return total


def piecewise(x: Node, index: Node, pieces: Sequence[Sequence[float]]) -> Node:
    """The polynomial `pieces[index % len(pieces)]` at x."""
    c = [lookup(column, index, x.dtype) for column in zip(*pieces, strict=True)]
    if len(c) <= 8:
        return polynomial(x, c)
    # With one long chain, LLVM does all the look-ups first and spills them.
    return polynomial(x, [*c[:2], fma(polynomial(x * x, c[3::2]), x, polynomial(x * x, c[2::2]))])


def _magic(dtype: np.dtype) -> float:
    """A number whose last place is 1, so that adding it rounds to an integer."""
    return 1.5 * 2.0 ** np.finfo(dtype).nmant


def nearest_integer(x: Node, factor: float, offset: Value = 0) -> tuple[Node, Node]:
    """n = round(x * factor), and an integer whose low bits are those of n + offset. For |n| < 2**21."""
    magic = _magic(x.dtype) + offset
    shifted = fma(x, factor, magic)
    return shifted - magic, bitcast(shifted, signed_type(x.dtype))


def nearest_multiple(x: Node, step: float) -> tuple[Node, Node]:
    """n * step, for a `step` that is a power of two, and an integer whose low bits are those of n."""
    magic = _magic(x.dtype) * step
    shifted = x + magic
    return shifted - magic, bitcast(shifted, signed_type(x.dtype))


def for_type(table: Mapping[Any, T], dtype: np.dtype) -> T:
    """A portable formula's data. Long double, which only the generic route sees, gets float64's."""
    return table[FLOAT32 if dtype == FLOAT32 else FLOAT64]
