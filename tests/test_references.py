"""The references against mpmath's textbook formulas, and with those formulas, second derivatives."""

import mpmath as mp
import numpy as np
import pytest

import xact
from tools.references import CASES
from tools.references.wide import HAS_LONG_DOUBLE, precise
from xact.dtypes import FLOAT32, FLOAT64
from xact.testing.ulp import spacing

pytestmark = pytest.mark.skipif(not HAS_LONG_DOUBLE, reason="long double is no wider than float64")

DEFINED = [case for case in CASES.values() if case.definition]
SIZES = [1e-20, 3e-5, 0.11, 0.47, 0.53, 0.73, 0.9991, 1.0013, 1.21, 2.9, 5.3, 8.7, 13.1, 20.9, 26.1, 37.3]
SIZES += [61.7, 86.1, 351.3, 703.9]
PAIRS = [(0.3, 1.7), (-2.3, 0.9), (5.1, -3.3), (-0.7, -0.2), (1.001, 80.3), (1e-9, 3e3), (0.1, -700.3)]


def definition(case, dtype):
    settings = {
        key: mp.mpf(float(value)) if isinstance(value, np.floating) else value
        for key, value in case.settings(dtype).items()
    }
    return lambda *point: mp.mpmathify(case.definition(*point, **settings))


def partial(f, point, argnum, order=1):
    """By central differences, which at this precision are exact far beyond long double."""
    step = abs(point[argnum]) * mp.mpf(2) ** -60
    below, above = (f(*point[:argnum], point[argnum] + h, *point[argnum + 1 :]) for h in (-step, step))
    return (above - below) / (2 * step) if order == 1 else (above - 2 * f(*point) + below) / step**2


@pytest.mark.parametrize(("dtype", "bits"), [(FLOAT32, 400), (FLOAT64, 1300)], ids=str)
@pytest.mark.parametrize("case", DEFINED, ids=lambda case: case.label)
def test_references_are_true_to_a_hundredth_of_an_ulp(case, dtype, bits):
    points = np.array(PAIRS if case.operands == 2 else [[s * x] for x in SIZES for s in (1, -1)], dtype)
    f, info, compared = definition(case, dtype), np.finfo(dtype), 0
    for argnum in case.argnums:
        references = case.reference(*points.T, argnum=argnum)
        for point, reference in zip(points.tolist(), references, strict=True):
            with mp.workprec(bits):  # enough for 1 + tanh(x) to cancel down to the smallest subnormal
                exact = [mp.mpf(x) for x in point]
                true = f(*exact) if argnum is None else partial(f, exact, argnum)
                if true.imag or f(*exact).imag:
                    assert argnum is not None or np.isnan(reference), point
                    continue
            if abs(true) > float(info.max):
                assert reference * int(mp.sign(true.real)) > info.max, (point, argnum)
                continue
            near = argnum is not None and case.crossing and abs(point[0] - case.crossing) < 1
            floor = 0.25 if near else case.floor if argnum is None else 0
            true = precise(mp.chop(true.real, mp.mpf(2) ** -1200), references)
            unit = spacing(np.maximum(abs(true), true.dtype.type(floor)), info)
            assert abs(reference - true) <= unit / 100, (point, argnum)
            compared += 1
    assert compared >= 8


@pytest.mark.parametrize(
    "case", [case for case in CASES.values() if case.parity], ids=lambda case: case.label
)
def test_stated_symmetry_is_true(case):
    x = np.array(SIZES, FLOAT32)
    np.testing.assert_array_equal(case.reference(-x), case.parity * case.reference(x))


@pytest.mark.parametrize("case", [case for case in DEFINED if case.slope], ids=lambda case: case.label)
def test_second_derivatives_agree_with_mpmath(case):
    sizes = (0.013, 0.31, 0.87, 1.9, 4.3, 19.1)
    points = np.array(PAIRS[:4] if case.operands == 2 else [[s * x] for x in sizes for s in (1, -1)])
    f = definition(case, FLOAT64)
    for argnum in range(case.operands):
        with mp.workprec(1300):
            exact = [[mp.mpf(x) for x in point] for point in points]
            exists = [not f(*point).imag and not partial(f, point, argnum).imag for point in exact]
            expected = [float(partial(f, point, argnum, order=2).real) for point in exact]
        second = xact.derivative(xact.derivative(case.function, argnum), argnum)
        got = second(*points.T, **case.params)
        np.testing.assert_allclose(got[exists], np.array(expected)[exists], rtol=1e-12, atol=1e-300)
