"""For `xact.approx.erf` and `xact.approx.gaussian`."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Fit, Function, Real, minimax, split
from xact.dtypes import FLOAT32

PIECES = 8
"""As many as one AVX2 permute reaches."""


def _one(_: Real) -> int:
    return 1


def _erf(dtype: np.dtype) -> dict[str, Any]:
    step, knee_at, degree = (17 / 32, 1.5, 6) if dtype == FLOAT32 else (51 / 64, 1.5, 16)
    knee = knee_at * step

    def piece(j: int) -> Fit:
        centre = j * step
        return minimax(
            lambda h: mp.erf(centre + h) - min(centre + h, knee),
            -step / 2 if j else 0,
            step / 2,
            degree,
            dtype,
            weight=lambda h: 1 / mp.erf(centre + h),
            leading=() if j else (0,),
        )

    return {"ERF_STEP": step, "ERF_KNEE": knee, "ERF_PIECES": [piece(j) for j in range(PIECES)]}


def _decaying(name: str, f: Function, tail: Function, rate: int, dtype: np.dtype) -> dict[str, Any]:
    """f(c - h) = 2**n * exp(rate c h + piece(h)), and tail(a) = exp(-rate a**2 / 2 + far(1 / a**2)) / 2."""
    step = mp.mpf(8) / PIECES / rate
    degree, far_degree = (5, 3 + rate) if dtype == FLOAT32 else (13, 8 + 3 * rate)
    exponents = [int(mp.nint(mp.log(f(j * step), 2))) for j in range(PIECES)]

    def piece(j: int) -> Fit:
        def rest(h: Real) -> Real:
            return mp.log(f(j * step - h)) - exponents[j] * mp.ln2 - rate * j * step * h

        return minimax(rest, -step / 2, step / 2 if j else 0, degree, dtype, weight=_one)

    def far(t: Real) -> Real:
        return mp.log(2 * tail(1 / mp.sqrt(t))) + rate / (2 * t)

    start = (PIECES - 0.5) * step
    return {
        f"{name}_EXPONENTS": exponents,
        f"{name}_PIECES": [piece(j) for j in range(PIECES)],
        f"{name}_FAR": minimax(far, 1 / 1600, 1 / start**2, far_degree, dtype, weight=_one),
    }


def _portable(dtype: np.dtype) -> dict[str, Any]:
    def near(z: Real) -> Real:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1

    def scaled(t: Real) -> Real:
        a = 3 * (1 + t) / (1 - t)
        return mp.erfc(a) * mp.exp(a * a) * (1 + 2 * a)

    single = dtype == FLOAT32
    return {
        "ERF_NEAR": minimax(near, 0, 1, 6 if single else 12, dtype, weight=_one),
        "ERFC_SCALED": minimax(scaled, -1, 0.82, 10 if single else 22, dtype),
    }


def constants(dtype: np.dtype) -> dict[str, Any]:
    def slope(a: Real) -> Real:
        return mp.ncdf(-a) - a * mp.npdf(a)

    root = mp.findroot(slope, 0.75)
    return {
        **_erf(dtype),
        **_decaying("ERFC", mp.erfc, lambda a: a * mp.erfc(a), 2, dtype),
        **_decaying("GELU", lambda a: mp.ncdf(-a), lambda a: a * mp.ncdf(-a), 1, dtype),
        **_decaying("SLOPE", lambda a: slope(a) / (root - a), lambda a: -slope(a) / a, 1, dtype),
        "SLOPE_ROOT": split(root, dtype),
        **_portable(dtype),
    }
