"""The Layers of the elementwise activations."""

from xact.nn import functional as F
from xact.nn.settings import Unary, check_by_tracing, layer_of

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "Mish",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class Activation(Unary):
    def __post_init__(self) -> None:
        check_by_tracing(self, lambda x: type(self)._function(x, **self._params()))


@layer_of(F.relu)
class ReLU(Activation):
    """max(x, 0)."""

    inplace: bool = False
    _always_shows_inplace = True


@layer_of(F.relu6)
class ReLU6(Activation):
    """min(max(x, 0), 6)."""

    inplace: bool = False


@layer_of(F.leaky_relu)
class LeakyReLU(Activation):
    """x if x > 0, else negative_slope * x."""

    negative_slope: float = 0.01
    inplace: bool = False
    _always_shows_inplace = True


@layer_of(F.thresholded_relu)
class ThresholdedReLU(Activation):
    """x if x > threshold, else value."""

    threshold: float = 1.0
    value: float = 0.0
    inplace: bool = False


@layer_of(F.elu)
class ELU(Activation):
    """x if x > 0, else alpha * (exp(x) - 1)."""

    alpha: float = 1.0
    inplace: bool = False


@layer_of(F.celu)
class CELU(Activation):
    """x if x > 0, else alpha * (exp(x / alpha) - 1)."""

    alpha: float = 1.0
    inplace: bool = False


@layer_of(F.selu)
class SELU(Activation):
    """ELU with the scale and alpha that make a network self-normalising."""

    inplace: bool = False


@layer_of(F.gelu)
class GELU(Activation):
    """x times the normal distribution function of x, or with `approximate` its tanh form."""

    approximate: bool | str = False
    inplace: bool = False


@layer_of(F.silu)
class SiLU(Activation):
    """x * sigmoid(x)."""

    inplace: bool = False


Silu = SiLU


@layer_of(F.swish)
class Swish(Activation):
    """x * sigmoid(x), as `SiLU`."""

    inplace: bool = False


@layer_of(F.mish)
class Mish(Activation):
    """x * tanh(softplus(x))."""

    threshold: float | None = None
    inplace: bool = False


@layer_of(F.sigmoid)
class Sigmoid(Activation):
    """1 / (1 + exp(-x))."""

    inplace: bool = False


@layer_of(F.log_sigmoid)
class LogSigmoid(Activation):
    """log(sigmoid(x))."""

    inplace: bool = False


@layer_of(F.tanh)
class Tanh(Activation):
    """The hyperbolic tangent."""

    inplace: bool = False


@layer_of(F.softsign)
class Softsign(Activation):
    """x / (1 + abs(x))."""

    inplace: bool = False


@layer_of(F.softplus)
class Softplus(Activation):
    """log(1 + exp(beta * x)) / beta."""

    beta: float = 1.0
    threshold: float | None = None
    inplace: bool = False


@layer_of(F.hardtanh)
class Hardtanh(Activation):
    """x, clipped to [min, max]."""

    min: float = -1.0
    max: float = 1.0
    inplace: bool = False


@layer_of(F.hardsigmoid)
class Hardsigmoid(Activation):
    """slope * x + offset, clipped to [0, 1]."""

    slope: float = 1 / 6
    offset: float = 0.5
    inplace: bool = False


@layer_of(F.hardswish)
class Hardswish(Activation):
    """x * hardsigmoid(x)."""

    inplace: bool = False


@layer_of(F.hardshrink)
class Hardshrink(Activation):
    """x if abs(x) > threshold, else 0."""

    threshold: float = 0.5
    inplace: bool = False


@layer_of(F.softshrink)
class Softshrink(Activation):
    """x moved toward 0 by `threshold`, or 0 if it is nearer than that."""

    threshold: float = 0.5
    inplace: bool = False


@layer_of(F.tanhshrink)
class Tanhshrink(Activation):
    """x - tanh(x)."""

    inplace: bool = False
