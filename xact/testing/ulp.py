"""Errors in units in the last place."""

from typing import Any

import ml_dtypes
import numpy as np

from xact.dtypes import BFLOAT16, FLOAT64, kind
from xact.testing.conversion import to_numpy


def ulp_error(actual: Any, expected: Any, *, floor: Any = 0.0, signed_zeros: bool = True) -> np.ndarray:
    """The distance of each `actual` from `expected`, in ULP of `actual`'s dtype at `expected`.

    Give `expected` in a wider type, and a correctly rounded result measures at most 0.5. Where terms
    cancel, `floor` is the magnitude whose ULP is the smallest that is used. A complex error is in ULP
    of the modulus. These measure infinity: a NaN on one side only, a missed infinity, a zero of the
    wrong sign (with `signed_zeros`), and unequal integers.
    """
    got, true = to_numpy(actual), to_numpy(expected)
    if true.ndim and got.shape != true.shape:
        raise ValueError(f"ulp_error: the shapes {got.shape} and {true.shape} differ")
    if kind(got.dtype) not in "fc":
        return np.where(got == true, 0.0, np.inf)
    info = ml_dtypes.finfo(got.dtype.newbyteorder("="))
    with np.errstate(all="ignore"):
        wide = np.result_type(FLOAT64, *(a.dtype for a in (got, true) if a.dtype != BFLOAT16))
        got, true, floor = got.astype(wide), true.astype(wide), to_numpy(floor)
        unit = spacing(np.maximum(abs(true), floor), info)
        # Below the floor, zero is an approximation like any other, and its sign means nothing.
        signed = signed_zeros & ((true == 0) | (abs(true) >= floor))
        errors = [_distance(got.real, true.real, unit, info, signed)]
        if wide.kind == "c":
            errors.append(_distance(got.imag, true.imag, unit, info, signed))
        return np.asarray(np.hypot(*errors) if wide.kind == "c" else errors[0], FLOAT64)


def spacing(magnitude: np.ndarray, info: Any) -> np.ndarray:
    """The gap between the numbers of a format around `magnitude`, which may lie outside its range."""
    limits = (magnitude.dtype.type(limit) for limit in (info.smallest_normal, info.max))
    fraction, exponent = np.frexp(np.fmin(np.fmax(magnitude, next(limits)), next(limits)))
    return np.ldexp(np.ones_like(fraction), exponent - 1 - info.nmant)


def _distance(
    got: np.ndarray, true: np.ndarray, unit: np.ndarray, info: Any, signed: np.ndarray
) -> np.ndarray:
    error = abs(got - true) / unit
    # An infinite result stands for everything from one step past the largest number.
    overflow = (got.dtype.type(info.max) - np.sign(got) * true) / unit + 1
    error = np.where(np.isinf(got) & np.isfinite(true), np.maximum(overflow, 0), error)
    error = np.where(np.isnan(error), np.inf, error)
    error = np.where((got == true) | (np.isnan(got) & np.isnan(true)), 0, error)
    return np.where(signed & (got == 0) & (np.signbit(got) != np.signbit(true)), np.inf, error)


def assert_max_ulp(
    actual: Any, expected: Any, max_ulp: float, *, floor: Any = 0.0, signed_zeros: bool = True
) -> None:
    """Raise an AssertionError that shows the worst entry if any `ulp_error` is above `max_ulp`."""
    got, true = to_numpy(actual), to_numpy(expected)
    error = ulp_error(got, true, floor=floor, signed_zeros=signed_zeros)
    if failures := np.count_nonzero(~(error <= max_ulp)):
        at = tuple(map(int, np.unravel_index(error.argmax(), error.shape)))
        raise AssertionError(
            f"{failures} of {error.size} {got.dtype} values are off by more than {max_ulp:g} ULP; the worst, "
            f"at {at}, is {got[at]!s} for {np.broadcast_to(true, got.shape)[at]!s}: {error[at]:.4g} ULP"
        )
