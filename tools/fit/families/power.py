"""The factors that change the base of a logarithm."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import split


def constants(dtype: np.dtype) -> dict[str, Any]:
    return {
        "LOG2_E": split(1 / mp.ln2, dtype),
        "LOG10_E": split(1 / mp.ln10, dtype),
        "LOG10_2": split(mp.log10(2), dtype),
    }
