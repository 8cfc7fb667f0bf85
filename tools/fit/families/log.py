"""For `xact.approx.log`. With z = s**2, log((1 + s) / (1 - s)) = 2 s + s**3 * series(z)."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Fit, Real, minimax
from xact.dtypes import FLOAT32


def _series(z: Real) -> Real:
    return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def constants(dtype: np.dtype) -> dict[str, Any]:
    single = dtype == FLOAT32
    reach = (3 - 2 * mp.sqrt(2)) ** 2 * 1.0001

    def fit(high: Real, degree: int) -> Fit:
        return minimax(_series, 0, high, degree, dtype, weight=lambda z: z / 2)

    return {
        "SERIES": fit(reach, 2 if single else 6),
        "SERIES_TO_TWO": fit(mp.mpf(1) / 9, 3 if single else 9),
    }
