"""CuPy arrays."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import array_api_compat.cupy as xp
import cupy
import numpy as np

from xact.backends import cuda
from xact.backends.loops import Layout
from xact.backends.operands import share_memory
from xact.dispatch.device import GpuRoute
from xact.dispatch.function import Function
from xact.dispatch.host import check_distinct_elements
from xact.dispatch.libraries.base import NumPyRules
from xact.graph.program import Program


class _Route(GpuRoute):
    array_types = cupy.ndarray

    def address(self, array: Any) -> int:
        return array.data.ptr

    def layout(self, array: Any) -> Layout:
        return Layout(array.shape, array.strides, array.itemsize)

    def describe(self, array: Any) -> Hashable:
        data = array.data
        return array.shape, array.strides, array.dtype, data.device_id, data.ptr % cuda.ALIGNMENT

    def stream(self, device: int) -> int:
        return cupy.cuda.get_current_stream(device).ptr

    def allocator(self, layout: Layout, dtype: np.dtype, device: int) -> Callable[[], Any]:
        # CuPy takes no strides for fresh memory, so another order of axes is a view.
        order = sorted(range(len(layout.shape)), key=lambda axis: -layout.strides[axis])
        shape, axes = tuple(layout.shape[axis] for axis in order), tuple(map(order.index, sorted(order)))
        is_c_order, current_device = order == sorted(order), cupy.cuda.runtime.getDevice

        def allocate() -> Any:
            if current_device() != device:
                with cupy.cuda.Device(device):
                    return allocate()
            array = cupy.ndarray(shape, dtype)
            return array if is_c_order else array.transpose(axes)

        return allocate

    def write(self, target: Any, value: Any) -> None:
        with target.device:
            cupy.copyto(target, value, casting="unsafe")


_ROUTE = _Route()


class CuPy(NumPyRules):
    name = "CuPy"
    xp = xp
    array_types = cupy.ndarray

    def check_writable(self, target: Any) -> None:
        check_distinct_elements(_ROUTE.layout(target))

    def share_memory(self, a: Any, b: Any) -> bool:
        return share_memory(_ROUTE.address(a), _ROUTE.layout(a), _ROUTE.address(b), _ROUTE.layout(b))

    def evaluate(self, program: Program, args: Sequence[Any]) -> list[Any]:
        with self.device_of([arg for arg in args if self.owns(arg)]):
            return super().evaluate(program, args)

    def write(self, target: Any, value: Any) -> None:
        _ROUTE.write(target, value)

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        result = _ROUTE.repeat(function, args, out)
        if result is not None:
            return result
        args = self.with_plain_parameters(args)
        traced = function.traced(self, args)
        program = traced.program
        outs = self.checked_outs(program, args, out)
        device = self.device_of([array for array in (*args, *outs) if self.owns(array)])
        if not (program.has_kernel and cuda.is_installed()) or cupy.cuda.runtime.is_hip:
            return self.deliver(program, self.evaluate(program, args), outs)
        fresh = [None] * len(outs)
        if out is not None and [target.dtype for target in outs] == program.dtypes:
            return self.deliver(program, _ROUTE.run(function, traced, args, outs, device.id), fresh)
        return self.deliver(program, _ROUTE.run(function, traced, args, fresh, device.id), outs)

    # What xact.nn needs

    def readable(self, array: Any) -> Any:
        return array.get()

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy()

    def uniform(self, like: Any, dtype: np.dtype, rng: Any) -> Any:
        self.check_rng(rng, cupy.random.Generator, "a cupy.random.Generator")
        with like.device:
            return cupy.random.default_rng(rng).random(like.shape, dtype)

    def sum_rows(self, rows: Any, ids: Any, n_rows: int) -> Any:
        with rows.device:
            totals = cupy.zeros((n_rows, rows.shape[1]), rows.dtype)
            cupy.add.at(totals, ids, rows)
        return totals


LIBRARY = CuPy()
