import ml_dtypes
import numpy as np
import pytest
import torch

import xact
import xact.nn.functional as F

rng = np.random.default_rng(1)
FLOATS = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
SHAPES = [((300, 2), 1), ((40, 129), 1), ((129, 40), 0), ((600, 70), 0), ((2, 20_000), 1), ((1, 400_003), 1)]


def wider(x):
    if x.dtype == np.float64 and np.finfo(np.longdouble).nmant < 60:
        pytest.skip("long double is no wider than float64 here")
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


def ulps(result, exact, floor=0.0):
    info = ml_dtypes.finfo(result.dtype)
    size = np.maximum(np.maximum(np.abs(exact), floor), float(info.smallest_normal))
    return np.abs(result.astype(exact.dtype) - exact) / np.ldexp(
        np.ones_like(size), np.frexp(size)[1] - 1 - info.nmant
    )


def exact_log_softmax(x, axis):
    x = wider(x)
    gap = x - x.max(axis, keepdims=True)
    others = np.exp(gap)
    np.put_along_axis(others, np.argmax(x, axis, keepdims=True), 0, axis)
    return gap, np.log1p(others.sum(axis, keepdims=True))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_softmax_family_holds_its_bounds(shape, axis, dtype):
    is_half = np.dtype(dtype).itemsize == 2
    for spread in (2, 40):
        x = rng.normal(0.3, spread, shape).astype(dtype)
        gap, log_total = exact_log_softmax(x, axis)
        bound = 0.51 if is_half else 8 - gap
        assert (ulps(F.softmax(x, axis), np.exp(gap - log_total)) <= bound).all()
        assert (ulps(F.log_softmax(x, axis), gap - log_total) <= bound).all()
        top = wider(x).max(axis, keepdims=True)
        error = ulps(xact.logsumexp(x, axis=axis, keepdims=True), top + log_total, np.maximum(1, np.abs(top)))
        assert error.max() <= (0.51 if is_half else 4)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("n", [2, 77, 1024, 100_001])
