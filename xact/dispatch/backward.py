"""The gradient of a Function as another Function, so that it runs, and differentiates, like any other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xact import ops
from xact.dispatch.function import Function
from xact.dispatch.libraries import library_of
from xact.dispatch.public import kernel
from xact.dispatch.tracer import Tracer, apply, as_tracer
from xact.dtypes import kind
from xact.graph.gradient import gradients
from xact.graph.primitives import alias, cast, spread
from xact.graph.program import row_axes


class Backward:
    """`function` maps the forward call's arguments, then a cotangent for each of `outputs`, to gradients."""

    def __init__(self, forward: Function, wanted: tuple[int, ...], outputs: tuple[int, ...]) -> None:
        self.forward, self.wanted, self.outputs = forward, wanted, outputs
        self.function = Function(f"gradient of {forward.name}", self._trace, self, is_fused=forward.is_fused)

    def __reduce__(self) -> tuple[Any, ...]:
        return backward_of, (self.forward, self.wanted, self.outputs)

    def _trace(self, *given: Any) -> tuple[Tracer, ...]:
        args, dys = list(given[: -len(self.outputs)]), given[-len(self.outputs) :]
        for at in self.wanted:
            args[at] = args[at].like(alias(args[at].node))
        trace, xs = args[self.wanted[0]].trace, [args[at] for at in self.wanted]
        result = self.forward.body(*args)
        results = result if isinstance(result, tuple | list) else (result,)
        ys, seeds, ndim = [], [], 0
        for at, dy in zip(self.outputs, dys, strict=True):
            y, dy = results[at], as_tracer(trace, dy)
            if isinstance(y, Tracer) and kind(y.dtype) in "fc":
                if dy.dtype.kind == "c" and y.dtype.kind != "c":
                    raise TypeError("the cotangent of a real result must be real")
                seed = cast(dy.node, y.node.dtype)
                ys.append(y.node)
                seeds.append(spread(seed, y.node) if dy.is_weak else seed)
                ndim = max(ndim, y.ndim)
        found = gradients(ys, seeds, [x.node for x in xs], row_axes(ys))
        # One that is yet to be summed stays in the compute type.
        return tuple(
            Tracer(trace, g, x.dtype if g.extent == x.node.extent else g.dtype, max(ndim, x.ndim))
            for x, g in zip(xs, found, strict=True)
        )


def backward_of(forward: Function, wanted: tuple[int, ...], outputs: tuple[int, ...]) -> Backward:
    key = Backward, wanted, outputs
    return forward.routes.get(key) or forward.routes.setdefault(key, Backward(forward, wanted, outputs))


@kernel
def summed(x: Any, axis: tuple[int, ...], dtype: np.dtype, *, out: Any = None) -> Any:
    """The sum, keeping the axes, rounded once to `dtype`."""
    return apply(ops.sum, x, axis=axis).astype(dtype)


@kernel
def added(*, first: Any, second: Any, out: Any = None) -> Any:
    return first + second


def sum_to(gradient: Any, like: Any) -> Any:
    """`gradient` summed over the axes that `like` was broadcast along."""
    library, extra = library_of((like,)), len(gradient.shape) - len(like.shape)
    axes = (*range(extra), *(extra + at for at, size in enumerate(like.shape) if size == 1))
    return library.xp.reshape(summed(gradient, axes, library.dtype_of(like)), tuple(like.shape))


def pullback(
    function: Function, args: Sequence[Any], wanted: Sequence[int], dys: Sequence[Any]
) -> tuple[Any, ...]:
    """The gradient for each of the arrays at positions `wanted`.

    `dys` has a cotangent for each result: an array of its shape, a number, or None for zero.
    """
    wanted = tuple(wanted)
    if function.drops_axes:
        dys = _with_kept_axes(function, args, dys)
    if len(dys) == 1:
        return _pull(function, args, wanted, (0,), dys)
    # Results of different shapes cannot share a loop.
    groups: dict[object, list[int]] = {}
    for at, dy in enumerate(dys):
        if dy is not None:
            groups.setdefault(tuple(dy.shape) if hasattr(dy, "shape") else at, []).append(at)
    parts = [
        _pull(function, args, wanted, tuple(group), [dys[at] for at in group]) for group in groups.values()
    ]
    total = parts[0] if parts else _pull(function, args, wanted, (0,), [0.0])
    for part in parts[1:]:
        total = tuple(added(first=a, second=b) for a, b in zip(total, part, strict=True))
    return total


def _pull(
    function: Function,
    args: Sequence[Any],
    wanted: tuple[int, ...],
    outputs: tuple[int, ...],
    dys: Sequence[Any],
) -> tuple[Any, ...]:
    found = backward_of(function, wanted, outputs).function.run(None, *args, *dys)
    for at, gradient in zip(wanted, found):  # noqa: B905 (strict= would double the time of this loop)
        if gradient.shape != args[at].shape:
            return tuple(
                g if g.shape == args[at].shape else sum_to(g, args[at])
                for at, g in zip(wanted, found, strict=True)
            )
    return found


def _with_kept_axes(function: Function, args: Sequence[Any], dys: Sequence[Any]) -> list[Any]:
    library = library_of(args)
    plain = [
        arg.item() if isinstance(arg, np.generic) and not library.has_strong_scalars else arg for arg in args
    ]
    shapes = function.traced(library, plain).program.kept_shapes([getattr(arg, "shape", ()) for arg in args])
    return [
        library.xp.reshape(dy, shape) if library.owns(dy) else dy
        for dy, shape in zip(dys, shapes, strict=True)
    ]
