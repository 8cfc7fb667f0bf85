"""Argument checks that the functions and their Layers share. `caller` starts each message."""

import numbers
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from xact.dispatch.function import named
from xact.dispatch.libraries import library_for, library_named, library_of
from xact.dispatch.libraries.base import Library
from xact.dispatch.libraries.dynamo import is_compiling
from xact.dispatch.namespaces import namespace_of
from xact.dispatch.public import spellings
from xact.dispatch.tracer import Tracer
from xact.dtypes import kind

F = TypeVar("F", bound=Callable[..., Any])
_NUMPY = library_named("numpy")
Vjp = tuple[Any, Callable[[Any], tuple[Any, ...]]]


def vjp_rule_of(function: Callable[..., Any]) -> Callable[[F], F]:
    """Register the decorated rule as what `xact.vjp` calls for `function`, which cannot be traced."""

    def register(rule: F) -> F:
        rule.__name__ = function.__name__
        respelled = spellings(rule)

        def call(*args: Any, out: None = None, inplace: bool = False, **params: Any) -> Any:
            return respelled(*args, **params)  # vjp has refused any other out or inplace

        vars(function)["vjp_rule"] = call
        return rule

    return register


def library_holding(caller: str, *arrays: Any) -> Library:
    """The one library of `arrays`, all of which must be arrays."""
    if is_compiling() and all(hasattr(a, "shape") for a in arrays):
        return namespace_of(*arrays).library  # by steps that torch.compile can follow
    for array in arrays:
        if library_for(array) is None:
            if isinstance(array, Tracer):
                raise TypeError(f"{caller}: this call cannot be fused; make it outside and pass the result")
            raise TypeError(f"{caller}: expected an array, not {type(array).__name__}")
    try:
        return library_of(arrays)
    except TypeError as error:
        raise named(caller, error) from None


def plain(caller: str, *arrays: Any) -> tuple[Library, list[Any]]:
    """The arrays without their labels, and their library, for a function that mixes or moves values."""
    for array in arrays:
        if type(array) is not np.ndarray:
            break
    else:
        return _NUMPY, list(arrays)
    library = library_holding(caller, *arrays)
    bare = [library.bare(array) if library.owns(array) else array for array in arrays]
    return library_holding(caller, *bare), bare


def float_type(caller: str, library: Library, x: Any) -> np.dtype:
    dtype = library.dtype_of(x)
    if kind(dtype) != "f":
        raise TypeError(f"{caller}: expected real floating-point input, not {dtype}")
    return dtype


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_real(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def real(caller: str, name: str, value: Any) -> float:
    if type(value) is not float and not is_real(value):
        raise TypeError(f"{caller}: {name} must be a real number, not {value!r}")
    return float(value)


def integer(caller: str, name: str, value: Any, least: int | None = None) -> int:
    if not is_integer(value):
        raise TypeError(f"{caller}: {name} must be an integer, not {value!r}")
    if least is not None and value < least:
        raise ValueError(f"{caller}: {name} must be at least {least}, not {value}")
    return int(value)


def flag(caller: str, name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{caller}: {name} must be True or False, not {value!r}")
    return bool(value)


def axis_index(caller: str, axis: Any, ndim: int) -> int:
    """`axis` counted from the front."""
    index = integer(caller, "axis", axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim, caller)
    return index % ndim


def probability(caller: str, p: Any) -> float:
    if not 0 <= real(caller, "p", p) <= 1:
        raise ValueError(f"{caller}: p must be between 0 and 1, not {p}")
    return float(p)


def slope_range(caller: str, lower: Any, upper: Any) -> tuple[float, float]:
    if not -np.inf < real(caller, "lower", lower) <= real(caller, "upper", upper) < np.inf:
        raise ValueError(f"{caller}: expected finite lower <= upper, not {lower} and {upper}")
    return float(lower), float(upper)


def seed_or_generator(caller: str, rng: Any) -> Any:
    """A seed as an int. Whether anything else is a generator is for the array's library to say."""
    if not isinstance(rng, numbers.Number | np.bool_ | str):
        return rng
    if not is_integer(rng):
        raise TypeError(f"{caller}: rng must be an integer seed, a generator or None, not {rng!r}")
    if not 0 <= rng < 2**63:  # type: ignore[operator]
        raise ValueError(f"{caller}: a seed must be between 0 and 2**63 - 1, not {rng}")
    return int(rng)  # type: ignore[arg-type]


def cotangent(caller: str, y: Any, dy: Any) -> Any:
    """`dy`, a number or an array like `y`, as an array like `y`."""
    library = library_holding(caller, y)
    if is_real(dy):
        return library.xp.full_like(y, dy)
    library_holding(caller, y, dy)
    if tuple(dy.shape) != tuple(y.shape):
        raise ValueError(
            f"pullback: the result has shape {tuple(y.shape)}, but its cotangent has {tuple(dy.shape)}"
        )
    return dy
