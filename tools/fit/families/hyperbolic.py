"""The hyperbolic sine near zero."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.families.trigonometric import odd_series
from xact.dtypes import FLOAT32


def constants(dtype: np.dtype) -> dict[str, Any]:
    return {"SINH": odd_series(mp.sinh, 1, 4 if dtype == FLOAT32 else 7, dtype)}
