"""For `xact.approx.log`. With z = s**2, log((1 + s) / (1 - s)) = 2 s + s**3 * series(z)."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Fit, Real, minimax, split
from xact.dtypes import FLOAT32


def _series(z: Real) -> Real:
    return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def constants(dtype: np.dtype) -> dict[str, Any]:
    single = dtype == FLOAT32
    reach = (3 - 2 * mp.sqrt(2)) ** 2 * 1.0001

    def fit(high: Real, degree: int) -> Fit:
        return minimax(_series, 0, high, degree, dtype, weight=lambda z: z / 2)

    def rest(z: Real) -> Real:
        return (_series(z) - mp.mpf(2) / 3) / z

    return {
        "SERIES": fit(reach, 2 if single else 6),
        "SERIES_TO_TWO": fit(mp.mpf(1) / 9, 3 if single else 9),
        "TWO_THIRDS": split(mp.mpf(2) / 3, dtype),
        "SERIES_REST": minimax(rest, 0, reach, 2 if single else 7, dtype, weight=lambda z: z * z / 2),
    }
