"""Every function that has a kernel, on every array library, against its result on NumPy."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import xact
import xact.nn.functional as F

FUNCTIONS = {
    name: f
    for module in (F, xact)
    for name, f in vars(module).items()
    if hasattr(f, "function") and name == f.__name__ and not name.endswith("_")
}
ROWS = {
    name: f
    for name, f in FUNCTIONS.items()
    if {"axis", "normalized_shape"} & {*inspect.signature(f).parameters}
}
OWN_TESTS = {"where", "cross_entropy"}
CANCELLING = {"logaddexp", "hardsigmoid"}  # their errors are measured in ULP of 1
ELEMENTWISE = sorted(FUNCTIONS.keys() - ROWS.keys() - OWN_TESTS)

MAGNITUDES = [0, 1e-30, 1e-9, 1e-4, 0.03, 0.3, 0.5, 0.9, 1, 1.7, 3, 5.5, 9, 17, 40, 80, 89, 1e4, 1e30, np.inf]
VALUES = np.array([*MAGNITUDES, *(-np.array(MAGNITUDES)), np.nan])
RNG = np.random.default_rng(4)
MATRIX = RNG.normal(0, 2, (5, 6))


def arity(f):
    return sum(p.default is p.empty for p in inspect.signature(f).parameters.values())


def operands(name, dtype):
    if name.startswith("bitwise"):
        values = np.array([0, 1, 5, 31, 32, 100, 2**31 - 1], np.int32 if dtype == np.float32 else np.int64)
    else:
        values = VALUES > 0.4 if name.startswith("logical") else VALUES.astype(dtype)
    return [values] if arity(FUNCTIONS[name]) == 1 else [values[:, None], values]


def assert_agrees(xp, got, expected, *, same_bits=True, near_zero=0.0):
    """The generic route has the library's last digits and subnormals, but our limits and tails."""
    got, expected = xp.to_numpy(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(got, expected)
        return
    info = ml_dtypes.finfo(expected.dtype)
    got, expected = (a.astype(np.complex128 if a.dtype.kind == "c" else np.float64) for a in (got, expected))
    if xp.has_kernels and same_bits:
        np.testing.assert_array_equal(got, expected)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))
    else:
        # An exponential turns one rounding of its argument into as many as the argument is large.
        slack = 2 if info.bits == 16 else 32 + 4 * np.abs(np.log(np.abs(expected) + float(info.tiny)))
        floor = near_zero * 32 * float(info.eps) + 128 * float(info.tiny) * (info.bits > 16 or info.nexp > 5)
        with np.errstate(invalid="ignore"):
            close = np.abs(got - expected) <= slack * float(info.eps) * np.abs(expected) + floor
        # Like a subnormal, a value at the very top of the range may be lost in the library's own function.
        close |= (
            np.isinf(got) & (np.sign(got) == np.sign(expected)) & (np.abs(expected) > float(info.max) / 2)
        )
        close = np.where(
            np.isfinite(expected), close, (got == expected) | (np.isnan(got) & np.isnan(expected))
        )
        assert close.all(), (np.argwhere(~close)[:5].tolist(), got[~close][:5], expected[~close][:5])


def test_the_functions_were_found():
    assert {"exp", "gelu", "remainder", "bitwise_and"} <= set(ELEMENTWISE)
    assert {"softmax", "layer_norm", "sum", "argmax"} <= set(ROWS)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(xp, name, dtype):
    f, arrays = FUNCTIONS[name], operands(name, dtype)
    assert_agrees(xp, f(*map(xp.from_numpy, arrays)), f(*arrays), near_zero=name in CANCELLING)


def has_derivative(name):
    return not name.startswith(("bitwise", "logical", "is", "less", "greater", "signbit", "nextafter")) and (
        "equal" not in name
    )


@pytest.mark.parametrize("name", list(filter(has_derivative, ELEMENTWISE)))
def test_derivative(xp, name):
    slope, arrays = xact.derivative(FUNCTIONS[name]), operands(name, np.float32)
    crosses_zero = name in ("gelu", "silu", "swish", "mish", "hardswish")
    expected = slope(*arrays)
    floor = crosses_zero * (np.abs(arrays[0]) < 3)
    assert_agrees(xp, slope(*map(xp.from_numpy, arrays)), expected, near_zero=floor)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("name", sorted(ROWS.keys() - OWN_TESTS))
