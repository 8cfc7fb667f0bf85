"""Dropout, RReLU and Gumbel softmax: their distributions, seeds and gradients."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import jax
import ml_dtypes
import numpy as np
import pytest
import scipy.special
import scipy.stats
import torch

import xact
from xact import nn
from xact.nn import functional as F

N = 20_000
ONES = np.ones(200, np.float32)
LOGITS = np.array([0.5, -1.0, 2.0, 0.0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, ml_dtypes.bfloat16])
def test_dropout_drops_a_share_and_scales_the_rest(xp, dtype):
    x = np.linspace(1, 2, N).astype(dtype).reshape(100, -1)
    y, pullback = xact.vjp(F.dropout, xp.from_numpy(x), p=0.3, rng=0)
    values, slopes = xp.to_numpy(y), xp.to_numpy(pullback(xp.from_numpy(np.ones_like(x)))[0])
    kept = values != 0
    assert values.dtype == slopes.dtype == dtype
    assert scipy.stats.binomtest(int(kept.sum()), N, 0.7).pvalue > 1e-3
    assert len(np.unique(kept, axis=0)) == len(kept)
    rtol = 0.51 * 2.0**-7 if dtype == ml_dtypes.bfloat16 else 2 * np.finfo(dtype).eps
    np.testing.assert_allclose(values.astype(float), kept * x.astype(float) / 0.7, rtol=rtol)
    np.testing.assert_allclose(slopes.astype(float), kept / 0.7, rtol=rtol)


def test_dropout_at_the_ends(xp):
    x = xp.from_numpy(np.array([1.0, np.inf, np.nan]))
    assert F.dropout(x, 0) is x
    assert F.dropout(x, 0.9, training=False) is x
    assert xp.to_numpy(F.dropout(x, 1)).tolist() == [0, 0, 0]
    assert xp.to_numpy(xact.vjp(F.dropout, x, training=False)[1](2.0)[0]).tolist() == [2, 2, 2]


@pytest.mark.parametrize("shape", [(), (0, 3)])
@pytest.mark.parametrize("function", [F.dropout, lambda x: F.rrelu(x, training=True), F.gumbel_softmax])
def test_0d_and_empty_input(xp, function, shape):
    assert xp.to_numpy(function(xp.from_numpy(np.ones(shape)))).shape == shape


def test_dropout_writes_where_told():
    x, out = ONES.copy(), np.empty_like(ONES)
    assert F.dropout(x, training=False, out=out) is out
    assert (out == 1).all()
    assert F.dropout(x, rng=1, inplace=True) is x
    np.testing.assert_array_equal(x, 2 * (np.random.default_rng(1).random(200, np.float32) >= 0.5))


def test_rrelu_draws_uniform_slopes(xp):
    x = np.tile([-2.0, 3.0], (N, 1))
    y, pullback = xact.vjp(F.rrelu, xp.from_numpy(x), lower=0.1, upper=0.4, training=True, rng=0)
    slopes = xp.to_numpy(y) / x
    assert (slopes[:, 1] == 1).all()
    assert scipy.stats.kstest(slopes[:, 0], scipy.stats.uniform(0.1, 0.3).cdf).pvalue > 1e-3
    np.testing.assert_allclose(xp.to_numpy(pullback(1.0)[0]), slopes, rtol=1e-15)


def test_hard_gumbel_softmax_samples_the_softmax(xp):
    samples = xp.to_numpy(F.gumbel_softmax(xp.from_numpy(np.tile(LOGITS, (N, 1)).T), 0.7, True, 0, rng=0))
    np.testing.assert_array_equal(np.sort(samples, axis=0), np.tile([0, 0, 0, 1], (N, 1)).T)
    assert scipy.stats.chisquare(samples.sum(axis=1), N * scipy.special.softmax(LOGITS)).pvalue > 1e-3


def test_soft_gumbel_softmax_has_logistic_log_odds(xp):
    y = xp.to_numpy(F.gumbel_softmax(xp.from_numpy(np.tile([1.0, -0.5], (N, 1))), temperature=2, rng=0))
    assert scipy.stats.kstest(2 * np.log(y[:, 0] / y[:, 1]), scipy.stats.logistic(1.5).cdf).pvalue > 1e-3


def soft_gradient(soft, dy, temperature):
    return soft * (dy - (soft * dy).sum(-1, keepdims=True)) / temperature


@pytest.mark.parametrize("hard", [False, True])
def test_gumbel_softmax_has_the_soft_gradient(xp, hard):
    x, dy = xp.from_numpy(np.tile(LOGITS, (3, 1))), np.arange(12.0).reshape(3, 4)
    soft = xp.to_numpy(F.gumbel_softmax(x, 0.7, rng=0))
    y, pullback = xact.vjp(F.gumbel_softmax, x, temperature=0.7, hard=hard, rng=0)
    assert (xp.to_numpy(y).argmax(-1) == soft.argmax(-1)).all()
    (dx,) = pullback(xp.from_numpy(dy))
    np.testing.assert_allclose(xp.to_numpy(dx), soft_gradient(soft, dy, 0.7), atol=1e-13)


@pytest.mark.parametrize(("convert", "grad"), [(torch.tensor, torch.func.grad), (jax.numpy.array, jax.grad)])
def test_frameworks_see_through_a_hard_sample(convert, grad):
    x, dy = convert(LOGITS.astype(np.float32)), convert(np.arange(4, dtype=np.float32))
    dx = grad(lambda x: (F.gumbel_softmax(x, hard=True, rng=0) * dy).sum())(x)
    wanted = soft_gradient(np.asarray(F.gumbel_softmax(x, rng=0)), np.asarray(dy), 1)
    np.testing.assert_allclose(np.asarray(dx), wanted, atol=1e-6)


def test_hard_samples_break_ties_and_keep_nan(xp):
    x = np.array([[1e30, 1e30, 0], [0, np.nan, 0], [-np.inf, 0, -np.inf]])
    y = xp.to_numpy(F.gumbel_softmax(xp.from_numpy(x), hard=True, rng=0))
    np.testing.assert_array_equal(y, [[1, 0, 0], [np.nan] * 3, [0, 1, 0]])


def test_a_seed_repeats_and_none_does_not(xp):
    a, b, c, d, e = (
        xp.to_numpy(F.dropout(xp.from_numpy(ONES), rng=rng)) for rng in (7, np.int8(7), 8, None, None)
    )
    assert (a == b).all()
    assert (a != c).any()
    assert (d != e).any()


GENERATORS = {
    "numpy": (np.asarray, np.random.default_rng),
    "torch": (torch.tensor, lambda seed: torch.Generator().manual_seed(seed)),
    "jax": (jax.numpy.asarray, jax.random.key),
    "jax raw key": (jax.numpy.asarray, jax.random.PRNGKey),
    "dask": (da.from_array, da.random.default_rng),
}


@pytest.mark.parametrize("library", GENERATORS)
def test_a_library_takes_its_own_generator_only(library):
    convert, generator = GENERATORS[library]
    x = convert(ONES)
    np.testing.assert_array_equal(F.dropout(x, rng=generator(3)), F.dropout(x, rng=3))
    layer = nn.Dropout(rng=generator(3))
    assert (np.asarray(layer(x)) != np.asarray(layer(x))).any()
    assert layer.state_dict() == {}
    with pytest.raises(TypeError, match=r"dropout: rng for a \w+ array must be None, a seed or"):
        F.dropout(x, rng=np.random.default_rng() if library == "torch" else torch.Generator())


def test_torch_follows_its_global_seed():
    with torch.random.fork_rng():
        masks = [(torch.manual_seed(0), F.dropout(torch.ones(200)))[1] for _ in range(2)]
    assert torch.equal(*masks)


@pytest.mark.parametrize("make", [nn.Dropout, nn.RReLU])
def test_a_seeded_layer_draws_a_reproducible_sequence(xp, make):
    x, layer, twin = xp.from_numpy(-ONES), make(rng=5), make(rng=5)
    first, second = xp.to_numpy(layer(x)), xp.to_numpy(nn.functional_call(layer, {}, x))
    assert (first != second).any()
    np.testing.assert_array_equal(xp.to_numpy(twin(x)), first)
    y, pullback = twin.vjp(x)
    np.testing.assert_array_equal(xp.to_numpy(y), second)
    np.testing.assert_array_equal(xp.to_numpy(pullback(x)[0]), second)
    copies = [layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))]
    third = xp.to_numpy(twin(x))
    for each in copies:
        np.testing.assert_array_equal(xp.to_numpy(each(x)), third)
    layer.rng = 5
    np.testing.assert_array_equal(xp.to_numpy(layer(x)), first)


def test_threads_never_share_a_mask():
    layer = nn.Dropout(rng=0)
    with ThreadPoolExecutor(4) as pool:
        assert len({mask.tobytes() for mask in pool.map(layer, [ONES] * 200)}) == 200


@pytest.mark.parametrize("function", [F.dropout, F.gumbel_softmax, nn.Dropout(), nn.RReLU()])
def test_none_under_jit_raises(function):
    x = jax.numpy.ones(4)
    for staged in (
        jax.jit(function),
        jax.jit(lambda _: function(x)),
        jax.jit(jax.grad(lambda x: function(x).sum())),
    ):
        with pytest.raises(ValueError, match=r"rng=None under jax\.jit"):
            staged(x)
    assert jax.grad(lambda x: function(x).sum())(x).shape == (4,)


def test_a_seeded_layer_draws_anew_under_jit():
    x, model, twin = jax.numpy.asarray(ONES), nn.Sequential(nn.Dropout(rng=0)), nn.Dropout(rng=0)
    step = jax.jit(jax.grad(lambda x: nn.functional_call(model, {}, x).sum()))
    masks = [np.asarray(step(x)) for _ in range(3)]
    assert len({mask.tobytes() for mask in masks}) == 3
    np.testing.assert_array_equal(masks, [twin(x) for _ in masks])


def test_keys_give_each_example_its_mask_under_vmap():
    keys = jax.random.split(jax.random.key(0), 3)
    masks = jax.jit(jax.vmap(nn.Dropout()))(np.tile(ONES, (3, 1)), keys)
    assert len(np.unique(masks, axis=0)) == 3


def test_torch_vmap_and_compile_draw_anew():
    masks = torch.vmap(F.dropout, randomness="different")(torch.ones(3, 200))
    assert len(masks.unique(dim=0)) == 3
    for layer in nn.Dropout(), nn.Dropout(rng=0):
        compiled = torch.compile(layer, backend="aot_eager", fullgraph=layer.rng is None)
        assert len(torch.stack([compiled(torch.ones(200)) for _ in range(12)]).unique(dim=0)) == 12


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.dropout(ONES, 1.5), ValueError, "dropout: p must be between 0 and 1"),
        (lambda: F.dropout(ONES, np.nan), ValueError, "dropout: p must be between 0 and 1"),
        (lambda: F.dropout(ONES, True), TypeError, "dropout: p must be a real number"),
        (lambda: F.dropout(ONES, training=1), TypeError, "dropout: training must be True or False"),
        (lambda: F.dropout(ONES, rng=True), TypeError, "dropout: rng must be an integer seed"),
        (lambda: F.dropout(ONES, rng=-1), ValueError, "dropout: a seed must be between"),
        (lambda: F.dropout(np.arange(3)), TypeError, "dropout: expected real floating-point"),
        (lambda: F.dropout(np.arange(3), training=False), TypeError, "dropout: expected real floating-point"),
        (lambda: F.rrelu(ONES, 0.5, 0.1), ValueError, "rrelu: expected finite lower <= upper"),
        (lambda: F.gumbel_softmax(ONES, 0), ValueError, "gumbel_softmax: temperature must be positive"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
