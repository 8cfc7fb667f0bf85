"""`remainder` and `floor_divide` on floats and complex numbers."""

from fractions import Fraction

import numpy as np
import pytest

import xact

SPECIAL = np.array([0.0, -0.0, 1.0, -1.0, 2.5, -2.5, np.inf, -np.inf, np.nan])


def assert_same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(result)[expected == 0], np.signbit(expected)[expected == 0])


def pairs(dtype, count):
    """Finite nonzero operands: any bit patterns, subnormal divisors, and near multiples."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    a, b = rng.integers(0, 256, (2, count * info.bits // 8), np.uint8).view(dtype)
    tiny = rng.integers(-1000, 1000, count).astype(dtype) * info.smallest_subnormal
    with np.errstate(all="ignore"):
        multiples = b * np.round(2 ** rng.uniform(0, info.nmant + 3, count)).astype(dtype)
    a, b = np.concatenate([a, a, multiples, -multiples, tiny]), np.concatenate([b, tiny, b, b, b])
    is_ordinary = np.isfinite(a) & np.isfinite(b) & (b != 0)
    return a[is_ordinary], b[is_ordinary]


def test_remainder_is_the_exact_value_rounded_once():
    a, b = pairs(np.float64, 500)
    expected = [float(Fraction(x) % Fraction(y)) for x, y in zip(a, b, strict=True)]
    assert xact.remainder(a, b).tolist() == expected


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
def test_finite_results_have_numpys_bits(name, dtype):
    a, b = pairs(dtype, 20_000)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(a, b)
    assert_same(getattr(xact, name)(a, b), expected)


def test_special_cases(xp):
    a, b = np.meshgrid(SPECIAL, SPECIAL)
    with np.errstate(all="ignore"):
        remainder, quotient = a % b, np.where(np.isinf(a) | np.isinf(b), a / b, a // b)
    assert_same(xp.to_numpy(xact.remainder(xp.from_numpy(a), xp.from_numpy(b))), remainder)
    assert_same(xp.to_numpy(xact.floor_divide(xp.from_numpy(a), xp.from_numpy(b))), quotient)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_remainder_rounds_the_quotient_away_from_zero_at_ties(xp, dtype):
    a, b = np.array([6 + 4j, 5 - 5j, 1 + 7j], dtype), np.array([3 + 5j, 2, 2j], dtype)
    result = xp.to_numpy(xact.remainder(xp.from_numpy(a), xp.from_numpy(b)))
    np.testing.assert_array_equal(result, np.array([-2 + 2j, -1 + 1j, -1 - 1j], dtype), strict=True)


@pytest.mark.parametrize("dtype", [np.int32, np.float16, xact.bfloat16, np.float32, np.complex64])
def test_empty_input(dtype):
    result = xact.mod(np.ones((0, 10), dtype), np.ones(10, dtype))
    assert (result.shape, result.dtype) == ((0, 10), dtype)
