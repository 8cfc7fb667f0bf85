"""`round` with decimals."""

import numpy as np
import pytest

import xact


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("decimals", [-2, -1, 0, 1, 2, 7, 25])
def test_floats_have_numpys_bits(dtype, decimals):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=2000) * 10.0 ** rng.integers(-26, 6, 2000)
    x = np.concatenate([spread, np.arange(-400, 400) / 8, [0.0, -0.0, 2.675, 1.005, np.inf, -np.inf]])
    x = x.astype(np.finfo(dtype).dtype).view(dtype)
    result = xact.round(x, decimals)
    assert result.dtype == dtype
    assert result.tobytes() == np.round(x, decimals).tobytes()


def test_each_complex_part_is_rounded_alone(xp):
    x = np.array([2.5, 1.26, np.inf, 3.5, -1.74, -np.inf, np.nan, 0.55, 0.26, np.nan, np.inf, np.nan])
    for decimals in (0, 1):
        result = xp.to_numpy(xact.round(xp.from_numpy(x.view(complex)), decimals=decimals))
        np.testing.assert_allclose(result.view(float), np.round(x, decimals), rtol=1e-15)


def test_scaling_never_makes_an_infinity_or_a_nan():
    x = np.array([1e300, -1.25, 0.0, np.inf])
    assert xact.round(x, 20).tolist() == xact.round(x, 10**9).tolist() == x.tolist()
    assert xact.round(x, -400).tolist() == [0, 0, 0, np.inf]
    assert xact.round(np.array([100.0], np.float16), 3).tolist() == [100]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("decimals", [3, -1, -2, -30])
def test_integers_are_rounded_exactly(xp, dtype, decimals):
    info = np.iinfo(dtype)
    numbers = [*range(max(info.min, -120), 121), *range(info.max // 2 - 200 * (info.bits > 8), info.max // 2)]
    result = xp.to_numpy(xact.round(xp.from_numpy(np.array(numbers, dtype)), decimals))
    np.testing.assert_array_equal(result, np.array([round(n, decimals) for n in numbers], dtype), strict=True)


@pytest.mark.parametrize("decimals", [1.5, True, None])
def test_decimals_must_be_an_integer(decimals):
    with pytest.raises(TypeError, match=r"round: .*integer"):
        xact.round(np.ones(2), decimals)
