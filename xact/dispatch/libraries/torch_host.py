"""CPU tensors on the CPU kernels, without a copy.

`Tensor.numpy` and `torch.from_numpy` both leave a tensor that can never be resized again. So torch
allocates the results, and the kernels get ndarrays made from the tensors' addresses.
"""

import ctypes
import math
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch

from xact.backends.cpu.dlpack import viewer
from xact.backends.cpu.site import MAX_PLANS, Site
from xact.backends.loops import Layout, axis_order, dense_layout
from xact.dispatch.function import Function, Traced
from xact.dispatch.host import run_on_host
from xact.dispatch.libraries.torch_tensors import DTYPES, NATIVES, PLAIN_TYPES, is_ordinary

_FIRST_ADDRESS = 64  # NumPy refuses a buffer at address 0
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize - _FIRST_ADDRESS)).from_address(_FIRST_ADDRESS))
_CPU = torch.device("cpu")
_COPY_UP_TO = 1 << 16
_COPY = ()
_NUMPY_TYPES = np.ndarray, np.generic
_ndarray, _empty_like, _default_dtype = np.ndarray, torch.empty_like, torch.get_default_dtype


class _Route:
    """One function's plans, and the results to allocate for them."""

    def __init__(self) -> None:
        self.site = Site(lambda *args: None)
        self.launch = self.site.launch
        self.results: dict[Hashable, tuple[Any, ...]] = {}
        """By kind of call, unless it is dense and like the first tensor. No plan fits a wrong guess."""

    def expect(self, views: Sequence[Any], guess: tuple[Any, ...]) -> None:
        if len(self.results) >= MAX_PLANS:
            self.results.clear()
        self.results[_kind_of_call(views)] = guess


def _kind_of_call(views: Sequence[Any]) -> Hashable:
    key: list[Any] = []
    for view in views:
        if type(view) is np.ndarray:
            key += view.shape, view.strides, view.dtype
        elif type(view) is not float:
            key.append(view)
    return tuple(key)


def view_of(tensor: torch.Tensor) -> np.ndarray:
    """Valid for as long as the tensor is."""
    dtype, shape, offset = DTYPES[tensor.dtype], tuple(tensor.shape), tensor.data_ptr() - _FIRST_ADDRESS
    if offset < 0 and 0 in shape:
        return np.empty(shape, dtype)
    if tensor.is_contiguous():
        return _ndarray(shape, dtype, _MEMORY, offset)
    return _ndarray(shape, dtype, _MEMORY, offset, [step * dtype.itemsize for step in tensor.stride()])


def _copied(array: np.ndarray | np.generic) -> torch.Tensor:
    tensor = torch.empty(array.shape, dtype=NATIVES[array.dtype], device=_CPU)
    view_of(tensor)[...] = array
    return tensor


def _view_if_on_host(tensor: torch.Tensor) -> np.ndarray | None:
    return view_of(tensor) if tensor.is_cpu and tensor.layout == torch.strided and tensor.data_ptr() else None


_EXCHANGE_API = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)  # older releases lack it
_quick_view = _view_if_on_host if _EXCHANGE_API is None else viewer(_EXCHANGE_API)


def _writable_view(out: Any) -> np.ndarray | None:
    is_free = (
        type(out) in PLAIN_TYPES
        and not (out.requires_grad and torch.is_grad_enabled())
        and not out.is_neg()
        and (not out.is_inference() or torch.is_inference_mode_enabled())
    )
    return _quick_view(out) if is_free else None


def repeat(function: Function, args: Sequence[Any], out: Any, is_checked: bool = False) -> Any:
    """The result of a call like one that `run` has seen, or None. It records no gradients.

    With `is_checked`, the caller knows that no transform needs to see the call.
    """
    route = function.routes.get(_default_dtype())
    if route is None or not (is_checked or is_ordinary()):
        return None
    views: list[Any] = [None]  # the target's comes first
    first, target = None, out
    try:
        for arg in args:
            if type(arg) in PLAIN_TYPES:
                view = _quick_view(arg)
                if view is None or arg.is_neg() or (arg.requires_grad and torch.is_grad_enabled()):
                    return None
                if first is None:
                    first = arg
                views.append(view)
            elif isinstance(arg, _NUMPY_TYPES):  # the plans would take it for a tensor
                return None
            else:
                views.append(arg)
        if first is None:
            return None
        if out is not None:
            views[0] = _writable_view(out)
        elif not route.results or (guess := route.results.get(_kind_of_call(views[1:]))) is None:
            target = _empty_like(first)
            views[0] = _quick_view(target)
        elif guess is _COPY:
            copies = route.launch(*views)
            return None if copies is None else tuple(map(_copied, copies))
        else:
            target = torch.empty_strided(*guess[:2], dtype=guess[2], device=_CPU)
            views[0] = _quick_view(target)
    except (RuntimeError, KeyError, TypeError, ValueError):  # no plain storage, or a bad argument
        return None
    if views[0] is None or (result := route.launch(*views)) is None:
        return None
    if out is not None:
        torch.autograd.graph.increment_version((out,))
    return (target,) if type(result) is tuple else target


def run(function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """Run a checked call. Targets must have the results' dtypes."""
    program = traced.program
    rules = torch.get_default_dtype()
    route = function.routes.get(rules) or function.routes.setdefault(rules, _Route())
    function.shortcut = repeat
    views = [view_of(arg) if isinstance(arg, torch.Tensor) else arg for arg in args]
    if outs[0] is not None:
        run_on_host(route.site, function, traced, views, [view_of(target) for target in outs])
        return list(outs)

    shapes = program.result_shapes([getattr(view, "shape", ()) for view in views])
    if len(shapes) > 1 and max(map(math.prod, shapes)) <= _COPY_UP_TO:
        # Plans with several targets are not kept, and copying small results costs less than planning.
        route.expect(views, _COPY)
        return [_copied(result) for result in run_on_host(route.site, function, traced, views, outs)]

    layouts = [Layout(v.shape, v.strides, v.itemsize) for v in views if type(v) is np.ndarray]
    results = []
    for shape, dtype, dropped in zip(shapes, program.dtypes, program.dropped, strict=True):
        strides = dense_layout(shape, axis_order(len(shape), () if dropped else layouts), 1).strides
        results.append(torch.empty_strided(shape, strides, dtype=NATIVES[dtype], device=_CPU))
    targets = [view_of(result) for result in results]
    first, result = next(arg for arg in args if isinstance(arg, torch.Tensor)), results[0]
    is_alike = (result.shape, result.dtype) == (first.shape, first.dtype)
    if len(results) == 1 and not (is_alike and first.is_contiguous() and result.is_contiguous()):
        route.expect(views, (tuple(result.shape), result.stride(), result.dtype))
    run_on_host(route.site, function, traced, views, targets)
    return results
