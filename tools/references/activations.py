"""The activations. At a kink the derivative is PyTorch's."""

import dataclasses
from typing import Any

import mpmath as mp
import numpy as np

from tools.references import wide
from tools.references.case import Case
from tools.references.wide import finite, precise, product, sigmoid, sigmoid_slope

_SELU_SCALE, _SELU_ALPHA = "1.0507009873554804934193349852946", "1.6732632423543772848170429916717"
_CUBIC = "0.044715"


def _gated(x: np.ndarray, gate: np.ndarray) -> np.ndarray:
    return np.where(x < 0, finite(x), x) * gate


def _normal_cdf(x: np.ndarray) -> np.ndarray:
    return wide.erfc(-x, 0.5) / 2


def _gelu_tanh_argument(x: np.ndarray) -> tuple[wide.Pair, np.ndarray]:
    """u = sqrt(8/pi) (x + 0.044715 x**3) as a pair, and its derivative."""
    with mp.workdps(40):
        exact = mp.sqrt(8 / mp.pi), mp.sqrt(8 / mp.pi) * mp.mpf(_CUBIC)
        a, b = (x.dtype.type(np.float32(constant)) for constant in exact)
        a_tail, b_tail = precise(exact[0] - float(a), x), precise(exact[1] - float(b), x)
    # With a head this short, the leading terms are exact or nearly so and the rest is small.
    x = np.clip(x, -64, 64)
    head = np.rint(x * 64) / 64
    rest = a_tail * head + b_tail * head**3
    rest += (x - head) * (a + a_tail + (b + b_tail) * (x * x + x * head + head * head))
    lead = a * head + b * head**3
    return (lead + rest, rest - ((lead + rest) - lead)), a + a_tail + 3 * (b + b_tail) * x * x


def _gelu_tanh_slope(x: np.ndarray, approximate: str) -> np.ndarray:
    u, du = _gelu_tanh_argument(x)
    return sigmoid(*u) + finite(x) * du * sigmoid_slope(*u)


def _mish_definition(x: Any, threshold: Any) -> Any:
    if threshold is not None and abs(x) > threshold:
        return x * mp.tanh(x if x > 0 else mp.exp(x))
    return x * mp.tanh(mp.log(1 + mp.exp(x)))


def _cut(x: np.ndarray, threshold: Any, above: Any, below: Any, between: Any) -> np.ndarray:
    if threshold is None:
        return between
    return np.where(x > threshold, above, np.where(x < -threshold, below, between))


def _mish_inner(x: np.ndarray, threshold: Any) -> np.ndarray:
    return _cut(x, threshold, x, threshold and np.exp(x), wide.softplus(x))


def _mish_slope(x: np.ndarray, threshold: Any) -> np.ndarray:
    inner, inner_slope = _mish_inner(x, threshold), _cut(x, threshold, 1, np.exp(x), sigmoid(x))
    return np.tanh(inner) + finite(x) * 4 * sigmoid_slope(2 * inner) * inner_slope


def _softplus(x: np.ndarray, beta: Any, threshold: Any) -> np.ndarray:
    exact = wide.softplus(*product(x, beta)) / beta
    return exact if threshold is None else np.where(x * beta > threshold, x, exact)


def _softplus_slope(x: np.ndarray, beta: Any, threshold: Any) -> np.ndarray:
    exact = sigmoid(*product(x, beta))
    return exact if threshold is None else np.where(x * beta > threshold, 1, exact)


def _celu(x: np.ndarray, alpha: Any) -> np.ndarray:
    head = x / alpha
    return np.where(x > 0, x, alpha * np.where(head > 1, _celu_slope(x, alpha) - 1, np.expm1(head)))


def _celu_slope(x: np.ndarray, alpha: Any) -> np.ndarray:
    head, tail = wide.quotient(x, alpha)
    return np.where(x > 0, 1, np.exp(head) * (1 + tail))


def _tanhshrink(x: np.ndarray) -> np.ndarray:
    """Below 1, from Lambert's continued fraction tanh(x) = x / (1 + x**2 / (3 + x**2 / (5 + ...)))."""
    square, fraction = x * x, np.zeros_like(x)
    for odd in range(25, 1, -2):
        fraction = square / (odd + fraction)
    return np.where(abs(x) < 1, x * fraction / (1 + fraction), x - np.tanh(x))


