"""Labelled and masked arrays. Labels are dropped; masks move with their values and never count as data."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from xact.dispatch.libraries import library_for
from xact.dispatch.namespaces import namespace_of, numpy_namespace
from xact.dispatch.namespaces.base import Namespace

_REARRANGING = frozenset(
    {"broadcast_to", "concat", "diagonal", "expand_dims", "fftshift", "flip", "ifftshift", "matrix_transpose"}
    | {"moveaxis", "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "take", "take_along_axis"}
    | {"tile", "tril", "triu", "unstack"}
)
"""Functions that only move the values of their first argument."""
_REARRANGING_EACH = frozenset({"broadcast_arrays", "meshgrid"})
_KEEPING_MASKS = frozenset({"astype", "diff", "empty_like", "full_like", "ones_like", "zeros_like"})


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(function, item) for item in value)
    if type(value) is dict:
        return {key: _mapped(function, item) for key, item in value.items()}
    return function(value) if library_for(value) else value


def _arrays_in(*values: Any) -> Iterator[Any]:
    for value in values:
        if type(value) in (list, tuple):
            yield from _arrays_in(*value)
        elif library_for(value):
            yield value


class _Forwarding(Namespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(self.forward, name)

    def forward(self, name: str, /, *args: Any, **options: Any) -> Any:
        raise NotImplementedError


class Unlabelled(_Forwarding):
    """Hands the bare arrays of pandas and xarray objects to their own library."""

    def forward(self, name: str, /, *args: Any, **options: Any) -> Any:
        library: Any = self.library
        args, options = _mapped(lambda x: library.bare(x) if library.owns(x) else x, (args, options))
        arrays = list(_arrays_in(*args, *options.values()))
        return getattr(namespace_of(*arrays) if arrays else numpy_namespace(), name)(*args, **options)


class Masked(_Forwarding):
    def asarray(self, obj: Any, *, dtype: Any, device: Any, copy: bool | None) -> Any:
        return np.asanyarray(obj, dtype, device=device, copy=copy)

    def forward(self, name: str, /, *args: Any, **options: Any) -> Any:
        function = getattr(numpy_namespace(), name)
        if name in _KEEPING_MASKS and options.get("prepend") is None and options.get("append") is None:
            return function(*args, **options)
        n_moved = 1 if name in _REARRANGING else len(args) if name in _REARRANGING_EACH else 0
        moved, others = args[:n_moved], args[n_moved:]
        if any(map(np.ma.is_masked, _arrays_in(*others, *options.values()))):
            raise ValueError("masked values cannot be skipped here; fill them first, or use numpy.ma")
        others, options = _mapped(np.ma.getdata, (others, options))
        data = function(*_mapped(np.ma.getdata, moved), *others, **options)
        if not moved:
            return data
        mask = function(*_mapped(np.ma.getmaskarray, moved), *others, **options)
        if isinstance(data, tuple):
            return tuple(map(np.ma.MaskedArray, data, mask))
        return np.ma.MaskedArray(data, mask)
