"""Reductions over any set of axes."""

import builtins
from typing import Any

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import Tracer, apply, array_operand, axes_mask
from xact.dtypes import BOOL, unsigned_type
from xact.graph.op import Op
from xact.graph.program import Shape, axes_of
from xact.typing import Array, Axes, DType

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def _accumulated(x: Any, dtype: DType) -> Tracer:
    """`x` in the type that its sum or product has."""
    array = array_operand(x)
    library = array.trace.library
    if dtype is not None:
        return array.astype(library.to_dtype(dtype))
    if array.dtype.kind not in "biu":
        return array
    widest = library.index_type()
    return array.astype(
        unsigned_type(widest) if array.dtype.kind == "u" and library.has_wide_unsigned else widest
    )


def _total(op: Op, on_bools: Op, x: Any, axis: Axes, dtype: DType, keepdims: bool) -> Any:
    terms = _accumulated(x, dtype)
    return apply(on_bools if terms.dtype == BOOL else op, terms, axis=axis, keepdims=keepdims)


def _of_nonempty(op: Op, x: Any, axis: Axes, keepdims: bool) -> Any:
    array = array_operand(x)
    axes = axes_of(axes_mask(axis, array.ndim))

    def check(shape: Shape) -> None:
        if builtins.any(shape[axis] == 0 for axis in axes):
            raise ValueError(f"an array of shape {shape} has no values along the reduced axes")

    array.require_shape(check)
    return apply(op, array, axis=axis, keepdims=keepdims)


@kernel
def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The pairwise sum. Halves accumulate in float32, and narrow integers in the default integer type."""
    return _total(ops.sum, ops.any, x, axis, dtype, keepdims)


@kernel
def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The product. Halves accumulate in float32, and narrow integers in the default integer type."""
    return _total(ops.prod, ops.all, x, axis, dtype, keepdims)


@kernel
def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """The arithmetic mean; NaN for no values."""
    return apply(ops.mean, x, axis=axis, keepdims=keepdims)


@kernel
def var(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Array | None = None,
) -> Array:
    """The sum of squared distances from the mean, divided by n - correction; NaN unless that is positive."""
    return apply(ops.var, x, correction, axis=axis, keepdims=keepdims)


@kernel
def std(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Array | None = None,
) -> Array:
    """The square root of `var`."""
    return apply(ops.std, x, correction, axis=axis, keepdims=keepdims)


@kernel
def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """The largest value, or NaN if there is one. Ties share the gradient evenly."""
    return _of_nonempty(ops.max, x, axis, keepdims)


@kernel
def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """The smallest value, or NaN if there is one. Ties share the gradient evenly."""
    return _of_nonempty(ops.min, x, axis, keepdims)


@kernel
def argmax(
    x: Array, /, *, axis: int | None = None, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The index of the first NaN, or else of the first largest value. With no axis it counts in C order."""
    return _of_nonempty(ops.argmax, x, axis, keepdims)


@kernel
def argmin(
    x: Array, /, *, axis: int | None = None, keepdims: bool = False, out: Array | None = None
) -> Array:
    """The index of the first NaN, or else of the first smallest value. With no axis it counts in C order."""
    return _of_nonempty(ops.argmin, x, axis, keepdims)


@kernel
def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """Whether some value is not zero."""
    return apply(ops.any, x, axis=axis, keepdims=keepdims)


@kernel
def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """Whether no value is zero."""
    return apply(ops.all, x, axis=axis, keepdims=keepdims)


@kernel
def count_nonzero(
    x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None
) -> Array:
    """How many values are not zero."""
    return apply(ops.sum, _accumulated(apply(ops.any, x, axis=()), None), axis=axis, keepdims=keepdims)


@kernel
def logsumexp(x: Array, /, *, axis: Axes = None, keepdims: bool = False, out: Array | None = None) -> Array:
    """log(sum(exp(x))), without overflow."""
    return apply(ops.logsumexp, x, axis=axis, keepdims=keepdims)
