"""pandas' Series, DataFrames and Indexes, aligned as in its arithmetic."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xact.dispatch.function import Function
from xact.dispatch.libraries.labelled import Axes, Labelled, program_for

_LABELLED = pd.Series, pd.DataFrame
_NULLABLE = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}


class Pandas(Labelled):
    name = "pandas"
    array_types = (*_LABELLED, pd.Index)

    def to_dtype(self, native: Any) -> np.dtype:
        dtype = getattr(native, "numpy_dtype", native)
        if isinstance(dtype, pd.api.extensions.ExtensionDtype):
            raise TypeError(f"expected numbers, not an array of {native}")
        return super().to_dtype(dtype)

    def dtype_of(self, array: Any) -> np.dtype:
        return np.result_type(*map(self.to_dtype, _dtypes(array)))

    def check_writable(self, target: Any) -> None:
        if isinstance(target, pd.Index):
            raise TypeError("an Index is immutable; drop out= or inplace= and use the result")
        if len(_dtypes(target)) > 1:
            raise TypeError("a DataFrame with columns of several dtypes cannot be written to")

    def same_labels(self, target: Any, value: Any) -> bool:
        return all(ours.equals(theirs) for ours, theirs in zip(target.axes, value.axes, strict=True))

    def write(self, target: Any, value: Any) -> None:
        with np.errstate(all="ignore"):
            target.iloc[:] = value.astype(*_dtypes(target))

    def labelled_results(self, function: Function, args: Sequence[Any]) -> Any:
        if not any(isinstance(arg, _LABELLED) for arg in args):
            results = self.labelled_results(
                function, [pd.Series(arg) if isinstance(arg, pd.Index) else arg for arg in args]
            )
            return tuple(map(_as_index, results)) if isinstance(results, tuple) else _as_index(results)
        labels, args = _aligned(args)
        bare = [self.bare(arg) if self.owns(arg) else arg for arg in args]
        dtypes = [_dtypes(arg) for arg in args if isinstance(arg, pd.DataFrame)]
        if any(len(kinds) > 1 for kinds in dtypes):
            program = program_for(function, bare)
            program.kept_shapes([getattr(arg, "shape", ()) for arg in bare])  # they must broadcast
            if not program.axes and not any(program.dropped):
                return self._by_column(function, args, labels)
        names = [arg.name for arg in args if isinstance(arg, pd.Series)]
        name = names[0] if len(labels) == 1 and all(other == names[0] for other in names) else None
        results, all_axes, is_tuple = self.run_bare(function, bare, tuple(map(len, labels)))
        labelled = tuple(
            _like(labels, name, result, axes) for result, axes in zip(results, all_axes, strict=True)
        )
        return labelled if is_tuple else labelled[0]

    def bare(self, container: Any) -> np.ndarray:
        """A masked array if the container's dtype has missing values of its own."""
        dtype = self.dtype_of(container)
        if all(isinstance(native, np.dtype) for native in _dtypes(container)):
            return container.to_numpy(dtype)
        return np.ma.MaskedArray(
            container.to_numpy(dtype, na_value=dtype.type(0)), np.asarray(container.isna())
        )

    def _by_column(self, function: Function, args: Sequence[Any], labels: Sequence[pd.Index]) -> Any:
        """Each column keeps its own dtype."""

        def column(arg: Any, at: int) -> Any:
            if isinstance(arg, pd.DataFrame):
                return arg.iloc[:, at]
            arg = self.bare(arg) if self.owns(arg) else arg
            if not isinstance(arg, np.ndarray) or arg.ndim == 0:
                return arg
            return arg[..., at if arg.shape[-1] > 1 else 0]

        def frame(columns: Sequence[pd.Series]) -> pd.DataFrame:
            return pd.concat(columns, axis=1).set_axis(labels[1], axis=1)

        columns = [
            self.labelled_results(function, [column(arg, at) for arg in args]) for at in range(len(labels[1]))
        ]
        return (
            tuple(map(frame, zip(*columns, strict=True))) if isinstance(columns[0], tuple) else frame(columns)
        )


def _dtypes(container: Any) -> set[Any]:
    if isinstance(container, pd.DataFrame):
        return set(container.dtypes) or {np.dtype(float)}
    return {container.dtype}


def _aligned(args: Sequence[Any]) -> tuple[list[pd.Index], list[Any]]:
    """The labels of each axis, and the arguments with those. Beside a DataFrame, a Series is a row."""
    containers = [arg for arg in args if isinstance(arg, _LABELLED)]

    def join(a: pd.Index, b: pd.Index) -> pd.Index:
        return a if a.equals(b) else a.join(b, how="outer")

    labels = [
        functools.reduce(join, [each.axes[axis] for each in containers if -axis <= each.ndim])
        for axis in range(-max(each.ndim for each in containers), 0)
    ]

    def conform(container: Any) -> Any:
        for axis, wanted in enumerate(labels[-container.ndim :]):
            if not container.axes[axis].equals(wanted):
                container = container.reindex(wanted, axis=axis)
        return container

    return labels, [conform(arg) if isinstance(arg, _LABELLED) else arg for arg in args]


def _like(labels: Sequence[pd.Index], name: Any, data: Any, axes: Axes) -> Any:
    def array(values: Any) -> Any:
        if not np.ma.isMaskedArray(values):
            return values
        if values.dtype.kind not in _NULLABLE:
            return values.filled(np.nan)
        return _NULLABLE[values.dtype.kind](values.data, np.ma.getmaskarray(values))

    kept = [labels[axis] if is_whole else None for axis, is_whole in axes]
    if len(kept) < 2:
        return pd.Series(array(data), kept[0], name=name, copy=False) if kept else data
    if not np.ma.isMaskedArray(data):
        return pd.DataFrame(data, *kept, copy=False)
    frame = pd.DataFrame(dict(enumerate(map(array, data.T))), kept[0])
    return frame if kept[1] is None else frame.set_axis(kept[1], axis=1)


def _as_index(result: Any) -> Any:
    return pd.Index(result) if isinstance(result, pd.Series) else result


LIBRARY = Pandas()
