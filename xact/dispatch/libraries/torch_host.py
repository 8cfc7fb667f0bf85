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

from xact.backends.cpu.site import MAX_PLANS, Site
from xact.backends.loops import Layout, axis_order, dense_layout
from xact.dispatch.function import Function, Traced
from xact.dispatch.host import run_on_host
from xact.dispatch.libraries.torch_tensors import DTYPES, NATIVES, PLAIN_TYPES

_FIRST_ADDRESS = 64  # NumPy refuses a buffer at address 0
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize - _FIRST_ADDRESS)).from_address(_FIRST_ADDRESS))
_CPU = torch.device("cpu")
_COPY_UP_TO = 1 << 16
_COPY = ()
_ndarray = np.ndarray


class _Route:
    """One function's plans, and the results to allocate for them."""

    def __init__(self) -> None:
        self.site = Site(lambda *args: None)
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


def _is_free_to_write(out: Any) -> bool:
    return (
        type(out) in PLAIN_TYPES
        and out.is_cpu
        and not (out.requires_grad and torch.is_grad_enabled())
        and not out.is_neg()
        and (not out.is_inference() or torch.is_inference_mode_enabled())
    )


def repeat(function: Function, args: Sequence[Any], out: Any) -> Any:
    """The result of a call like one that `run` has seen, or None. It records no gradients."""
    route = function.routes.get(torch.get_default_dtype())
    if route is None:
        return None
    views, first, target = [], None, out
    try:
        for arg in args:
            if type(arg) in PLAIN_TYPES:
                if not arg.is_cpu or arg.is_neg() or (arg.requires_grad and torch.is_grad_enabled()):
                    return None
                view = view_of(arg)
                if first is None:
                    first, model = arg, view
                arg = view
            views.append(arg)
        if first is None or (out is not None and not _is_free_to_write(out)):
            return None
        guess = route.results.get(_kind_of_call(views)) if out is None and route.results else None
        if out is not None:
            written = view_of(out)
        elif guess is None:
            target = torch.empty_like(first)
            if not target.is_contiguous():
                return None
            written = _ndarray(model.shape, model.dtype, _MEMORY, target.data_ptr() - _FIRST_ADDRESS)
        elif guess is _COPY:
            written = None
        else:
            shape, strides, native, dtype, byte_strides = guess
            target = torch.empty_strided(shape, strides, dtype=native, device=_CPU)
            written = _ndarray(shape, dtype, _MEMORY, target.data_ptr() - _FIRST_ADDRESS, byte_strides)
    except (RuntimeError, KeyError, TypeError, ValueError):  # no plain storage, or a bad argument
        return None
    result = route.site.launch(written, *views)
    if result is None:
        return None
    if written is None:
        return tuple(map(_copied, result)) if type(result) is tuple else _copied(result)
    if out is not None:
        torch.autograd.graph.increment_version((out,))
    return (target,) if type(result) is tuple else target


def run(function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """Run a checked call. Targets must have the results' dtypes."""
    program = traced.program
    rules = torch.get_default_dtype()
    route = function.routes.get(rules) or function.routes.setdefault(rules, _Route())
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
    first, result, view = next(arg for arg in args if isinstance(arg, torch.Tensor)), results[0], targets[0]
    is_alike = (result.shape, result.dtype) == (first.shape, first.dtype)
    if len(results) == 1 and not (is_alike and first.is_contiguous() and result.is_contiguous()):
        route.expect(views, (view.shape, result.stride(), result.dtype, view.dtype, view.strides))
    run_on_host(route.site, function, traced, views, targets)
    return results
