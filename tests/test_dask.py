"""Dask stays lazy, and its blocks run on our kernels."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.special
from dask.callbacks import Callback

import xact
import xact.nn.functional as F
from xact import threads

X = np.random.default_rng(0).normal(0, 2, (7, 40))


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def test_nothing_is_computed_early():
    def fail(block):
        raise RuntimeError("computed")

    x = da.from_array(X, (3, 9)).map_blocks(fail, meta=X[:0, :0])
    y, pullback = xact.vjp(F.softmax, F.gelu(x))
    result = xact.argmax(pullback(y)[0])
    with pytest.raises(RuntimeError, match="computed"):
        result.compute()


@pytest.mark.parametrize("chunks", [(7, 40), (1, 1), ((3, 0, 4), (1, 38, 0, 1))])
def test_results_do_not_depend_on_chunks(chunks):
    x, bias = da.from_array(X, chunks), da.from_array(X[0], 11)
    f = xact.fuse(lambda x, bias: F.gelu(x + bias))
    np.testing.assert_array_equal(f(x, bias).compute(), f(X, X[0]))
    np.testing.assert_allclose(F.softmax(x).compute(), scipy.special.softmax(X, -1), rtol=1e-14)
    for axis in None, 0, 1:
        np.testing.assert_allclose(xact.var(x, axis=axis).compute(), X.var(axis), rtol=1e-14)
        np.testing.assert_array_equal(xact.argmin(x, axis=axis).compute(), X.argmin(axis))


def test_whole_rows_have_numpys_bits():
    x = da.from_array(X, (2, -1))
    np.testing.assert_array_equal(F.layer_norm(x, 40).compute(), F.layer_norm(X, 40))


def test_a_split_row_is_never_gathered():
    sizes, x = [], da.from_array(np.tile(X.ravel(), 10), 100)
    with Callback(posttask=lambda key, result, *_: sizes.append(np.size(result))):
        total = xact.sum(F.softmax(x)).compute(optimize_graph=False)
    assert total == pytest.approx(1, rel=1e-14)
    assert max(sizes) == 100


def test_outputs_of_one_shape_share_a_kernel():
    keys, pair = [], xact.fuse(lambda a: (xact.sin(a), xact.cos(a)))
    with Callback(pretask=lambda key, *_: keys.append(key)):
        results = dask.compute(*pair(da.from_array(X, (-1, 20))), optimize_graph=False)
    np.testing.assert_array_equal(results, pair(X))
    assert sum("fused" in str(key) for key in keys) == 2


def test_unknown_chunk_sizes():
    x = da.from_array(X.ravel(), 30)
    large, expected = x[x > 3], X[X > 3]
    np.testing.assert_array_equal(
        xact.multiply(large, xact.exp(large)).compute(), expected * xact.exp(expected)
    )
    np.testing.assert_allclose(F.softmax(large).compute(), scipy.special.softmax(expected), rtol=1e-14)
    assert xact.std(large).compute() == pytest.approx(expected.std(), rel=1e-14)
    assert xact.max(large).compute() == expected.max()
    with pytest.raises(ValueError, match=r"argmax: .*compute_chunk_sizes"):
        xact.argmax(large)


def test_equal_calls_share_tasks_and_others_do_not():
    x = da.from_array(X, 5)
    assert F.elu(x, 0.5).name == F.elu(x, 0.5).name
    assert len({F.elu(x, 0.5).name, F.elu(x, 0.6).name, F.celu(x, 0.5).name}) == 3
    assert xact.fuse(lambda a: a + 1)(x).name != xact.fuse(lambda a: a + 2)(x).name


def test_a_graph_pickles_without_the_users_function():
    settings = {"scale": 2.0}
    result = xact.fuse(lambda a: F.rms_norm(a, 40) * settings["scale"])(da.from_array(X, (3, -1)))
    settings["scale"] = 3.0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).compute(), F.rms_norm(X, 40) * 2)


def test_masked_blocks_keep_their_mask():
    result = xact.exp(da.ma.masked_less(da.from_array(X, 5), 0)).compute()
    np.testing.assert_array_equal(result.mask, X < 0)


class Spy(np.ndarray):
    """Replaces a result by the number of threads that the kernel could use."""

    def __array_wrap__(self, array, context=None, return_scalar=False):
        return np.full_like(array, threads.setting.value)


def test_blocks_use_no_helper_threads():
    before = xact.get_num_threads()
    xact.set_num_threads(4)
    try:
        x = da.from_array(X, (-1, 20)).map_blocks(lambda block: block.view(Spy), meta=X[:0, :0])
        assert (xact.exp(X.view(Spy)) == 4).all()
        assert (xact.exp(x).compute(scheduler="threads") == 1).all()
        assert threads.setting.value == xact.get_num_threads() == 4
    finally:
        xact.set_num_threads(before)


def test_the_cluster_example():
    example = Path(__file__).parents[1] / "examples" / "dask_cluster.py"
    command = [sys.executable, example, "--megabytes", "40"]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    assert float(re.search(r"sums to 1 within (\S+)", output)[1]) < 1e-6
    assert "the same bits as on NumPy: True" in output
