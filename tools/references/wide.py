"""Arithmetic for the references, which run in float64 or, to judge float64, in long double.

Long double has only 11 bits to spare, and an exponential turns the rounding of an argument near 700
into the loss of 10. So arguments of exponentials are carried as pairs (head, tail).
"""

from functools import cache
from typing import Any

import mpmath
import numpy as np
from scipy import special

HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant >= 63

Pair = tuple[Any, Any]


def widened(x: np.ndarray) -> np.ndarray:
    if x.dtype == np.float64 and not HAS_LONG_DOUBLE:
        raise NotImplementedError("float64 references need a long double that is wider than float64")
    with np.errstate(invalid="ignore"):
        wide = x.astype(np.longdouble if x.dtype == np.float64 else np.float64)
        # NumPy widens float16 without quieting NaN, and C's hypot and pow treat a signalling one apart.
        return np.asarray(wide * 1) if x.dtype == np.float16 else wide


def precise(number: Any, like: np.ndarray) -> Any:
    """An mpmath number, a constant or a decimal string in the type of `like`."""
    with mpmath.workdps(40):
        return like.dtype.type(mpmath.nstr(mpmath.mpf(number), 40))


def _halves(a: Any) -> Pair:
    scaled = a * (2.0 ** (np.finfo(a.dtype).nmant // 2 + 1) + 1)
    head = scaled - (scaled - a)
    return head, a - head


def product(a: Any, b: Any) -> Pair:
    """a * b exactly, by Dekker's method. The tail is zero where the head is too large for it to matter."""
    head, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    return head, np.where(abs(head) < 1e6, ((a1 * b1 - head) + a1 * b2 + a2 * b1) + a2 * b2, 0)


def quotient(a: Any, b: Any) -> Pair:
    head = a / b
    back, tail = product(head, b)
    return head, np.where(abs(head) < 1e6, ((a - back) - tail) / b, 0)


def exp_minus_abs(head: Any, tail: Any = 0) -> Any:
    return np.exp(-abs(head)) * (1 - np.sign(head) * tail)


def sigmoid(head: Any, tail: Any = 0) -> Any:
    small = exp_minus_abs(head, tail)
    return np.where(head < 0, small, 1) / (1 + small)


def sigmoid_slope(head: Any, tail: Any = 0) -> Any:
    small = exp_minus_abs(head, tail)
    return small / (1 + small) ** 2


def softplus(head: Any, tail: Any = 0) -> Any:
    return np.maximum(head, 0) + np.log1p(exp_minus_abs(head, tail))


def gauss(x: np.ndarray, scale: float = 1) -> np.ndarray:
    """exp(-scale * x**2), for a power of two `scale`."""
    return exp_minus_abs(*product(x, scale * x))


def finite(x: np.ndarray) -> np.ndarray:
    """`x` as the factor of something that vanishes faster, so that infinity gives the limit."""
    return np.clip(x, -1e30, 1e30)


def erf(x: np.ndarray) -> np.ndarray:
    if x.dtype == np.float64:
        return special.erf(x)
    return np.where(abs(x) < 0.5, _erf_series(x), np.copysign(1 - erfc(abs(x)), x))


def erfc(x: np.ndarray, scale: float = 1) -> np.ndarray:
    """erfc(sqrt(scale) * x), which SciPy has only in float64."""
    z = x * np.sqrt(x.dtype.type(scale))
    if x.dtype == np.float64:
        return special.erfc(z)
    # The trapezoid rule on erfc's integral over a Lorentzian, less the pole's share; off by exp(-(pi/h)**2).
    size, h, pi = finite(abs(z)), 7 / 16, precise(mpmath.pi, x)
    total = sum(weight / (size * size + (k * h) ** 2) for k, weight in _trapezoid_weights(h))
    pole = np.where(size < pi / h, 2 / np.expm1(2 * pi * np.minimum(size, 8) / h), 0)
    upper = 2 * h / pi * size * total * gauss(x, scale) - pole
    return np.where(size < 0.5, 1 - _erf_series(z), np.where(z < 0, 2 - upper, upper))


@cache
def _trapezoid_weights(h: float) -> list[tuple[int, Any]]:
    return [(k, np.exp(-np.longdouble((k * h) ** 2)) if k else 0.5) for k in range(16, -1, -1)]


def _erf_series(x: np.ndarray) -> np.ndarray:
    x = np.clip(x, -0.5, 0.5)
    total = np.zeros_like(x)
    for n in range(16, -1, -1):
        total = 1 / x.dtype.type(2 * n + 1) - x * x * total / (n + 1)
    return 2 / np.sqrt(precise(mpmath.pi, x)) * x * total
