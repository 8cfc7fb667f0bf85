"""Finding and replacing the arrays and Layers that a Layer holds, directly or in lists, tuples and dicts."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from xact.dispatch.libraries import library_for


class Branch:
    """An object whose attributes are searched: a Layer."""

    _unnamed = ""
    """The attribute that is left out of dotted names, so that a container's items are "0", "1" and so on."""


def is_array(value: object) -> bool:
    """NumPy scalars, such as `1 / np.sqrt(width)`, count as numbers."""
    return library_for(value) is not None and not isinstance(value, np.generic)


def members(branch: Branch, *, private: bool = False) -> Iterator[tuple[str, Any]]:
    """The arrays and Layers that `branch` itself holds, with their names."""
    for key, value in list(vars(branch).items()):
        if private or not key.startswith("_"):
            for path, member in _unpacked(() if key == branch._unnamed else (key,), value):
                yield ".".join(map(str, path)), member


def _unpacked(path: tuple[object, ...], value: Any) -> Iterator[tuple[tuple[object, ...], Any]]:
    if isinstance(value, list | tuple | dict):
        for key, item in _items(value):
            yield from _unpacked((*path, key), item)
    elif isinstance(value, Branch) or is_array(value):
        yield path, value


def _items(container: list | tuple | dict) -> list[tuple[Any, Any]]:
    return list(container.items() if isinstance(container, dict) else enumerate(container))


def descendants(
    branch: Branch, *, private: bool = False, ancestors: tuple[int, ...] = ()
) -> Iterator[tuple[str, Any]]:
    """Every array and Layer below `branch`, under each dotted name it has. Links back up are not followed."""
    ancestors = (*ancestors, id(branch))
    for name, member in members(branch, private=private):
        if id(member) not in ancestors:
            yield name, member
            if isinstance(member, Branch):
                for inner, value in descendants(member, private=private, ancestors=ancestors):
                    yield f"{name}.{inner}", value


def branches(root: Branch) -> list[Any]:
    """`root` and every Layer below it, private ones included, once each."""
    below = (value for _, value in descendants(root, private=True) if isinstance(value, Branch))
    return list({id(branch): branch for branch in (root, *below)}.values())


def replace(root: Branch, replacements: Mapping[int, Any]) -> None:
    """Put `replacements[id(array)]` wherever `array` is held, so that tied arrays stay tied."""
    for branch in branches(root):
        vars(branch).update(_substituted(vars(branch), replacements))


def replaced(root: Branch, replacements: Mapping[int, Any]) -> Any:
    """As `replace`, but on a copy of each Layer, which shares everything else with the original."""
    originals = branches(root)
    copies = {id(branch): object.__new__(type(branch)) for branch in originals}
    everything = {**replacements, **copies}
    for branch in originals:
        vars(copies[id(branch)]).update(_substituted(vars(branch), everything))
    return copies[id(root)]


def _substituted(value: Any, replacements: Mapping[int, Any]) -> Any:
    """A container is copied only if something in it changes."""
    if not isinstance(value, list | tuple | dict):
        return replacements.get(id(value), value)
    items = _items(value)
    changes = {key: new for key, old in items if (new := _substituted(old, replacements)) is not old}
    if not changes:
        return value
    if isinstance(value, tuple):
        make = getattr(value, "_make", type(value))  # a named tuple's constructor takes separate arguments
        return make(changes.get(key, old) for key, old in items)
    value = copy.copy(value)
    for key, new in changes.items():
        value[key] = new
    return value
