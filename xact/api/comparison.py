"""Comparisons, classification and selection."""

import math

import numpy as np

from xact import ops
from xact.api.operands import truth
from xact.dispatch.public import kernel
from xact.dispatch.tracer import Tracer, apply, as_tracer
from xact.graph import primitives
from xact.graph.node import constant
from xact.typing import Array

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


@kernel
def equal(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 == x2."""
    return apply(ops.equal, x1, x2)


@kernel
def not_equal(x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None) -> Array:
    """x1 != x2."""
    return apply(ops.not_equal, x1, x2)


@kernel
def less(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """x1 < x2."""
    return apply(ops.less, x1, x2)


@kernel
def less_equal(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """x1 <= x2."""
    return apply(ops.less_equal, x1, x2)


@kernel
def greater(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """x1 > x2."""
    return apply(ops.greater, x1, x2)


@kernel
def greater_equal(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """x1 >= x2."""
    return apply(ops.greater_equal, x1, x2)


@kernel
def isnan(x: Array, /, *, out: Array | None = None) -> Array:
    """Whether x, or either part of a complex x, is NaN."""
    return apply(ops.isnan, x)


@kernel
def isinf(x: Array, /, *, out: Array | None = None) -> Array:
    """Whether x, or either part of a complex x, is infinite."""
    return apply(ops.isinf, x)


@kernel
def isfinite(x: Array, /, *, out: Array | None = None) -> Array:
    """Whether x is neither infinite nor NaN."""
    return apply(ops.isfinite, x)


@kernel
def signbit(x: Array, /, *, out: Array | None = None) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""
    return apply(ops.signbit, x)


@kernel
def maximum(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """The larger of x1 and x2, or NaN if either is NaN. At a tie each gets half the gradient."""
    return apply(ops.maximum, x1, x2)


@kernel
def minimum(x1: Array | float, x2: Array | float, /, *, out: Array | None = None) -> Array:
    """The smaller of x1 and x2, or NaN if either is NaN. At a tie each gets half the gradient."""
    return apply(ops.minimum, x1, x2)


@kernel
def where(
    condition: Array, x1: Array | complex, x2: Array | complex, /, *, out: Array | None = None
) -> Array:
    """x1 where `condition` is true or nonzero, and x2 elsewhere."""
    return apply(ops.where, truth(condition), x1, x2)


@kernel
def clip(
    x: Array,
    /,
    min: Array | float | None = None,
    max: Array | float | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """minimum(maximum(x, min), max), in the dtype of x. None is no bound.

    An integer x needs integer bounds, which may lie outside the range of its dtype.
    """
    if isinstance(x, Tracer) and x.dtype.kind in "iu" and not x.is_weak:
        limits = np.iinfo(x.dtype)
        low, high = limits.min if min is None else min, limits.max if max is None else max
        return apply(ops.clip, x, _integer_bound(low, x), _integer_bound(high, x))
    return apply(ops.clip, x, -math.inf if min is None else min, math.inf if max is None else max)


def _integer_bound(value: Array | float, x: Tracer) -> Tracer:
    """`value`, moved into the range of x's dtype."""
    bound = as_tracer(x.trace, value)
    if bound.dtype.kind not in "iu":
        raise TypeError(f"the bounds for {x.dtype} input must be integers; convert x to a float dtype first")
    node, limits = bound.node, np.iinfo(x.dtype)
    if node.dtype.kind == "f":  # a Python integer past 64 bits
        return bound.like(primitives.where(node < 0, limits.min, constant(limits.max, x.dtype)))
    if np.iinfo(node.dtype).min < limits.min:
        node = primitives.at_least(node, limits.min)
    if np.iinfo(node.dtype).max > limits.max:
        node = primitives.at_most(node, limits.max)
    return bound.like(node)
