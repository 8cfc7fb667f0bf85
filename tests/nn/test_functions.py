"""The functions that slice, reshape or look up, against PyTorch, on every library."""

import functools
import tracemalloc

import jax
import ml_dtypes
import numpy as np
import pandas
import pytest
import torch
import xarray
from torch.nn import functional as T

import xact
from xact.nn import functional as F


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(0, 2, shape).astype(dtype)


def gate(activation):
    def gated(x, y=None):
        a, b = x.chunk(2, -1) if y is None else (x, y)
        return activation(a) * b

    return gated


IDS = np.array([[3, 0, 3], [4, 3, 1]])
CASES = {
    "glu": (F.glu, T.glu, [normal(3, 8)], {}),
    "glu first axis": (F.glu, lambda x: T.glu(x, 0), [normal(4, 3, 2)], {"dim": 0}),
    "swiglu": (F.swiglu, gate(T.silu), [normal(2, 3, 4)], {}),
    "swiglu broadcast": (F.swiglu, gate(T.silu), [normal(3, 4), normal(4)], {}),
    "geglu": (F.geglu, gate(T.gelu), [normal(3, 4)], {}),
    "geglu tanh": (F.geglu, gate(torch.nn.GELU("tanh")), [normal(3, 4), normal(3, 1)], {"approximate": True}),
    "prelu": (F.prelu, T.prelu, [normal(2, 3, 4), normal(3)], {}),
    "prelu shared": (F.prelu, T.prelu, [normal(5), normal(1)], {}),
    "prelu 0-d": (F.prelu, T.prelu, [np.array(-2.0), normal(1)], {}),
    "prelu last axis": (
        F.prelu,
        lambda x, w: T.prelu(x.mT, w).mT,
        [normal(2, 3, 4), normal(4)],
        {"axis": -1},
    ),
    "rrelu": (F.rrelu, T.rrelu, [normal(3, 4)], {}),
    "maxout": (F.maxout, lambda x: T.max_pool1d(x.mT, 3).mT, [normal(2, 6, 4)], {"groups": 3}),
    "maxout last axis": (F.maxout, lambda x: T.max_pool1d(x, 2), [normal(3, 4)], {"groups": 2, "axis": -1}),
    "linear": (F.linear, T.linear, [normal(2, 3, 4), normal(5, 4), normal(5)], {}),
    "linear vector": (F.linear, T.linear, [normal(4), normal(5, 4)], {}),
    "linear complex": (F.linear, T.linear, [normal(3, 4) + 1j, normal(5, 4) * (1 - 2j), normal(5) * 1j], {}),
    "embedding": (F.embedding, T.embedding, [IDS, normal(6, 4)], {}),
    "embedding 0-d": (F.embedding, T.embedding, [np.array(2, np.int32), normal(6, 4)], {}),
}


def expected(reference, arrays):
    """PyTorch's value, a cotangent, and the gradients."""
    tensors = [torch.tensor(a, requires_grad=a.dtype.kind in "fc") for a in arrays]
    y = reference(*tensors)
    dy = np.asarray(np.cos(3 * y.numpy(force=True) + 1))
    y.backward(torch.tensor(dy))
    return y.numpy(force=True), dy, [t.grad if t.grad is None else t.grad.numpy(force=True) for t in tensors]


