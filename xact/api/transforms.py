"""Functions of functions: fusion and gradients."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from xact.dispatch import backward
from xact.dispatch.fused import Fused
from xact.dispatch.libraries import library_of
from xact.dispatch.tracer import Tracer, as_tracer
from xact.dtypes import FLOAT64, compute_type, kind
from xact.graph.gradient import gradients
from xact.graph.node import Along, walk
from xact.graph.primitives import alias, cast, spread

__all__ = ["derivative", "fuse", "vjp"]


def fuse(f: Callable[..., Any]) -> Fused:
    """Turn `f` into one kernel, which needs no temporaries and takes `out=`.

    `f` may use xact's elementwise functions, Python's operators, and reductions over one axis with
    `keepdims=True`, and may return a tuple. It is traced, so it must be pure, and get every array as
    an argument. Python numbers are run-time operands; bools, strings, None and axes are static.
    """
    if not callable(f):
        raise TypeError(f"fuse: expected a function, not {type(f).__name__}")
    return f if isinstance(f, Fused) else Fused(f)


class _Derivative:
    def __init__(self, f: Callable[..., Any], argnum: int) -> None:
        self.f, self.argnum = f, argnum
        self.__name__ = f"derivative({getattr(f, '__name__', type(f).__name__)})"

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        given = [*args, *keywords.values()]
        if self.argnum >= len(given):
            raise TypeError(f"argnum is {self.argnum}, but the call has {len(given)} argument(s)")
        trace = next(arg.trace for arg in given if isinstance(arg, Tracer))
        x = as_tracer(trace, given[self.argnum])
        if x.dtype.kind in "biu":
            self.f(*args, **keywords)  # it may refuse integers
            x = (
                x.like(cast(x.node, FLOAT64), FLOAT64)
                if x.is_weak
                else x.astype(trace.library.default_float())
            )
        given[self.argnum] = x = x.like(alias(x.node))
        result = self.f(*given[: len(args)], **dict(zip(keywords, given[len(args) :], strict=True)))
        if isinstance(result, tuple | list):
            return tuple(_slope(as_tracer(trace, y), x) for y in result)
        return _slope(as_tracer(trace, result), x)


def _slope(y: Tracer, x: Tracer) -> Tracer:
    reached = {x.node}
    for node in walk([y.node], lambda node: () if node is x.node else node.args):
        if not reached.isdisjoint(node.args):
            reached.add(node)
    if any(isinstance(node.attr, Along) for node in reached):
        raise TypeError("the function is not elementwise; use xact.vjp")
    if any(node.dtype.kind == "c" for node in reached):
        raise TypeError("expected real input; use xact.vjp for complex gradients")
    if kind(y.dtype) != "f":
        raise TypeError(f"a result of {y.dtype} has no derivative")
    (slope,) = gradients([y.node], [1], [x.node], axes=0)
    model = x if y.is_weak else y
    node = cast(slope, compute_type(model.dtype))
    node = (
        spread(node, *(leaf for leaf in walk([y.node, x.node]) if leaf.op == "array"))
        if not y.node.uniform
        else node
    )
    return Tracer(y.trace, node, model.dtype, max(x.ndim, y.ndim), is_weak=model.is_weak)


@lru_cache(maxsize=256, typed=True)
def _derivative(f: Callable[..., Any], argnum: int) -> Fused:
    return Fused(_Derivative(f, argnum))


def derivative(f: Callable[..., Any], argnum: int = 0) -> Fused:
    """The elementwise derivative of `f` by its argument number `argnum`, for real input.

    The result takes `f`'s own arguments, as in `derivative(F.elu)(x, alpha=0.5)`, and `out=`. It can be
    differentiated again, and used inside `fuse`.
    """
    if not callable(f):
        raise TypeError(f"derivative: expected a function, not {type(f).__name__}")
    if type(argnum) is not int or argnum < 0:
        raise ValueError(f"derivative: argnum must be a non-negative integer, not {argnum!r}")
    return _derivative(f, argnum) if _is_fixed(f) else Fused(_Derivative(f, argnum))


def _is_fixed(f: Callable[..., Any]) -> bool:
    """Whether a trace of `f` may be reused. A plain function or a Layer may read settings that change."""
    return hasattr(f, "function")


_fused_once = lru_cache(maxsize=256)(fuse)


def vjp(f: Callable[..., Any], *arrays: Any, **params: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """`f(*arrays, **params)`, and the function from a cotangent of that result to the arrays' gradients.

    The pullback returns one gradient for each positional array, summed over the axes it was broadcast
    along; that of an integer or bool array is None. It reads the arrays again, so they must not change
    in between. Complex gradients, and gradients at kinks, follow PyTorch.
    """
    if params.get("inplace") or params.get("out") is not None:
        raise ValueError("vjp: the pullback needs the inputs unchanged, so out= and inplace= are not allowed")
    if hasattr(f, "vjp_rule"):
        return f.vjp_rule(*arrays, **params)
    function = (_fused_once(f) if _is_fixed(f) else fuse(f)).function
    args = tuple(params), *arrays, *params.values()
    y = f(*arrays, **params) if _is_fixed(f) else function.run(None, *args)
    if _is_fixed(f):  # f ran itself, so `function` has not been traced
        function.drops_axes |= vars(f)["function"].drops_axes
    library = library_of(arrays)
    positions = [at for at, arg in enumerate(arrays, 1) if library.owns(arg)]
    wanted = tuple(at for at in positions if kind(library.dtype_of(args[at])) in "fc")
    if not wanted:
        raise TypeError(f"vjp: {function.name} got no floating-point array to differentiate by")
    shapes = [part.shape for part in y] if isinstance(y, tuple) else [y.shape]
    is_tuple = isinstance(y, tuple)

    def pullback(dy: Any) -> tuple[Any, ...]:
        dys = dy if is_tuple and isinstance(dy, tuple | list) else (dy,)
        if [getattr(part, "shape", None) for part in dys] != shapes:
            _check_cotangents(dys, shapes)
        found = backward.pullback(function, args, wanted, dys)
        if len(wanted) == len(positions):
            return found
        by_position = dict(zip(wanted, found, strict=True))
        return tuple(by_position.get(at) for at in positions)

    return y, pullback


def _check_cotangents(dys: Any, shapes: list[Any]) -> None:
    if len(dys) != len(shapes):
        raise ValueError(
            f"pullback: expected {len(shapes)} cotangent(s), one for each result, not {len(dys)}"
        )
    for dy, shape in zip(dys, shapes, strict=True):
        if tuple(getattr(dy, "shape", shape)) != tuple(shape):
            raise ValueError(
                f"pullback: the result has shape {tuple(shape)}, but its cotangent has {tuple(dy.shape)}"
            )
