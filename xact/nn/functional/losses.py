"""Loss functions."""

import math
from typing import Any

import numpy as np

from xact import ops
from xact.dispatch import backward
from xact.dispatch.libraries.base import Library
from xact.dispatch.public import kernel, spellings
from xact.dispatch.tracer import apply, array_operand
from xact.dtypes import compute_type, kind
from xact.nn.functional import checks
from xact.typing import Array

__all__ = ["cross_entropy"]

_NAME = "cross_entropy"


@kernel
def row_losses(logits: Any, labels: Any, *, out: Any = None) -> Any:
    """In the compute type, so that a half-precision mean rounds once."""
    scores = array_operand(logits, accepts="f")
    scores = scores.astype(compute_type(scores.dtype))
    if kind(labels.dtype) != "f":
        return apply(ops.cross_entropy, scores, labels, axis=-1, keepdims=False)
    surprise = -apply(ops.log_softmax, scores, axis=-1)
    # A class with no probability costs nothing, even if its logit is -inf.
    surprise = apply(ops.where, (labels == 0) & (surprise == math.inf), 0.0, surprise)
    return apply(ops.sum, labels * surprise, axis=-1, keepdims=False)


@kernel
def reduced_loss(losses: Any, reduction: str, dtype: np.dtype, *, out: Any = None) -> Any:
    total = losses if reduction == "none" else apply(getattr(ops, reduction), losses, keepdims=False)
    return total.astype(dtype)


def _checked_labels(library: Library, logits: Any, labels: Any, reduction: str) -> Any:
    """The labels, with an axis for the classes."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{_NAME}: reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    shape, given, label_kind = tuple(logits.shape), tuple(labels.shape), kind(library.dtype_of(labels))
    if label_kind not in "iuf":
        raise TypeError(f"{_NAME}: labels must be integers or probabilities, not {library.dtype_of(labels)}")
    allowed = (shape,) if label_kind == "f" else (shape[:-1], (*shape[:-1], 1))
    if not shape or given not in allowed:
        raise ValueError(
            f"{_NAME}: labels of {library.dtype_of(labels)} must have the shape {allowed[0]} for logits of"
            f" shape {shape}, whose last axis holds the classes, not {given}"
        )
    if label_kind == "f":
        return labels
    values = library.values_at_hand(labels)
    for label in (values.min(), values.max()) if values is not None and values.size else ():
        if not 0 <= label < shape[-1]:
            raise IndexError(f"{_NAME}: label {label} is outside the {shape[-1]} classes")
    return library.xp.reshape(labels, (*shape[:-1], 1))


@spellings
def cross_entropy(
    logits: Array, labels: Array, *, reduction: str = "mean", out: Array | None = None
) -> Array:
    """-log_softmax(logits)[label] for each row, then their "mean", their "sum", or "none".

    The classes are on the last axis. `labels` holds one integer for each row, or each class's
    probability. A label outside the classes is an IndexError, or NaN if it is traced, lazy or on a GPU.
    """
    library = checks.library_holding(_NAME, logits, labels)
    dtype = checks.float_type(_NAME, library, logits)
    losses = row_losses(logits, _checked_labels(library, logits, labels, reduction))
    return reduced_loss(losses, reduction, dtype, out=out)


@checks.vjp_rule_of(cross_entropy)
def _vjp(logits: Any, labels: Any, *, reduction: str = "mean") -> checks.Vjp:
    library = checks.library_holding(_NAME, logits, labels)
    dtype = checks.float_type(_NAME, library, logits)
    rows = logits, _checked_labels(library, logits, labels, reduction)
    losses = row_losses(*rows)
    loss = reduced_loss(losses, reduction, dtype)
    wanted = (0, 1) if kind(library.dtype_of(labels)) == "f" else (0,)

    def pullback(dy: Any) -> tuple[Any, ...]:
        dys = [checks.cotangent(_NAME, loss, dy)]
        dlosses = backward.pullback(vars(reduced_loss)["function"], (losses, reduction, dtype), (0,), dys)
        return (*backward.pullback(vars(row_losses)["function"], rows, wanted, dlosses), None)[:2]

    return loss, pullback
