"""JAX stays whole: jit, grad, vmap and jvp, with our derivatives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import xact
import xact.nn.functional as F

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=(3, 4)), RNG.normal(size=4)
gate = xact.fuse(lambda a, b: F.silu(a) * b)


@pytest.fixture(autouse=True)
def x64():
    with jax.enable_x64(True):
        yield


DIFFERENTIABLE = {
    "broadcast": gate,
    "parameter": lambda x, w: F.elu(x, alpha=w[0]),
    "tuple": xact.fuse(lambda x, w: (xact.tanh(x) * w, xact.exp(w))),
    "fused rows": xact.fuse(lambda x, w: F.softmax(F.gelu(x) * w, axis=0)),
    "layer_norm": lambda x, w: F.layer_norm(x, 4, w, w),
    "cross_entropy": lambda x, w: F.cross_entropy(x + w, jnp.array([0, 3, 1])),
    "reductions": lambda x, w: xact.std(x, axis=0) * xact.max(w) + xact.prod(x, axis=0) * xact.mean(w),
    "complex": lambda x, w: xact.abs(xact.exp(x + 1j * w)) * xact.conj(xact.sin(x * 1j + w)),
}


@pytest.mark.parametrize("case", DIFFERENTIABLE)
def test_derivatives_agree_with_finite_differences(case):
    f = DIFFERENTIABLE[case]
    check_grads(jax.jit(f), (X, W), order=2)


def ours(x, w):
    return xact.sum(F.log_softmax(F.layer_norm(F.gelu(gate(x, w)), 4, w)) * x, axis=-1)


def theirs(x, w):
    hidden = jax.nn.standardize(jax.nn.gelu(jax.nn.silu(x) * w, approximate=False)) * w
    return (jax.nn.log_softmax(hidden) * x).sum(-1)


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: jax.vmap(f, (0, None)),
        lambda f: jax.vmap(jax.grad(f, 1), (0, None)),
        lambda f: jax.grad(lambda x, w: jax.vmap(jax.checkpoint(f), (0, None))(x, w).sum()),
        jax.jacfwd,
    ],
    ids=["vmap", "per-sample grad", "grad of vmap", "jacfwd"],
)
def test_transforms(transform):
    np.testing.assert_allclose(jax.jit(transform(ours))(X, W), jax.jit(transform(theirs))(X, W), atol=1e-11)


def test_derivatives_are_ours_in_the_tails_and_at_zero():
    assert jax.grad(F.sigmoid)(40.0) == pytest.approx(np.exp(-40.0), rel=1e-14, abs=0)
    assert jax.grad(jax.grad(F.sigmoid))(40.0) == pytest.approx(-np.exp(-40.0), rel=1e-14, abs=0)
    assert jax.jvp(xact.tanh, (30.0,), (2.0,))[1] == pytest.approx(8 * np.exp(-60.0), rel=1e-14, abs=0)
    assert jax.grad(jax.grad(F.softplus))(0.0) == 0.25
    assert jax.grad(jax.grad(xact.square))(0.0) == 2


@pytest.mark.parametrize("differentiate", [jax.grad, jax.jacfwd])
def test_an_unselected_branch_gives_no_nan(differentiate):
    assert differentiate(xact.fuse(lambda x: xact.where(x > 0, xact.sqrt(x), 0)))(-1.0) == 0


def test_a_flat_piece_stops_an_infinite_cotangent():
    assert jax.grad(lambda x: jnp.sqrt(F.relu(x)))(-1.0) == 0


def test_halves_are_differentiated_in_float32():
    x = jnp.float16(2**-12)  # the slope of rsqrt there, -2**17, is beyond float16
    assert jax.vjp(xact.rsqrt, x)[1](jnp.float16(2**-10))[0] == -128


def test_without_x64():
    with jax.enable_x64(False):
        x, whole = jnp.asarray(X), jnp.arange(3)
        assert xact.exp(whole).dtype == jnp.float32
        assert xact.argmax(x).dtype == xact.sum(whole).dtype == xact.count_nonzero(x).dtype == jnp.int32
        assert xact.argmax(x) == X.argmax()
        assert xact.bitwise_and(jnp.uint32(2**32 - 1), 2**32 - 2) == np.uint32(2**32 - 2)
        assert xact.fuse(lambda x, a, b: x * (a * b))(jnp.float32(2), 1e60, 1e-60) == 2
        got, expected = (jax.grad(lambda x, f=f: f(x, jnp.asarray(W)).sum())(x) for f in (ours, theirs))
        assert got.dtype == jnp.float32
        np.testing.assert_allclose(got, expected, atol=1e-4)


def test_weak_types_promote_as_in_jax():
    half, filled = jnp.ones(3, jnp.bfloat16), jnp.full(3, 2.0)
    for a, b in (half, 2.0), (2.0, half), (half, filled), (filled, 2), (jnp.int8(3), 2), (jnp.int8(3), 2.0):
        got = jax.jit(xact.multiply)(a, b)
        np.testing.assert_array_equal(got, jnp.multiply(a, b), strict=True)
    assert jax.jit(gate)(0.5, half).dtype == jnp.bfloat16
    np.testing.assert_allclose(F.softmax(filled, where=jnp.arange(3) > 0), [0, 0.5, 0.5])


def test_a_traced_parameter_keeps_its_precision():
    tiny = jnp.full(4, 1e-4, jnp.float16)
    got = jax.jit(lambda x, eps: F.rms_norm(x, 4, eps=eps))(tiny, 1e-8)  # which is 0 in float16
    np.testing.assert_allclose(got, np.sqrt(0.5), rtol=1e-3)
    assert jax.grad(lambda alpha: F.elu(jnp.float32(-1), alpha=alpha))(0.5) == pytest.approx(np.expm1(-1))


def test_a_new_number_compiles_nothing(caplog):
    x, f = jnp.asarray(X), xact.fuse(lambda x, c: xact.exp(x) * c)
    with jax.log_compiles():
        f(x, 2.0)
        assert caplog.text.count("Compiling jit(fused function)") == 1
        caplog.clear()
        result = f(x, 3.0)
        assert not caplog.text
    np.testing.assert_allclose(result, 3 * np.exp(X))
