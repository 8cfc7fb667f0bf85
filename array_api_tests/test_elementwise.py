"""Every elementwise function against array-api-strict and NumPy, from 0-d to sizes that threads share."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xact
from array_api_tests.oracle import assert_same, expected_of, seeded
from array_api_tests.strategies import (
    BOOLS,
    COMPLEXES,
    EVERY,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REAL_FLOATS,
    REALS,
    Draw,
    edge_values,
    mixed,
    ordinary,
)

pytestmark = pytest.mark.usefixtures("three_threads")


def table(*rows):
    return {name: dtypes for names, dtypes in rows for name in names.split()}


ROUNDED = table(
    ("acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 sin sinh tan tanh", FLOATS),
    ("atan2 hypot logaddexp", REAL_FLOATS),
    ("pow", NUMBERS),
)
DOMAINS = ROUNDED | table(
    ("reciprocal sqrt divide", FLOATS),
    ("abs conj isfinite isinf isnan negative positive real round sign square add multiply subtract", NUMBERS),
    ("ceil floor trunc floor_divide remainder maximum minimum greater greater_equal less less_equal", REALS),
    ("signbit copysign nextafter", REAL_FLOATS),
    ("imag", COMPLEXES),
    ("equal not_equal", EVERY),
    ("bitwise_and bitwise_or bitwise_xor bitwise_invert", INTEGERS + BOOLS),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS),
    ("logical_and logical_or logical_xor logical_not", BOOLS),
)
BINARY = [name for name in DOMAINS if getattr(getattr(np, name), "nin", 1) == 2]
# NumPy's own float32 functions are up to 4 ULP off, so float32 is held to the float64 result, rounded.
WIDER = {np.dtype("float32"): np.dtype("float64")}
LARGE = 2**18 + 67
"""Enough for threads to share the cheapest kernel, and no multiple of a vector."""


def defined(name, x1, x2=None):
    """The operands, without those for which the standard gives no result."""
    if x2 is None:
        return (x1,)
    if name.endswith("shift") or (name == "pow" and x2.dtype.kind == "i"):
        x2 = np.asarray(np.maximum(x2, 0))
    return x1, x2


def check(name, *args):
    actual = getattr(xact, name)(*args)
    with np.errstate(all="ignore"):
        of_numpy = getattr(np, name)(*args)
    assert (actual.dtype, actual.shape) == (of_numpy.dtype, of_numpy.shape)
    expected = expected_of(name, *args)
    if any(np.iscomplexobj(arg) for arg in args):
        return assert_same(actual, expected, ulps=32, scale=np.abs(expected).clip(0, 1).max(initial=1))
    if name in ROUNDED and expected.dtype in WIDER:
        wide = expected_of(name, *(np.asarray(arg, np.float32).astype(np.float64) for arg in args))
        with np.errstate(all="ignore"):
            expected = wide.astype(np.float32)
    if name == "floor_divide" and expected.dtype.kind == "f":
        # At infinities the standard prefers floor(x1 / x2) to Python's results, which NumPy has.
        with np.errstate(all="ignore"):
            expected = np.where(np.isinf(args[0]) | np.isinf(args[1]), np.divide(*args), expected)
    has_free_zeros = name in ("maximum", "minimum", "sign")
    scale = 1.0 if name == "logaddexp" else 0.0
    assert_same(actual, expected, ulps=4 * (name in ROUNDED), scale=scale, signed_zeros=not has_free_zeros)


@pytest.mark.parametrize("name", DOMAINS)
def test_edge_values_at_every_dtype(name):
    """All pairs of edge values; then, among ordinary ones, in an array that threads share."""
    rng, arity = np.random.default_rng(0), 1 + (name in BINARY)
    for dtype in DOMAINS[name]:
        if dtype.kind == "c":  # their special cases have a file of their own
            check(name, *(ordinary(rng, dtype, 1000) for _ in range(arity)))
            continue
        check(name, *defined(name, *np.meshgrid(*[edge_values(dtype)] * arity)))
        if dtype.kind == "f" or dtype == DOMAINS[name][-1]:
            check(name, *defined(name, *(mixed(rng, dtype, LARGE) for _ in range(arity))))


@pytest.mark.parametrize("name", DOMAINS)
@seeded(6)
@given(data=st.data())
def test_shapes_promotion_and_numbers(name, data):
    d = Draw(data, name, DOMAINS[name])
    dtype, shape = d.dtype(), d.choice((3, 259), d.shape())
    args = [d.finite(dtype, shape)]
    if name in BINARY:
        args = list(defined(name, args[0], d.finite(d.partner(dtype), d.narrower(shape))))
        if d.flag():
            args[d.integer(0, 1)] = {"b": True, "f": d.choice(0.3, 2), "c": 0.5 - 1j}.get(dtype.kind, 2)
    check(name, *args)


@pytest.mark.parametrize("dtype", EVERY, ids=str)
def test_where(dtype):
    rng = np.random.default_rng(1)
    args = rng.random(LARGE) < 0.5, mixed(rng, dtype, LARGE), mixed(rng, dtype, (2, 1))
    assert_same(xact.where(*args), expected_of("where", *args))
    assert_same(xact.where(args[0], True, args[1]), np.where(args[0], True, args[1]))


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_clip(dtype):
    rng = np.random.default_rng(2)
    x = mixed(rng, dtype, LARGE)
    low, high = np.sort(ordinary(rng, dtype, (2, LARGE)), axis=0)
    if dtype.kind == "f":
        low[::7], high[::11] = math.nan, math.nan
    for bounds in (low, high), (1, 3), (None, high), (None, None):
        assert_same(xact.clip(x, *bounds), expected_of("clip", x, *bounds), signed_zeros=False)