def _inside(x: np.ndarray, low: Any, high: Any, slope: Any = 1) -> np.ndarray:
    return np.where((low < x) & (x < high), slope, 0.0)


def _hardsigmoid_slope(x: np.ndarray, slope: Any, offset: Any) -> np.ndarray:
    """Undefined within a rounding of a kink, whose place is not a number of the format."""
    line = slope * x + offset
    margin = 2.0**-22 if x.dtype == np.float64 else 2.0**-51
    return np.where(np.minimum(abs(line), abs(line - 1)) < margin, np.nan, _inside(line, 0, 1, slope))


_elu = Case(
    "elu",
    lambda x, alpha: x if x > 0 else alpha * (mp.exp(x) - 1),
    lambda x, alpha: np.where(np.signbit(x), alpha * np.expm1(x), x),
    lambda x, alpha: np.where(x > 0, 1, alpha * np.exp(x)),
    defaults={"alpha": 1.0},
)
_celu_case = Case(
    "celu",
    lambda x, alpha: x if x > 0 else alpha * (mp.exp(x / alpha) - 1),
    _celu,
    _celu_slope,
    defaults={"alpha": 1.0},
)
_leaky_relu = Case(
    "leaky_relu",
    lambda x, negative_slope: x if x > 0 else negative_slope * x,
    lambda x, negative_slope: np.where(
        np.signbit(x), negative_slope * (x if negative_slope else finite(x)), x
    ),
    lambda x, negative_slope: np.where(x > 0, 1, negative_slope),
    defaults={"negative_slope": 0.01},
)
_thresholded_relu = Case(
    "thresholded_relu",
    lambda x, threshold, value: x if x > threshold else value,
    lambda x, threshold, value: np.where(x <= threshold, value, x),
    lambda x, threshold, value: np.where(x > threshold, 1.0, 0.0),
    defaults={"threshold": 1.0, "value": 0.0},
)
_silu = Case(
    "silu",
    lambda x: x / (1 + mp.exp(-x)),
    lambda x: _gated(x, sigmoid(x)),
    lambda x: sigmoid(x) + finite(x) * sigmoid_slope(x),
    crossing=-1.2785,
)
_mish = Case(
    "mish",
    _mish_definition,
    lambda x, threshold: _gated(x, np.tanh(_mish_inner(x, threshold))),
    _mish_slope,
    defaults={"threshold": None},
    crossing=-1.1924,
)
_softplus_case = Case(
    "softplus",
    lambda x, beta, threshold: (
        x if threshold and beta * x > threshold else mp.log(1 + mp.exp(beta * x)) / beta
    ),
    _softplus,
    _softplus_slope,
    defaults={"beta": 1.0, "threshold": None},
)
_hardtanh = Case(
    "hardtanh",
    lambda x, min, max: sorted([min, x, max])[1],
    lambda x, min, max: np.clip(x, min, max),
    lambda x, min, max: _inside(x, min, max),
    defaults={"min": -1.0, "max": 1.0},
)
_hardsigmoid = Case(
    "hardsigmoid",
    lambda x, slope, offset: max(0, min(1, slope * x + offset)),
    lambda x, slope, offset: np.clip(slope * x + offset, 0, 1),
    _hardsigmoid_slope,
    defaults={"slope": 1 / 6, "offset": 0.5},
    floor=1,
    signed_zeros=False,
)
_hardshrink = Case(
    "hardshrink",
    lambda x, threshold: x if abs(x) > threshold else 0,
    lambda x, threshold: np.where(abs(x) <= threshold, 0, x),
    lambda x, threshold: np.where(abs(x) <= threshold, 0.0, 1.0),
    defaults={"threshold": 0.5},
    signed_zeros=False,
)
_softshrink = Case(
    "softshrink",
    lambda x, threshold: mp.sign(x) * max(abs(x) - threshold, 0),
    lambda x, threshold: x - np.clip(x, -threshold, threshold),
    lambda x, threshold: np.where(abs(x) <= threshold, 0.0, 1.0),
    defaults={"threshold": 0.5},
    signed_zeros=False,
)
_stanh = Case(
    "stanh",
    lambda x, scale_a, scale_b: scale_b * mp.tanh(scale_a * x),
    lambda x, scale_a, scale_b: scale_b * np.tanh(scale_a * x),
    lambda x, scale_a, scale_b: 4 * scale_a * scale_b * sigmoid_slope(*product(x, 2 * scale_a)),
    defaults={"scale_a": 0.67, "scale_b": 1.7159},
)

