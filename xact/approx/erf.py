"""The error function, in kernels and on any library."""

from xact.approx.coefficients.gaussian import ERF_KNEE, ERF_NEAR, ERF_PIECES, ERF_STEP, ERFC_SCALED
from xact.approx.polynomial import for_type, nearest_integer, piecewise, polynomial
from xact.graph.node import Node
from xact.graph.primitives import at_most, copysign, fma, library_call, rint, where, with_sign_of


def erf(x: Node) -> Node:
    """erf(a) = min(a, knee) + piece(a - c), for a = |x| and c the nearest of even steps from 0.

    The pieces are small beside the result, which hides their rounding. The last ends at 1.
    """
    step, pieces = ERF_STEP[x.dtype], ERF_PIECES[x.dtype]
    a = at_most(abs(x), (len(pieces) - 0.51) * step)
    j, index = nearest_integer(a, 1 / step)
    return with_sign_of(x, at_most(a, ERF_KNEE[x.dtype]) + piecewise(fma(j, -step, a), index, pieces))


def portable_erfc(x: Node) -> Node:
    """erfc(a) = exp(-a**2) * scaled(t) / (1 + 2 a), for a = |x| and t = (a - 3) / (a + 3)."""
    a = at_most(abs(x), 30)
    scaled = polynomial((a - 3) / (a + 3), for_type(ERFC_SCALED, x.dtype)) / (1 + 2 * a)
    short = rint(a * 64) * (1 / 64)  # its square is exact
    tail = scaled * library_call("exp", (short - a) * (short + a)) * library_call("exp", -short * short)
    return where(abs(x) < 0.25, 1 - _near_zero(x), where(x < 0, 2 - tail, tail))


def portable_erf(x: Node) -> Node:
    return where(abs(x) < 1, _near_zero(x), copysign(1 - portable_erfc(abs(x)), x))


def _near_zero(x: Node) -> Node:
    return fma(x, polynomial(x * x, for_type(ERF_NEAR, x.dtype)), x)
