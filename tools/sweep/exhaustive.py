"""All 2**32 float32 inputs of a one-argument function.

xact runs on every input, and every result is compared. The saving is in the reference: over a block of
4096 neighbouring floats most functions are a cubic to within a tiny part of an ULP. So each block is first
screened against the cubic through four reference values, if five more confirm it. The reference itself
is evaluated all over a block that is not confirmed, that may break the bound, or that may hold a new worst.
"""

from collections.abc import Callable
from typing import Any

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
_FIT = np.linalg.inv(np.vander(_NODES / _BLOCK, increasing=True))
_AT_CHECKS = np.vander(_CHECKS / _BLOCK, 4, increasing=True)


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
    bound = max(case.bound(FLOAT32), 0.5)  # a result that should be exact cannot be off by less
    order = np.argsort(-screened, kind="stable")
    for at in range(0, order.size, _BLOCKS_IN_CACHE):
        blocks = order[at : at + _BLOCKS_IN_CACHE]
        may_break_bound = worst[0] <= bound < screened[blocks[0]] + SLACK
        if screened[blocks[0]] <= worst[0] + SLACK and not may_break_bound:
            break
        positive = (starts[blocks, None] + _STEPS).view(FLOAT32).ravel()
        true = case.reference(positive)
        mirrored = case.parity * true if case.parity else case.reference(-positive)
        for x, expected in ((positive, true), (-positive, mirrored)):
            if _largest_error(case.call(x), expected, case.floor, case.signed_zeros) > worst[0]:
                errors = case.errors(x)
                worst = max(worst, (float(errors.max()), x[errors.argmax()]), key=lambda pair: pair[0])
    return worst


def _screen(case: Case, starts: np.ndarray) -> np.ndarray:
    """Each block's largest error to within `SLACK`, or infinity where only the full reference can tell."""
    probes = (starts + np.concatenate([_NODES, _CHECKS])[:, None]).view(FLOAT32)
    true = case.reference(probes.ravel()).reshape(probes.shape)
    with np.errstate(all="ignore"):
        cubics = _FIT @ (true[:4] - true[0])
        cubics[0] = true[0]
        deviation, extremes = _run(case, starts, cubics)
        unit = spacing(np.maximum(abs(true).min(axis=0), case.floor), np.finfo(FLOAT32))
        is_confirmed = (
            (abs(_AT_CHECKS @ cubics - true[4:]) <= unit * SLACK / 4).all(axis=0)
            & ((true >= 0).all(axis=0) | (true <= 0).all(axis=0))
            & np.isfinite(deviation)
        )
        if case.signed_zeros:
            is_confirmed &= _have_one_sign(np.vstack([true, extremes]))
        all_nan = np.isnan(true).all(axis=0) & np.isnan(extremes).all(axis=0) & _have_one_sign(extremes)
        all_overflow = np.isinf(extremes).all(axis=0) & _have_one_sign(extremes)
        all_overflow &= (np.sign(extremes[0]) * true >= 2.0**128).all(axis=0)
        return np.where(all_nan | all_overflow, 0, np.where(is_confirmed, deviation / unit, np.inf))


def _have_one_sign(columns: np.ndarray) -> np.ndarray:
    return (np.signbit(columns) == np.signbit(columns[0])).all(axis=0)


def _run(case: Case, starts: np.ndarray, cubics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each block's largest distance from its cubic, and its results with the least and greatest bits."""
    deviation, extremes = np.empty(starts.size, np.uint64), np.empty((2, starts.size), np.uint32)
    bits = np.arange(_BLOCKS_IN_CACHE * _BLOCK, dtype=np.uint32) + starts[0]
    x, y = bits.view(FLOAT32), np.empty(bits.size, FLOAT32)
    for first in range(0, starts.size, _BLOCKS_IN_CACHE):
        case.call(x, out=y)
        _compare_with_cubics(y, cubics, first, deviation, extremes)
        bits += np.uint32(bits.size)
    return deviation.view(np.float64), extremes.view(FLOAT32)


# Both loops take their maxima on the bits, which vectorises and puts NaN above everything.


@numba.njit(fastmath={"contract"})  # type: ignore[untyped-decorator]
def _compare_with_cubics(y: Any, cubics: Any, first: int, deviation: Any, extremes: Any) -> None:
    for block in range(_BLOCKS_IN_CACHE):
        c0, c1, c2, c3 = cubics[:, first + block]
        results = y[block * _BLOCK : (block + 1) * _BLOCK]
        largest, lowest, highest = np.uint64(0), np.uint32(2**32 - 1), np.uint32(0)
        for step in range(_BLOCK):
            t, bits = step * (1 / _BLOCK), np.float32(results[step]).view(np.uint32)
            distance = abs(results[step] - (c0 + t * (c1 + t * (c2 + t * c3))))
            largest = max(largest, np.float64(distance).view(np.uint64))
            lowest, highest = min(lowest, bits), max(highest, bits)
        deviation[first + block] = largest
        extremes[:, first + block] = lowest, highest


@numba.njit  # type: ignore[untyped-decorator]
def _largest_error(y: Any, true: Any, floor: float, signed_zeros: bool) -> Any:
    """A fast upper bound on the largest `ulp_error`, which for ordinary results equals it."""
    largest, least = np.uint64(0), np.float64(max(floor, 2.0**-126)).view(np.int64)
    for at in range(y.size):
        got, want = np.float64(y[at]), np.float64(true[at])
        exponent = np.minimum(np.maximum(np.float64(abs(want)).view(np.int64), least) >> 52, 1023 + 127)
        error = abs(got - want) * np.int64((2046 + 23 - exponent) << 52).view(np.float64)
        error = np.float64(0) if (got == want) | ((got != got) & (want != want)) else error
        error = (
            np.float64(np.inf)
            if signed_zeros & (got == 0) & (got.view(np.int64) ^ want.view(np.int64) < 0)
            else error
        )
        largest = max(largest, np.float64(error).view(np.uint64))
    return np.uint64(min(largest, np.float64(np.inf).view(np.uint64))).view(np.float64)
