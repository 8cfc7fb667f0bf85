"""Calling a function by name in any namespace, and comparing what comes back."""

import functools
import warnings

import array_api_strict as strict
import numpy as np
from hypothesis import HealthCheck, settings


def seeded(n_examples):
    return settings(
        max_examples=n_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def lookup(namespace, name):
    return functools.reduce(getattr, name.split("."), namespace)


def converted(value, to_array, to_dtype):
    """The arguments of a call, given in NumPy's terms, in another library's."""
    if isinstance(value, np.ndarray):
        return to_array(value)
    if isinstance(value, np.dtype):
        return to_dtype(value.name)
    if isinstance(value, dict):
        return {key: converted(item, to_array, to_dtype) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(converted(item, to_array, to_dtype) for item in value)
    return value


def as_numpy(result, to_numpy):
    return tuple(map(to_numpy, result)) if isinstance(result, tuple) else to_numpy(result)


def expected_of(name, *args, **keywords):
    """What array-api-strict gives for these NumPy arguments."""
    args, keywords = converted((args, keywords), strict.asarray, lambda dtype: getattr(strict, dtype))
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return as_numpy(lookup(strict, name)(*args, **keywords), np.from_dlpack)


def assert_same(actual, expected, *, ulps=0, scale=0.0, signed_zeros=True):
    """Equal dtype, shape, NaNs, infinities and zero signs; the rest within `ulps` of itself or `scale`."""
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        for part, expected_part in zip(actual, expected, strict=True):
            assert_same(part, expected_part, ulps=ulps, scale=scale, signed_zeros=signed_zeros)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if not ulps or expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected)
    else:
        info = np.finfo(expected.dtype)
        atol = ulps * max(float(info.eps) * scale, float(info.smallest_subnormal))
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(actual, expected, rtol=ulps * float(info.eps), atol=atol)
    if signed_zeros and expected.dtype.kind == "f":
        zeros = (expected == 0) & (actual == 0)
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))
