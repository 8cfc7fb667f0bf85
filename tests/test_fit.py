"""The fitter, and that the committed coefficients are its output."""

import numpy as np
import pytest
from mpmath import mp

from tools.fit.generate import FAMILIES, path_of, source_of
from tools.fit.minimax import PRECISION, minimax, split

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@pytest.fixture(autouse=True)
def precision():
    with mp.workprec(PRECISION):
        yield


@pytest.mark.parametrize(
    "family", [name if name == "exp" else pytest.param(name, marks=pytest.mark.slow) for name in FAMILIES]
)
def test_coefficients_are_what_the_script_writes(family):
    assert path_of(family).read_text() == source_of(family)


def test_every_coefficient_module_has_a_specification():
    assert {path.stem for path in path_of("exp").parent.glob("[a-z]*.py")} == set(FAMILIES)


def test_reaches_chebyshevs_optimum():
    # The best lower polynomial for x**6 leaves T6(x) / 32.
    fit = minimax(lambda x: x**6, -1, 1, 5, FLOAT64, weight=lambda x: 1)
    np.testing.assert_allclose(fit.coefficients, np.array([1, 0, -18, 0, 48, 0]) / 32, atol=0.01)
    assert fit.error == pytest.approx(1 / 32, rel=0.02)


def test_reported_error_is_that_of_the_rounded_coefficients():
    fit = minimax(mp.exp, -0.3, 0.4, 6, FLOAT32, leading=(1, 1))
    assert fit.coefficients[:2] == (1, 1)
    assert fit.coefficients == tuple(np.float32(fit.coefficients).tolist())
    x = np.linspace(-0.3, 0.4, 10001)
    worst = abs(np.polyval(fit.coefficients[::-1], x) / np.exp(x) - 1).max()
    assert worst == pytest.approx(fit.error, rel=0.03)


def test_split_leaves_spare_bits():
    hi, lo = split(mp.pi, FLOAT32, spare_bits=8)
    assert np.float32(hi).view(np.uint32) % 256 == 0
    assert abs(mp.pi - hi - lo) < 2.0**-38
