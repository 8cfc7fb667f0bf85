"""Activations that treat the channels along one axis differently: the gates, prelu and maxout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xact.api.standard.manipulation import reshape
from xact.api.transforms import vjp
from xact.dispatch.public import spellings, target_of
from xact.nn.functional import checks, kernels
from xact.nn.functional.checks import Vjp, vjp_rule_of
from xact.typing import Array

__all__ = ["geglu", "glu", "maxout", "prelu", "swiglu"]


def _halves(caller: str, x: Any, axis: int) -> tuple[Any, Any]:
    if type(x) is not np.ndarray:
        x = checks.library_holding(caller, x).bare(x)  # aligned by label, the halves would share nothing
    shape = x.shape
    index = checks.axis_index(caller, axis, len(shape))
    half, odd = divmod(shape[index], 2)
    if odd:
        raise ValueError(f"{caller}: axis {axis} has the length {shape[index]}, which does not split in two")
    before = (slice(None),) * index
    return x[(*before, slice(half), ...)], x[(*before, slice(half, None), ...)]


def _gate_vjp(gate: Callable[..., Any], x: Any, y: Any, axis: int, **params: Any) -> Vjp:
    if y is not None:
        return vjp(gate, x, y, **params)
    result, pullback = vjp(gate, *_halves(gate.__name__, x, axis), **params)
    xp = checks.library_holding(gate.__name__, x).xp
    return result, lambda dy: (xp.concat(pullback(dy), axis=axis),)


@spellings
def glu(x: Array, axis: int = -1, *, out: Array | None = None) -> Array:
    """a * sigmoid(b), where a and b are the first and the second half of `x` along `axis`."""
    a, b = _halves("glu", x, axis)
    return kernels.glu(a, b, out=out)


@vjp_rule_of(glu)
def _glu_vjp(x: Any, axis: int = -1) -> Vjp:
    return _gate_vjp(kernels.glu, x, None, axis)


@spellings
def swiglu(x: Array, y: Array | None = None, *, out: Array | None = None) -> Array:
    """silu(x) * y. Without `y`, the two are the halves of `x`'s last axis; with it, this can be fused."""
    if y is None:
        x, y = _halves("swiglu", x, -1)
    return kernels.swiglu(x, y, out=out)


@vjp_rule_of(swiglu)
def _swiglu_vjp(x: Any, y: Any = None) -> Vjp:
    return _gate_vjp(kernels.swiglu, x, y, -1)


@spellings
def geglu(
    x: Array, y: Array | None = None, approximate: bool | str = False, *, out: Array | None = None
) -> Array:
    """gelu(x) * y. Without `y`, the two are the halves of `x`'s last axis; with it, this can be fused."""
    if y is None:
        x, y = _halves("geglu", x, -1)
    return kernels.geglu(x, y, approximate, out=out)


@vjp_rule_of(geglu)
def _geglu_vjp(x: Any, y: Any = None, approximate: bool | str = False) -> Vjp:
    return _gate_vjp(kernels.geglu, x, y, -1, approximate=approximate)


def _slopes(x: Any, weight: Any, axis: int) -> Any:
    """`weight`, shaped to broadcast along `axis` of `x`."""
    checks.library_holding("prelu", x, weight)
    checks.integer("prelu", "axis", axis)
    shape, given = x.shape, tuple(weight.shape)
    if given in ((), (1,)):
        return weight if shape or not given else reshape(weight, ())
    index = checks.axis_index("prelu", axis, len(shape))
    if given != (shape[index],):
        raise ValueError(f"prelu: weight must have the shape (1,) or ({shape[index]},), not {given}")
    return weight[(slice(None), *(None,) * (len(shape) - 1 - index))]


@spellings
def prelu(
    x: Array, weight: Array, axis: int = 1, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """x if x > 0, else weight * x. `weight` holds one slope, or one for each channel along `axis`."""
    return kernels.prelu(x, _slopes(x, weight, axis), out=target_of("prelu", x, out, inplace))


@vjp_rule_of(prelu)
def _prelu_vjp(x: Any, weight: Any, axis: int = 1) -> Vjp:
    y, inner = vjp(kernels.prelu, x, _slopes(x, weight, axis))

    def pullback(dy: Any) -> tuple[Any, ...]:
        dx, dweight = inner(dy)
        return dx, None if dweight is None else reshape(dweight, tuple(weight.shape))

    return y, pullback


def _grouped(x: Any, groups: int, axis: int) -> tuple[Any, int]:
    """A view of `x` with `axis` split in two, and the position of the new axis, which holds a group."""
    checks.library_holding("maxout", x)
    shape = x.shape
    index = checks.axis_index("maxout", axis, len(shape))
    groups = checks.integer("maxout", "groups", groups, least=1)
    n_results, left = divmod(shape[index], groups)
    if left:
        raise ValueError(f"maxout: axis {axis} has the length {shape[index]}, which {groups} does not divide")
    return reshape(x, (*shape[:index], n_results, groups, *shape[index + 1 :])), index + 1


@spellings
def maxout(x: Array, groups: int, axis: int = 1, *, out: Array | None = None) -> Array:
    """The largest of each `groups` neighbouring channels along `axis`, which shrinks by that factor."""
    return kernels.maxout(*_grouped(x, groups, axis), out=out)


@vjp_rule_of(maxout)
def _maxout_vjp(x: Any, groups: int, axis: int = 1) -> Vjp:
    y, pullback = vjp(kernels.maxout, *_grouped(x, groups, axis))
    return y, lambda dy: (reshape(pullback(dy)[0], tuple(x.shape)),)
