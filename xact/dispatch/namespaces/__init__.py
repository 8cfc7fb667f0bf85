"""Finding the namespace that a call without a kernel is handed to."""

import importlib
from typing import Any, NamedTuple

import numpy as np

from xact.dispatch.libraries import library_defining, library_for, library_named, library_of
from xact.dispatch.libraries.base import Library
from xact.dispatch.namespaces.base import Namespace, NumPyLike
from xact.dispatch.tracer import Tracer
from xact.dtypes import DType

_MENDED = {
    "jax.numpy": "jax",
    "numpy": "numpy",
    "array_api_compat.torch": "torch",
    "array_api_compat.dask.array": "dask",
}
"""The module with the `NAMESPACE` class for each Array API namespace that has gaps."""

_by_library: dict[Library, Namespace] = {}
_by_type: dict[type, Namespace] = {}
_by_option_type: dict[type, Namespace | None] = {type(None): None, DType: None}


def namespace_for(library: Library) -> Namespace:
    if library not in _by_library:
        mended = _MENDED.get(library.xp.__name__)
        if mended:
            kind = importlib.import_module(f"{__name__}.{mended}").NAMESPACE
        else:
            kind = NumPyLike if library.xp.__name__ == "array_api_compat.cupy" else Namespace
        _by_library.setdefault(library, kind(library))
    return _by_library[library]


def namespace_of(x: Any, *others: Any) -> Namespace:
    """The namespace of these arrays. Any of them may be None instead."""
    kind = type(x)
    for other in others:
        if type(other) is not kind and other is not None:
            return _checked((x, *others))
    return _by_type.get(kind) or _by_type.setdefault(kind, _checked((x,)))


def _checked(values: tuple[Any, ...]) -> Namespace:
    for value in values:
        if type(value) is Tracer:
            raise TypeError("this function cannot be fused; call it outside and pass the result")
        if value is not None and library_for(value) is None:
            raise TypeError(
                f"expected an array, not {type(value).__name__}; "
                "turn numbers and lists into one with xact.asarray"
            )
    return namespace_for(library_of(values))


def numpy_namespace() -> Namespace:
    return _by_type.get(np.ndarray) or namespace_of(np.empty(0))


def owner_of(option: Any) -> Namespace | None:
    """The namespace whose own dtype or device this is. Python's types and strings count as NumPy's."""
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
