"""The functions without kernels give array-api-strict's results on every library."""

import os

import numpy as np
import pytest
from hypothesis import given, note
from hypothesis import strategies as st

import xact
from array_api_tests import calls
from array_api_tests.oracle import as_numpy, assert_same, converted, expected_of, lookup, seeded
from array_api_tests.strategies import EVERY, UNSIGNED, Draw

# JAX compiles each new shape.
N_EXAMPLES = {"numpy": 20, "jax": 2}
EFFORT = int(os.environ.get("XACT_TEST_EFFORT", "1"))


def for_examples(xp, name, check):
    # torch can store the wider unsigned types, but has few functions for them.
    dtypes = [dtype for dtype in EVERY if not (xp.name.startswith("torch") and dtype in UNSIGNED[1:])]

    @seeded(N_EXAMPLES.get(xp.name, 5) * EFFORT)
    @given(st.data())
    def run(data):
        check(Draw(data, name, dtypes))

    run()


def result_of(xp, name, args, keywords, **extra):
    note(f"{name}{args} {keywords}")
    args, keywords = converted((args, keywords), xp.from_numpy, lambda dtype: getattr(xact, dtype))
    return as_numpy(lookup(xact, name)(*args, **keywords, **extra), xp.to_numpy)


def reference(name, args, keywords):
    """array-api-strict's result, but its `isin` ignores `invert` and its descending `sort` is not stable."""
    if name == "isin":
        return expected_of(name, *args) ^ keywords["invert"]
    if name == "sort":
        return np.take_along_axis(args[0], expected_of("argsort", *args, **keywords), keywords["axis"])
    return expected_of(name, *args, **keywords)


def in_order(name, result):
    """The distinct values and their counts, which come in any order. NaNs each count 1."""
    values = result if name == "unique_values" else result[0]
    order = np.argsort(values)
    return (values[order], result[-1][order]) if name in ("unique_all", "unique_counts") else values[order]


@pytest.mark.parametrize("name", calls.EXACT)
def test_exact(xp, name):
    if xp.name == "array_api_strict" and name in ("isin", "sort"):
        pytest.skip("xact hands on the library's own result, which here is not the standard's")

    def check(d):
        args, keywords = calls.EXACT[name](d)
        actual, expected = result_of(xp, name, args, keywords), reference(name, args, keywords)
        if name == "searchsorted":  # JAX has int32 here
            actual = actual.astype(expected.dtype, casting="same_kind")
        if not name.startswith("unique"):
            return assert_same(actual, expected)
        assert_same(in_order(name, actual), in_order(name, expected), signed_zeros=False)
        if name in ("unique_all", "unique_inverse"):
            inverse = actual[2 if name == "unique_all" else 1]
            assert_same(actual[0][inverse], args[0], signed_zeros=False)
        if name == "unique_all":
            np.testing.assert_array_equal(np.sort(actual[1]), np.sort(expected[1]))

    for_examples(xp, name, check)


@pytest.mark.parametrize("name", calls.ROUNDED)
def test_rounded(xp, name):
    def check(d):
        args, keywords = calls.ROUNDED[name](d)
        actual, expected = result_of(xp, name, args, keywords), expected_of(name, *args, **keywords)
        assert_same(actual, expected, ulps=64, scale=4.0, signed_zeros=False)

    for_examples(xp, name, check)


@pytest.mark.parametrize("name", calls.CREATING)
def test_creation(xp, name):
    def check(d):
        args, keywords = calls.CREATING[name](d)
        actual = result_of(xp, name, args, keywords, like=xp.from_numpy(np.zeros(2)))
        assert_same(actual, expected_of(name, *args, **keywords), ulps=4, scale=1.0, signed_zeros=False)

    for_examples(xp, name, check)


def adjoint(x):
    return x.mT.conj()


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), atol=1e-4)


@pytest.mark.parametrize("name", ["eig", "eigvals", "eigh", "qr", "svd"])
def test_factorizations(xp, name):
    """Signs and orders are free, so the factors must rebuild the matrix."""

    def check(d):
        x = calls.hermitian(d) if name == "eigh" else calls.matrices(d, square=name.startswith("eig"))
        options = {"qr": {"mode": d.choice("reduced", "complete")}, "svd": {"full_matrices": d.flag()}}
        keywords = options.get(name, {})
        actual = result_of(xp, f"linalg.{name}", (x,), keywords)
        expected = expected_of(f"linalg.{name}", x, **keywords)
        assert as_numpy(actual, lambda y: (y.dtype, y.shape)) == as_numpy(
            expected, lambda y: (y.dtype, y.shape)
        )
        match name, actual:
            case "eigvals", values:
                assert_close(abs(values[..., None] - expected[..., None, :]).min(axis=-2), 0)
            case "eig" | "eigh", (values, vectors):
                assert_close(x @ vectors, vectors * values[..., None, :])
                assert_close(np.linalg.norm(vectors, axis=-2), 1)
            case "qr", (q, r):
                assert_close(q @ np.triu(r), x)
                assert_close(adjoint(q) @ q, np.eye(q.shape[-1]))
            case _, (u, s, vh):
                assert_close(s, expected[1])
                assert_close(u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], x)

    for_examples(xp, name, check)
