"""Finding the adapter for an array. No library is imported before one of its objects is seen."""

import importlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from xact.dispatch.libraries.base import Library
from xact.dispatch.libraries.standard import standard_library

_ADAPTERS = {
    "numpy": "numpy",
    "ml_dtypes": "numpy",
    "cupy": "cupy",
    "torch": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "dask": "dask",
    "pandas": "pandas",
    "xarray": "xarray",
}
"""The adapter module for each top-level package that defines an array type. Each has `LIBRARY`."""

_by_type: dict[type, Library | None] = {}


def library_named(package: str) -> Library:
    """The adapter for "numpy", "torch" and so on."""
    return importlib.import_module(f"{__name__}.{_ADAPTERS[package]}").LIBRARY


def library_for(value: Any) -> Library | None:
    """The adapter of the library that `value` is an array of, or None."""
    try:
        return _by_type[type(value)]
    except KeyError:
        return _by_type.setdefault(type(value), _find(value))


def _packages(value: Any) -> Iterator[str]:
    return (base.__module__.partition(".")[0] for base in type(value).__mro__)


def _find(value: Any) -> Library | None:
    for package in _packages(value):
        if package in _ADAPTERS and library_named(package).owns(value):
            return library_named(package)
    if hasattr(type(value), "__array_namespace__"):
        return standard_library(value.__array_namespace__())
    return None


def library_defining(dtype_or_device: Any) -> Library | None:
    """The adapter of the library whose own dtype or device object this is, or None."""
    if type(dtype_or_device).__name__ == "_dask_device":  # array-api-compat's stand-in
        return library_named("dask")
    for package in _packages(dtype_or_device):
        if package in _ADAPTERS:
            return library_named(package)
        if package != "xact" and hasattr(sys.modules.get(package), "__array_api_version__"):
            return standard_library(sys.modules[package])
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
        elif found is None or library.wraps(found):
            found = library
        elif not found.wraps(library):
            raise TypeError(
                f"got arrays of two libraries, {found.name} and {library.name}; convert one of them"
            )
    found = found or scalar
    if found is None:
        raise TypeError("expected an array; turn numbers and lists into one with xact.asarray")
    if out is None:
        return found
    for target in out if isinstance(out, tuple) else (out,):
        library = library_for(target)
        if library is None or not (library is found or found.wraps(library)):
            given = f"a {library.name} array" if library else f"a {type(target).__name__}"
            raise TypeError(f"out must be a {found.name} array like the input, not {given}")
    return found
