"""Matching named arrays to a Layer's parameters, and converting arrays to another library or dtype."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from xact.api.standard.creation import asarray
from xact.dispatch.libraries import library_for, library_of
from xact.dtypes import can_store
from xact.nn.tree import Branch, descendants


class Parameter(NamedTuple):
    array: Any
    names: list[str]
    """More than one if the array is tied."""


def parameters_of(layer: Branch) -> list[Parameter]:
    found: dict[int, Parameter] = {}
    for name, value in descendants(layer):
        if not isinstance(value, Branch):
            found.setdefault(id(value), Parameter(value, [])).names.append(name)
    return list(found.values())


def matched(caller: str, layer: Branch, given: Mapping[str, Any], *, complete: bool) -> list[tuple[Any, Any]]:
    """Pairs of a parameter and the array given for it, or an error that names every key at fault."""
    if not isinstance(given, Mapping):
        raise TypeError(f"{caller}: expected a dict of names and arrays, not {type(given).__name__}")
    parameters = parameters_of(layer)
    known = {name for parameter in parameters for name in parameter.names}
    pairs, faults = [], [f"unexpected key {name!r}" for name in given if name not in known]
    for array, names in parameters:
        present = [name for name in names if name in given]
        unfit = [f"{name!r} {fault}" for name in present if (fault := _fault(given[name], array))]
        faults += unfit
        if complete and not present:
            faults.append(f"missing key {names[0]!r}")
        if present and not unfit:
            first, *others = present
            pairs.append((array, given[first]))
            differing = [name for name in others if not _are_equal(given[first], given[name])]
            faults += [f"{name!r} is tied to {first!r} but has other values" for name in differing]
    if faults:
        raise ValueError(f"{caller}: {'; '.join(faults)}")
    return pairs


def _fault(value: Any, parameter: Any) -> str | None:
    library = library_for(value)
    if library is None:
        return f"is a {type(value).__name__}, not an array"
    if tuple(value.shape) != tuple(parameter.shape):
        return f"has shape {tuple(value.shape)}, not {tuple(parameter.shape)}"
    if not can_store(library.dtype_of(value), dtype_of(parameter)):
        return f"has dtype {library.dtype_of(value)}, which {dtype_of(parameter)} cannot hold"
    return None


def _are_equal(a: Any, b: Any) -> bool:
    return a is b or np.array_equal(_on_host(a), _on_host(b), equal_nan=True)


def _on_host(array: Any) -> np.ndarray:
    return asarray(library_of([array]).readable(array), like=np.empty(0))


def dtype_of(array: Any) -> np.dtype:
    return library_of([array]).dtype_of(array)


def converted(array: Any, like: Any, dtype: np.dtype, replaced: Any) -> Any:
    """A copy of `array`, of `dtype`, in the library and on the device of `like`, to stand for `replaced`."""
    source, target = library_of([array]), library_of([like])
    if source is not target:
        array = _on_host(array).astype(dtype, copy=False)  # the target may lack the old dtype
    return target.new_parameter(asarray(array, like=like), dtype, replaced)
