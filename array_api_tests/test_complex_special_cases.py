"""Complex functions at zeros, infinities and NaNs, against cmath, which follows C99 as the standard does."""

import cmath
import math

import numpy as np
import pytest

import xact
from array_api_tests.strategies import COMPLEXES, edge_values

INF, NAN = math.inf, math.nan
NAMES = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cos",
    "cosh",
    "exp",
    "log",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]

STANDARD = [
    ("expm1", complex(0, 0), complex(0, 0)),
    ("expm1", complex(-0.0, 0), complex(0, 0)),
    ("expm1", complex(2, INF), complex(NAN, NAN)),
    ("expm1", complex(INF, 0), complex(INF, 0)),
    ("expm1", complex(-INF, 2), complex(-1, 0)),
    ("expm1", complex(-INF, INF), complex(-1, 0)),
    ("expm1", complex(-INF, NAN), complex(-1, 0)),
    ("expm1", complex(INF, NAN), complex(INF, NAN)),
    ("expm1", complex(NAN, 0), complex(NAN, 0)),
    ("log1p", complex(-1, 0), complex(-INF, 0)),
    ("log1p", complex(2, INF), complex(INF, math.pi / 2)),
    ("log1p", complex(-INF, INF), complex(INF, 3 * math.pi / 4)),
    ("log1p", complex(NAN, INF), complex(INF, NAN)),
    ("tanh", complex(INF, 2), complex(1, 0)),
    ("tanh", complex(0, INF), complex(0, NAN)),
    ("tanh", complex(0, NAN), complex(0, NAN)),
    ("acosh", complex(0, NAN), complex(NAN, math.pi / 2)),
    ("sign", complex(0, 0), complex(0, 0)),
    ("sign", complex(NAN, 1), complex(NAN, NAN)),
]
"""Where cmath lacks the function, raises, or follows an older C."""


def parts(z):
    return np.stack([np.real(z), np.imag(z)])


def differs_by_edition(name, z):
    """C17 made these results more specific than C99's NaN + NaN j."""
    real, imag = (z.imag, z.real) if name == "tan" else (z.real, z.imag)
    return name in ("tan", "tanh", "acosh") and real == 0 and math.isnan(imag)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_against_cmath(name, dtype):
    inputs = edge_values(dtype)
    n_compared = 0
    for z, actual in zip(inputs.tolist(), getattr(xact, name)(inputs), strict=True):
        try:
            expected = getattr(cmath, name)(z)
        except ValueError:  # C would raise a floating-point flag
            continue
        if differs_by_edition(name, z):
            continue
        n_compared += 1
        # Beside a NaN, the other part's sign is free.
        fold = np.abs if cmath.isnan(z) else np.positive
        np.testing.assert_allclose(fold(parts(actual)), fold(parts(expected)), rtol=1e-5, err_msg=f"at {z}")
    assert n_compared > 50


@pytest.mark.parametrize(("name", "z", "expected"), STANDARD)
@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_the_standards_own(name, z, expected, dtype):
    actual = getattr(xact, name)(np.full(3, z, dtype))
    assert actual.dtype == dtype
    np.testing.assert_allclose(parts(actual[1]), parts(expected), rtol=1e-6)


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_tanh_at_infinity_keeps_the_sign_of_the_imaginary_part(dtype):
    z = np.array([complex(a, b) for a in (INF, -INF) for b in (1, 2, -1, -2)], dtype)
    np.testing.assert_array_equal(np.signbit(parts(xact.tanh(z))), np.signbit(parts(z)))


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_expm1_of_a_zero_has_a_positive_real_part(dtype):
    z = np.array([complex(a, b) for a in (0.0, -0.0) for b in (0.0, -0.0)], dtype)
    result = xact.expm1(z)
    assert not result.any() and not np.signbit(result.real).any()
    np.testing.assert_array_equal(np.signbit(result.imag), np.signbit(z.imag))
