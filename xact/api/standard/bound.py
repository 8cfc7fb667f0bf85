"""xact's API bound to one library and device."""

import contextlib
import functools
import importlib
import inspect
from types import ModuleType
from typing import Any

from xact.api.standard.constants import DTYPES
from xact.dispatch.namespaces import Place, place_of
from xact.dispatch.namespaces.base import Namespace
from xact.dispatch.public import delegated

__all__ = ["namespace"]

_bound: dict[tuple[Namespace, str], ModuleType] = {}


def _placed(name: str, place: Place) -> ModuleType:
    """A copy of a public module whose creation functions default to `place`."""
    source = importlib.import_module(name)
    module = ModuleType(name, f"{name} for {place.xp.library.name} arrays.")
    vars(module)["__all__"] = list(source.__all__)
    for key in source.__all__:
        value = getattr(source, key)
        if inspect.isfunction(value) and "like" in inspect.signature(value).parameters:
            value = functools.update_wrapper(functools.partial(value, like=place), value)
        setattr(module, key, value)
    return module


def _bind(place: Place) -> ModuleType:
    module, library = _placed("xact", place), place.xp.library
    members = vars(module)
    members.update(
        fft=_placed("xact.fft", place), __array_namespace_info__=library.xp.__array_namespace_info__
    )
    for name, dtype in DTYPES.items():
        # A dtype that the library lacks stays xact's, and is refused where it is used.
        with contextlib.suppress(TypeError):
            members[name] = getattr(library.xp, name, None) or library.to_native(dtype.dtype)
    return module


@delegated
def namespace(x: Any, /) -> Any:
    """xact's API for the library of `x`: it has that library's dtypes, and creates arrays beside `x`."""
    place = place_of(x)
    key = place.xp, repr(place.device)  # not every device is hashable
    return _bound.get(key) or _bound.setdefault(key, _bind(place))
