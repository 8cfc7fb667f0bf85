"""NumPy arrays and scalars."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from xact.backends.lock import compiling
from xact.backends.loops import Layout
from xact.dispatch.function import Function
from xact.dispatch.host import check_distinct_elements, run_on_host, site_for
from xact.dispatch.libraries import subclasses
from xact.dispatch.libraries.base import NumPyRules, checked_ids
from xact.graph.program import Program


class NumPy(NumPyRules):
    name = "NumPy"
    xp = np
    array_types = np.ndarray, np.generic
    has_strong_scalars = True

    def is_scalar(self, array: Any) -> bool:
        return isinstance(array, np.generic)

    def check_writable(self, target: Any) -> None:
        if isinstance(target, np.generic):
            raise TypeError("a NumPy scalar cannot be written to")
        if target.ndim and target.size > 1:
            check_distinct_elements(Layout(target.shape, target.strides, target.itemsize))
        if not target.flags.writeable:
            raise ValueError("the array to write to is read-only")

    def share_memory(self, a: Any, b: Any) -> bool:
        return np.shares_memory(a, b)

    def evaluate(self, program: Program, args: Sequence[Any]) -> list[Any]:
        return [np.asanyarray(result)[()] for result in super().evaluate(program, args)]

    def write(self, target: Any, value: Any) -> None:
        with np.errstate(all="ignore"):
            target[...] = value

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        if any(isinstance(arg, np.generic | np.memmap | list) for arg in args):
            has_arrays = any(isinstance(arg, np.ndarray) for arg in args)
            return function.run(out, *(_plain(arg, has_arrays) for arg in args))
        traced = function.traced(self, args)
        program = traced.program
        outs = self.checked_outs(program, args, out)
        if any(map(subclasses.is_subclass, (*args, *outs))):
            return self._call_with_subclasses(function, program, args, outs)
        if not program.has_kernel:
            return self.deliver(program, self.evaluate(program, args), outs)

        arrays = [args[node.attr] for node in program.inputs if node.op == "array"]
        are_plain = all(type(array) is np.ndarray and array.dtype.isnative for array in arrays)
        writes_directly = all(
            target is None or target.dtype == dtype
            for target, dtype in zip(outs, program.dtypes, strict=True)
        )
        if not (are_plain and writes_directly) and _suits_a_ufunc(program, args):
            return _through_ufunc(program, args, outs)

        site = site_for(function, self, function.dispatch)
        function.run = site.launch
        if not are_plain:
            args = [
                np.asarray(arg, self.dtype_of(arg)) if isinstance(arg, np.ndarray) else arg for arg in args
            ]
        if writes_directly:
            return run_on_host(site, function, traced, args, outs)
        results = run_on_host(site, function, traced, args, [None] * len(outs))
        return self.deliver(program, results if program.is_tuple else [results], outs)

    def _call_with_subclasses(
        self, function: Function, program: Program, args: Sequence[Any], outs: Sequence[Any]
    ) -> Any:
        subclasses.check_masks(program, args, outs)
        if any(map(subclasses.handles_ufuncs, args)) and program.has_kernel and _suits_a_ufunc(program, args):
            return _through_ufunc(program, args, outs)
        bare = [np.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        if outs[0] is not None and not any(map(np.ma.isMaskedArray, outs)):
            function.run(tuple(map(np.asarray, outs)), *bare)
            return self.deliver(program, outs, [None] * len(outs))
        results = function.run(None, *bare)
        results = subclasses.dressed(program, args, results if program.is_tuple else [results])
        return self.deliver(program, results, outs)

    # What xact.nn needs

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy()

    def new_parameter(self, array: Any, dtype: np.dtype, replaced: Any) -> Any:
        return np.array(array, dtype, order="C")

    def values_at_hand(self, array: Any) -> np.ndarray | None:
        return np.asarray(array)

    def take_rows(self, table: Any, ids: Any) -> Any:
        return table[checked_ids(ids, len(table))]  # np.take would copy the whole of a strided table


def _plain(arg: Any, has_arrays: bool) -> Any:
    if isinstance(arg, np.bool_) and has_arrays:
        return bool(arg)
    if isinstance(arg, np.generic | np.memmap):
        return str(arg) if isinstance(arg, str) else np.asarray(arg)
    return tuple(arg) if isinstance(arg, list) else arg


def _suits_a_ufunc(program: Program, args: Sequence[Any]) -> bool:
    shapes = program.result_shapes([getattr(arg, "shape", ()) for arg in args])
    return not program.axes and not any(program.dropped) and len(set(shapes)) == 1


@functools.lru_cache(maxsize=128)
def _ufunc_for(program: Program) -> Any:
    with compiling():
        from xact.backends.cpu.ufunc import Ufunc  # imports Numba

        return Ufunc(program)


def _through_ufunc(program: Program, args: Sequence[Any], outs: Sequence[Any]) -> Any:
    ufunc = _ufunc_for(program)
    inputs = [args[n.attr] if n.op == "array" else n.dtype.type(args[n.attr]) for n in program.inputs]
    options = {} if outs[0] is None else {"out": tuple(outs), "casting": "unsafe"}
    with np.errstate(all="ignore"):  # a cast to `out` may overflow
        results = ufunc.call(*inputs, **options)
    return (results,) if program.is_tuple and len(outs) == 1 else results


LIBRARY = NumPy()
