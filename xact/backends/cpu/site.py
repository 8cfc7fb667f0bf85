"""Running programs on plain, native-order ndarrays, and remembering how for the next such call."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xact.backends.cpu.keys import Settings
from xact.backends.cpu.nests import RowsNotContiguous
from xact.backends.cpu.planner import Plan, layout_of, make_plan
from xact.backends.cpu.runtime import runtime
from xact.backends.operands import same_elements, share_a_loop
from xact.graph.node import Along
from xact.graph.program import Program, axes_of, broadcast

MAX_PLANS = 2048


class Site:
    """One function's plans. `launch(out, *args)` runs the one that fits, or else calls `fallback` alike."""

    def __init__(self, fallback: Callable[..., Any]) -> None:
        self._plans: dict[bytes, Plan] = {}
        self._settings = np.array(Settings(shape_free=1, by_value=0), np.int64)
        state = self._plans, fallback, self._settings, [b"", None]
        self.launch, self._describe = runtime().make_launch(state), runtime().make_describe(state)

    def require(self, *, shapes: bool, values: int) -> None:
        """From now on, tell calls apart by their shapes, and by the arguments in the bit mask `values`."""
        self._settings[0] &= not shapes
        self._settings[1] |= values & (1 << 61) - 1

    def run(
        self, program: Program, args: Sequence[Any], outs: Sequence[np.ndarray | None], *, remember: bool
    ) -> Any:
        """Run a checked call. With `remember`, later calls that look the same skip Python."""
        if len(outs) > 1 and not share_a_loop(program, [getattr(arg, "shape", ()) for arg in args]):
            # Separate results first: a later part may read what an earlier one would overwrite.
            results = [self.run(part, args, [None], remember=False) for part in program.parts]
            for out, result in zip(outs, results, strict=True):
                if out is not None:
                    out[...] = result
            return tuple(result if out is None else out for out, result in zip(outs, results, strict=True))

        args, copied = _without_overlap(program, args, outs)
        key = None
        if remember and not copied and all(out is None for out in outs[1:]):
            # Rows of one value leave `program.axes` empty, but the plan must not serve longer ones.
            self.require(shapes=any(isinstance(node.attr, Along) for node in program.nodes), values=0)
            key = self._describe(outs[0], *args)
        try:
            plan = make_plan(program, args, outs, shape_free=bool(key and key[0] & 1))
        except RowsNotContiguous:
            return self._run_on_copies(program, args, outs)
        if key:
            if len(self._plans) >= MAX_PLANS:
                self._plans.clear()
            self._plans[key] = (*plan, [arg for arg in args if type(arg) is not np.ndarray])
        return runtime().execute(plan, outs[0], *args, *outs[1:])

    def _run_on_copies(self, program: Program, args: Sequence[Any], outs: Sequence[np.ndarray | None]) -> Any:
        """Lay every operand out with the axes of its rows together."""
        row_axes = axes_of(program.axes)
        shape = broadcast([args[node.attr].shape for node in program.inputs if node.op == "array"])

        def empty(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
            order = sorted(range(-len(shape), 0), key=lambda axis: axis in row_axes)
            return np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))

        args = list(args)
        for node in program.inputs:
            if node.extent & program.axes:
                source = args[node.attr]
                full = [
                    shape[a] if a in row_axes else source.shape[a] if -a <= source.ndim else 1
                    for a in range(-len(shape), 0)
                ]
                args[node.attr] = empty(full, source.dtype)
                args[node.attr][...] = source
        shapes = program.result_shapes([getattr(arg, "shape", ()) for arg in args])
        varying = [bool(node.extent & program.axes) for node in program.outputs]
        targets = [
            empty(result, dtype) if varies else out
            for result, dtype, varies, out in zip(shapes, program.dtypes, varying, outs, strict=True)
        ]
        results = self.run(program, args, targets, remember=False)
        results = list(results) if program.is_tuple else [results]
        for at, out in enumerate(outs):
            if out is not None and varying[at]:
                out[...], results[at] = results[at], out
        return tuple(results) if program.is_tuple else results[0]


def _without_overlap(
    program: Program, args: Sequence[Any], outs: Sequence[np.ndarray | None]
) -> tuple[list[Any], bool]:
    """Copy each input that an output could change before it is read."""
    args, copied = list(args), False
    for out, output in zip(outs, program.outputs, strict=True):
        # A once-per-row result is written before the other results' last pass over the row.
        is_early = len(outs) > 1 and bool(program.axes & ~output.extent)
        for node in program.inputs if out is not None else ():
            array = args[node.attr]
            if node.op == "array" and out is not None and _clobbers(out, array, is_early=is_early):
                args[node.attr], copied = array.copy(order="K"), True
    return args, copied


def _clobbers(out: np.ndarray, array: np.ndarray, *, is_early: bool) -> bool:
    if not np.may_share_memory(out, array, max_work=1000):  # type: ignore[arg-type]
        return False
    same_start = out.__array_interface__["data"][0] == array.__array_interface__["data"][0]
    is_twin = same_start and out.shape == array.shape and same_elements(layout_of(out), layout_of(array))
    return is_early or not is_twin
