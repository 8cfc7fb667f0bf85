"""How the activations behave beyond their error bounds: arguments, complex input, other libraries."""

import inspect

import array_api_strict
import mpmath as mp
import numpy as np
import pytest
import torch

import xact
import xact.nn.functional as F
from tools.references import CASES
from xact.nn.functional import activations
from xact.testing import assert_max_ulp

NAMES = [name for name in activations.__all__ if not name.endswith("_")]
IN_PLACE = [name for name in activations.__all__ if name.endswith("_")]
FAMILY = [case for case in CASES.values() if case.name in (*NAMES, "erf", "erfc", "logit", "stanh")]


def sample(dtype=np.float64):
    return np.random.default_rng(0).uniform(-7, 7, 60).astype(dtype)


def label(case):
    return case.label


@pytest.mark.parametrize("name", NAMES)
def test_inplace_and_spellings(name):
    f, x = getattr(F, name), sample(np.float32)
    expected = f(x)
    np.testing.assert_array_equal(x, sample(np.float32))
    np.testing.assert_array_equal(f(x=x, name="ignored"), expected)
    np.testing.assert_array_equal(f(input=x), expected)
    assert f(x, inplace=True) is x
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("name", IN_PLACE)
def test_underscore_forms(name):
    plain, x = getattr(F, name[:-1]), sample()
    parameters = list(inspect.signature(getattr(F, name)).parameters.values())[1:]
    assert all(p.default == inspect.signature(plain).parameters[p.name].default for p in parameters)
    values = (0.25, 3.0)[: len(parameters)]
    expected = plain(x, *values)
    assert getattr(F, name)(x, *values) is x
    np.testing.assert_array_equal(x, expected)


def test_other_frameworks_keywords():
    x = np.array([-3.0, 0.75, 3.0])
    assert F.softshrink(x, lambd=1).tolist() == [-2, 0, 2]
    assert F.hardshrink(x, lambd=1).tolist() == [-3, 0, 3]
    assert F.hardtanh_(x, min_val=-2, max_val=0.5).tolist() == [-2, 0.5, 0.5]


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"sigmoid", "tanh"}))
@pytest.mark.parametrize("dtype", [np.int32, bool])
def test_integers_are_refused(name, dtype):
    with pytest.raises(TypeError, match="floating-point"):
        getattr(F, name)(np.ones(3, dtype))


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "erf", "erfc", "logit", "stanh"])
def test_math_functions_take_integers(name):
    f = getattr(xact, name)
    np.testing.assert_array_equal(f(np.arange(3, dtype=np.int32)), f(np.arange(3.0)), strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: F.softshrink(x, -1.0, inplace=True), ValueError, "softshrink: threshold"),
        (lambda x: F.celu(x, 0, inplace=True), ZeroDivisionError, "celu: alpha"),
        (lambda x: F.celu(x, np.float32(0), inplace=True), ZeroDivisionError, "celu: alpha"),
        (lambda x: F.elu_(x, -0.2), ValueError, "elu: alpha must not be negative"),
        (lambda x: F.elu(x, -0.2, inplace=True), ValueError, "elu: alpha must not be negative"),
        (lambda x: F.hardtanh_(x, 1.0, -1.0), ValueError, "hardtanh: min"),
        (lambda x: F.gelu(x, "fast", inplace=True), ValueError, "gelu: approximate"),
        (lambda x: F.gelu(x, 1.0, inplace=True), TypeError, "gelu: approximate"),
        (lambda x: F.mish(x, True), TypeError, "mish: .*bool"),
        (lambda x: F.leaky_relu(x, True), TypeError, "leaky_relu: .*bool"),
        (lambda x: F.relu(x + 0j), TypeError, "relu: .*complex"),
        (lambda x: F.relu(x.tolist()), TypeError, "relu: "),
    ],
)
def test_bad_arguments_write_nothing(call, error, message):
    x = sample()
    F.softshrink(x, 1.0), F.celu(x, 1), F.hardtanh(x, -1.0, 1.0)  # a warm call must check too
    with pytest.raises(error, match=message):
        call(x)
    np.testing.assert_array_equal(x, sample())


