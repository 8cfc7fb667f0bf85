"""Activations with an exponential tail: the ELU and softplus families, and tanhshrink."""

from xact.approx import logistic, pair
from xact.approx.coefficients.logistic import SHRINK, SHRINK_END
from xact.approx.exp import NEGLIGIBLE
from xact.approx.polynomial import for_type, polynomial
from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import at_most, cast, copysign, fma, rarely, where
from xact.ops.activations.ordering import exceeds, imaginary_part
from xact.ops.damped import is_complex, leftward, real_part, times_exp
from xact.ops.exponential import exp, expm1, log, log1p
from xact.ops.special import logistic_from, sigmoid, tanh

__all__ = ["celu", "elu", "log_sigmoid", "selu", "softplus", "softplus_with_cutoff", "tanhshrink"]

# The scale and scale * alpha that keep the mean at 0 and the variance at 1.
_SELU_SCALE = 1.0507009873554805
_SELU_DEPTH = 1.7580993408473768

elu = Op(
    "elu",
    logistic.elu,
    portable=lambda x, alpha: logistic.bent_below_zero(x, alpha * expm1(x), alpha),
    derivative=lambda x, alpha: where(x > 0, 1, times_exp(alpha, at_most(x, 0))),
    ulp=4,
)
selu = Op(
    "selu",
    lambda x: where(x < 0, elu(x, _SELU_DEPTH), x * _SELU_SCALE),
    derivative=lambda x: where(x > 0, _SELU_SCALE, times_exp(_SELU_DEPTH, at_most(x, 0))),
    ulp=4,
)
celu = Op(
    "celu",
    logistic.celu,
    portable=lambda x, alpha: where(x < 0, alpha * expm1(x / alpha), x),
    derivative=lambda x, alpha: where(x > 0, 1, times_exp(1, *pair.divide(at_most(x, 0), alpha))),
    ulp=4,
)


def _unit_softplus(x: Node) -> Node:
    if not is_complex(x):
        return where(x < 0, 0, x) + log1p(exp(leftward(x)))
    # Only the real part leaves the logarithm, whose principal value wraps the imaginary part.
    real, turn = cast(real_part(x), x.dtype), cast(imaginary_part(x), x.dtype) * 1j
    return where(real_part(x) > NEGLIGIBLE, real + log(exp(turn)), log1p(exp(x)))


def _softplus(x: Node, beta: Node) -> Node:
    if is_complex(x):
        return _unit_softplus(beta * x) / beta
    return where(beta * x < 0, 0, x) + log1p(exp(leftward(beta * x))) / beta


def _softplus_slope(x: Node, beta: Node) -> Node:
    if is_complex(x):
        return sigmoid(beta * x)
    y = pair.two_product(beta, x)
    general = logistic_from(y.hi, times_exp(1, leftward(y.hi), leftward(y.lo, like=y.hi)))
    return rarely(beta != 1, general, sigmoid(y.hi))


softplus = Op(
    "softplus", logistic.softplus, portable=_softplus, derivative=_softplus_slope, accepts="fc", ulp=4
)
softplus_with_cutoff = Op(
    "softplus_with_cutoff",
    lambda x, beta, threshold: where(exceeds(beta * x, threshold), x, softplus(x, beta)),
    accepts="fc",
    ulp=4,
)
log_sigmoid = Op(
    "log_sigmoid",
    lambda x: -logistic.unit_softplus(-x),
    portable=lambda x: -_unit_softplus(-x),
    derivative=lambda x: sigmoid(-x),
    accepts="fc",
    ulp=4,
)


def _tanhshrink(x: Node) -> Node:
    """x**3 / shrink(x**2) near 0, where x - tanh(x) cancels; further out (|x| - 1) + 2 sigmoid(-2 |x|)."""
    a = abs(x)
    z = pair.two_product(a, a)
    near = fma(a, z.hi, a * z.lo) / polynomial(z.hi, for_type(SHRINK, x.dtype))
    return copysign(where(a < for_type(SHRINK_END, x.dtype), near, fma(2, sigmoid(-2 * a), a - 1)), x)


tanhshrink = Op("tanhshrink", _tanhshrink, derivative=lambda x: tanh(x) * tanh(x), ulp=4)
