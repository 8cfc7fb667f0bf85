"""Odd ndarrays, their subclasses, and pandas' and xarray's labelled containers."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.special
import xarray as xr
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import xact
import xact.nn.functional as F

X = np.random.default_rng(0).normal(0, 2, (3, 4))
pair = xact.fuse(lambda a, b: (a * b + 1, -b))


def unaligned(array, path):
    result = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


def mapped(array, path):
    result = np.memmap(path / "array", array.dtype, "w+", shape=array.shape)
    result[...] = array
    return result


def swapped(array, path):
    return array.astype(array.dtype.newbyteorder())


FUNCTIONS = {
    "elementwise": F.gelu,
    "rows": F.softmax,
    "reduction": lambda x, **options: xact.sum(x, axis=0, **options),
    "fused": xact.fuse(lambda x: x * x + 0.5),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("store", [unaligned, mapped, swapped])
def test_storage_does_not_matter(store, name, tmp_path):
    f, x = FUNCTIONS[name], store(X, tmp_path)
    expected = f(X)
    x.flags.writeable = False
    np.testing.assert_array_equal(f(x), expected, strict=True)
    for dtype in np.float64, np.float32, np.complex128:
        out = store(np.zeros(expected.shape, dtype), tmp_path)
        assert f(X, out=out) is out
        np.testing.assert_array_equal(out, expected.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, ">f8", np.complex128])
def test_masks_are_kept(dtype):
    a, b = np.ma.array(X.astype(dtype), mask=X < 0, fill_value=7), np.ma.array(X[0], mask=[0, 0, 0, 1])
    result = xact.exp(a)
    np.testing.assert_array_equal(result.mask, X < 0)
    np.testing.assert_array_equal(result.compressed(), xact.exp(a.compressed()))
    assert not np.shares_memory(result.mask, a.mask)
    assert result.fill_value == 7
    first, second = pair(a, b)
    np.testing.assert_array_equal(first.mask, a.mask | b.mask)
    np.testing.assert_array_equal(second.mask, b.mask)
    assert xact.exp(np.ma.masked) is np.ma.masked


def test_masks_with_out():
    x, out = np.ma.masked_less(X, 0), np.ma.masked_greater(X, 0)
    assert xact.negative(x, out=out) is out
    assert out.tolist() == (-x).tolist()
    assert xact.negative(X, out=out).tolist() == (-X).tolist()
    assert F.hardtanh_(x) is x
    assert x.tolist() == np.ma.masked_less(X, 0).clip(-1, 1).tolist()
    plain = np.zeros_like(X)
    with pytest.raises(TypeError, match="out must be a masked array"):
        xact.exp(x, out=plain)
    assert not plain.any()


@pytest.mark.parametrize("f", [F.softmax, xact.sum, xact.argmax])
def test_rows_never_use_masked_values(f):
    np.testing.assert_array_equal(f(np.ma.array(X, mask=False)), f(X))
    for x in np.ma.masked_less(X, 0), pd.Series([1.0, None], dtype="Float64"):
        with pytest.raises(ValueError, match=f"{f.__name__}: .*cannot skip masked or missing values"):
            f(x)


@pytest.mark.filterwarnings("ignore:the matrix subclass:PendingDeprecationWarning")
def test_subclasses_come_back():
    class Noted(np.ndarray):
        def __array_finalize__(self, source):
            self.note = getattr(source, "note", None)

    noted = X.view(Noted)
    noted.note = "kept"
    assert F.gelu(noted).note == F.softmax(noted).note == pair(X, noted)[0].note == "kept"
    matrix = np.matrix(X)
    assert type(xact.multiply(matrix, matrix)) is np.matrix
    np.testing.assert_array_equal(xact.multiply(matrix, matrix), X * X)
    np.testing.assert_array_equal(xact.max(matrix, axis=1), X.max(1), strict=True)
    target = np.matrix(np.zeros_like(X))
    assert xact.negative(X, out=target) is target
    np.testing.assert_array_equal(target, -X)


def test_a_subclass_may_apply_its_own_ufunc_rules():
    class Labelled(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return ufunc.__name__, ufunc(*map(np.asarray, inputs))

    name, values = F.gelu(X.view(Labelled))
    assert name == "gelu"
    np.testing.assert_array_equal(values, F.gelu(X))


FRAME = pd.DataFrame(X, index=list("xyz"), columns=list("abcd"))


def test_pandas_aligns_as_its_operators_do():
    shifted, row = FRAME.iloc[::-1, 1:].rename({"x": "w"}), FRAME.loc["x"][::-1]
    for a, b in (FRAME, shifted), (FRAME, row), (row, FRAME), (FRAME, X), (FRAME, 2):
        assert_frame_equal(pair(a, b)[0], a * b + 1)
    for a, b in (FRAME.b, shifted.b), (FRAME.a, FRAME.b), (X[0], row):
        assert_series_equal(pair(a, b)[0], a * b + 1)
    assert_index_equal(xact.exp(pd.Index([0.0], name="t")), pd.Index([1.0], name="t"))
    assert_frame_equal(xact.exp(FRAME * 1j), np.exp(FRAME * 1j))


def test_columns_keep_their_dtypes():
    frame = pd.DataFrame({"a": np.float32([1, -2]), "b": [-3, 4], "c": pd.array([None, -1.5], "Float64")})
    assert_frame_equal(xact.abs(frame), frame.abs())
    assert_frame_equal(xact.greater(frame[["c"]], 0), frame[["c"]] > 0)
    assert_frame_equal(pair(frame, frame)[0], frame * frame + 1)
    with pytest.raises(TypeError, match="exp: expected numbers"):
        xact.exp(frame.assign(d=["p", "q"]))


def test_rows_of_a_frame():
    assert_frame_equal(F.softmax(FRAME), np.exp(FRAME).div(np.exp(FRAME).sum(axis=1), axis=0))
    for axis in 0, 1:
        assert_series_equal(xact.max(FRAME, axis=axis), FRAME.max(axis=axis))
    assert xact.max(FRAME) == X.max()


def test_writing_to_pandas_respects_copy_on_write():
    frame = FRAME.copy()
    column = frame.a
    assert F.relu_(column) is column
    assert_series_equal(column, FRAME.a.clip(lower=0))
    assert_frame_equal(frame, FRAME)
    with pytest.raises(ValueError, match="other labels"):
        xact.exp(FRAME[::-1], out=frame)
    assert_frame_equal(frame, FRAME)
    assert_frame_equal(F.relu_(frame), FRAME.clip(lower=0))
    np.testing.assert_array_equal(xact.negative(FRAME, out=np.empty_like(X)), -X)


GRID = xr.DataArray(X, {"t": [1, 2, 3], "s": list("abcd")}, name="v", attrs={"source": "test"})


def test_xarray_aligns_and_broadcasts_by_name():
    xr.testing.assert_identical(xact.negative(GRID), -GRID)
    xr.testing.assert_identical(xact.negative(GRID.variable), -GRID.variable)
    for other in GRID.T[::-1, 1:], GRID.isel(s=0, drop=True), xr.DataArray([1.0, 2.0], dims="u"), X, 2.0:
        xr.testing.assert_equal(pair(GRID, other)[0], GRID * other + 1)
    dataset = xr.Dataset({"p": GRID, "q": GRID.isel(t=0, drop=True)})
    xr.testing.assert_equal(pair(dataset, GRID)[0], dataset * GRID + 1)


def test_an_output_has_only_the_dimensions_of_its_inputs():
    column = GRID.isel(s=0, drop=True)
    xr.testing.assert_equal(pair(GRID, column)[1], -column)


def test_rows_of_a_data_array():
    xr.testing.assert_allclose(F.softmax(GRID), GRID.copy(data=scipy.special.softmax(X, -1)))
    xr.testing.assert_equal(xact.max(GRID, axis=0), GRID.max("t"))
    xr.testing.assert_equal(xact.max(GRID, axis=0, keepdims=True), GRID.max("t", keepdims=True))


def test_xarray_over_dask_stays_lazy():
    result = pair(GRID.chunk(2), GRID.T)[0]
    assert isinstance(result.data, da.Array)
    xr.testing.assert_equal(result.compute(), GRID * GRID + 1)
    with pytest.raises(TypeError, match="immutable"):
        F.relu_(GRID.chunk(2))


def test_writing_to_xarray():
    grid = GRID.copy()
    with pytest.raises(ValueError, match="other labels"):
        xact.exp(GRID[::-1], out=grid)
    assert F.relu_(grid) is grid
    xr.testing.assert_identical(grid, GRID.clip(min=0))


def test_gates_split_labelled_axes_by_position():
    np.testing.assert_array_equal(F.glu(GRID), F.glu(X))
    np.testing.assert_array_equal(F.glu(FRAME), F.glu(X))


def test_two_kinds_of_labels_are_refused():
    with pytest.raises(TypeError, match="two libraries, xarray and pandas"):
        xact.add(GRID, FRAME)
