"""Weighted minimax polynomials whose coefficients are floats of the target type."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

PRECISION = 200
_POINTS_PER_TERM = 16
_MAX_EXCHANGES = 30


class Fit(NamedTuple):
    coefficients: tuple[float, ...]
    error: float
    """The largest weighted error on the grid, evaluated exactly."""


def rounded(value: Real, dtype: np.dtype, spare_bits: int = 0) -> float:
    """The nearest `dtype` value whose last `spare_bits` bits are zero."""
    with mp.workprec(np.finfo(dtype).nmant + 1 - spare_bits):
        return float(+mp.mpf(value))


def split(value: Real, dtype: np.dtype, spare_bits: int = 0) -> tuple[float, float]:
    """(hi, lo) with the sum `value`. hi times an integer of `spare_bits` bits is exact."""
    hi = rounded(value, dtype, spare_bits)
    return hi, rounded(value - hi, dtype)


def minimax(
    f: Function,
    low: Real,
    high: Real,
    degree: int,
    dtype: np.dtype,
    *,
    weight: Function | None = None,
    leading: Sequence[float] = (),
) -> Fit:
    """The polynomial p that minimises |weight * (p - f)| on [low, high]; by default the relative error.

    Its first coefficients are `leading`. The others are rounded from the lowest up, and the rest is
    fitted again each time, which absorbs most of the rounding. `f` is never called at an end or at 0.
    """
    low, high, count = mp.mpf(low), mp.mpf(high), _POINTS_PER_TERM * (degree + 2)
    xs = [(low + high - (high - low) * mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
    rest = [f(x) for x in xs]
    weights = [abs(weight(x) if weight else 1 / y) for x, y in zip(xs, rest, strict=True)]
    coefficients: list[float] = []
    for power in range(degree + 1):
        c = leading[power] if power < len(leading) else _exchange(xs, rest, weights, degree + 1 - power)[0]
        coefficients.append(rounded(c, dtype))
        rest = [(y - coefficients[-1]) / x for x, y in zip(xs, rest, strict=True)]
        weights = [w * abs(x) for x, w in zip(xs, weights, strict=True)]
    return Fit(tuple(coefficients), float(max(abs(w * y) for w, y in zip(weights, rest, strict=True))))


def _exchange(xs: list[Real], ys: list[Real], weights: list[Real], terms: int) -> list[Real]:
    """Remez's algorithm on a grid: level the error on a reference, then move that to the error's peaks."""
    reference = [int((len(xs) - 1) * (i + 0.3) / (terms + 0.7)) for i in range(terms + 1)]
    for _ in range(_MAX_EXCHANGES):
        rows = [
            [*(xs[i] ** k for k in range(terms)), (-1) ** at / weights[i]] for at, i in enumerate(reference)
        ]
        *coefficients, level = _solve(rows, [ys[i] for i in reference])
        errors = [w * (y - _value(coefficients, x)) for x, y, w in zip(xs, ys, weights, strict=True)]
        if max(map(abs, errors)) <= 1.01 * abs(level):
            break
        reference = _peaks(errors, terms + 1)
    return coefficients


def _value(coefficients: Sequence[Real], x: Real) -> Real:
    total = coefficients[-1]
    for c in coefficients[-2::-1]:
        total = total * x + c
    return total


def _solve(rows: list[list[Real]], right: list[Real]) -> list[Real]:
    # Columns of high powers on a short interval are tiny, which mpmath would take for a singular matrix.
    with mp.workprec(2 * PRECISION):
        return list(mp.lu_solve(mp.matrix(rows), mp.matrix(right)))


def _peaks(errors: list[Real], count: int) -> list[int]:
    """The positions of `count` large errors of alternating sign, the largest among them."""

    def size(i: int) -> Real:
        return abs(errors[i])

    peaks = [max(run, key=size) for _, run in groupby(range(len(errors)), lambda i: errors[i] > 0)]
    while len(peaks) > count:
        at = peaks.index(min(peaks, key=size))
        if 0 < at < len(peaks) - 1 and len(peaks) > count + 1:
            # An inner peak goes with a neighbour, so that the signs still alternate.
            first = at - (size(peaks[at - 1]) < size(peaks[at + 1]))
            del peaks[first : first + 2]
        else:
            peaks.pop(0 if size(peaks[0]) < size(peaks[-1]) else -1)
    return peaks