def test_rows_and_their_gradients(xp, name, axis):
    f, x = ROWS[name], MATRIX.copy()
    x[1, 2] = 0
    options = {"normalized_shape": x.shape[axis:]} if name.endswith("_norm") else {"axis": axis}
    y = f(x, **options)
    assert_agrees(xp, f(xp.from_numpy(x), **options), y, same_bits=False, near_zero=1)
    if y.dtype.kind == "f":
        dy = np.cos(np.arange(y.size)).reshape(y.shape)
        (got,) = xact.vjp(f, xp.from_numpy(x), **options)[1](xp.from_numpy(dy))
        assert_agrees(xp, got, xact.vjp(f, x, **options)[1](dy)[0], same_bits=False, near_zero=1)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "max", "argmax", "mean", "var"])
def test_rows_of_limits(xp, name):
    inf = np.inf
    x = np.array([[0, -inf, 1], [-inf, -inf, -inf], [1, inf, 0], [1, np.nan, 0], [1e4, 0, -1e4], [30, 0, 0]])
    assert_agrees(xp, ROWS[name](xp.from_numpy(x), axis=1), ROWS[name](x, axis=1), same_bits=False)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "any", "all", "logsumexp", "softmax", "mean", "count_nonzero"]
)
def test_empty_rows(xp, name):
    x = np.zeros((2, 0))
    assert_agrees(xp, ROWS[name](xp.from_numpy(x), axis=1), ROWS[name](x, axis=1), same_bits=False)


def test_rows_of_one_value_are_not_remembered_as_elementwise(xp):
    normalise = xact.fuse(lambda x: F.softmax(x))
    for length in 1, 4:
        np.testing.assert_array_equal(xp.to_numpy(normalise(xp.from_numpy(np.ones((2, length))))), 1 / length)


def test_cross_entropy_and_masked_softmax(xp):
    labels, keep = np.array([0, 5, 2, 2, 1]), MATRIX > 0
    for f, other in (F.cross_entropy, labels), (lambda x, mask: F.softmax(x, where=mask), keep):
        y, pullback = xact.vjp(f, MATRIX, other)
        got, got_pullback = xact.vjp(f, xp.from_numpy(MATRIX), xp.from_numpy(other))
        assert_agrees(xp, got, y, same_bits=False)
        assert_agrees(xp, got_pullback(xp.from_numpy(y))[0], pullback(y)[0], same_bits=False, near_zero=1)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_fused_function(xp, dtype):
    f = xact.fuse(lambda a, b, c: (xact.where(a > 0, F.silu(a) * b, c), xact.exp(b), a < b))
    a, b = MATRIX.astype(dtype), MATRIX[0].astype(dtype)
    for c in 0.1, np.float32(2).item():
        for got, expected in zip(f(xp.from_numpy(a), xp.from_numpy(b), c), f(a, b, c), strict=True):
            assert_agrees(xp, got, expected)


def test_gradients_sum_over_broadcast_axes(xp):
    a, b = MATRIX[:, :1], MATRIX[0]
    found = xact.vjp(lambda a, b: xact.sin(a) * b, xp.from_numpy(a), xp.from_numpy(b))[1](
        xp.from_numpy(MATRIX)
    )
    expected = (MATRIX * np.cos(a) * b).sum(1, keepdims=True), (MATRIX * np.sin(a)).sum(0)
    for got, wanted in zip(found, expected, strict=True):
        assert_agrees(xp, got, wanted, same_bits=False, near_zero=1)


@pytest.mark.parametrize("f", [xact.exp, xact.abs, xact.sqrt, xact.real, F.silu, xact.mean, xact.var])
def test_complex(xp, f):
    z = MATRIX + 1j * MATRIX[::-1]
    assert_agrees(xp, f(xp.from_numpy(z)), f(z), same_bits=False)


@pytest.mark.parametrize("f", [xact.remainder, xact.floor_divide])
def test_integer_division_never_traps(xp, f):
    values = np.array([np.iinfo(np.int32).min, -7, -1, 0, 1, 3], np.int32)
    with np.errstate(all="ignore"):
        expected = getattr(np, f.__name__)(values[:, None], values)
    assert_agrees(xp, f(xp.from_numpy(values[:, None]), xp.from_numpy(values)), expected)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (1, 1)])