def assert_close(actual, wanted):
    np.testing.assert_allclose(actual, wanted, rtol=1e-11, atol=1e-13, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients_match_torch(xp, case):
    function, reference, arrays, params = CASES[case]
    y, dy, gradients = expected(reference, arrays)
    inputs = [xp.from_numpy(array) for array in arrays]
    assert_close(xp.to_numpy(function(*inputs, **params)), y)
    value, pullback = xact.vjp(function, *inputs, **params)
    assert_close(xp.to_numpy(value), y)
    for actual, wanted in zip(pullback(xp.from_numpy(dy)), gradients, strict=True):
        if wanted is None:
            assert actual is None
        else:
            assert_close(xp.to_numpy(actual), wanted)


@pytest.mark.parametrize("case", CASES)
def test_torch_autograd_flows_through(case):
    function, reference, arrays, params = CASES[case]
    ours = expected(lambda *tensors: function(*tensors, **params), arrays)[2]
    for actual, wanted in zip(ours, expected(reference, arrays)[2], strict=True):
        if wanted is not None:
            assert_close(actual, wanted)


@pytest.mark.parametrize("case", [case for case in CASES if "complex" not in case])
def test_jax_differentiates_under_jit(case):
    function, reference, arrays, params = CASES[case]
    _, dy, gradients = expected(reference, arrays)
    with jax.enable_x64():
        last = jax.jit(jax.grad(lambda *xs: (function(*xs, **params) * dy).sum(), len(arrays) - 1))(*arrays)
    assert_close(np.asarray(last), gradients[-1])


def test_torch_compiles_without_a_graph_break(monkeypatch):
    monkeypatch.setattr("xact.dispatch.libraries._by_type", {})  # as before the first call on a tensor
    cases = [CASES[case] for case in ("glu", "prelu", "maxout", "linear", "embedding")]
    calls = [functools.partial(function, **params) for function, _, _, params in cases]
    inputs = [list(map(torch.tensor, arrays)) for _, _, arrays, _ in cases]

    @torch.compile(backend="aot_eager", fullgraph=True)
    def run(inputs):
        return [call(*tensors) for call, tensors in zip(calls, inputs, strict=True)]

    wanted = [case[1](*tensors) for case, tensors in zip(cases, inputs, strict=True)]
    torch.testing.assert_close(run(inputs), wanted)


@pytest.mark.parametrize("wrap", [pandas.DataFrame, xarray.DataArray, np.ma.array, lambda x: x.astype(">f8")])
def test_containers_serve_as_matrices(wrap):
    x, weight = normal(3, 4), normal(6, 4)
    y, pullback = xact.vjp(F.linear, wrap(x), wrap(weight))
    assert_close(y, x @ weight.T)
    assert_close(pullback(y)[0], y @ weight)
    np.testing.assert_array_equal(F.embedding(IDS, wrap(weight)), weight[IDS])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("case", ["swiglu", "prelu", "linear", "embedding"])
def test_halves_keep_their_dtype_and_round_once(xp, case, dtype):
    function, reference, arrays, params = CASES[case]
    arrays = [array.astype(dtype) if array.dtype.kind == "f" else array for array in arrays]
    wanted = reference(*(torch.tensor(a if a.dtype.kind == "i" else a.astype(float)) for a in arrays)).numpy()
    y, pullback = xact.vjp(function, *map(xp.from_numpy, arrays), **params)
    assert xp.to_numpy(y).dtype == xp.to_numpy(pullback(y)[-1]).dtype == dtype
    unit = float(ml_dtypes.finfo(dtype).eps)
    np.testing.assert_allclose(xp.to_numpy(y).astype(float), wanted, rtol=0.51 * unit, atol=1e-6)


@pytest.mark.parametrize("case", ["glu", "swiglu", "prelu", "maxout", "linear", "embedding"])
def test_empty_batches(xp, case):
    function, reference, arrays, params = CASES[case]
    inputs = [xp.from_numpy(array) for array in (arrays[0][:0], *arrays[1:])]
    y, pullback = xact.vjp(function, *inputs, **params)
    assert xp.to_numpy(y).shape == (0, *reference(*map(torch.tensor, arrays)).shape[1:])
    assert_close(xp.to_numpy(pullback(y)[-1]), np.zeros(inputs[-1].shape))


@pytest.mark.parametrize("case", ["glu", "swiglu", "geglu", "prelu", "rrelu", "maxout last axis"])
def test_out_may_overlap_the_input(xp, case):
    function, reference, arrays, params = CASES[case]
    wanted = reference(*map(torch.tensor, arrays)).numpy()
    x, *others = map(xp.from_numpy, arrays)
    out = x[..., -wanted.shape[-1] :]
    if not xp.is_mutable:
        with pytest.raises(TypeError, match="immutable"):
            function(x, *others, **params, out=out)
        return
    assert function(x, *others, **params, out=out) is out
    assert_close(xp.to_numpy(out), wanted)


@pytest.mark.parametrize("function", [F.glu, F.swiglu, F.geglu, lambda x, out: F.maxout(x, 2, out=out)])
def test_no_temporaries(function):
    x, out = normal(512, 1024, dtype=np.float32), np.empty((512, 512), np.float32)
    function(x, out=out)
    tracemalloc.start()
    function(x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 16


def test_gates_of_two_arrays_and_evaluation_modes_fuse(xp):
    def chain(a, b):
        return F.swiglu(a + 1, b) - F.geglu(F.rrelu(a), F.dropout(b, training=False), "tanh")

    a, b = normal(3, 4), normal(4)
    ta, tb = torch.tensor(a), torch.tensor(b)
    wanted = T.silu(ta + 1) * tb - T.gelu(T.rrelu(ta), approximate="tanh") * tb
    assert_close(xp.to_numpy(xact.fuse(chain)(xp.from_numpy(a), xp.from_numpy(b))), wanted.numpy())


@pytest.mark.parametrize("function", [F.glu, F.swiglu, F.dropout, F.gumbel_softmax])
def test_what_cannot_be_fused_says_so(function):
    with pytest.raises(TypeError, match=f"{function.__name__}: this call cannot be fused"):
        xact.fuse(lambda x: function(x))(normal(4))


@pytest.mark.parametrize("bad", [-1, 6, 2**32 + 1])
def test_ids_out_of_range_raise(xp, bad):
    with pytest.raises(IndexError, match=f"embedding: id {bad} is outside the weight's 6 rows"):
        xp.to_numpy(F.embedding(xp.from_numpy(np.array([0, bad])), xp.from_numpy(normal(6, 4))))


def test_traced_ids_out_of_range_give_nan():
    rows = jax.jit(F.embedding)(np.array([-1, 2, 6]), normal(6, 4, dtype=np.float32))
    assert np.isnan(rows).all(axis=1).tolist() == [True, False, True]


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64])
def test_ids_of_any_integer_type(xp, dtype):
    weight = normal(300, 2)
    y, pullback = xact.vjp(F.embedding, xp.from_numpy(np.array([127, 0], dtype)), xp.from_numpy(weight))
    assert_close(xp.to_numpy(y), weight[[127, 0]])
    assert np.flatnonzero(xp.to_numpy(pullback(1.0)[1])[:, 0]).tolist() == [0, 127]


