"""The hypotenuse, logarithms to other bases, and the logarithm of a sum of exponentials."""

import math
from collections.abc import Sequence

import numpy as np

from xact.approx.coefficients.power import LOG2_E, LOG10_2, LOG10_E
from xact.approx.exp import exp
from xact.approx.log import log, log1p_of_fraction, log_less_linear
from xact.graph.node import Node, constant
from xact.graph.primitives import at_least, fma, sqrt, where


def _scaled_log(f: Node, factor: Sequence[float]) -> Node:
    """log(1 + f) times a two-term factor."""
    hi, lo = factor
    return fma(f, hi, fma(log_less_linear(f), hi, f * lo))


def log2(x: Node) -> Node:
    return log(x, lambda f, k: k + _scaled_log(f, LOG2_E[x.dtype]))


def log10(x: Node) -> Node:
    hi, lo = LOG10_2[x.dtype]
    return log(x, lambda f, k: fma(k, hi, fma(k, lo, _scaled_log(f, LOG10_E[x.dtype]))))


def hypot(a: Node, b: Node) -> Node:
    """A power of two moves extreme operands to where their squares are normal numbers."""
    reach = np.finfo(a.dtype).maxexp
    limit, step = 2.0 ** (2 * reach // 5), 2.0 ** (3 * reach // 4)
    size = abs(a) + abs(b)

    def factor(for_large: float) -> Node:
        return where(size > limit, for_large, where(size < 1 / limit, constant(1 / for_large, a.dtype), 1))

    x, y = a * factor(1 / step), b * factor(1 / step)
    is_infinite = (abs(a) == math.inf) | (abs(b) == math.inf)
    return where(is_infinite, math.inf, sqrt(fma(x, x, y * y)) * factor(step))


def logaddexp(a: Node, b: Node) -> Node:
    """max(a, b) + log(1 + exp(-|a - b|))."""
    return at_least(a, b) + log1p_of_fraction(exp(where(a == b, 0, -abs(a - b))))
