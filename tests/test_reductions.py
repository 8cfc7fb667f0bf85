import math

import ml_dtypes
import numpy as np
import pytest

import xact

rng = np.random.default_rng(0)

# Between them these reach every row variant: along and across rows, gathered, split and copied.
CASES = [
    ((5,), None),
    ((1000,), 0),
    ((300_001,), None),
    ((7, 130), 1),
    ((130, 7), 0),
    ((500, 3), -1),
    ((70_000, 5), 0),
    ((3, 70_000), 1),
    ((700, 1100), 0),
    ((4, 1, 6), 1),
    ((6, 5, 40), (0, 2)),
    ((2, 5, 3, 2, 2, 3, 4, 2), [3, 5, 4]),
    ((3, 4), ()),
    ((), None),
]


def layouts(x):
    yield x
    if x.ndim:
        yield np.asfortranarray(x)
        yield np.repeat(x, 2, axis=-1)[..., ::2]
        yield x[::-1].copy()[::-1]


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "max", "min"])
@pytest.mark.parametrize(("shape", "axis"), CASES)
def test_floats_match_numpy(name, shape, axis):
    x = rng.normal(3, 2, shape).astype(np.float32)
    numpy_axis = tuple(axis) if isinstance(axis, list) else axis
    for view, keepdims in zip(layouts(x), (False, True, False, True), strict=False):
        expected = getattr(np, name)(x.astype(np.float64), axis=numpy_axis, keepdims=keepdims)
        result = getattr(xact, name)(view, axis=axis, keepdims=keepdims)
        assert (type(result) is np.ndarray) == (expected.ndim > 0)
        assert (result.shape, result.dtype) == (expected.shape, np.float32)
        np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "any", "all", "count_nonzero"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32])
def test_integers_match_numpy(name, dtype):
    for shape, axis in CASES[1:8]:
        for density in (0.001, 0.999):
            x = (rng.integers(1, 100, shape) * (rng.random(shape) < density)).astype(dtype)
            expected = np.asarray(getattr(np, name)(x, axis=axis))
            np.testing.assert_array_equal(getattr(xact, name)(x, axis=axis), expected, strict=True)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_extreme_or_nan_wins(name):
    for shape, axis in [*CASES[:10], ((40, 50), None)]:
        x = rng.integers(-9, 9, shape).astype(np.float32)
        for _ in range(2):
            for view in layouts(x):
                np.testing.assert_array_equal(
                    getattr(xact, name)(view, axis=axis), getattr(np, name)(x, axis=axis)
                )
            x.flat[x.size // 2 :: 7] = np.nan


def pairwise(values):
    while len(values) > 1:
        values = np.append(values, np.zeros(len(values) % 2, values.dtype))
        values = values[::2] + values[1::2]
    return values[0]


@pytest.mark.parametrize("n", [3, 17, 64, 65, 1000, 4097, 200_003])
def test_sums_are_exactly_pairwise_in_every_layout_and_on_any_number_of_threads(n):
    x = rng.normal(size=(9, n)).astype(np.float32)
    expected = [pairwise(row) for row in x]
    before = xact.get_num_threads()
    try:
        for n_threads in (1, 2, 7):
            xact.set_num_threads(n_threads)
            assert xact.sum(x[4].copy()) == expected[4]
            for view in layouts(x):
                np.testing.assert_array_equal(xact.sum(view, axis=1), expected)
    finally:
        xact.set_num_threads(before)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_halves_accumulate_in_float32(dtype):
    total = xact.sum(np.ones(4096, dtype))
    assert (total, total.dtype) == (4096, dtype)


def test_variance_survives_a_large_mean():
    x = (1e6 + rng.integers(0, 4, 1001) / 16).astype(np.float32)
    assert xact.var(x, correction=1) == pytest.approx(x.astype(np.float64).var(ddof=1), rel=1e-6)
    assert xact.var(np.full(999, 0.1, np.float32)) == 0
    assert np.isnan(xact.var(x[:1], correction=1))


def test_nan_reaches_max_and_min():
    x = np.arange(200.0).reshape(2, 100)
    x[0, 70] = np.nan
    np.testing.assert_array_equal(xact.max(x, axis=1), [np.nan, 199])
    np.testing.assert_array_equal(xact.min(x.T, axis=0), [np.nan, 100])


def test_empty_rows():
    x = np.zeros((3, 0))
    assert [math.copysign(1, total) for total in xact.sum(x, axis=1)] == [1, 1, 1]
    assert xact.prod(x, axis=1).tolist() == [1, 1, 1]
    assert np.isnan(xact.mean(x))
    assert xact.logsumexp(x) == -np.inf
    assert (xact.any(x), xact.all(x)) == (False, True)
    assert xact.max(x, axis=0).shape == (0,)
    with pytest.raises(ValueError, match=r"max: .* no values"):
        xact.max(x, axis=1)


def test_complex():
    z = rng.normal(size=(4, 5)) + 1j * rng.normal(size=(4, 5))
    for name in ("sum", "prod", "mean", "var", "any"):
        np.testing.assert_allclose(getattr(xact, name)(z, axis=0), getattr(np, name)(z, axis=0), strict=True)


def test_out_dtype_and_other_spellings():
    x = rng.normal(size=(4, 50))
    expected = x.sum(axis=1)
    out = x[:, 3]
    assert xact.sum(x, axis=1, out=out) is out
    np.testing.assert_allclose(out, expected)
    assert xact.sum(input=x, dim=[0], keepdim=True, dtype=np.float32).dtype == np.float32


@pytest.mark.parametrize(
    ("axis", "error"),
    [(2, np.exceptions.AxisError), ((0, -2), ValueError), (True, TypeError), (1.0, TypeError)],
)
def test_bad_axes(axis, error):
    x = np.ones((2, 3))
    xact.sum(x, axis=1)  # a warm plan must not let them through
    with pytest.raises(error, match="sum: "):
        xact.sum(x, axis=axis)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
@pytest.mark.parametrize("n", [2, 100, 300_001])
def test_a_zero_extreme_has_its_sign_in_any_order(n, dtype):
    for at in (0, n // 2, n - 1):
        x = np.full(n, -0.0, dtype)
        assert np.signbit(xact.max(x)) and not np.signbit(xact.min(-x))
        x[at] = 0.0
        assert not np.signbit(xact.max(x)) and np.signbit(xact.min(-x))
        x[at] = -np.nan
        assert np.isnan([xact.max(x), xact.min(x), xact.max(-x), xact.min(-x)]).all()
