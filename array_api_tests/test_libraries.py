"""What xact adds to the standard: choosing a library, halves, spellings, containers and clear errors."""

import array
import gc
import weakref

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

import xact
from array_api_tests.oracle import assert_same

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_creation_follows_like_then_device_then_dtype():
    assert type(xact.zeros(2, dtype=xact.float32)) is type(xact.zeros(2, device="cpu")) is np.ndarray
    assert xact.zeros(2, dtype=torch.int8).dtype is torch.int8
    assert xact.zeros(2, dtype=np.int8, device=torch.device("meta")).is_meta
    assert xact.asarray([1], like=torch.empty(1, device="meta")).is_meta
    assert isinstance(xact.arange(2, dtype=jnp.int8), jax.Array)
    assert isinstance(xact.eye(2, device=jax.devices()[0]), jax.Array)
    assert_same(xact.ones(2, dtype=torch.int8, like=X), np.ones(2, np.int8))
    assert_same(xact.asarray(X, dtype=torch.int8), X.astype(np.int8))
    assert xact.asarray(X, device=torch.device("meta")).is_meta


def test_bound_namespace(xp):
    x = xp.from_numpy(X)
    bound, alive = xact.namespace(x), weakref.ref(x)
    assert bound is xact.namespace(x[0, ...]) and bound.__all__ == xact.__all__
    assert_same(xp.to_numpy(bound.exp(bound.zeros(2, dtype=bound.float32))), np.ones(2, np.float32))
    assert_same(xp.to_numpy(bound.fft.rfftfreq(4, dtype=bound.float32)), np.float32([0, 0.25, 0.5]))
    assert_same(xp.to_numpy(bound.asarray(X)), X)
    assert xp.ones(1, dtype=bound.int16).dtype == xp.int16
    assert bound.__array_namespace_info__().default_dtypes()["integral"] == bound.arange(1).dtype
    del x
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "source", [X, X[::-1], X.astype(">f4"), np.broadcast_to(X, (2, 2, 3)), X.astype("bfloat16")]
)
@pytest.mark.parametrize("like", [torch.empty(0), jnp.empty(0), da.empty(0)], ids=["torch", "jax", "dask"])
def test_asarray_moves_between_libraries(source, like):
    moved = xact.asarray(source, like=like)
    assert type(moved) is type(like)
    assert_same(xact.asarray(moved, like=X), source.astype(source.dtype.newbyteorder("=")))


@pytest.mark.parametrize("like", [X, torch.empty(0)], ids=["numpy", "torch"])
def test_asarray_reads_buffers_by_their_type(like):
    assert_same(np.asarray(xact.asarray(array.array("h", [1, 2]), like=like)), np.int16([1, 2]))