def test_gelu_forms():
    x = sample()
    np.testing.assert_array_equal(F.gelu(x, "none"), F.gelu(x))
    np.testing.assert_array_equal(F.gelu(x, True), F.gelu(x, "tanh"))
    assert (F.gelu(x, True) != F.gelu(x)).any()


def test_unusual_parameters():
    x = np.array([-np.inf, -2.0, 0.25, 20.0, np.inf])
    np.testing.assert_array_equal(F.hardshrink(x, -1.0), x)
    assert F.leaky_relu(x, 0.0).tolist() == [0, 0, 0.25, 20, np.inf]
    assert F.thresholded_relu(x, 15, 5).tolist() == [5, 5, 5, 20, np.inf]
    np.testing.assert_allclose(F.elu(x, -0.2), [0.2, -0.2 * np.expm1(-2), 0.25, 20, np.inf], rtol=1e-15)


@pytest.mark.parametrize("dtype", [np.float16, xact.bfloat16, np.float32, np.float64])
def test_hardsigmoid_is_exact_at_its_kinks(dtype):
    assert F.hardsigmoid(np.array([-3, 3], dtype)).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1e-30, 1e-6, 1e6, 1e30])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("name", "parameter", "power"),
    [("softplus", "beta", -1), ("celu", "alpha", 1), ("elu", "alpha", 0), ("stanh", "scale_a", -1)],
)
def test_bounds_hold_for_extreme_parameters(name, parameter, power, sign, size, dtype):
    case = CASES[name].using(**{parameter: sign * size})
    reach = 200 if dtype == np.float32 else 850
    x = (np.random.default_rng(1).uniform(-1, 1, 4000) ** 3 * reach * size**power).astype(dtype)
    for argnum in case.argnums:
        assert case.errors(x, argnum=argnum).max() <= case.bound(x.dtype, argnum)


@pytest.mark.parametrize(
    ("name", "kinks"),
    [
        *((name, [0]) for name in ("relu", "leaky_relu", "elu", "celu", "selu", "softsign")),
        ("relu6", [0, 6]),
        ("hardtanh", [-1, 1]),
        *((name, [-3, 3]) for name in ("hardsigmoid", "hardswish")),
        *((name, [-0.5, 0.5]) for name in ("hardshrink", "softshrink")),
    ],
)
def test_slopes_at_kinks_are_pytorchs(name, kinks):
    x = torch.tensor(kinks, dtype=torch.float64, requires_grad=True)
    (expected,) = torch.autograd.grad(getattr(torch.nn.functional, name)(x).sum(), x)
    np.testing.assert_allclose(xact.derivative(getattr(F, name))(x.numpy(force=True)), expected, rtol=1e-15)


