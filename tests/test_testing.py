"""xact.testing: each check passes on right code and fails on wrong code."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import xact
import xact.nn.functional as F
from xact.dtypes import BFLOAT16, FLOATS
from xact.testing import (
    arrays,
    assert_backends_agree,
    assert_max_ulp,
    check_grad,
    edge_values,
    from_numpy,
    to_numpy,
    ulp_error,
)

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=25)
SEARCH = settings(SEEDED, max_examples=1000, phases=["generate"])
MAX = float(np.finfo(np.float32).max)


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        (1, 1 + 2**-25, 0.25),
        (1, 1 - 2**-25, 0.5),  # the gap is that of the true value
        (0, 3 * 2**-149, 3),
        (2**-149, 0, 1),
        (np.inf, 1e300, 0),
        (np.inf, MAX, 1),
        (np.inf, MAX + 2**103, 0.5),
        (MAX, 2.0**129, 2**24 + 1),
        (MAX, np.inf, np.inf),
        (np.inf, -np.inf, np.inf),
        (-np.inf, -np.inf, 0),
        (np.nan, np.nan, 0),
        (np.nan, 1, np.inf),
        (1, np.nan, np.inf),
        (np.inf, np.nan, np.inf),
        (0.0, -0.0, np.inf),
        (0.0, -1e-300, np.inf),
    ],
)
def test_ulp_error(actual, expected, error):
    assert ulp_error(np.float32(actual), float(expected)) == error


@pytest.mark.parametrize(("dtype", "bits"), list(zip(FLOATS, (10, 7, 23, 52), strict=True)), ids=str)
def test_ulp_is_that_of_the_actual_dtype(xp, dtype, bits):
    actual = xp.from_numpy(np.array([1, -4], dtype))
    assert ulp_error(actual, [1 + 3 * 2.0**-bits, -4]).tolist() == [3, 0]


def test_ulp_error_options_and_other_kinds():
    assert ulp_error(np.float32(0), -0.0, signed_zeros=False) == 0
    assert ulp_error(np.zeros(3, np.float32), [2.0**-23, -(2.0**-23), -0.0], floor=1).tolist() == [
        1,
        1,
        np.inf,
    ]
    assert ulp_error(np.complex64(1), 1 + 2.0**-22 * 1j) == 2
    assert ulp_error(np.array([2**62, 1]), np.array([2**62 + 1, 1])).tolist() == [np.inf, 0]
    assert ulp_error(np.ones(1, ">f4"), np.ones(1, BFLOAT16)) == 0
    with pytest.raises(ValueError, match="shapes"):
        ulp_error(np.ones((2, 1)), np.ones(2))


def test_assert_max_ulp_names_the_worst_entry():
    actual, expected = np.ones((2, 2), np.float32), 1 + 2.0**-23 * np.array([[0, 2], [5, 1]])
    assert_max_ulp(actual, expected, 5)
    assert_max_ulp(actual[:0], expected[:0], 0)
    with pytest.raises(AssertionError, match=r"2 of 4 float32 .* at \(1, 0\), .*: 5 ULP"):
        assert_max_ulp(actual, expected, 1)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_conversions_keep_every_edge_value(xp, dtype):
    values = edge_values(dtype)
    for result in (to_numpy(xp.from_numpy(values)), xp.to_numpy(from_numpy(xp.module, values))):
        assert result.dtype == dtype
        assert_max_ulp(result, values, 0)


def test_arrays_are_of_the_library_and_within_bounds(xp):
    @SEEDED
    @given(arrays(xp.module, shape=(2, 3), min_value=0.1, max_value=1000.1))
    def check(x):
        values = xp.to_numpy(x)
        assert values.shape == (2, 3)
        assert values.dtype in FLOATS
        assert 0.1 <= float(values.min()) <= float(values.max()) <= 1000.1

    check()


@pytest.mark.parametrize(
    "wanted",
    [
        lambda x: x.dtype == BFLOAT16 and np.isnan(x).any(),
        lambda x: x.dtype == np.float16 and np.isinf(x).any(),
        lambda x: ((x == 0) & np.signbit(x)).any(),
        lambda x: x.dtype == np.float32 and (x == 2.0**-149).any(),
        lambda x: x.size > 1 and min(x.strides) < 0,
        lambda x: x.size > 1 and any(s == 0 and n > 1 for s, n in zip(x.strides, x.shape, strict=True)),
        lambda x: x.ndim == 1 and x.size > 1 and x.strides[0] == 2 * x.itemsize,
        lambda x: x.flags.f_contiguous and not x.flags.c_contiguous,
        lambda x: x.size == 0,
        lambda x: x.ndim == 0,
    ],
)
def test_arrays_reach_the_odd_cases(wanted):
    assert wanted(find(arrays(np), wanted, settings=SEARCH))


@SEEDED
@given(
    arrays(xact, st.sampled_from(FLOATS), 50, allow_nan=False, allow_infinity=False, allow_subnormal=False)
)
def test_arrays_leave_out_what_is_barred(x):
    smallest = 2.0**-14 if x.dtype == np.float16 else 2.0**-1022 if x.dtype == np.float64 else 2.0**-126
    sizes = abs(x.astype(np.float64))
    assert ((sizes == 0) | ((smallest <= sizes) & (sizes < np.inf))).all()


@SEEDED
@given(arrays(np, "uint8", 9, min_value=-3, max_value=7.5), arrays(np, bool, 2), arrays(np, np.complex64, 2))
def test_arrays_of_other_kinds(integers, bools, complexes):
    assert integers.max() <= 7
    assert (integers.dtype, bools.dtype, complexes.dtype) == (np.uint8, np.bool_, np.complex64)


def test_arrays_refuse_an_unknown_layout():
    with pytest.raises(ValueError, match="layouts"):
        arrays(np, layouts=["diagonal"])


def test_backends_agree_on_any_moderate_array(xp):
    @settings(SEEDED, max_examples=8)
    @given(arrays(np, np.float32, (3, 4), min_value=-20, max_value=20))
    def check(x):
        assert_backends_agree(F.elu, x, backends=[xp.module], floor=2.0**-100, alpha=0.5)

    check()


@pytest.mark.parametrize(
    ("elsewhere", "message"),
    [
        (lambda x: x * 1.00001, "torch against NumPy: 3 of 3"),
        (lambda x: x.double(), "float64"),
        (lambda x: x[None], r"\(1, 3\)"),
        (lambda x: x.numpy(), "ndarray"),
        (lambda x: (x, x), "2 results"),
    ],
)
def test_disagreement_is_reported(elsewhere, message):
    torch = pytest.importorskip("torch")
    with pytest.raises(AssertionError, match=f"(?i){message}"):
        assert_backends_agree(
            lambda x: x if isinstance(x, np.ndarray) else elsewhere(x),
            np.ones(3, np.float32),
            backends=[torch],
        )


def test_check_grad_passes_right_gradients(xp):
    rng = np.random.default_rng(0)
    a, b = xp.from_numpy(rng.normal(size=(2, 3))), xp.from_numpy(rng.normal(size=3))
    check_grad(lambda a, b, scale: (F.silu(a) * b * scale, F.softmax(a + b)), a, b, scale=1.5)


def test_check_grad_takes_complex_and_integer_arrays():
    check_grad(lambda z, n: xact.exp(z) * n, np.array([0.3 + 1j, -2 - 0.5j]), np.array([2, 3]))


@pytest.mark.parametrize(
    "gradient", [lambda x, dy: 2.001 * x * dy, lambda x, dy: 2 * x, lambda x, dy: (2 * x * dy)[None]]
)
def test_check_grad_fails_wrong_gradients(gradient):
    x = np.array([0.5, -1.5])
    check_grad(np.square, x, vjp=lambda x: (x * x, lambda dy: (2 * x * dy,)))
    with pytest.raises(AssertionError, match="array 0"):
        check_grad(np.square, x, vjp=lambda x: (x * x, lambda dy: (gradient(x, dy),)))


def test_hypothesis_is_imported_only_for_a_strategy():
    code = "import sys, xact.testing; sys.exit('hypothesis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
