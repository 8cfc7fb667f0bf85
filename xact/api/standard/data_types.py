"""Converting and describing dtypes. Any library's dtype serves wherever one of xact's does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from xact import dtypes
from xact.api.standard.constants import DTYPES
from xact.dispatch.libraries import library_for
from xact.dispatch.namespaces import namespace_for, namespace_of, native, numpy_namespace, owner_of
from xact.dispatch.namespaces.base import Namespace, Operand
from xact.dispatch.public import delegated
from xact.dispatch.tracer import Tracer, number_type
from xact.typing import Array, Device, DType

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


def _namespace(values: Sequence[Any]) -> Namespace | None:
    """That of the arrays, else of the dtypes. None if there are only xact's dtypes and numbers."""
    arrays = [value for value in values if type(value) is Tracer or library_for(value)]
    if arrays:
        return namespace_for(arrays[0].trace.library) if type(arrays[0]) is Tracer else namespace_of(*arrays)
    owners = [owner for value in values if not _is_number(value) and (owner := owner_of(value))]
    return next((owner for owner in owners if owner is not numpy_namespace()), owners[0] if owners else None)


def _operand(value: Any, xp: Namespace | None = None) -> Operand:
    """An array, a dtype or a Python number, as promotion sees it."""
    if type(value) is dtypes.DType:
        return Operand(value.dtype)
    if type(value) is Tracer:
        return Operand(value.dtype, value.ndim, is_weak=value.is_weak)
    if value is None:
        raise TypeError("expected a dtype or an array, not None")
    value = xp.number(value) if xp else value
    if _is_number(value):
        return Operand(dtypes.INT64 if type(value) is int else number_type(value), 0, is_weak=True)
    if library := library_for(value):
        return Operand(library.dtype_of(value), len(value.shape))
    return Operand((owner_of(value) or xp or numpy_namespace()).library.to_dtype(value))


def _dtype(value: Any) -> np.dtype:
    if _is_number(value):
        raise TypeError(f"expected a dtype or an array, not {value!r}")
    return _operand(value).dtype


def _public(xp: Namespace | None, dtype: np.dtype) -> DType:
    return xp.library.to_native(dtype) if xp else DTYPES[dtype.name]


@delegated
def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    """`x` converted to `dtype`. With `copy=False` it is returned as it is if nothing changes."""
    if dtype is None:
        raise TypeError("expected a dtype, not None")
    if isinstance(x, Tracer):
        converted: Any = x.astype(_dtype(dtype))
        return converted
    xp = namespace_of(x)
    if device is None:  # not every library reads None as the array's own device
        return xp.astype(x, native(xp, dtype), copy=copy)
    return xp.astype(x, native(xp, dtype), copy=copy, device=device)


@delegated
def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that arithmetic on these arrays, dtypes and Python numbers gives.

    It is the library's own dtype, by its own rules. Among xact's dtypes alone, the rules are NumPy's.
    """
    if all(map(_is_number, arrays_and_dtypes)):
        raise ValueError("expected at least one array or dtype")
    xp = _namespace(arrays_and_dtypes)
    operands = [_operand(value, xp) for value in arrays_and_dtypes]
    return _public(xp, (xp or numpy_namespace()).library.promote(operands))


@delegated
def can_cast(from_: Any, to: DType, /) -> bool:
    """Whether promotion takes the dtype or array `from_` to the dtype `to`."""
    xp = _namespace((from_, to)) or numpy_namespace()
    source, target = _dtype(from_), _dtype(to)
    try:
        return xp.promoted(source, target) == target
    except TypeError:  # the library does not promote between them
        return False


@delegated
def finfo(type: Any, /) -> FloatInfo:
    """The limits of a floating-point dtype or array, as Python numbers. For a complex one, of its parts."""
    dtype = _dtype(type)
    if dtypes.kind(dtype) not in "fc":
        raise ValueError(f"expected a floating-point dtype, not {dtype}")
    real = dtypes.real_type(dtype)
    info = ml_dtypes.finfo(real)
    eps, largest, smallest_normal = float(info.eps), float(info.max), float(info.smallest_normal)
    return FloatInfo(info.bits, eps, largest, -largest, smallest_normal, _public(_namespace((type,)), real))


@delegated
def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype or array."""
    dtype = _dtype(type)
    if dtype.kind not in "iu":
        raise ValueError(f"expected an integer dtype, not {dtype}")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, _public(_namespace((type,)), dtype))


@delegated
def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is the given dtype, of the named kind, or any of a tuple of these.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    ours = _dtype(dtype)

    def matches(entry: Any) -> bool:
        if not isinstance(entry, str):
            return ours == _dtype(entry)
        if entry not in KINDS:
            raise ValueError(f"{entry!r} is not a kind; expected a dtype or one of {', '.join(KINDS)}")
        return dtypes.kind(ours) in KINDS[entry]

    return True in map(matches, kind if isinstance(kind, tuple) else (kind,))
