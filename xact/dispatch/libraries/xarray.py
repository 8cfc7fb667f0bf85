"""xarray's DataArrays, Variables and Datasets, aligned and broadcast by name as in its arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from xact.dispatch.function import Function
from xact.dispatch.libraries import library_for, library_of
from xact.dispatch.libraries.labelled import Axes, Labelled
from xact.graph.program import broadcast


class Xarray(Labelled):
    name = "xarray"
    array_types = xr.DataArray, xr.Variable, xr.Dataset
    inner = "NumPy", "Dask"

    def bare(self, array: Any) -> Any:
        return array.data

    def check_writable(self, target: Any) -> None:
        variable = target.variable if isinstance(target, xr.DataArray) else target
        if isinstance(variable, xr.IndexVariable):
            raise TypeError("an index cannot be written to")
        library_of((target.data,)).check_writable(target.data)

    def same_labels(self, target: Any, value: Any) -> bool:
        ours, theirs = (getattr(array, "indexes", {}) for array in (target, value))
        return target.dims == value.dims and all(ours[d].equals(theirs[d]) for d in ours if d in theirs)

    def write(self, target: Any, value: Any) -> None:
        library_of((target.data,)).write(target.data, value.data)

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        datasets = [arg for arg in args if isinstance(arg, xr.Dataset)]
        if isinstance(out, xr.Dataset) or (datasets and out is not None):
            raise TypeError("a Dataset cannot be written to; drop out= or inplace= and use the result")
        if not datasets:
            return super().call(function, args, out)
        by_name = {
            name: function.run(None, *(arg[name] if isinstance(arg, xr.Dataset) else arg for arg in args))
            for name in datasets[0].data_vars
            if all(name in dataset.data_vars for dataset in datasets)
        }
        if any(isinstance(result, tuple) for result in by_name.values()):
            parts = zip(*by_name.values(), strict=True)
            return tuple(
                xr.Dataset(dict(zip(by_name, part, strict=True)), attrs=datasets[0].attrs) for part in parts
            )
        return xr.Dataset(by_name, attrs=datasets[0].attrs)

    def labelled_results(self, function: Function, args: Sequence[Any]) -> Any:
        positions = [at for at, arg in enumerate(args) if self.owns(arg)]
        bare = list(args)

        def take_aligned(*arrays: Any) -> np.ndarray:
            for at, array in zip(positions, arrays, strict=True):
                bare[at] = array
            return np.broadcast_to(False, broadcast([array.shape for array in arrays]))

        join = xr.get_options()["arithmetic_join"]
        model = xr.apply_ufunc(take_aligned, *(args[at] for at in positions), join=join, dask="allowed")
        lazy = next(
            (library for library in map(library_for, bare) if library and library.name == "Dask"), None
        )
        if lazy:
            bare = [lazy.xp.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in bare]
        results, all_axes, is_tuple = self.run_bare(function, bare, model.shape)
        labelled = tuple(_like(model, result, axes) for result, axes in zip(results, all_axes, strict=True))
        return labelled if is_tuple else labelled[0]


def _like(model: Any, data: Any, axes: Axes) -> Any:
    variable = xr.Variable([model.dims[axis] for axis, _ in axes], data, model.attrs)
    if isinstance(model, xr.Variable):
        return variable
    whole = {model.dims[axis] for axis, is_whole in axes if is_whole}
    lost = [name for name, coordinate in model.coords.items() if not whole.issuperset(coordinate.dims)]
    return xr.DataArray(variable, model.drop_vars(lost).coords, name=model.name, attrs=model.attrs)


LIBRARY = Xarray()
