"""Finding the namespace that a call without a kernel is handed to."""

import functools
import importlib
from typing import Any, NamedTuple

import numpy as np

from xact.dispatch.libraries import library_defining, library_for, library_named, library_of
from xact.dispatch.libraries.base import Library
from xact.dispatch.libraries.dynamo import is_compiling
from xact.dispatch.libraries.labelled import Labelled
from xact.dispatch.libraries.subclasses import is_subclass
from xact.dispatch.namespaces.base import Namespace
from xact.dispatch.tracer import Tracer
from xact.dtypes import DType

_MENDED = {
    "numpy": "numpy.NumPy",
    "jax.numpy": "jax.Jax",
    "array_api_compat.cupy": "base.NumPyLike",
    "array_api_compat.dask.array": "dask.Dask",
    "array_api_compat.torch": "torch.Torch",
}
"""The class in this package for each Array API namespace that has gaps."""

_by_type: dict[type, Namespace] = {}
_by_option_type: dict[type, Namespace | None] = {type(None): None, DType: None}


@functools.cache
def _instance(path: str, library: Library) -> Namespace:
    module, name = path.split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)(library)


def namespace_for(library: Library) -> Namespace:
    if isinstance(library, Labelled):
        return _instance("containers.Unlabelled", library)
    return _instance(_MENDED.get(library.xp.__name__, "base.Namespace"), library)


def _while_compiling(*values: Any) -> Namespace | None:
    from xact.dispatch.namespaces.torch import if_all_torch  # imports torch

    return if_all_torch(*values)


def namespace_of(x: Any, *others: Any) -> Namespace:
    """The namespace of these arrays."""
    kind = type(x)
    if kind is not np.ndarray and is_compiling() and (xp := _while_compiling(x, *others)):
        return xp
    for other in others:
        if type(other) is not kind:
            return _checked((x, *others))
    return _by_type.get(kind) or _by_type.setdefault(kind, _checked((x,)))


def arrays_among(*operands: Any) -> list[Any]:
    """Those of these optional operands that are neither None nor a Python number."""
    return [value for value in operands if value is not None and type(value) not in (int, float)]


def _checked(values: tuple[Any, ...]) -> Namespace:
    for value in values:
        if type(value) is Tracer:
            raise TypeError("this function cannot be fused; call it outside and pass the result")
        if library_for(value) is None:
            raise TypeError(
                f"expected an array, not {type(value).__name__}; "
                "turn numbers and lists into one with xact.asarray"
            )
    library = library_of(values)
    if library.name == "NumPy" and any(is_subclass(x) and np.ma.isMaskedArray(x) for x in values):
        return _instance("containers.Masked", library)
    return namespace_for(library)


def namespace_if_array(value: Any) -> Namespace | None:
    """None for anything but an array, and for a NumPy scalar."""
    if type(value) is not np.ndarray:
        if isinstance(value, list | tuple | int | float | np.generic):
            return None
        if not (is_compiling() and _while_compiling(value)) and library_for(value) is None:
            return None
    return namespace_of(value)


def numpy_namespace() -> Namespace:
    return _by_type.get(np.ndarray) or namespace_of(np.empty(0))


def owner_of(option: Any) -> Namespace | None:
    """The namespace whose own dtype or device this is. Python's types and strings count as NumPy's."""
    if is_compiling() and (xp := _while_compiling(option)):
        return xp
    try:
        return _by_option_type[type(option)]
    except KeyError:
        is_plain = isinstance(option, str) or type(option) is type
        library = library_named("numpy") if is_plain else library_defining(option)
        return _by_option_type.setdefault(type(option), namespace_for(library) if library else None)


def native(xp: Namespace, dtype: Any) -> Any:
    """The library's own object for any dtype. None stays None."""
    if dtype is None:
        return None
    if type(dtype) is DType:
        return xp.library.to_native(dtype.dtype)
    owner = owner_of(dtype)
    return dtype if owner is None or owner is xp else xp.library.to_native(owner.library.to_dtype(dtype))


class Place(NamedTuple):
    """Where new arrays go. It serves as `like=` without keeping an array alive."""

    xp: Namespace
    device: Any


def place_of(like: Any) -> Place:
    if type(like) is Place:
        return like
    xp = namespace_of(like)
    return Place(xp, xp.library.device_of([like]))


def destination(like: Any, dtype: Any, device: Any) -> tuple[Namespace, Any, Any]:
    """The namespace, native dtype and device for a new array."""
    if like is not None:
        xp, default = place_of(like)
        return xp, native(xp, dtype), default if device is None else device
    if device is None or type(device) is str:
        xp = owner_of(dtype) or numpy_namespace()
    else:
        xp = owner_of(device) or owner_of(dtype) or numpy_namespace()
    return xp, native(xp, dtype), device
