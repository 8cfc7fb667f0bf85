"""Sine, cosine, their inverses, and the digits of pi that reduce an angle."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Fit, Function, Real, minimax, rounded, split
from xact.dtypes import FLOAT32

_TURN_DIGITS = 4
_TABLE_PRECISION = 1500


def odd_series(f: Function, limit: Real, terms: int, dtype: np.dtype) -> Fit:
    """p such that x + x**3 p(x**2) is f(x) up to x = limit, with the least relative error."""
    return minimax(
        lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        0,
        mp.mpf(limit) ** 2,
        terms - 1,
        dtype,
        weight=lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)),
    )


def _positive_terms(value: Real, dtype: np.dtype) -> tuple[float, ...]:
    """Three floats that add up to `value`. None is negative, so subtracting 0 times each keeps -0."""
    terms: list[float] = []
    for _ in range(3):
        term = dtype.type(rounded(value, dtype))
        terms.append(float(np.nextafter(term, dtype.type(0)) if float(term) > value else term))
        value -= terms[-1]
    return tuple(terms)


def _quarter_turns(dtype: np.dtype) -> list[tuple[float, ...]]:
    """For each run of exponents from that of 2.0 up: its smallest ULP over pi/2, modulo 4, in digits."""
    info, rows = np.finfo(dtype), []
    run = info.maxexp // (16 if dtype == FLOAT32 else 32)
    with mp.workprec(_TABLE_PRECISION):
        for exponent in range(1, info.maxexp, run):
            rest = mp.ldexp(2 / mp.pi, exponent - info.nmant)
            rest -= 4 * mp.nint(rest / 4)
            digits = []
            for place in range(1, _TURN_DIGITS + 1):
                unit = mp.ldexp(2, -info.nmant * place)
                digits.append(float(mp.nint(rest / unit) * unit))
                rest -= digits[-1]
            rows.append(digits)
    return list(zip(*rows, strict=True))


def constants(dtype: np.dtype) -> dict[str, Any]:
    is_single = dtype == FLOAT32
    # Rounding 1/pi lets the reduced angle of a large argument pass its ideal range a little.
    overshoot = mp.mpf(0.006 if is_single else 1e-6)
    quarter, eighth = mp.pi / 2 + overshoot, mp.pi / 4 + overshoot
    cosine = minimax(
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        0,
        eighth**2,
        3 if is_single else 6,
        dtype,
        weight=lambda z: z / mp.cos(mp.sqrt(z)),
        leading=(-0.5,),
    )
    return {
        "PI": _positive_terms(+mp.pi, dtype),
        "HALF_PI": split(mp.pi / 2, dtype),
        "QUARTER_TURNS": _quarter_turns(dtype),
        "SIN_TO_HALF_PI": odd_series(mp.sin, quarter, 4 if is_single else 8, dtype),
        "SIN": odd_series(mp.sin, eighth, 3 if is_single else 6, dtype),
        "COS": cosine,
        "TAN": odd_series(mp.tan, eighth, 7 if is_single else 14, dtype),
        "ASIN": odd_series(mp.asin, 0.5, 5 if is_single else 12, dtype),
        "ATAN": odd_series(mp.atan, 0.5, 5 if is_single else 12, dtype),
    }