ACTIVATIONS = [
    Case(
        "relu", lambda x: max(x, 0), lambda x: np.maximum(x, 0), lambda x: 1.0 * (x > 0), signed_zeros=False
    ),
    Case(
        "relu6",
        lambda x: min(max(x, 0), 6),
        lambda x: np.clip(x, 0, 6),
        lambda x: _inside(x, 0, 6),
        signed_zeros=False,
    ),
    _leaky_relu,
    _leaky_relu.using(negative_slope=2.3),
    _leaky_relu.using(negative_slope=-0.5),
    _leaky_relu.using(negative_slope=0.0),
    _thresholded_relu,
    _thresholded_relu.using(threshold=-0.3, value=0.7),
    _elu,
    _elu.using(alpha=0.3),
    _elu.using(alpha=1000.0),
    _elu.using(alpha=-2.0),
    _celu_case,
    _celu_case.using(alpha=0.3),
    _celu_case.using(alpha=7.0),
    _celu_case.using(alpha=-1.7),
    Case(
        "selu",
        lambda x: mp.mpf(_SELU_SCALE) * (x if x > 0 else mp.mpf(_SELU_ALPHA) * (mp.exp(x) - 1)),
        lambda x: precise(_SELU_SCALE, x) * _elu.value(x, precise(_SELU_ALPHA, x)),
        lambda x: precise(_SELU_SCALE, x) * np.where(x > 0, 1, precise(_SELU_ALPHA, x) * np.exp(x)),
    ),
    Case(
        "gelu",
        lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2,
        lambda x: _gated(x, _normal_cdf(x)),
        lambda x: _normal_cdf(x) + finite(x) * wide.gauss(x, 0.5) / np.sqrt(2 * precise(mp.pi, x)),
        crossing=-0.7518,
    ),
    Case(
        "gelu",
        lambda x, approximate: x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mp.mpf(_CUBIC) * x**3))) / 2,
        lambda x, approximate: _gated(x, sigmoid(*_gelu_tanh_argument(x)[0])),
        _gelu_tanh_slope,
        params={"approximate": "tanh"},
        crossing=-0.7525,
    ),
    _silu,
    dataclasses.replace(_silu, name="swish"),
    _mish,
    _mish.using(threshold=5.0),
    Case("sigmoid", lambda x: 1 / (1 + mp.exp(-x)), sigmoid, sigmoid_slope),
    Case(
        "log_sigmoid", lambda x: -mp.log(1 + mp.exp(-x)), lambda x: -wide.softplus(-x), lambda x: sigmoid(-x)
    ),
    Case(
        "softsign",
        lambda x: x / (1 + abs(x)),
        lambda x: finite(x) / (1 + abs(finite(x))),
        lambda x: 1 / (1 + abs(x)) ** 2,
    ),
    _softplus_case,
    _softplus_case.using(beta=0.3),
    _softplus_case.using(beta=11.0),
    _softplus_case.using(beta=1e-3),
    _softplus_case.using(beta=-1.7),
    _softplus_case.using(beta=2.0, threshold=15.0),
    _hardtanh,
    _hardtanh.using(min=-0.3, max=2.7),
    _hardsigmoid,
    _hardsigmoid.using(slope=0.2, offset=0.4),
    Case(
        "hardswish",
        lambda x: x * min(max(x + 3, 0), 6) / 6,
        lambda x: _gated(x, np.clip(x + 3, 0, 6) / 6),
        lambda x: np.where(x >= 3, 1, _inside(x, -3, 3, (2 * x + 3) / 6)),
        crossing=-1.5,
        signed_zeros=False,
    ),
    _hardshrink,
    _hardshrink.using(threshold=1.3),
    _softshrink,
    _softshrink.using(threshold=1.3),
    Case("tanhshrink", lambda x: x - mp.tanh(x), _tanhshrink, lambda x: np.tanh(x) ** 2),
    _stanh,
    _stanh.using(scale_a=2.3, scale_b=0.7),
]