@pytest.mark.parametrize("x", [X.copy(), torch.tensor(X)], ids=["numpy", "torch"])
def test_copy(x):
    def shares(y):
        return np.shares_memory(np.asarray(x), np.asarray(y))

    assert shares(xact.asarray(x)) and shares(xact.reshape(x, (6,), copy=False))
    assert shares(xact.from_dlpack(x, like=X)) and type(xact.from_dlpack(x)) is type(x)
    assert xact.astype(x, xact.float32, copy=False) is x
    assert not shares(xact.asarray(x, copy=True)) and not shares(xact.astype(x, xact.float32))
    with pytest.raises(ValueError, match="asarray: "):
        xact.asarray(x, dtype=xact.float64, copy=False)
    with pytest.raises(ValueError, match="reshape: "):
        xact.reshape(x.T, (6,), copy=False)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_halves_keep_their_dtype_and_accumulate_in_float32(xp, dtype):
    ones, square = xp.from_numpy(np.ones(4096, dtype)), xp.from_numpy(np.array([[2, 1], [0, 4]], dtype))
    for total in (
        xact.matmul(ones, ones),
        xact.vecdot(ones, ones),
        xact.tensordot(ones, ones, axes=1),
        xact.cumulative_sum(ones)[-1],
        xact.linalg.vector_norm(ones, ord=1),
    ):
        assert_same(xp.to_numpy(total), np.array(4096, dtype))
    assert_same(xp.to_numpy(xact.linalg.inv(square)), np.array([[0.5, -0.125], [0, 0.25]], dtype))
    assert_same(xp.to_numpy(xact.fft.rfft(square)), np.complex64([[3, 1], [4, -4]]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_nans_sort_last(xp, dtype):
    x = np.random.default_rng(0).choice([np.nan, 2, -1, 0.5, -np.inf], 600)
    assert_same(xp.to_numpy(xact.sort(xp.from_numpy(x.astype(dtype)))).astype(float), np.sort(x))
    assert_same(xp.to_numpy(xact.argsort(xp.from_numpy(x.astype(dtype)))), np.argsort(x, stable=True))


def test_other_frameworks_spellings():
    assert_same(xact.flip(input=X, dim=[0, 1], name="flipped"), X[::-1, ::-1])
    assert_same(xact.concat(x=[X, X], dim=1), np.hstack([X, X]))
    assert_same(xact.matmul(x=X, y=X.T), X @ X.T)
    assert_same(xact.linalg.vector_norm(x=X, dim=[1], keepdim=True, ord=1), X.sum(1, keepdims=True))
    with pytest.raises(TypeError, match="multiple values for argument 'axis'"):
        xact.flip(X, axis=0, dim=1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'axs'"):
        xact.flip(X, axs=0)
    with pytest.raises(TypeError, match="missing required argument 'shape'"):
        xact.reshape(X)
    with pytest.raises(TypeError, match="sort: axis must be an integer, not a bool"):
        xact.sort(X, axis=True)


@pytest.mark.parametrize(
    "call",
    [
        xact.matmul,
        xact.take,
        xact.isin,
        xact.searchsorted,
        xact.repeat,
        xact.meshgrid,
        xact.linalg.solve,
        xact.result_type,
        lambda a, b: xact.stack([a, b]),
        lambda a, b: xact.diff(a, append=b),
    ],
)
def test_two_libraries_are_named(call):
    with pytest.raises(TypeError, match="two libraries, NumPy and torch"):
        call(np.ones(2, int), torch.ones(2, dtype=int))


def test_lists_and_numbers_are_not_arrays():
    for call in lambda: xact.sort([2, 1]), lambda: xact.matmul(X, [1, 2, 3]), lambda: xact.zeros(1, like=1.0):
        with pytest.raises(TypeError, match=r"^\w+: expected an array.*xact.asarray"):
            call()
    for call in lambda: xact.matmul(X, None), lambda: xact.concat([X, None]):
        with pytest.raises(TypeError, match="expected an array, not NoneType"):
            call()


def test_inside_a_fused_function(xp):
    @xact.fuse
    def f(x):
        return xact.astype(x, xact.float64) / 3 + xact.full_like(x, 2), xact.zeros_like(x, dtype=xact.int8)

    y, zeros = map(xp.to_numpy, f(xp.from_numpy(X)))
    assert_same((y, zeros), (X.astype(float) / 3 + 2, np.zeros(X.shape, np.int8)), ulps=1)
    with pytest.raises(TypeError, match="sort: this function cannot be fused"):
        xact.fuse(xact.sort)(xp.from_numpy(X))


def test_masks_move_with_their_values():
    x = np.ma.masked_equal(X, 4)
    assert xact.concat([x, X]).tolist() == [*x.tolist(), *X.tolist()]
    assert xact.broadcast_to(x, (1, 2, 3)).tolist() == [x.tolist()]
    assert xact.take(x, np.array([1]), axis=1).tolist() == [[1], [None]]
    assert xact.asarray(x).tolist() == xact.astype(x, xact.int8).tolist() == x.tolist()
    assert xact.diff(x).tolist() == [[1, 1], [None, None]]
    with pytest.raises(ValueError, match="matmul: masked values cannot be skipped"):
        xact.matmul(x, X.T)
    with pytest.raises(ValueError, match="asarray: only NumPy has masked values"):
        xact.asarray(x, like=torch.empty(0))


@pytest.mark.parametrize("labelled", [pd.DataFrame(X), xr.DataArray(X)], ids=["pandas", "xarray"])
def test_labelled_arrays_give_bare_ones(labelled):
    for actual, expected in [
        (xact.asarray(labelled), X),
        (xact.matmul(X.T, labelled), X.T @ X),
        (xact.concat([labelled, X]), np.vstack([X, X])),
        (xact.cumulative_sum(labelled, axis=1), X.cumsum(1)),
        (xact.ones(1, like=labelled), np.ones(1)),
    ]:
        assert type(actual) is np.ndarray
        assert_same(actual, expected)


def model(x):
    """The sum of the lower triangle of `x @ x.T`."""
    square = xact.matmul(xact.asarray(x), xact.permute_dims(x, [1, 0]))
    lower = xact.astype(xact.tril(xact.ones((2, 2), dtype=xact.bool, like=x)), x.dtype)
    return xact.cumulative_sum(xact.reshape(square * lower, (-1,)))[-1]


GRADIENT = np.float32([[2, 1], [1, 2]]) @ X


def test_torch_compile_and_autograd():
    x = torch.tensor(X, requires_grad=True)
    torch.compile(model, backend="eager", fullgraph=True)(x).backward()
    assert_same(x.grad.numpy(), GRADIENT)


def test_jax_jit_and_grad():
    assert_same(np.asarray(jax.jit(jax.grad(model))(jnp.asarray(X))), GRADIENT)


def test_dask_stays_lazy():
    def explode(block):
        raise AssertionError("computed")

    x = da.ones((4, 4), chunks=2).map_blocks(explode, meta=np.empty((0, 0)))
    results = [
        xact.sort(x),
        xact.linalg.svd(x).S,
        xact.unique_all(x).counts,
        xact.fft.rfftn(x),
        xact.asarray(x),
    ]
    assert all(isinstance(result, da.Array) for result in results)
