"""For `xact.approx.exp`."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import minimax, split
from xact.dtypes import FLOAT32


def constants(dtype: np.dtype) -> dict[str, Any]:
    single = dtype == FLOAT32
    reach = mp.ln2 / 2 * 1.0002  # the quotient that picks n is rounded
    return {
        "LN2": split(mp.ln2, dtype, spare_bits=9 if single else 12),
        "EXP": minimax(mp.exp, -reach, reach, 6 if single else 11, dtype, leading=(1, 1)),
        "EXPM1": minimax(mp.expm1, -reach, reach, 7 if single else 12, dtype, leading=(0, 1)),
    }
