"""The math functions. At a kink the derivative is PyTorch's."""

import operator
from collections.abc import Callable
from typing import Any

import mpmath as mp
import numpy as np

from tools.references import wide
from tools.references.case import Case
from tools.references.wide import precise, sigmoid, sigmoid_slope


def _flat(x: np.ndarray) -> float:
    return 0.0


def _erf_slope(x: np.ndarray) -> np.ndarray:
    return 2 / np.sqrt(precise(mp.pi, x)) * wide.gauss(x)


def _asin_slope(x: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt((1 - x) * (1 + x))


def _logit(x: np.ndarray) -> np.ndarray:
    return np.where(x < 0.25, np.log(x / (1 - x)), np.log1p((2 * x - 1) / (1 - x)))


def _away_from_zero(slope: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """For a function of positive numbers, whose derivative at -0.0 has no side to be the limit from."""
    return lambda x: np.where(np.signbit(x), np.nan, slope(x))


def _ordinary(slopes: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
    """Partial derivatives that are stated only for finite operands other than zero."""

    def restricted(x: np.ndarray, y: np.ndarray) -> tuple[Any, ...]:
        exists = np.isfinite(x) & np.isfinite(y) & (x != 0) & (y != 0)
        return tuple(np.where(exists, slope, np.nan) for slope in slopes(x, y))

    return restricted


def _pow(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # NumPy takes an exponent of 0.5 to sqrt, which differs at -0.0 and -inf.
    return np.power(np.where((y == 0.5) & ((x == 0) | np.isinf(x)), abs(x), x), y)


def _logaddexp_slopes(x: np.ndarray, y: np.ndarray) -> tuple[Any, ...]:
    head = x - y
    of_y = x - head
    tail = np.where(abs(head) < 1e6, (x - (head + of_y)) + (of_y - y), 0)
    return sigmoid(head, tail), sigmoid(-head, -tail)


def _share(wins: np.ndarray, ties: np.ndarray) -> tuple[Any, ...]:
    share = np.where(ties, 0.5, 1.0 * wins)
    return share, 1 - share


def _binary(name: str, definition: Any, value: Any, slopes: Any = None, **rules: Any) -> Case:
    return Case(name, definition, value, slopes, operands=2, **rules)


FUNCTIONS = [
    Case("exp", mp.exp, np.exp, np.exp),
    Case("expm1", mp.expm1, np.expm1, np.exp),
    Case("log", mp.log, np.log, _away_from_zero(lambda x: 1 / x)),
    Case("log1p", mp.log1p, np.log1p, lambda x: 1 / (1 + x)),
    Case("log2", lambda x: mp.log(x, 2), np.log2, _away_from_zero(lambda x: 1 / (x * precise(mp.ln2, x)))),
    Case("log10", mp.log10, np.log10, _away_from_zero(lambda x: 1 / (x * precise(mp.ln10, x)))),
    Case("logit", lambda x: mp.log(x / (1 - x)), _logit, _away_from_zero(lambda x: 1 / (x * (1 - x)))),
    Case("erf", mp.erf, wide.erf, _erf_slope),
    Case("erfc", mp.erfc, wide.erfc, lambda x: -_erf_slope(x)),
    Case("sin", mp.sin, np.sin, np.cos, parity=-1),
    Case("cos", mp.cos, np.cos, lambda x: -np.sin(x), parity=1),
    Case("tan", mp.tan, np.tan, lambda x: 1 + np.tan(x) ** 2, parity=-1),
    Case("asin", mp.asin, np.arcsin, _asin_slope),
    Case("acos", mp.acos, np.arccos, lambda x: -_asin_slope(x)),
    Case("atan", mp.atan, np.arctan, lambda x: 1 / (1 + x * x)),
    Case("sinh", mp.sinh, np.sinh, np.cosh),
    Case("cosh", mp.cosh, np.cosh, np.sinh),
    Case("tanh", mp.tanh, np.tanh, lambda x: 4 * sigmoid_slope(2 * x)),
    Case("asinh", mp.asinh, np.arcsinh, lambda x: 1 / np.sqrt(1 + x * x)),
    Case("acosh", mp.acosh, np.arccosh, lambda x: 1 / np.sqrt((x - 1) * (x + 1))),
    Case("atanh", mp.atanh, np.arctanh, lambda x: 1 / ((1 - x) * (1 + x))),
    Case("sqrt", mp.sqrt, np.sqrt, _away_from_zero(lambda x: 0.5 / np.sqrt(x))),
    Case(
        "rsqrt",
        lambda x: 1 / mp.sqrt(x),
        lambda x: 1 / np.sqrt(x),
        _away_from_zero(lambda x: -0.5 / (x * np.sqrt(x))),
    ),
    Case("square", lambda x: x * x, np.square, lambda x: 2 * x),
    Case("reciprocal", lambda x: 1 / x, np.reciprocal, lambda x: -1 / (x * x)),
    Case("abs", abs, np.abs, np.sign),
    Case("negative", operator.neg, np.negative, lambda x: -1.0),
    Case("positive", operator.pos, np.positive, lambda x: 1.0),
    Case("real", mp.re, np.real, lambda x: 1.0),
    Case("imag", mp.im, np.imag, _flat),
    Case("conj", mp.conj, np.conj, lambda x: 1.0),
    Case("sign", mp.sign, np.sign, _flat, signed_zeros=False),
    Case("floor", mp.floor, np.floor, _flat),
    Case("ceil", mp.ceil, np.ceil, _flat),
    Case("trunc", lambda x: mp.sign(x) * mp.floor(abs(x)), np.trunc, _flat),
    Case("round", mp.nint, np.rint, _flat),
    Case(
        "clip",
        lambda x, min, max: sorted([min, x, max])[1],
        lambda x, min, max: np.clip(x, min, max),
        lambda x, min, max: 1.0 * ((min <= x) & (x <= max)),
        params={"min": -0.75, "max": 2.5},
    ),
    _binary("add", operator.add, np.add, lambda x, y: (1.0, 1.0)),
    _binary("subtract", operator.sub, np.subtract, lambda x, y: (1.0, -1.0)),
    _binary("multiply", operator.mul, np.multiply, lambda x, y: (y, x)),
    _binary("divide", operator.truediv, np.divide, _ordinary(lambda x, y: (1 / y, -x / (y * y)))),
    _binary(
        "remainder",
        lambda x, y: x - y * mp.floor(x / y),
        np.remainder,
        _ordinary(lambda x, y: (1.0, -np.floor_divide(x, y))),
    ),
    _binary(
        "floor_divide",
        None,
        lambda x, y: np.where(np.isinf(x) | np.isinf(y), np.floor(x / y), np.floor_divide(x, y)),
        lambda x, y: (0.0, 0.0),
        is_native=True,
    ),
    _binary(
        "pow",
        operator.pow,
        _pow,
        _ordinary(lambda x, y: (y * (np.power(x, y) / x), np.power(x, y) * np.log(x))),
    ),
    _binary(
        "atan2", mp.atan2, np.arctan2, _ordinary(lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y)))
    ),
    _binary("hypot", mp.hypot, np.hypot, _ordinary(lambda x, y: (x / np.hypot(x, y), y / np.hypot(x, y)))),
    _binary(
        "logaddexp", lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), np.logaddexp, _logaddexp_slopes, floor=1
    ),
    # The standard leaves the order of the two zeros open.
    _binary("maximum", max, np.maximum, lambda x, y: _share(x > y, x == y), signed_zeros=False),
    _binary("minimum", min, np.minimum, lambda x, y: _share(x < y, x == y), signed_zeros=False),
    _binary(
        "copysign",
        lambda x, y: abs(x) * mp.sign(y),
        np.copysign,
        _ordinary(lambda x, y: (np.sign(x) * np.sign(y), 0.0)),
    ),
    _binary("nextafter", None, lambda x, y: np.where(x == y, y, np.nextafter(x, y)), is_native=True),
]
