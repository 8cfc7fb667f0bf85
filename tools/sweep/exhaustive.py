"""All 2**32 float32 inputs of a one-argument function.

xact runs on every input, and every result is compared. The saving is in the reference: over a block of
4096 neighbouring floats most functions are a cubic to within a tiny part of an ULP. So each block is first
screened against the cubic through four reference values, if five more confirm it. The reference itself
is evaluated all over a block that is not confirmed, that may break the bound, or that may hold a new worst.
"""

from collections.abc import Callable

import numba
import numpy as np

from tools.references import Case
from xact.dtypes import FLOAT32
from xact.testing.ulp import spacing

BINADES = 256
SLACK = 2.0**-10
"""The error in ULP that the cubic is allowed. The true worst is at most twice this above the reported one."""

_BLOCK, _BLOCKS_IN_CACHE, _BINADE = 4096, 16, 2**23
_SIGN = np.uint32(2**31)
_STEPS = np.arange(_BLOCK, dtype=np.uint32)
_NODES = np.array([0, 1023, 3072, 4095], np.uint32)
_CHECKS = np.array([1, 389, 2046, 3701, 4094], np.uint32)
_FIT = np.linalg.inv(np.vander(_NODES / _BLOCK, increasing=True)).T
_AT_CHECKS = np.vander(_CHECKS / _BLOCK, 4, increasing=True).T


def worst_of_all(case: Case, advance: Callable[[], object] = lambda: None) -> tuple[float, np.float32]:
    """The largest error in ULP and its input. `advance` is called `BINADES` times."""
    worst = -1.0, np.float32(0)
    # Starting near 1, where errors tend to be largest, leaves the fewest blocks that may hold a new worst.
    for binade in sorted(range(BINADES), key=lambda exponent: abs(exponent - 127)):
        worst = worst_of_binade(case, binade, worst)
        advance()
    return worst


def worst_of_binade(case: Case, binade: int, worst: tuple[float, np.float32]) -> tuple[float, np.float32]:
    """`worst`, or a larger error among the inputs of either sign whose exponent field is `binade`."""
    starts = np.arange(binade * _BINADE, (binade + 1) * _BINADE, _BLOCK).astype(np.uint32)
    screened = np.maximum(_screen(case, starts), _screen(case, starts | _SIGN))
    limit = max(case.bound(FLOAT32), 0.5) - SLACK
    order = np.argsort(-screened, kind="stable")
    for at in range(0, order.size, _BLOCKS_IN_CACHE):
        blocks = order[at : at + _BLOCKS_IN_CACHE]
        if screened[blocks[0]] <= (
            worst[0] + SLACK if worst[0] > limit + SLACK else min(worst[0] + SLACK, limit)
        ):
            break
        positive = (starts[blocks, None] + _STEPS).view(FLOAT32).ravel()
        true = case.reference(positive)
        mirrored = case.parity * true if case.parity else case.reference(-positive)
        for x, expected in ((positive, true), (-positive, mirrored)):
            if (
                _largest_error(case.call(x), np.array(expected, np.float64), case.floor, case.signed_zeros)
                > worst[0]
            ):
                errors = case.errors(x)
                worst = max(worst, (float(errors.max()), x[errors.argmax()]), key=lambda pair: pair[0])
    return worst


def _screen(case: Case, starts: np.ndarray) -> np.ndarray:
    """Each block's largest error to within `SLACK`, or infinity where only the full reference can tell."""
    probes = (starts[:, None] + np.concatenate([_NODES, _CHECKS])).view(FLOAT32)
    true = case.reference(probes.ravel()).reshape(probes.shape)
    with np.errstate(all="ignore"):
        cubics = (true[:, :4] - true[:, :1]) @ _FIT
        cubics[:, 0] = true[:, 0]
        deviation, (lowest, highest) = _run(case, starts, cubics)
        unit = spacing(np.maximum(abs(true).min(axis=1), case.floor), np.finfo(FLOAT32))
        is_cubic = abs(cubics @ _AT_CHECKS - true[:, 4:]).max(axis=1) <= unit * SLACK / 4
        signs = np.signbit(np.column_stack([true, lowest, highest]))
        is_cubic &= (signs[:, 1 : None if case.signed_zeros else -2] == signs[:, :1]).all(axis=1) | (
            not case.signed_zeros and ~true.any(axis=1)
        )
        errors = np.where(is_cubic & np.isfinite(deviation), deviation / unit, np.inf)
        errors[
            np.isnan(true).all(axis=1) & np.isnan(lowest) & np.isnan(highest) & (signs[:, -1] == signs[:, -2])
        ] = 0
        for side in (np.inf, -np.inf):
            errors[(np.sign(side) * true >= 2.0**128).all(axis=1) & (lowest == side) & (highest == side)] = 0
    return errors


def _run(case: Case, starts: np.ndarray, cubics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each block, xact's largest distance from its cubic, and its results with the least and most bits."""
    deviation, extremes = np.empty(starts.size, np.uint64), np.empty((2, starts.size), np.uint32)
    bits = np.arange(_BLOCKS_IN_CACHE * _BLOCK, dtype=np.uint32) + starts[0]
    x, y = bits.view(FLOAT32), np.empty(bits.size, FLOAT32)
    for first in range(0, starts.size, _BLOCKS_IN_CACHE):
        case.call(x, out=y)
        _compare_with_cubics(y, cubics, first, deviation, extremes)
        bits += np.uint32(bits.size)
    return deviation.view(np.float64), extremes.view(FLOAT32)


# Both loops take their maxima on the bits, which vectorises and puts NaN above everything.


@numba.njit(fastmath={"contract"})
def _compare_with_cubics(y, cubics, first, deviation, extremes):  # type: ignore[no-untyped-def]
    for block in range(_BLOCKS_IN_CACHE):
        c0, c1, c2, c3 = cubics[first + block]
        results = y[block * _BLOCK : (block + 1) * _BLOCK]
        largest, lowest, highest = np.uint64(0), np.uint32(2**32 - 1), np.uint32(0)
        for step in range(_BLOCK):
            t, bits = step * (1 / _BLOCK), np.float32(results[step]).view(np.uint32)
            distance = abs(results[step] - (c0 + t * (c1 + t * (c2 + t * c3))))
            largest = max(largest, np.float64(distance).view(np.uint64))
            lowest, highest = min(lowest, bits), max(highest, bits)
        deviation[first + block], extremes[0, first + block], extremes[1, first + block] = (
            largest,
            lowest,
            highest,
        )


@numba.njit(error_model="numpy")
def _largest_error(y, true, floor, signed_zeros):  # type: ignore[no-untyped-def]
    """At least the largest `ulp_error`, and equal to it unless something overflows."""
    largest, least = np.uint64(0), np.float64(max(floor, 2.0**-126)).view(np.int64)
    for at in range(y.size):
        got, want = np.float64(y[at]), np.float64(true[at])
        exponent = min(max(np.float64(abs(want)).view(np.int64), least) >> 52, 1023 + 127)
        error = abs(got - want) * np.int64((2046 + 23 - exponent) << 52).view(np.float64)
        error = 0.0 if (got == want) | ((got != got) & (want != want)) else error
        error = (
            np.inf if signed_zeros & (got == 0) & (got.view(np.int64) ^ want.view(np.int64) < 0) else error
        )
        largest = max(largest, np.float64(error).view(np.uint64))
    return np.uint64(min(largest, np.float64(np.inf).view(np.uint64))).view(np.float64)
