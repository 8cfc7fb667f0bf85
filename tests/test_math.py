"""The standard's math functions: hard inputs, every library, complex input, and gradients."""

import sys

import mpmath as mp
import numpy as np
import pytest
import torch

import xact

ELEMENTARY = [
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
    *("sqrt", "log2", "log10", "reciprocal"),
]
UNARY = [*ELEMENTARY, "rsqrt", "square", "abs", "sign", "negative", "conj", "real"]
BINARY = ["atan2", "hypot", "logaddexp", "copysign", "maximum", "minimum", "remainder", "pow", "divide"]


def sample(name, dtype, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.1, 0.9, 12) + (name == "acosh")
    if np.dtype(dtype).kind == "c":
        x = x * np.exp(2j * np.pi * rng.uniform(size=12))
    return x.astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_values_on_every_library(xp, dtype):
    for name in [*UNARY, *(BINARY if dtype == np.float32 else ["pow", "divide"])]:
        args = [sample(name, dtype, seed) for seed in range(1 + (name in BINARY))]
        expected = 1 / np.sqrt(*args) if name == "rsqrt" else getattr(np, name)(*args)
        result = xp.to_numpy(getattr(xact, name)(*map(xp.from_numpy, args)))
        np.testing.assert_allclose(result, expected, rtol=50 * np.finfo(dtype).eps, strict=True, err_msg=name)


@pytest.mark.parametrize("name", ELEMENTARY)
def test_ordinary_forms_of_input(name):
    function, counts = getattr(xact, name), np.arange(1, 4, dtype=np.int32)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(counts.astype(np.float64))
    np.testing.assert_allclose(function(input=counts), expected, rtol=1e-15, strict=True)
    assert type(function(np.array(1.0))) is np.float64
    assert function(x=np.ones((2, 0))).shape == (2, 0)
    out = np.empty(3)
    assert function(counts, out=out) is out
    with pytest.raises(TypeError, match=name):
        function(1)


