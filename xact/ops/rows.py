"""Softmax, its relatives and the norms."""

from collections.abc import Callable
from functools import partial

import numpy as np

from xact.approx import weights as approx
from xact.approx.pair import two_sum
from xact.dtypes import INT32, signed_type
from xact.graph.node import Node, Value, constant
from xact.graph.op import Formula, Op
from xact.graph.primitives import (
    at_least,
    bitcast,
    cast,
    clamp,
    floor,
    fma,
    library_call,
    reduce,
    row_index,
    row_length,
    sqrt,
    where,
)
from xact.ops.exponential import exp, expm1, log1p
from xact.ops.reductions import count, length, rough_mean, row_mean, squares_about_mean

__all__ = ["affine", "cross_entropy", "layer_norm", "log_softmax", "logsumexp", "rms_norm", "softmax"]


def _softmax(weigh: Formula, x: Node, axes: int) -> Node:
    weights = weigh(x, reduce("max", x, axes))
    return weights * (1 / reduce("sum", weights, axes))


def _softmax_pullback(dy: Node, x: Node, axes: int) -> Node:
    y = softmax(x, axes=axes)
    centred = dy - reduce("sum", y * dy, axes)
    # Centring again recovers what the dominant entry has just lost by cancelling.
    return y * (centred - reduce("sum", y * centred, axes))


softmax: Op = Op(
    "softmax",
    partial(_softmax, approx.weights),
    portable=partial(_softmax, lambda x, top: exp(x - top)),
    pullback=_softmax_pullback,
    rows="keeps",
    ulp=8,
)


def _portable_weights(x: Node, top: Node) -> tuple[Node, Value]:
    gap, rounding = two_sum(x, -top)
    weight = exp(gap)
    return where(gap > -np.inf, fma(weight, rounding, weight), weight), 1


def _log_of_total(weigh: Callable[[Node, Node], tuple[Node, Value]], x: Node, top: Node, axes: int) -> Node:
    (weights, unit), is_top = weigh(x, top), x == top
    rest = reduce("sum", where(is_top, 0, weights), axes) / unit
    return log1p(rest + (count(is_top, x.dtype, axes) - 1))


# log(sum(exp(x - top))) with a small relative error, also where one entry dominates.
log_of_total = Op(
    "log_of_total",
    partial(_log_of_total, approx.exact_weights),
    portable=partial(_log_of_total, _portable_weights),
    rows="reduces",
)


def _log_of_finite_total(x: Node, top: Node, axes: int) -> Node:
    """-0.0 if all the other entries are -inf, and +0.0 if they merely underflow."""
    value = log_of_total(x, top, axes=axes)
    is_alone = count(x > -np.inf, signed_type(x.dtype), axes) == 1
    return where(abs(top) < np.inf, where(is_alone & (value == 0), -0.0, value), np.nan)


def _log_softmax(x: Node, axes: int) -> Node:
    top = reduce("max", x, axes)
    return -_log_of_finite_total(x, top, axes) - (top - x)


def _log_softmax_pullback(dy: Node, x: Node, axes: int) -> Node:
    y = softmax(x, axes=axes)
    # dy - y * sum(dy) cancels in a dominant entry; there it is minus the sum of the others.
    plain = dy - y * reduce("sum", dy, axes)
    dominant = y > 0.75
    return where(dominant, -reduce("sum", where(dominant, 0, plain), axes), plain)


log_softmax = Op("log_softmax", _log_softmax, pullback=_log_softmax_pullback, rows="keeps", ulp=8)


def _logsumexp(x: Node, axes: int) -> Node:
    top = reduce("max", x, axes)
    return top + log_of_total(x, top, axes=axes)


logsumexp = Op(
    "logsumexp",
    _logsumexp,
    pullback=lambda dy, x, axes: dy * softmax(x, axes=axes),
    floats=True,
    rows="reduces",
    ulp=4,
)


def _is_label(x: Node, label: Node, axes: int) -> Node:
    return cast(row_index(x, axes), INT32) == cast(label, INT32)


def _cross_entropy(x: Node, label: Node, axes: int) -> Node:
    top = reduce("max", x, axes)
    chosen = reduce("sum", where(_is_label(x, label, axes), x, 0), axes)
    classes = row_length(x, axes)
    exists = (cast(label, classes.dtype) >= 0) & (cast(label, classes.dtype) < classes)
    return where(exists, (top - chosen) + _log_of_finite_total(x, top, axes), np.nan)


def _cross_entropy_pullback(dy: Node, x: Node, label: Node, axes: int) -> Node:
    miss = expm1(-cross_entropy(x, label, axes=axes))  # the label's probability less 1, without cancelling
    return where(_is_label(x, label, axes), miss, softmax(x, axes=axes)) * where(miss == miss, dy, np.nan)


cross_entropy: Op = Op(
    "cross_entropy", _cross_entropy, pullback=_cross_entropy_pullback, verbatim=(1,), rows="reduces", ulp=8
)


def _row_size(x: Node, eps: Node, axes: int) -> Node:
    info = np.finfo(x.dtype)
    size = at_least(reduce("max", abs(x), axes), sqrt(abs(eps)))
    return clamp(size, float(info.smallest_normal), 1 / float(info.smallest_normal))


def _unit_scale(x: Node, eps: Node, axes: int) -> Node:
    info, integer = np.finfo(x.dtype), signed_type(x.dtype)
    exponent = bitcast(_row_size(x, eps, axes), integer) >> info.nmant
    return bitcast((2 * (info.maxexp - 1) - exponent) << info.nmant, x.dtype)


def _portable_unit_scale(x: Node, eps: Node, axes: int) -> Node:
    return library_call("pow", constant(2, x.dtype), -floor(library_call("log2", _row_size(x, eps, axes))))


# The power of two that brings a row near 1, so that its squares neither overflow nor underflow.
unit_scale = Op(
    "unit_scale",
    _unit_scale,
    portable=_portable_unit_scale,
    pullback=lambda dy, x, eps, axes: (None, None),
    rows="reduces",
)


def _normalised(x: Node, eps: Node, axes: int, *, centres: bool) -> tuple[Node, Node, Node]:
    """The result, and two factors whose product is 1 / sqrt(variance + eps)."""
    scale = unit_scale(x, eps, axes=axes)
    if centres:
        offsets = fma(x, scale, -rough_mean(x, axes) * scale)
        squares = squares_about_mean(offsets, axes)
    else:
        offsets = x * scale
        squares = reduce("sum", offsets * offsets, axes)
    # If the scaled eps vanished, a constant row would give 0 / 0.
    floor = where(eps > 0, at_least(eps * scale * scale, float(np.finfo(x.dtype).smallest_normal)), eps)
    gain = 1 / sqrt(squares / length(x, axes) + floor)
    return fma(offsets, gain, -row_mean(offsets, axes) * gain) if centres else offsets * gain, gain, scale


def _norm(name: str, *, centres: bool) -> Op:
    def pullback(dy: Node, x: Node, eps: Node, axes: int) -> Node:
        y, gain, scale = _normalised(x, eps, axes, centres=centres)
        free = dy - row_mean(dy, axes) if centres else dy
        return fma(y, -row_mean(dy * y, axes), free) * gain * scale

    return Op(
        name,
        lambda x, eps, axes: _normalised(x, eps, axes, centres=centres)[0],
        pullback=pullback,
        rows="keeps",
        ulp=4,
    )


layer_norm, rms_norm = _norm("layer_norm", centres=True), _norm("rms_norm", centres=False)
affine = Op("affine", fma, operands=3)
