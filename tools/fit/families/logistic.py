"""For `xact.approx.logistic` and `xact.approx.tanh`."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Fit, Real, minimax, split
from xact.dtypes import FLOAT32


def _coth(z: Real) -> Real:
    return (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z


def _shrink(z: Real) -> Real:
    return z * mp.sqrt(z) / (mp.sqrt(z) - mp.tanh(mp.sqrt(z)))


def _even(rate: Real, reach: Real, dtype: np.dtype) -> Fit:
    """R(r**2), with exp(rate * r) = (R + r) / (R - r)."""
    return minimax(
        lambda z: mp.sqrt(z) * mp.coth(rate * mp.sqrt(z) / 2),
        0,
        reach**2,
        2 if dtype == FLOAT32 else 5,
        dtype,
        weight=lambda z: mp.sqrt(z) * rate**2 / 2,
    )


def constants(dtype: np.dtype) -> dict[str, Any]:
    single = dtype == FLOAT32
    linear = 2 * mp.sqrt(2 / mp.pi)
    cubic = linear * mp.mpf("0.044715")
    period = mp.ln2 / cubic
    reach = period / 2 * 1.004  # n comes from the leading terms alone
    coth_end, shrink_end = 0.55, 1.5
    return {
        "COTH_END": coth_end,
        "COTH": minimax(_coth, 0, coth_end**2, 2 if single else 7, dtype, weight=lambda z: z),
        "SHRINK_END": shrink_end,
        "SHRINK": minimax(_shrink, 0, shrink_end**2, 4 if single else 10, dtype, leading=(3,)),
        "GELU_RATIO": split(linear / cubic, dtype, spare_bits=4 if single else 6),
        "GELU_PERIOD": split(period, dtype, spare_bits=8 if single else 11),
        "EVEN": _even(1, mp.ln2 / 2 * 1.0002, dtype),
        "GELU_EVEN": _even(cubic, reach, dtype),
        "GELU_LINEAR": split(linear, dtype),
        "GELU_THRICE_CUBIC": split(3 * cubic, dtype),
    }
