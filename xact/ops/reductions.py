"""Reductions over rows."""

from functools import partial

import numpy as np

from xact.dtypes import BOOL, INT64, real_type
from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import (
    at_least,
    bitcast,
    cast,
    conj,
    copysign,
    library_call,
    rarely,
    reduce,
    row_index,
    row_length,
    spread,
    sqrt,
    where,
)

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var"]

_reduction = partial(Op, rows="reduces")


def length(x: Node, axes: int) -> Node:
    """The row's length in the real type of `x`."""
    return cast(row_length(x, axes), real_type(x.dtype))


def row_mean(x: Node, axes: int) -> Node:
    return reduce("sum", x, axes) / cast(length(x, axes), x.dtype)


def count(mask: Node, dtype: np.dtype, axes: int) -> Node:
    return reduce("sum", cast(mask, dtype), axes)


def _sum(x: Node, axes: int) -> Node:
    total = reduce("sum", x, axes)
    return total + 0 if x.dtype.kind == "f" else total  # an empty sum is +0.0, not -0.0


sum = _reduction("sum", _sum, pullback=lambda dy, x, axes: spread(dy, x), accepts="iufc")

mean = _reduction(
    "mean",
    row_mean,
    pullback=lambda dy, x, axes: spread(dy / cast(length(x, axes), x.dtype), x),
    accepts="fc",
    floats=True,
)


def _prod_pullback(dy: Node, x: Node, axes: int) -> Node:
    is_zero = x == 0
    nonzero = where(is_zero, 1, x)
    zeros = count(is_zero, real_type(x.dtype), axes)
    others = prod(nonzero, axes=axes) / nonzero
    # The sum of the other zero entries is 0 too, but has the slope that a second derivative needs.
    other_zero = reduce("sum", where(is_zero, x, 0), axes) - where(is_zero, x, 0)
    other_zeros = zeros - cast(is_zero, zeros.dtype)
    return dy * conj(where(other_zeros == 0, others, where(other_zeros == 1, others * other_zero, 0)))


prod: Op = _reduction(
    "prod", lambda x, axes: reduce("prod", x, axes), pullback=_prod_pullback, accepts="iufc"
)


def _extreme(kind: str, x: Node, axes: int) -> Node:
    found = reduce(kind, x, axes)
    if x.dtype.kind != "f":
        return found
    # The largest of the bits tells of a NaN, and gives a zero its sign whatever the order of the row.
    integer = np.dtype(f"{'i' if kind == 'max' else 'u'}{x.dtype.itemsize}")
    nan = int(np.iinfo(integer).max)
    bits = reduce("max", where(x != x, nan, bitcast(x, integer)), axes)
    return where(bits == nan, np.nan, copysign(found, bitcast(bits, x.dtype)))


def _is_extreme(op: Op, x: Node, axes: int) -> Node:
    hit = x == op(x, axes=axes)
    return hit | (x != x) if x.dtype.kind == "f" else hit


def _share_among_ties(op: Op, dy: Node, x: Node, axes: int) -> Node:
    hit = _is_extreme(op, x, axes)
    return where(hit, dy / count(hit, x.dtype, axes), 0)


def _extreme_op(kind: str) -> Op:
    op: Op = _reduction(
        kind,
        partial(_extreme, kind),
        portable=partial(reduce, kind),
        pullback=lambda dy, x, axes: _share_among_ties(op, dy, x, axes),
        accepts="biuf",
    )
    return op


max, min = _extreme_op("max"), _extreme_op("min")


def _first_extreme(op: Op, x: Node, axes: int) -> Node:
    return reduce("min", rarely(_is_extreme(op, x, axes), row_index(x, axes), np.iinfo(INT64).max), axes)


def _portable_first_extreme(op: Op, x: Node, axes: int) -> Node:
    index = where(_is_extreme(op, x, axes), row_index(x, axes), row_length(x, axes))
    return cast(reduce("min", index, axes), INT64)


def _position_of(op: Op) -> Op:
    formulas = partial(_first_extreme, op), partial(_portable_first_extreme, op)
    return Op(f"arg{op.name}", *formulas, accepts="biuf", returns="index", rows="reduces")


argmax, argmin = _position_of(max), _position_of(min)


def _truth(x: Node) -> Node:
    return x if x.dtype == BOOL else x != 0


any = _reduction("any", lambda x, axes: reduce("max", _truth(x), axes), accepts="biufc", returns="bool")
all = _reduction("all", lambda x, axes: reduce("min", _truth(x), axes), accepts="biufc", returns="bool")


def rough_mean(x: Node, axes: int) -> Node:
    """The mean to within a few roundings, which cannot overflow."""
    return reduce("sum", x * cast(1 / length(x, axes), x.dtype), axes)


def squares_about_mean(offsets: Node, axes: int) -> Node:
    """The sum of squared distances from the mean, from values that are already nearly centred."""
    drift = reduce("sum", offsets, axes)
    squares = reduce("sum", _squared_size(offsets), axes)
    excess = _squared_size(drift) / length(offsets, axes)
    return where(excess < np.inf, at_least(squares - excess, 0), squares)


def _squared_size(x: Node) -> Node:
    return library_call("real", x * conj(x), dtype=real_type(x.dtype)) if x.dtype.kind == "c" else x * x


def _degrees_of_freedom(x: Node, correction: Node, axes: int) -> Node:
    if correction.dtype.kind == "c":
        correction = library_call("real", correction, dtype=real_type(x.dtype))
    degrees = length(x, axes) - correction
    return where(degrees > 0, degrees, np.nan)


def _var(x: Node, correction: Node, axes: int) -> Node:
    return squares_about_mean(x - rough_mean(x, axes), axes) / _degrees_of_freedom(x, correction, axes)


def _var_pullback(dy: Node, x: Node, correction: Node, axes: int) -> Node:
    offsets = x - rough_mean(x, axes)
    return (offsets - row_mean(offsets, axes)) * cast(
        2 * dy / _degrees_of_freedom(x, correction, axes), x.dtype
    )


var = _reduction("var", _var, pullback=_var_pullback, accepts="fc", floats=True, returns="real")


def _std_pullback(dy: Node, x: Node, correction: Node, axes: int) -> Node:
    size = std(x, correction, axes=axes)
    return _var_pullback(
        where(size == 0, 0, dy / (2 * size)), x, correction, axes
    )  # 0 at the kink, as in PyTorch


std: Op = _reduction(
    "std",
    lambda x, correction, axes: sqrt(_var(x, correction, axes)),
    pullback=_std_pullback,
    accepts="fc",
    floats=True,
    returns="real",
)
