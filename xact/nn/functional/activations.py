"""The elementwise activations."""

from xact import ops
from xact.api.special import sigmoid, tanh, tanh_
from xact.dispatch.public import kernel, kernel_told_inplace, spellings
from xact.dispatch.tracer import apply, require
from xact.typing import Array

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "logsigmoid",
    "mish",
    "relu",
    "relu6",
    "relu_",
    "selu",
    "sigmoid",
    "silu",
    "softplus",
    "softshrink",
    "softsign",
    "swish",
    "tanh",
    "tanh_",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]


def _check_order(low: float, high: float) -> None:
    if low > high:
        raise ValueError(f"min must not exceed max, but {low} > {high}")


def _check_shrink(threshold: float) -> None:
    if threshold < 0:
        raise ValueError(f"threshold must not be negative, but is {threshold}")


def _check_divisor(alpha: float) -> None:
    if alpha == 0:
        raise ZeroDivisionError("alpha must not be 0")


def _check_depth(alpha: float) -> None:
    if alpha < 0:
        raise ValueError(f"alpha must not be negative in place, but is {alpha}")


@kernel
def relu(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """max(x, 0)."""
    return apply(ops.relu, x)


@kernel
def relu6(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """min(max(x, 0), 6)."""
    return apply(ops.relu6, x)


@kernel
def leaky_relu(
    x: Array, /, negative_slope: float = 0.01, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """x where it is positive, else negative_slope * x."""
    return apply(ops.leaky_relu, x, negative_slope)


@kernel
def thresholded_relu(
    x: Array,
    /,
    threshold: float = 1.0,
    value: float = 0.0,
    inplace: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """x where it exceeds `threshold`, else `value`."""
    return apply(ops.thresholded_relu, x, threshold, value)


@kernel_told_inplace
def elu(x: Array, /, alpha: float = 1.0, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x where it is positive, else alpha * (exp(x) - 1). In place, alpha must not be negative."""
    if inplace:
        require(_check_depth, alpha)
    return apply(ops.elu, x, alpha)


@kernel
def celu(x: Array, /, alpha: float = 1.0, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x where it is positive, else alpha * (exp(x / alpha) - 1). alpha must not be 0."""
    require(_check_divisor, alpha)
    return apply(ops.celu, x, alpha)


@kernel
def selu(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """1.0507... * elu(x, alpha=1.6732...), which keeps a mean of 0 and a variance of 1."""
    return apply(ops.selu, x)


@kernel
def gelu(
    x: Array, /, approximate: bool | str = False, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """x * (1 + erf(x / sqrt(2))) / 2.

    With `approximate` True or "tanh": x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2.
    """
    if not isinstance(approximate, bool | str):
        raise TypeError('approximate must be a bool, "none" or "tanh"')
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f'approximate must be a bool, "none" or "tanh", not {approximate!r}')
    return apply(ops.gelu_tanh if approximate in (True, "tanh") else ops.gelu, x)


@kernel
def silu(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x * sigmoid(x)."""
    return apply(ops.silu, x)


@kernel
def swish(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x * sigmoid(x), the same as `silu`."""
    return apply(ops.silu, x)


@kernel
def mish(
    x: Array, /, threshold: float | None = None, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """x * tanh(softplus(x)).

    With a `threshold`, softplus(x) is taken as x above it, and as exp(x) below its negative.
    """
    return apply(ops.mish, x) if threshold is None else apply(ops.mish_with_cutoff, x, threshold)


@kernel
def log_sigmoid(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """log(sigmoid(x))."""
    return apply(ops.log_sigmoid, x)


logsigmoid = log_sigmoid


@kernel
def softsign(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x / (1 + |x|)."""
    return apply(ops.softsign, x)


@kernel
def softplus(
    x: Array,
    /,
    beta: float = 1.0,
    threshold: float | None = None,
    inplace: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """log(1 + exp(beta * x)) / beta. With a `threshold`, it is x where beta * x exceeds that."""
    if threshold is None:
        return apply(ops.softplus, x, beta)
    return apply(ops.softplus_with_cutoff, x, beta, threshold)


@kernel
def hardtanh(
    x: Array, /, min: float = -1.0, max: float = 1.0, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """x, held between `min` and `max`."""
    require(_check_order, min, max)
    return apply(ops.hardtanh, x, min, max)


@kernel
def hardsigmoid(
    x: Array, /, slope: float = 1 / 6, offset: float = 0.5, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """slope * x + offset, held between 0 and 1."""
    return apply(ops.hardsigmoid, x, slope, offset)


@kernel
def hardswish(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x * relu6(x + 3) / 6."""
    return apply(ops.hardswish, x)


@kernel
def hardshrink(
    x: Array, /, threshold: float = 0.5, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """0 where |x| <= threshold, else x."""
    return apply(ops.hardshrink, x, threshold)


@kernel
def softshrink(
    x: Array, /, threshold: float = 0.5, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """0 where |x| <= threshold, else x moved toward 0 by `threshold`, which must not be negative."""
    require(_check_shrink, threshold)
    return apply(ops.softshrink, x, threshold)


@kernel
def tanhshrink(x: Array, /, inplace: bool = False, *, out: Array | None = None) -> Array:
    """x - tanh(x)."""
    return apply(ops.tanhshrink, x)


@spellings
def relu_(x: Array) -> Array:
    """`relu` in place."""
    return relu(x, inplace=True)


@spellings
def leaky_relu_(x: Array, negative_slope: float = 0.01) -> Array:
    """`leaky_relu` in place."""
    return leaky_relu(x, negative_slope, inplace=True)


@spellings
def thresholded_relu_(x: Array, threshold: float = 1.0, value: float = 0.0) -> Array:
    """`thresholded_relu` in place."""
    return thresholded_relu(x, threshold, value, inplace=True)


@spellings
def elu_(x: Array, alpha: float = 1.0) -> Array:
    """`elu` in place. alpha must not be negative."""
    return elu(x, alpha, inplace=True)


@spellings
def hardtanh_(x: Array, min: float = -1.0, max: float = 1.0) -> Array:
    """`hardtanh` in place."""
    return hardtanh(x, min, max, inplace=True)
