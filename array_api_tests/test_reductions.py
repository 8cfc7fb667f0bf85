"""The statistical and searching reductions against array-api-strict, on any axes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xact
from array_api_tests.oracle import assert_same, expected_of, seeded
from array_api_tests.strategies import EVERY, FLOATS, NUMBERS, REAL_FLOATS, REALS, Draw, mixed, ordinary

pytestmark = pytest.mark.usefixtures("three_threads")

ROUNDED = {"sum": NUMBERS, "prod": NUMBERS, "mean": FLOATS, "var": REAL_FLOATS, "std": REAL_FLOATS}
NEEDS_VALUES = {"max": REALS, "min": REALS, "argmax": REALS, "argmin": REALS}
DOMAINS = ROUNDED | NEEDS_VALUES | {"any": EVERY, "all": EVERY, "count_nonzero": EVERY}


def check(name, x, **options):
    actual, expected = getattr(xact, name)(x, **options), expected_of(name, x, **options)
    assert actual.dtype == getattr(np, name)(np.ones(2, x.dtype), keepdims=True).dtype
    if name not in ROUNDED or x.dtype.kind not in "fc":
        return assert_same(actual, expected, signed_zeros=False)
    # NumPy adds along the first axis one value at a time, so it needs more digits to be a reference.
    with np.errstate(all="ignore"):
        if x.size:
            wide = x.astype(np.promote_types(x.dtype, np.longdouble))
            expected = getattr(np, name)(wide, **options).astype(expected.dtype)
    n_terms = max(x.size // max(expected.size, 1), 1)
    ulps, scale = {"prod": (2 * n_terms, 0), "sum": (16, 2 * n_terms**0.5)}.get(name, (16, 2))
    assert_same(actual, expected, ulps=ulps, scale=scale, signed_zeros=False)


@pytest.mark.parametrize("name", DOMAINS)
@seeded(12)
@given(data=st.data())
def test_any_axes(name, data):
    d = Draw(data, name, DOMAINS[name])
    x = d.finite(d.dtype(), d.shape(0, 4, empty=name not in NEEDS_VALUES))
    axis = d.any_axes(x.ndim)
    if name.startswith("arg") and isinstance(axis, tuple):
        axis = axis[0] if axis else None
    options = {"correction": d.choice(0, 0.5)} if name in ("var", "std") else {}
    check(name, x, axis=axis, keepdims=d.flag(), **options)


@pytest.mark.parametrize("name", DOMAINS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_large(name, axis):
    rng = np.random.default_rng(0)
    for dtype in {np.dtype("float32"), np.dtype("int16")} & set(DOMAINS[name]):
        x = ordinary(rng, dtype, (517, 1031))
        if name == "prod":
            x = x | 1 if dtype.kind == "i" else 1 + x / 1024
        elif name in ("any", "all"):
            x = ((rng.random(x.shape) < 1e-3) == (name == "any")).astype(dtype)
        check(name, x, axis=axis)


@pytest.mark.parametrize("name", DOMAINS)
@pytest.mark.parametrize("dtype", REAL_FLOATS, ids=str)
def test_nans_and_infinities(name, dtype):
    x = mixed(np.random.default_rng(1), dtype, (300, 4), [np.nan, np.inf, -np.inf, 0.0])
    check(name, x, axis=1)