def test_repeated_ids_accumulate_in_float32(xp):
    ids, weight = np.zeros(1024, int), np.ones((2, 1), ml_dtypes.bfloat16)
    _, pullback = xact.vjp(F.embedding, xp.from_numpy(ids), xp.from_numpy(weight))
    assert xp.to_numpy(pullback(1.0)[1]).astype(float).tolist() == [[1024], [0]]


def test_linear_promotes_and_gives_each_gradient_its_dtype(xp):
    x, weight, bias = normal(3, 4, dtype=np.float32), normal(5, 4, dtype=np.float32), normal(5)
    y, pullback = xact.vjp(F.linear, *map(xp.from_numpy, (x, weight, bias)))
    assert_close(xp.to_numpy(y), x.astype(float) @ weight.T + bias)
    assert [xp.to_numpy(g).dtype for g in pullback(y)] == [np.float32, np.float32, np.float64]


X = normal(2, 6)
INTEGERS = np.ones((2, 6), int)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.glu(X[:, :5]), ValueError, "glu: axis -1 has the length 5"),
        (lambda: F.glu(X, 2), np.exceptions.AxisError, "glu: axis 2"),
        (lambda: F.glu(X, True), TypeError, "glu: axis must be an integer"),
        (lambda: F.glu([1.0, 2.0]), TypeError, "glu: expected an array"),
        (lambda: F.glu(INTEGERS), TypeError, "glu: expected real floating-point"),
        (lambda: F.swiglu(X, INTEGERS), TypeError, "swiglu: expected real floating-point"),
        (lambda: F.geglu(X, approximate="erf"), ValueError, "geglu: .*approximate"),
        (lambda: F.prelu(X, normal(5)), ValueError, r"prelu: weight must have the shape \(1,\) or \(6,\)"),
        (lambda: F.prelu(X, torch.ones(1)), TypeError, "prelu: .*NumPy and torch"),
        (lambda: F.prelu(X, normal(1), inplace=True, out=X), ValueError, "prelu: .*not both"),
        (lambda: F.maxout(X, 4), ValueError, "maxout: .*which 4 does not divide"),
        (lambda: F.maxout(X, 0), ValueError, "maxout: groups must be at least 1"),
        (lambda: F.maxout(INTEGERS, 2), TypeError, "maxout: expected real floating-point"),
        (lambda: F.linear(X, normal(6, 3)), ValueError, r"linear: .*\(2, 6\) and \(6, 3\)"),
        (lambda: F.linear(X, normal(3, 6), normal(1)), ValueError, "linear: bias must have the shape"),
        (lambda: F.linear(np.ma.masked_less(X, 0), X), ValueError, "linear: .*masked"),
        (lambda: F.embedding(np.ma.masked_equal([0, 1], 0), X), ValueError, "embedding: masked"),
        (lambda: F.embedding(X, X), TypeError, "embedding: ids must be integers"),
        (lambda: F.embedding(INTEGERS, X[0]), ValueError, "embedding: weight must be a matrix"),
        (lambda: xact.vjp(F.linear, X, X)[1](X), ValueError, "its cotangent has"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