@pytest.mark.parametrize("case", FAMILY, ids=label)
def test_second_derivative(case):
    second = xact.derivative(xact.derivative(case.function))
    x = np.array([0.1, 0.45, 0.8] if case.name == "logit" else [-9.0, -2.2, -0.4, 0.35, 1.7, 5.5])
    settings = {**case.defaults, **case.params}
    with mp.workdps(60):
        expected = [float(mp.diff(lambda t: case.definition(t, **settings), mp.mpf(t), 2)) for t in x]
    np.testing.assert_allclose(second(x, **case.params), expected, rtol=1e-11, atol=1e-15)
    if case.name != "logit":
        far = np.array([100, 1e3, 1e20, 1e300, np.inf])
        assert not np.isnan(second(np.concatenate([far, -far]), **case.params)).any()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("silu", 0.5), ("softplus", 0.25), ("log_sigmoid", -0.25), ("mish", 0.64), ("gelu", (2 / np.pi) ** 0.5)],
)
def test_second_derivative_at_zero(name, expected):
    second = xact.derivative(xact.derivative(getattr(F, name)))
    np.testing.assert_allclose(second(np.array([0.0, -0.0])), expected, rtol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", FAMILY, ids=label)
def test_portable_formulas_keep_tails_and_limits(case, dtype):
    sizes = np.concatenate([np.geomspace(1e-12, 700, 300), [0, 1e30, np.finfo(dtype).max, np.inf, np.nan]])
    x, info = np.concatenate([sizes, -sizes]).astype(dtype), np.finfo(dtype)
    for argnum in case.argnums:
        got = np.from_dlpack(case.call(array_api_strict.asarray(x), argnum=argnum))
        true = case.reference(x, argnum=argnum)
        exists = ~np.isnan(true) & ~np.isnan(case.reference(x))
        with np.errstate(all="ignore"):
            expected = true.astype(dtype)
            # An exponent y is rounded on this route, which costs about |y| ULP.
            allowed = info.eps * (16 + 3 * abs(np.log(abs(true)))) * abs(true) + info.smallest_normal
            allowed += info.eps * (case.floor + (argnum == 0) * (abs(x - (case.crossing or np.nan)) < 1))
            assert ((got == expected) | (abs(got - true) <= allowed))[exists].all()
        assert argnum is not None or np.isnan(got[~exists]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_portable_error_functions_lose_only_last_digits(name, dtype):
    x = np.linspace(-6, 9 if dtype == np.float32 else 26, 4001).astype(dtype)
    got = np.from_dlpack(getattr(xact, name)(array_api_strict.asarray(x)))
    assert_max_ulp(got, CASES[name].reference(x), 10)


COMPLEX = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "silu": lambda z: z / (1 + np.exp(-z)),
    "log_sigmoid": lambda z: np.log(1 / (1 + np.exp(-z))),
    "tanh": np.tanh,
    "stanh": lambda z: 1.7159 * np.tanh(0.67 * z),
    "softplus": lambda z: np.log(1 + np.exp(z)),
    "softsign": lambda z: z / (1 + abs(z)),
    "hardswish": lambda z: z * np.minimum(np.maximum(z + 3, 0), 6) / 6,
}


def complex_sample():
    return sample() + 1j * sample()[::-1]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", COMPLEX)
def test_complex_values(xp, name, dtype):
    z = np.append(complex_sample(), [3 + 1j, 3 - 1j, -3 + 1j, -3 - 1j, 60 + 5j, -60 - 5j]).astype(dtype)
    got = xp.to_numpy(CASES[name].function(xp.from_numpy(z)))
    assert got.dtype == dtype
    tolerance = 200 * np.finfo(dtype).eps
    np.testing.assert_allclose(got, COMPLEX[name](z.astype(complex)), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", COMPLEX)
def test_complex_gradients(name):
    z, dy, h = complex_sample(), np.full(60, 0.3 - 0.8j), 1e-6

    def along(step):
        return (np.conj(dy) * (COMPLEX[name](z + step) - COMPLEX[name](z - step))).real / (2 * h)

    (got,) = xact.vjp(CASES[name].function, z)[1](dy)
    np.testing.assert_allclose(got, along(h) + 1j * along(1j * h), rtol=1e-5, atol=1e-6)


def test_complex_softplus_cutoff_compares_as_numpy_does():
    z = np.array([1 + 1j, 1 - 1j, 0.5 + 1j, 2 - 1j])
    np.testing.assert_allclose(F.softplus(z, 2, 2), np.where(2 * z > 2, z, np.log(1 + np.exp(2 * z)) / 2))


def test_complex_input_does_not_overflow():
    z = np.array([-7742, 7742], np.complex64)
    assert F.sigmoid(z).tolist() == [0, 1]
    assert F.silu(z).tolist() == F.softplus(z).tolist() == [0, 7742]
    assert F.log_sigmoid(z).tolist() == [-7742, 0]
