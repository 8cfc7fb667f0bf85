"""Finding the adapter for an array. No library is imported before one of its arrays is seen."""

import importlib
from collections.abc import Iterable
from typing import Any

from xact.dispatch.libraries.base import Library

_ADAPTERS = {"numpy": "numpy", "ml_dtypes": "numpy"}
"""The adapter module for each top-level package that defines an array type. Each has `LIBRARY`."""

_by_type: dict[type, Library | None] = {}


def library_for(value: Any) -> Library | None:
    """The adapter of the library that `value` is an array of, or None."""
    try:
        return _by_type[type(value)]
    except KeyError:
        return _by_type.setdefault(type(value), _find(value))


def _find(value: Any) -> Library | None:
    if not hasattr(type(value), "shape") and "shape" not in getattr(value, "__dict__", ()):
        return None
    if not hasattr(value, "dtype") or isinstance(value, type):
        return None
    for base in type(value).__mro__:
        adapter = _ADAPTERS.get(base.__module__.partition(".")[0])
        if adapter:
            return importlib.import_module(f"{__name__}.{adapter}").LIBRARY
    return None


def library_of(args: Iterable[Any], out: Any = None) -> Library:
    """The one library of the arrays in a call. NumPy scalars go with any."""
    found = scalar = None
    for value in args:
        library = library_for(value)
        if library is None or library is found:
            continue
        if library.is_scalar(value):
            scalar = library
        elif found is None:
            found = library
        else:
            raise TypeError(
                f"got arrays of two libraries, {found.name} and {library.name}; convert one of them"
            )
    found = found or scalar
    if found is None:
        raise TypeError("expected an array; turn numbers and lists into one with xact.asarray")
    for target in out if isinstance(out, tuple) else () if out is None else (out,):
        library = library_for(target)
        if library is not found:
            given = f"a {library.name} array" if library else f"a {type(target).__name__}"
            raise TypeError(f"out must be a {found.name} array like the input, not {given}")
    return found