def test_norms_hold_their_bound_at_any_scale(n, dtype):
    info = ml_dtypes.finfo(dtype)
    bound = 0.51 if info.bits == 16 else 4
    for mean, size, eps in [
        (0, 1, 1e-5),
        (300, 1, 1e-5),
        (0, float(info.max) / 8, 1e-5),
        (0, 64 * float(info.tiny), 0.0),
    ]:
        x = (rng.normal(mean, 1, (max(2, 2000 // n), n)) * size).astype(dtype)
        for function, values in (
            (F.layer_norm, wider(x) - wider(x).mean(1, keepdims=True)),
            (F.rms_norm, wider(x)),
        ):
            if (
                squares := (values * values).mean(1, keepdims=True)
                + (eps if info.bits == 64 else np.float32(eps))
            ).all():
                assert ulps(function(x, n, eps=eps), values / np.sqrt(squares), 1).max() <= bound


def test_a_constant_row_normalises_to_zero():
    for value in (0, 0.1, 1e30, -3e38):
        assert not F.layer_norm(np.full((2, 1000), value, np.float32), 1000).any()


def test_norms_over_two_axes_match_torch():
    x, weight, bias = (rng.normal(size=shape) for shape in ((5, 6, 7), (6, 7), (6, 7)))
    expected = torch.nn.functional.layer_norm(
        torch.tensor(x), (6, 7), torch.tensor(weight), torch.tensor(bias)
    )
    for view in (x, np.asfortranarray(x)):
        np.testing.assert_allclose(
            F.layer_norm(view, [6, 7], weight, bias, epsilon=1e-5), expected, atol=1e-13
        )
    expected = torch.nn.functional.rms_norm(torch.tensor(x), (6, 7), torch.tensor(weight), 1e-6)
    np.testing.assert_allclose(F.rms_norm(x, (6, 7), weight), expected, atol=1e-13)


def test_rows_with_infinities_and_nan():
    inf, nan = np.inf, np.nan
    x = np.array([[-inf, -inf], [inf, 0], [nan, 0], [-inf, 3], [inf, inf], [inf, nan]], np.float32)
    np.testing.assert_array_equal(F.softmax(x), [[nan, nan]] * 3 + [[0, 1]] + [[nan, nan]] * 2)
    np.testing.assert_array_equal(F.log_softmax(x), [[nan, nan]] * 3 + [[-inf, 0]] + [[nan, nan]] * 2)
    np.testing.assert_array_equal(xact.logsumexp(x, axis=1), [-inf, inf, nan, 3, inf, nan])


def test_masked_entries_are_zero_even_a_whole_row():
    x = np.array([[1, np.nan, 1], [5, 6, 7]], np.float32)
    mask = np.array([[True, False, True], [False] * 3])
    y, pullback = xact.vjp(F.softmax, x, where=mask)
    np.testing.assert_array_equal(y, [[0.5, 0, 0.5], [0, 0, 0]])
    np.testing.assert_array_equal(pullback(np.eye(2, 3, dtype=np.float32))[0], [[0.25, 0, -0.25], [0, 0, 0]])
    np.testing.assert_array_equal(F.softmin(x, where=mask[0]), F.softmax(-x, where=mask[0]))


@pytest.mark.parametrize("n", [2, 30, 1000, 70_000])
def test_a_row_does_not_depend_on_the_others_or_on_the_layout(n):
    x = rng.normal(0, 3, (20, n)).astype(np.float32)
    for function in (F.softmax, F.log_softmax):
        alone = function(x[7].copy())
        np.testing.assert_array_equal(function(x)[7], alone)
        np.testing.assert_array_equal(function(x.T.copy(), axis=0)[:, 7], alone)
    np.testing.assert_array_equal(F.layer_norm(x, n)[7], F.layer_norm(x[7], n))


def test_in_place_and_overlapping_targets():
    x = rng.normal(size=(9, 100))
    expected = F.softmax(x)
    y = x.copy()
    assert F.softmax_(y) is y
    np.testing.assert_array_equal(y, expected)
    y = x.copy()
    F.softmax(y[:-1], out=y[1:])
    np.testing.assert_array_equal(y[1:], expected[:-1])


def test_degenerate_shapes():
    assert F.softmax(np.array(3.0)) == 1
    assert F.softmax(np.ones((4, 1))).tolist() == [[1]] * 4
    assert F.softmax(np.ones((4, 0))).shape == (4, 0)
    assert F.layer_norm(np.ones((0, 4)), 4).shape == (0, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: F.softmax(x.astype(int)), TypeError, "softmax: expected real floating-point"),
        (lambda x: F.softmax(x, where=x), TypeError, "softmax: where must be a bool"),
        (lambda x: F.softmax(x, axis=2), np.exceptions.AxisError, "softmax: axis 2"),
        (lambda x: F.layer_norm(x, 4), ValueError, "layer_norm: .* does not end in"),
        (lambda x: F.layer_norm(x, 3, x), ValueError, "layer_norm: weight and bias"),
        (lambda x: F.rms_norm(x, 3, eps=-1.0), ValueError, "rms_norm: eps"),
        (lambda x: F.cross_entropy(x, np.array([0, 3])), IndexError, "cross_entropy: "),
        (lambda x: F.cross_entropy(x, np.array([0])), ValueError, "cross_entropy: labels"),
        (
            lambda x: F.cross_entropy(x, np.array([0, 1]), reduction="max"),
            ValueError,
            "cross_entropy: reduction",
        ),
    ],
)
def test_bad_input(call, error, message):
    x = np.ones((2, 3))
    F.rms_norm(x, 3, eps=1.0), F.layer_norm(x, 3)
    with pytest.raises(error, match=message):
        call(x)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("soft", [False, True])
def test_cross_entropy_and_its_gradient_match_torch(reduction, soft):
    x = rng.normal(0, 3, (6, 70))
    labels = rng.dirichlet(np.ones(70), 6) if soft else rng.integers(0, 70, 6)
    tensor = torch.tensor(x, requires_grad=True)
    expected = torch.nn.functional.cross_entropy(tensor, torch.tensor(labels), reduction=reduction)
    loss, pullback = xact.vjp(F.cross_entropy, x, labels, reduction=reduction)
    np.testing.assert_allclose(loss, expected.detach().numpy(), rtol=1e-13, strict=True)
    dy = rng.normal(size=loss.shape)
    expected.backward(torch.tensor(dy))
    np.testing.assert_allclose(pullback(dy)[0], tensor.grad, atol=1e-14)


def test_a_confident_prediction_keeps_its_tiny_loss_and_gradient():
    x, tiny = np.array([[40.0, 0.0]], np.float32), np.exp(-40)
    loss, pullback = xact.vjp(F.cross_entropy, x, np.array([0]))
    np.testing.assert_allclose([loss, *pullback(1.0)[0][0]], [tiny, -tiny, tiny], rtol=1e-6)
    dy = np.array([[1, 0]], np.float32)
    for function in (F.softmax, F.log_softmax):
        np.testing.assert_allclose(xact.vjp(function, x)[1](dy)[0], [[tiny, -tiny]], rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 40_001), 1), ((1, 300_007), 1), ((1001, 70), 0), ((50_001, 2), 0)]
)
def test_long_rows_that_wait_in_their_output(shape, axis):
    x = rng.normal(size=shape)
    expected = np.exp(np.subtract(*exact_log_softmax(x, axis))).astype(float)
    strided = np.zeros((shape[0], 3 * shape[1]))[:, ::3]
    for source, target in ((x, None), (x, strided), (y := x.copy(), y)):
        np.testing.assert_allclose(F.softmax(source, axis, out=target), expected, rtol=1e-14)
    # Here the last pass reads the input again, which is also the target.
    y = x.copy()
    xact.fuse(lambda x: F.softmax(x, axis) * x)(y, out=y)
    np.testing.assert_allclose(y, expected * x, rtol=1e-14)


@pytest.mark.parametrize("n", [1000, 20_000, 300_007])
def test_a_pass_that_keeps_values_does_not_stop_at_a_hit(n):
    @xact.fuse
    def doubled_if_any_is_large(x):
        y = xact.exp(x)
        return xact.where(xact.any(y > 2, axis=-1, keepdims=True), y + y, y)

    x = rng.uniform(-1, 0, (2, n))
    x[0, 0] = 1
    out = np.full_like(x, np.nan)
    np.testing.assert_allclose(doubled_if_any_is_large(x, out=out), np.exp(x) * [[2], [1]], rtol=1e-15)
