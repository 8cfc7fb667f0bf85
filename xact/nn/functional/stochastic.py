"""Functions that draw random numbers. A gradient uses the same noise as the value that came with it."""

from typing import Any

from xact.api.transforms import vjp
from xact.dispatch.public import spellings, target_of
from xact.dispatch.tracer import Tracer
from xact.nn.functional import checks, kernels
from xact.nn.functional.checks import Vjp, vjp_rule_of
from xact.nn.functional.stream import noise_like
from xact.typing import Array

__all__ = ["dropout", "gumbel_softmax", "rrelu"]


def _dropout_operands(x: Any, p: float, training: bool, rng: Any) -> dict[str, Any]:
    p = checks.probability("dropout", p)
    if checks.flag("dropout", "training", training) and p > 0:
        return {"noise": noise_like("dropout", x, rng), "p": p, "scale": 0.0 if p == 1 else 1 / (1 - p)}
    if not isinstance(x, Tracer):
        checks.float_type("dropout", checks.library_holding("dropout", x), x)
    return {"noise": None, "p": 0.0, "scale": 1.0}


@spellings
def dropout(
    x: Array,
    p: float = 0.5,
    *,
    training: bool = True,
    rng: Any = None,
    inplace: bool = False,
    out: Array | None = None,
) -> Array:
    """Zero each value with probability `p`, and scale the others by 1 / (1 - p).

    Without `training`, or if `p` is 0, the result is `x` itself. `rng` is a seed, or a generator or key of
    `x`'s library; the same seed or key gives the same mask.
    """
    out = target_of("dropout", x, out, inplace)
    operands = _dropout_operands(x, p, training, rng)
    if operands["noise"] is None and (out is None or inplace):
        return x
    return kernels.dropout(x, **operands, out=out)


@vjp_rule_of(dropout)
def _dropout_vjp(x: Any, p: float = 0.5, *, training: bool = True, rng: Any = None) -> Vjp:
    return vjp(kernels.dropout, x, **_dropout_operands(x, p, training, rng))


def _rrelu_operands(x: Any, lower: Any, upper: Any, training: bool, rng: Any) -> dict[str, Any]:
    if not isinstance(lower, Tracer) and not isinstance(upper, Tracer):
        lower, upper = checks.slope_range("rrelu", lower, upper)
    if checks.flag("rrelu", "training", training):
        return {"noise": noise_like("rrelu", x, rng), "lower": lower, "upper": upper}
    mean = (lower + upper) / 2
    return {"noise": None, "lower": mean, "upper": mean}


@spellings
def rrelu(
    x: Array,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    rng: Any = None,
    inplace: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """`leaky_relu` with a slope drawn from [lower, upper], or, unless `training`, the mean."""
    out = target_of("rrelu", x, out, inplace)
    return kernels.rrelu(x, **_rrelu_operands(x, lower, upper, training, rng), out=out)


@vjp_rule_of(rrelu)
def _rrelu_vjp(
    x: Any, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, rng: Any = None
) -> Vjp:
    return vjp(kernels.rrelu, x, **_rrelu_operands(x, lower, upper, training, rng))


def _gumbel_operands(x: Any, temperature: float, hard: bool, axis: int, rng: Any) -> dict[str, Any]:
    caller = "gumbel_softmax"
    if not checks.real(caller, "temperature", temperature) > 0:
        raise ValueError(f"{caller}: temperature must be positive, not {temperature}")
    return {
        "temperature": float(temperature),
        "hard": checks.flag(caller, "hard", hard),
        "axis": checks.integer(caller, "axis", axis),
        "noise": noise_like(caller, x, rng),
    }


@spellings
def gumbel_softmax(
    x: Array,
    temperature: float = 1.0,
    hard: bool = False,
    axis: int = -1,
    rng: Any = None,
    *,
    out: Array | None = None,
) -> Array:
    """softmax((x + g) / temperature) along `axis`, where g is Gumbel noise.

    With `hard` the result is one-hot, a sample of the distribution softmax(x), and has the gradient of
    the soft one.
    """
    return kernels.gumbel_softmax(x, **_gumbel_operands(x, temperature, hard, axis, rng), out=out)


@vjp_rule_of(gumbel_softmax)
def _gumbel_vjp(x: Any, temperature: float = 1.0, hard: bool = False, axis: int = -1, rng: Any = None) -> Vjp:
    return vjp(kernels.gumbel_softmax, x, **_gumbel_operands(x, temperature, hard, axis, rng))
