"""Checks of whole functions: their gradients, and their agreement across libraries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import xact
from xact.dispatch.libraries import library_for
from xact.dtypes import COMPLEX128, FLOAT64, kind
from xact.testing.conversion import from_numpy, library_of_namespace, to_numpy
from xact.testing.ulp import assert_max_ulp


def _several(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def assert_backends_agree(
    f: Callable[..., Any],
    *arrays: Any,
    backends: Sequence[Any],
    max_ulp: float = 16,
    floor: Any = 0.0,
    signed_zeros: bool = False,
    **params: Any,
) -> None:
    """Check `f(*arrays, **params)` on each namespace in `backends` against its result on NumPy.

    Each result must be of that library, have NumPy's shape and dtype, and lie within `max_ulp`.
    """
    if not backends:
        raise ValueError("assert_backends_agree: backends is empty, so nothing would be checked")
    hosts = [to_numpy(array) for array in arrays]
    expected = [to_numpy(y) for y in _several(f(*(from_numpy(np, host) for host in hosts), **params))]
    for xp in backends:
        library = library_of_namespace(xp)
        results = _several(f(*(from_numpy(xp, host) for host in hosts), **params))
        if len(results) != len(expected):
            raise AssertionError(f"{library.name}: {len(results)} results, but NumPy gives {len(expected)}")
        for result, want in zip(results, expected, strict=True):
            if library_for(result) is not library:
                raise AssertionError(f"{library.name}: the result is a {type(result).__name__}")
            got = to_numpy(result)
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                raise AssertionError(
                    f"{library.name}: the result is {got.dtype} {got.shape}, "
                    f"but NumPy's is {want.dtype} {want.shape}"
                )
            try:
                assert_max_ulp(got, want, max_ulp, floor=floor, signed_zeros=signed_zeros)
            except AssertionError as error:
                raise AssertionError(f"{library.name} against NumPy: {error}") from None


def check_grad(
    f: Callable[..., Any],
    *arrays: Any,
    vjp: Callable[..., Any] | None = None,
    step: float = 1e-6,
    rtol: float = 1e-5,
    atol: float = 1e-7,
    **params: Any,
) -> None:
    """Check every entry of the gradients of `f(*arrays, **params)` against central differences.

    `vjp(*arrays, **params)` gives `(y, pullback)`, and defaults to `xact.vjp` of `f`. It runs on the
    arrays as given; the differences are taken on float64 NumPy copies, with two calls for each entry.
    Integer and bool arrays are held fixed. Keep the inputs further than `step` from any kink.
    """
    y, pullback = vjp(*arrays, **params) if vjp else xact.vjp(f, *arrays, **params)
    rng = np.random.default_rng(0)
    weights = [_random_like(to_numpy(output), rng) for output in _several(y)]
    dy = tuple(from_numpy(xact.namespace(o), w) for o, w in zip(_several(y), weights, strict=True))
    gradients = _several(pullback(dy if isinstance(y, tuple | list) else dy[0]))
    if len(gradients) != len(arrays):
        raise AssertionError(f"the pullback gives {len(gradients)} gradients for {len(arrays)} arrays")
    points, weights = [_widened(to_numpy(array)) for array in arrays], [_widened(w) for w in weights]

    def difference(point: np.ndarray, at: tuple[int, ...], shift: complex) -> float:
        start, sides = point[at], []
        for moved in (start + shift, start - shift):
            point[at] = moved
            sides.append([np.array(output) for output in _several(f(*points, **params))])
        point[at] = start
        change = sum(np.vdot(w, above - below).real for w, above, below in zip(weights, *sides, strict=True))
        return float(change / (2 * abs(shift)))

    for position, (point, gradient) in enumerate(zip(points, gradients, strict=True)):
        if point.dtype.kind not in "fc":
            continue
        expected = np.zeros_like(point)
        for at in np.ndindex(point.shape):
            for direction in (1, 1j) if point.dtype.kind == "c" else (1,):
                shift = direction * step * max(1, float(abs(point[at])))
                expected[at] += direction * difference(point, at, shift)
        np.testing.assert_allclose(
            _widened(to_numpy(gradient)),
            expected,
            rtol=rtol,
            atol=atol,
            equal_nan=False,
            strict=True,
            err_msg=f"the gradient for array {position} differs from central differences",
        )


def _widened(x: np.ndarray) -> np.ndarray:
    return x.astype({"f": FLOAT64, "c": COMPLEX128}.get(kind(x.dtype), x.dtype))


def _random_like(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    real, imaginary = rng.uniform(0.5, 1.5, (2, *y.shape)) * rng.choice([-1, 1], (2, *y.shape))
    return np.asarray(real + 1j * imaginary if y.dtype.kind == "c" else real).astype(y.dtype)
