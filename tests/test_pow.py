"""`pow` on floats: special cases, exact powers, and the short cuts for common exponents."""

import mpmath as mp
import numpy as np
import pytest

import xact

FLOATS = [np.float32, np.float64]


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_cases(xp, dtype):
    sizes = np.array([0, 0.25, 0.5, 1, 2, 3, 4, 5, 2.0**70, np.inf, np.nan], dtype)
    x, y = np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2)
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.longdouble), y).astype(dtype)  # the C library's pow
    result = xp.to_numpy(xact.pow(xp.from_numpy(x), xp.from_numpy(y)))
    info = np.finfo(dtype)
    np.testing.assert_allclose(result, expected, rtol=4 * info.eps, atol=0 if xp.has_kernels else info.tiny)
    np.testing.assert_array_equal(np.signbit(result)[expected == 0], np.signbit(expected)[expected == 0])


def test_a_lone_half_is_not_a_square_root(xp):
    result = xp.to_numpy(xact.pow(xp.from_numpy(np.array([-0.0, -np.inf])), 0.5))
    assert result.tobytes() == np.array([0.0, np.inf]).tobytes()


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_powers_come_out_exact(dtype):
    info = np.finfo(dtype)
    cases = [(a, b, a**b) for a in range(-300, 300) for b in range(54) if abs(a**b) <= 2 ** (info.nmant + 1)]
    cases += [(2, b, 2.0**b) for b in range(info.minexp - info.nmant, info.maxexp)]
    cases += [(a**4, 0.75, a**3) for a in range(60)]
    x, y, expected = np.array(cases, dtype).T
    np.testing.assert_array_equal(xact.pow(x, y), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bound_holds_where_the_logarithm_is_magnified_most(dtype):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.93, 1.07, 3000).astype(dtype)
    y = (rng.uniform(0.9, 0.999, x.size) * np.log(np.finfo(dtype).max) / np.log(x)).astype(dtype)
    with mp.workprec(120):
        rows = zip(x.tolist(), y.tolist(), xact.pow(x, y), strict=True)
        assert max(abs(mp.power(a, b) - float(got)) / float(np.spacing(got)) for a, b, got in rows) <= 2


@pytest.mark.parametrize("exponent", [2, 3, 0.5, -1, 1, 4, 2.5])
def test_bits_do_not_depend_on_how_the_exponent_is_given(exponent):
    x = np.random.default_rng(0).lognormal(0, 8, 999).astype(np.float32)
    expected = xact.pow(x, exponent)
    y = np.full_like(x, exponent)
    np.testing.assert_array_equal(xact.pow(x, y), expected)
    np.testing.assert_array_equal(xact.fuse(lambda v: v**exponent)(x), expected)
    y[::3] = 1.7
    np.testing.assert_array_equal(xact.pow(x, y)[1::3], expected[1::3])