def closest_to_multiples_of_half_pi(dtype):
    """For each exponent, the float that the continued fraction of its ULP over pi/2 brings nearest."""
    info, found = np.finfo(dtype), []
    for exponent in range(1 - info.nmant, info.maxexp - info.nmant):
        rest, previous, count = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
        while (following := int(1 / rest) * count + previous) < 2 ** (info.nmant + 1):
            rest, previous, count = mp.frac(1 / rest), count, following
        found.append(float(mp.ldexp(count, exponent)))
    return np.array(found, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_angles_that_cancel_most(dtype):
    with mp.workprec(1300):
        x = closest_to_multiples_of_half_pi(dtype)
    x = np.concatenate([x, -x[::7]])
    for name in ("sin", "cos", "tan"):
        with mp.workprec(100):
            rows = zip(x.tolist(), getattr(xact, name)(x), strict=True)
            errors = [abs(getattr(mp, name)(v) - float(got)) / float(np.spacing(abs(got))) for v, got in rows]
        assert max(errors) <= 2, name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sine_and_cosine_reach_one_and_never_pass_it(dtype):
    near = np.linspace(-2, 2, 200_001) * np.sqrt(np.finfo(dtype).eps)
    assert xact.sin((np.pi / 2 + near).astype(dtype)).max() == xact.sin(dtype(np.pi / 2)) == 1
    assert xact.cos(near.astype(dtype)).max() == xact.cos(dtype(1e-10)) == 1
    assert xact.cos(dtype(np.pi)) == -1


@pytest.mark.parametrize(("dtype", "exact_tens"), [(np.float32, 10), (np.float64, 22)])
def test_logarithms_of_powers_of_the_base_are_whole(dtype, exact_tens):
    info = np.finfo(dtype)
    twos, tens = np.arange(info.minexp - info.nmant, info.maxexp), range(exact_tens + 1)
    np.testing.assert_array_equal(xact.log2(np.ldexp(dtype(1), twos)), twos)
    np.testing.assert_array_equal(xact.log10(np.array([10**k for k in tens], dtype)), tens)


@pytest.mark.parametrize("dtype", [np.float16, xact.bfloat16])
def test_nextafter_steps_through_halves(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    for target in np.array([-np.inf, 1, np.inf], dtype):
        with np.errstate(all="ignore"):
            expected = np.nextafter(x, target).astype(np.float32)
        np.testing.assert_array_equal(xact.nextafter(x, target).astype(np.float32), expected)


def test_nan_passes_through_extremes_and_clip(xp):
    a, b = xp.from_numpy(np.array([np.nan, 1.0])), xp.from_numpy(np.array([1.0, np.nan]))
    for result in (xact.maximum(a, b), xact.minimum(a, b), xact.clip(a, min=b), xact.clip(a, max=b)):
        assert np.isnan(xp.to_numpy(result)).all()


def test_complex_special_values():
    z = np.array([np.inf, 0, 0, np.inf, np.inf, np.inf, 0, np.nan, 0, 1], np.float32).view(np.complex64)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(xact.reciprocal(z), np.reciprocal(z))
    assert np.isnan(xact.sign(np.array([complex(np.inf, np.nan)])).view(float)).all()


@pytest.mark.parametrize("name", ["real", "imag", "conj", "positive"])
@pytest.mark.parametrize("dtype", [float, complex])
def test_results_are_new_arrays(name, dtype):
    x = sample(name, dtype)
    result = getattr(xact, name)(x)
    np.testing.assert_array_equal(result, getattr(np, name)(x), strict=True)
    assert not np.shares_memory(result, x)


def gradients(function, args, orders):
    """The gradients of a weighted sum of the result, then those of their own sum, by autograd."""
    tensors = [torch.tensor(arg, requires_grad=True) for arg in args]
    found, y = [], function(*tensors)
    for _ in range(orders):
        total = (y * (2 - 3j)).real.sum() + sum(0 * abs(tensor).sum() for tensor in tensors)
        grads = torch.autograd.grad(total, tensors, create_graph=True)
        found += [grad.numpy(force=True) for grad in grads]
        y = sum(grads)
    return found


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, float) for name in UNARY + BINARY]
    + [(name, complex) for name in [*UNARY, "imag", "pow", "divide"]],
)
def test_first_and_second_gradients_match_torch(name, dtype):
    args = [sample(name, dtype, seed) for seed in range(1 + (name in BINARY))]
    expected = gradients(torch.sgn if name == "sign" else getattr(torch, name), args, 2)
    np.testing.assert_allclose(gradients(getattr(xact, name), args, 2), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize(
    "name", ["maximum", "minimum", "copysign", "atan2", "logaddexp", "pow", "abs", "clip"]
)
def test_gradients_at_kinks_and_ties_match_torch(name):
    points = np.array([-2.0, 0.0, 1.0, 2.0])
    args = np.meshgrid(*[points] * {"abs": 1, "clip": 3}.get(name, 2))
    expected = gradients(getattr(torch, name), args, 1)
    np.testing.assert_allclose(gradients(getattr(xact, name), args, 1), expected, rtol=1e-14)


def test_slope_by_the_divisor_survives_a_subnormal_quotient():
    a, b = np.array([3e-42], np.float32), np.array([7e-4], np.float32)
    slope = xact.derivative(xact.divide, argnum=1)(a, b)
    np.testing.assert_allclose(slope, -a.astype(float) / b.astype(float) ** 2, rtol=3e-7)


def test_repeated_calls_with_numpy_scalars():
    """From the second call on, generated code converts them."""
    x = np.arange(4, dtype=np.float32)
    for _ in range(3):
        for scalar in (
            np.float32(3),
            np.float64(0.1),
            np.int64(7),
            np.uint8(2),
            np.float16(5),
            np.complex64(1j),
        ):
            references = sys.getrefcount(scalar), sys.getrefcount(x)
            np.testing.assert_array_equal(xact.multiply(x, scalar), x * scalar, strict=True)
            np.testing.assert_array_equal(xact.subtract(scalar, x), scalar - x, strict=True)
            assert type(xact.add(scalar, scalar)) is type(scalar)
            assert references == (sys.getrefcount(scalar), sys.getrefcount(x))
        with pytest.raises(TypeError, match="cannot be written to"):
            xact.add(np.float32(1), np.float32(1), out=np.float32(1))
