"""CUDA tensors on the CUDA kernels."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch

from xact.backends import cuda
from xact.backends.loops import Layout
from xact.dispatch.device import GpuRoute
from xact.dispatch.function import Function, Traced
from xact.dispatch.libraries.torch_tensors import NATIVES, PLAIN_TYPES


class _Route(GpuRoute):
    array_types = torch.Tensor

    def address(self, array: Any) -> int:
        return array.data_ptr()

    def layout(self, array: Any) -> Layout:
        return Layout(
            tuple(array.shape), tuple(array.itemsize * step for step in array.stride()), array.itemsize
        )

    def describe(self, array: Any) -> Hashable:
        return array.shape, array.stride(), array.dtype, array.get_device(), array.data_ptr() % cuda.ALIGNMENT

    def stream(self, device: int) -> int:
        # As torch's own generated code does; `current_stream` builds an object on each call.
        return torch._C._cuda_getCurrentRawStream(device)

    def allocator(self, layout: Layout, dtype: np.dtype, device: int) -> Callable[[], Any]:
        strides = tuple(step // layout.itemsize for step in layout.strides)
        place = torch.device("cuda", device)
        return functools.partial(
            torch.empty_strided, layout.shape, strides, dtype=NATIVES[dtype], device=place
        )

    def write(self, target: Any, value: Any) -> None:
        target.copy_(value)

    def dtype_rules(self) -> Hashable:
        return torch.get_default_dtype()


ROUTE = _Route()


def repeat(function: Function, args: Sequence[Any], out: Any) -> Any:
    """The result of a call like one that `run` has seen, or None. It records no gradients."""
    if ROUTE not in function.routes:
        return None
    if isinstance(out, torch.Tensor) and out.is_inference() and not torch.is_inference_mode_enabled():
        return None
    if not all(_is_plain(arg) for arg in (*args, out) if isinstance(arg, torch.Tensor)):
        return None
    result = ROUTE.repeat(function, args, out)
    if result is not None and out is not None:
        torch.autograd.graph.increment_version(out)
    return result


def _is_plain(tensor: torch.Tensor) -> bool:
    return (
        type(tensor) in PLAIN_TYPES
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and not (tensor.is_neg() or tensor.is_nested)
        and torch._C._has_storage(tensor)
        and tensor.data_ptr() != 0
    )


def run(
    function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any], device: Any
) -> list[Any] | None:
    """Run a checked call, or return None if there are no kernels. Targets must have the results' dtypes."""
    if torch.version.hip or not cuda.is_installed():
        return None
    return ROUTE.run(function, traced, args, outs, device.index)
