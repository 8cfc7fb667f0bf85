"""Seeded inputs, aimed at where functions go wrong: zeros, thresholds, tails and the ends of the format."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np

from tools.references.case import Case
from xact.dtypes import HALVES, compute_type, unsigned_type
from xact.testing import edge_values

_LANDMARKS = (0.25, 0.5, np.log(2), 0.5**0.5, 0.7518, 1, 1.1924, 1.2785, 2**0.5, 1.5, 2, 3, 4, 6, 7.5)


def is_exhaustive(case: Case, dtype: np.dtype) -> bool:
    """Whether `inputs` returns every input there is."""
    return dtype in HALVES and case.operands == 1


def inputs(case: Case, dtype: np.dtype, count: int, seed: int = 0) -> list[np.ndarray]:
    """An array for each operand: about `count` values, or all of them for one operand of a half type."""
    if is_exhaustive(case, dtype):
        return [np.arange(2**16, dtype=np.uint16).view(dtype)]
    if case.operands == 2:
        return list(_pairs(dtype, count, seed))
    common, rng = _singles(dtype, count, seed), np.random.default_rng(seed)
    scales = [abs(float(value)) for value in case.settings(dtype).values() if isinstance(value, np.floating)]
    scales = [scale for scale in scales if scale not in (0, 1)]
    if not scales:
        return [common]
    with np.errstate(all="ignore"):
        stretched = rng.choice(common, count // 8) * rng.choice(scales, count // 8) ** _signs(rng, count // 8)
        return [np.concatenate([common, _near(rng, scales, dtype, count // 16), stretched]).astype(dtype)]


def _signs(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.choice([-1.0, 1.0], count)


def _near(rng: np.random.Generator, centres: Sequence[float], dtype: np.dtype, count: int) -> np.ndarray:
    """On both sides of each centre and of its negative, at every distance down to none."""
    offsets = _signs(rng, count) * 2 ** -rng.uniform(1, ml_dtypes.finfo(dtype).nmant + 4, count)
    return _signs(rng, count) * rng.choice(centres, count) * (1 + offsets)


def _log_range(dtype: np.dtype) -> np.ndarray:
    """The arguments at which exp overflows, turns subnormal and underflows."""
    info = ml_dtypes.finfo(dtype)
    return abs(np.log([float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)]))


@lru_cache(maxsize=4)
def _singles(dtype: np.dtype, count: int, seed: int) -> np.ndarray:
    rng, n, ends = np.random.default_rng(seed), count // 8, _log_range(compute_type(dtype))
    tails = [*ends, *ends / 2, *np.sqrt(ends), *np.sqrt(2 * ends)]
    with np.errstate(all="ignore"):
        parts = [
            edge_values(dtype),
            rng.integers(0, 256**dtype.itemsize, n, unsigned_type(dtype)).view(dtype),
            _signs(rng, n) * 2 ** rng.uniform(-ml_dtypes.finfo(dtype).nmant - 8, 0, n),
            _signs(rng, n) * 2 ** rng.uniform(0, 6, n),
            rng.uniform(-1, 1, n),
            rng.normal(0, 3, n),
            rng.uniform(-1.1, 1.1, n) * rng.choice(tails, n),
            _near(rng, [*_LANDMARKS, *tails], dtype, n),
            _signs(rng, n // 2) * 2 ** rng.uniform(6, 64, n // 2),
            _signs(rng, n // 4) * np.floor(2 ** rng.uniform(0, 40, n // 4)) * (np.pi / 2),
            _signs(rng, n // 4) * np.floor(2 ** rng.uniform(0, 12, n // 4)) / 2,
        ]
        return np.concatenate([part.astype(dtype) for part in parts])


@lru_cache(maxsize=4)
def _pairs(dtype: np.dtype, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng, n, edges = np.random.default_rng(seed), count // 8, edge_values(dtype)
    with np.errstate(all="ignore"):
        pool = _singles(dtype, count, seed).astype(np.float64)
        x, y = rng.choice(pool, (2, 8, n))
        whole = np.rint(_signs(rng, n) * 2 ** rng.uniform(-1, 8, n))
        exponent = rng.uniform(-1, 1, n) * _log_range(dtype).max()
        parts: list[Any] = [
            (np.repeat(edges, edges.size), np.tile(edges, edges.size)),
            (x[0], y[0]),
            (x[1], y[1]),
            rng.integers(0, 256**dtype.itemsize, (2, n), unsigned_type(dtype)).view(dtype),
            (x[3], x[3] * _near(rng, [1], dtype, n)),  # cancellation
            (x[4] * whole, x[4]),  # nearly whole quotients
            (x[5], whole),
            (abs(x[6]), exponent / np.log(abs(x[6]))),  # powers all over the range
            (x[7], x[7] * rng.normal(0, 2, n)),
        ]
        first, second = (np.concatenate([part[at].astype(dtype) for part in parts]) for at in (0, 1))
    return first, second
