"""What the adapters of labelled containers share: align, compute on the bare arrays, label the results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xact.dispatch.function import Function
from xact.dispatch.libraries import library_of
from xact.dispatch.libraries.base import Library, NumPyRules
from xact.graph.program import Program, Shape, axes_of

Axes = list[tuple[int, bool]]
"""For each axis of a result: which negative axis of the aligned inputs it is, and whether it is whole."""


def program_for(function: Function, bare_args: Sequence[Any]) -> Program:
    library = library_of(bare_args)
    return function.traced(library, library.with_plain_parameters(bare_args)).program


class Labelled(NumPyRules):
    xp = np
    has_strong_scalars = True
    inner: tuple[str, ...] = ("NumPy",)
    """The libraries whose arrays these may hold."""

    def wraps(self, other: Library) -> bool:
        return other.name in self.inner

    def device_of(self, arrays: Sequence[Any]) -> Any:
        return None

    def run_bare(
        self, function: Function, args: Sequence[Any], shape: Shape
    ) -> tuple[list[Any], list[Axes], bool]:
        """The results on bare arrays aligned to `shape`, their axes, and whether the call gives a tuple."""
        program = program_for(function, args)
        shapes = program.kept_shapes([getattr(arg, "shape", ()) for arg in args])
        if max(map(len, shapes)) > len(shape):
            raise ValueError(f"an array has more axes than the labelled ones, of shape {shape}")
        returned = function.run(None, *args)
        results, all_axes = list(returned) if program.is_tuple else [returned], []
        for at, (kept, dropped) in enumerate(zip(shapes, program.dropped, strict=True)):
            axes = [axis for axis in range(-len(kept), 0) if axis not in axes_of(dropped)]
            # Aligning gave each input the axes of the others, which this result may not depend on.
            padding = [a for a in axes if kept[a] == 1 != shape[a] and a not in axes_of(program.axes)]
            if padding:
                results[at] = results[at][tuple(0 if axis in padding else slice(None) for axis in axes)]
            all_axes.append([(axis, kept[axis] == shape[axis]) for axis in axes if axis not in padding])
        return results, all_axes, program.is_tuple

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        results = self.labelled_results(function, args)
        if out is None:
            return results
        values = results if isinstance(results, tuple) else (results,)
        outs = out if isinstance(out, tuple) else (out,)
        if len(outs) != len(values):
            raise ValueError(f"out must hold {len(values)} array(s), one for each result, not {len(outs)}")
        for target, value in zip(outs, values, strict=True):
            library_of((target,)).check_target(target, value.shape, self.dtype_of(value))
            if self.owns(target) and not self.same_labels(target, value):
                raise ValueError("the array to write to has other labels than the result")
            if not self.owns(target) and np.asarray(value).dtype == object:
                raise TypeError("the result has missing values, which the array to write to cannot hold")
        for target, value in zip(outs, values, strict=True):
            library_of((target,)).write(target, value)
        return outs if isinstance(results, tuple) else outs[0]

    def labelled_results(self, function: Function, args: Sequence[Any]) -> Any:
        raise NotImplementedError

    def same_labels(self, target: Any, value: Any) -> bool:
        raise NotImplementedError
