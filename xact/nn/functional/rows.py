"""Functions of whole rows: softmax and the norms."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from xact import ops
from xact.dispatch.public import kernel, spellings
from xact.dispatch.tracer import apply, array_operand, require
from xact.dtypes import BOOL
from xact.graph.op import Op
from xact.graph.program import Shape
from xact.typing import Array, Axes

__all__ = ["layer_norm", "log_softmax", "rms_norm", "softmax", "softmax_", "softmin"]


def _over_unmasked(op: Op, x: Any, axis: Axes, mask: Any, fill: float, *, negated: bool = False) -> Any:
    logits = array_operand(x, accepts="f")
    if negated:
        logits = -logits
    if mask is not None and mask is not True:
        if mask is not False and array_operand(mask).dtype != BOOL:
            raise TypeError(f"where must be a bool array, not {mask.dtype}")
        logits = apply(ops.where, mask, logits, -math.inf)
    # As in PyTorch, a 0-d array is a row of one value.
    is_whole = logits.ndim == 0 and (axis is None or operator.index(axis) in (0, -1))  # type: ignore[arg-type]
    result = apply(op, logits, axis=None if is_whole else axis)
    return result if mask is None or mask is True else apply(ops.where, mask, result, fill)


@kernel
def softmax(
    x: Array, axis: Axes = -1, where: Array | None = None, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """exp(x) / sum(exp(x)) along `axis`. Entries where `where` is False take no part, and are 0.

    A row of only -inf, or one that holds +inf or NaN, is NaN.
    """
    return _over_unmasked(ops.softmax, x, axis, where, 0.0)


@spellings
def softmax_(x: Array, axis: Axes = -1, where: Array | None = None) -> Array:
    """`softmax` in place."""
    return softmax(x, axis, where, True)


@kernel
def softmin(
    x: Array, axis: Axes = -1, where: Array | None = None, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """softmax(-x)."""
    return _over_unmasked(ops.softmax, x, axis, where, 0.0, negated=True)


@kernel
def log_softmax(
    x: Array, axis: Axes = -1, where: Array | None = None, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """log(softmax(x)), accurate in the dominant entry too. Entries where `where` is False are -inf."""
    return _over_unmasked(ops.log_softmax, x, axis, where, -math.inf)


def _check_eps(eps: float) -> None:
    if not eps >= 0:
        raise ValueError(f"eps must not be negative, but is {eps}")


def _norm(op: Op, x: Any, normalized_shape: Any, weight: Any, bias: Any, eps: Any) -> Any:
    sizes = normalized_shape if isinstance(normalized_shape, tuple | list) else (normalized_shape,)
    if not sizes or any(isinstance(size, bool) for size in sizes):
        raise TypeError(f"normalized_shape must be an integer or a sequence of them, not {normalized_shape}")
    row = tuple(map(operator.index, sizes))
    values = array_operand(x, accepts="f")

    def check_end(shape: Shape) -> None:
        if shape[-len(row) :] != row:
            raise ValueError(f"the input's shape {shape} does not end in normalized_shape {row}")

    def check_whole(shape: Shape) -> None:
        if shape != row:
            raise ValueError(f"weight and bias must have the shape {row}, not {shape}")

    if values.ndim < len(row):
        raise ValueError(f"the input has {values.ndim} axes, fewer than normalized_shape {row}")
    values.require_shape(check_end)
    affine = [array_operand(parameter) for parameter in (weight, bias) if parameter is not None]
    for parameter in affine:
        parameter.require_shape(check_whole)
    require(_check_eps, eps)
    dtype = values.trace.library.promote([values, *affine])
    result = apply(
        op, values if dtype == values.dtype else values.astype(dtype), eps, axis=tuple(range(-len(row), 0))
    )
    if weight is not None and bias is not None:
        return apply(ops.affine, result, weight, bias)
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


@kernel
def layer_norm(
    x: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
) -> Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axes, which are `normalized_shape`."""
    return _norm(ops.layer_norm, x, normalized_shape, weight, bias, eps)


@kernel
def rms_norm(
    x: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    eps: float = 1e-6,
    *,
    out: Array | None = None,
) -> Array:
    """x / sqrt(mean(x**2) + eps) * weight, over the last axes, which are `normalized_shape`."""
    return _norm(ops.rms_norm, x, normalized_shape, weight, None, eps)