def test_small_shapes(xp, shape):
    x = np.full(shape, 0.5, np.float32)
    assert_agrees(xp, F.gelu(xp.from_numpy(x)), F.gelu(x))
    assert_agrees(xp, xact.sum(xp.from_numpy(x)), x.sum())


def test_dtype_rules(xp):
    whole, single = xp.from_numpy(np.arange(3, dtype=np.int8)), xp.from_numpy(np.ones(3, np.float32))
    default_float = xp.__array_namespace_info__().default_dtypes()["real floating"]
    assert xact.exp(whole).dtype == default_float
    assert xact.add(whole, 1).dtype == xp.int8
    assert xact.multiply(single, 0.1).dtype == xp.float32
    assert F.elu(single, alpha=np.float64(0.5)).dtype == xp.float32
    assert xact.sum(whole).dtype == xact.argmax(whole).dtype == xp.int64
    with pytest.raises(TypeError, match="relu: expected real floating-point input"):
        F.relu(whole)


def test_numpy_scalars_are_strong_only_beside_numpy_arrays(xp):
    result = xact.multiply(xp.from_numpy(np.ones(3, np.float32)), np.float64(2))
    assert result.dtype == (xp.float64 if xp.name == "numpy" else xp.float32)


def test_results_never_alias_arguments(xp):
    x = xp.from_numpy(MATRIX)
    for result in xact.positive(x), xact.real(x), xact.conj(x), *xact.fuse(lambda a: (a, a))(x):
        assert result is not x
        if xp.is_mutable:
            result[...] = 0
    np.testing.assert_array_equal(xp.to_numpy(x), MATRIX)


def test_out_and_inplace(xp):
    x, narrow = xp.from_numpy(MATRIX), xp.from_numpy(MATRIX.astype(np.float32))
    if not xp.is_mutable:
        for call in lambda: xact.exp(x, out=x), lambda: F.relu_(x):
            with pytest.raises(TypeError, match="immutable"):
                call()
        return
    assert xact.exp(x, out=narrow) is narrow
    np.testing.assert_allclose(xp.to_numpy(narrow), np.exp(MATRIX), rtol=1e-7)
    for _ in range(2):
        x = xp.from_numpy(MATRIX)
        xact.negative(x[:-1, :], out=x[1:, :])
        np.testing.assert_array_equal(xp.to_numpy(x)[1:], -MATRIX[:-1])
        x = xp.from_numpy(MATRIX)
        assert F.relu_(x) is x
        np.testing.assert_array_equal(xp.to_numpy(x), np.maximum(MATRIX, 0))


def test_a_bad_target_leaves_every_target_unwritten(xp):
    f, x = xact.fuse(lambda a: (a + 1, a + 2)), xp.from_numpy(MATRIX)
    first = xp.from_numpy(np.zeros_like(MATRIX))
    broadcast = xp.broadcast_to(xp.from_numpy(MATRIX[0]), MATRIX.shape)
    for second in xp.from_numpy(MATRIX.T), xp.from_numpy(MATRIX.astype(int)), broadcast, first:
        with pytest.raises((TypeError, ValueError), match="fused function: "):
            f(x, out=(first, second))
        assert not xp.to_numpy(first).any()


def test_two_libraries_are_refused(xp):
    other = np.ones(3) if xp.name != "numpy" else pytest.importorskip("array_api_strict").ones(3)
    x = xp.from_numpy(np.ones(3))
    with pytest.raises(TypeError, match=r"add: got arrays of two libraries, \w+ and \w+"):
        xact.add(x, other)
    with pytest.raises(TypeError, match=r"exp: out must be a \w+ array like the input, not a \w+ array"):
        xact.exp(x, out=other)


def test_two_devices_are_refused():
    strict = pytest.importorskip("array_api_strict")
    here, there = strict.ones(3), strict.ones(3, device=strict.Device("device1"))
    assert F.softmax(there).device == there.device
    for call in lambda: xact.add(here, there), lambda: xact.exp(there, out=here):
        with pytest.raises(ValueError, match="got arrays on two devices"):
            call()
