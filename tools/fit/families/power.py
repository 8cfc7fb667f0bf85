"""The tables and series of `xact.approx.pow`, and the factors that change the base of a logarithm."""

from typing import Any

import numpy as np
from mpmath import mp

from tools.fit.minimax import Real, minimax, rounded, split
from xact.dtypes import FLOAT32

_BINS = 32


def _bin_edge(position: Real) -> Real:
    """The bins are equally wide in bit patterns, and 1 is the centre of the middle one."""
    step = mp.mpf(position - _BINS / 2 - 0.5) / _BINS
    return 1 + (step if step > 0 else step / 2)


def _short_reciprocal(index: int) -> Real:
    """About 1/m, in so few bits that m times it, less 1, is exact. It is 1 where the logarithm is small."""
    if index in (_BINS // 2 - 1, _BINS // 2):
        return mp.mpf(1)
    centre = _bin_edge(index + 0.5)
    grid = 2 * _BINS if centre > 1 else _BINS
    return mp.nint(grid / centre) / grid


def _on_grid(value: Real, dtype: np.dtype) -> tuple[float, float]:
    """(hi, lo), with hi so coarse that sums up to the logarithm of any float are exact."""
    info = np.finfo(dtype)
    unit = mp.ldexp(info.maxexp, -info.nmant - 1)
    hi = mp.nint(value / unit) * unit
    return float(hi), rounded(value - hi, dtype)


def constants(dtype: np.dtype) -> dict[str, Any]:
    is_single = dtype == FLOAT32
    reciprocals = [_short_reciprocal(index) for index in range(_BINS)]
    ends = [_bin_edge(index + end) * value - 1 for index, value in enumerate(reciprocals) for end in (0, 1)]
    steps = 32 if is_single else 16
    reach = 1.01 * mp.ln2 / (2 * steps)
    return {
        "FIRST_BIN": float(_bin_edge(0)),
        "RECIPROCALS": [float(value) for value in reciprocals],
        "BIN_LOGS": list(zip(*(_on_grid(-mp.log(value), dtype) for value in reciprocals), strict=True)),
        "COARSE_LN2": _on_grid(+mp.ln2, dtype),
        "LOG_FROM_CUBE": minimax(
            lambda r: (mp.log1p(r) - r + r * r / 2) / r**3, min(ends), max(ends), 3 if is_single else 8, dtype
        ),
        "STEP": split(mp.ln2 / steps, dtype, spare_bits=13 if is_single else 15),
        "STEP_POWERS": list(
            zip(*(split(2 ** (mp.mpf(j) / steps), dtype) for j in range(steps)), strict=True)
        ),
        "EXP_FROM_SQUARE": minimax(
            lambda r: (mp.expm1(r) - r) / r**2, -reach, reach, 1 if is_single else 5, dtype
        ),
        "LOG2_E": split(1 / mp.ln2, dtype),
        "LOG10_E": split(1 / mp.ln10, dtype),
        "LOG10_2": split(mp.log10(2), dtype),
    }
