"""What array-api-compat's Dask namespace lacks of the 2025.12 standard. Everything here stays lazy.

Most gaps are filled by joining the chunks along the axes that a function works on, and running NumPy's
version on each block.
"""

import functools
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from xact.dispatch.namespaces import numpy_namespace
from xact.dispatch.namespaces.base import NumPyLike

_MATRIX_SIGNATURES = {
    "cholesky": "(m,m)->(m,m)",
    "det": "(m,m)->()",
    "eig": "(m,m)->(m),(m,m)",
    "eigh": "(m,m)->(m),(m,m)",
    "eigvals": "(m,m)->(m)",
    "eigvalsh": "(m,m)->(m)",
    "inv": "(m,m)->(m,m)",
    "slogdet": "(m,m)->(),()",
    "svdvals": "(m,n)->(k)",
}
_TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fftn", "ifftn", "rfftn", "irfftn")


def _on_block(name: str, options: dict[str, Any], *blocks: Any) -> Any:
    result = getattr(numpy_namespace(), name)(*blocks, **options)
    return tuple(result) if isinstance(result, tuple) else result


def _quietly(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Dask infers types by casting an empty sample, which warns if that is complex."""
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        return function(*args, **options)


def _gufunc(function: Callable[..., Any], signature: str, dtypes: Any, *arrays: Any, **options: Any) -> Any:
    """Join the chunks of each array along its core axes, and map `function` over the rest."""
    n_core = [len(re.findall(r"\w", core)) for core in signature.partition("->")[0].split("),")]
    joined = [
        x.rechunk({axis: -1 if axis >= x.ndim - n else "auto" for axis in range(x.ndim)} if x.size else -1)
        if isinstance(x, da.Array) and math.prod(x.numblocks[x.ndim - n :]) > 1
        else x
        for x, n in zip(arrays, n_core, strict=True)
    ]
    return _quietly(
        da.apply_gufunc, function, signature, *joined, output_dtypes=dtypes, allow_rechunk=True, **options
    )


def _per_matrix(name: str, signature: str, *arrays: Any, **options: Any) -> Any:
    """Run NumPy's function on whole matrices. In a signature `k` is the smaller of `m` and `n`."""
    if arrays[0].ndim < 2:
        raise ValueError(f"expected a matrix or a stack of them, not an array of shape {arrays[0].shape}")
    function = functools.partial(_on_block, name, options)
    sample = function(*(np.ones((1, 1), x.dtype) for x in arrays))
    dtypes = [y.dtype for y in sample] if isinstance(sample, tuple) else sample.dtype
    return _gufunc(function, signature, dtypes, *arrays, output_sizes={"k": min(arrays[0].shape[-2:])})


def _per_row(name: str, signature: str, dtype: Any, axis: int, *arrays: Any, **options: Any) -> Any:
    function = functools.partial(_on_block, name, {**options, "axis": -1})
    rows = (da.moveaxis(x, axis, -1) for x in arrays)
    return da.moveaxis(_gufunc(function, signature, dtype, *rows), -1, axis)


def _for_empty(name: str, x: Any, **options: Any) -> Any:
    """Dask's own function fails on an array without values."""
    return da.from_array(_on_block(name, options, np.empty(x.shape, x.dtype)), chunks=-1)


def _in_one_task(name: str, *arrays: Any, **options: Any) -> Any:
    """The delayed result of NumPy's function on whole arrays."""
    return dask.delayed(functools.partial(_on_block, name, options), pure=True)(*arrays)


def _with_tolerance(name: str, block: Any, rtol: Any) -> Any:
    return getattr(np.linalg, name)(block, rtol=rtol)


class Dask(NumPyLike):
    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _MATRIX_SIGNATURES:
            return functools.partial(_per_matrix, name, _MATRIX_SIGNATURES[name])
        if name in _TRANSFORMS:
            return functools.partial(self._transform, name)
        return super().__getattr__(name)

    def from_dlpack(self, x: Any, *, device: Any, copy: bool | None) -> Any:
        return self.asarray(np.from_dlpack(x), device=device, copy=copy)

    def eye(self, n_rows: int, n_cols: int | None, *, k: int, dtype: Any, device: Any) -> Any:
        rows = self.arange(n_rows, device=device)
        columns = self.arange(n_rows if n_cols is None else n_cols, device=device)
        return (rows[:, None] + k == columns).astype(dtype)

    def empty_like(self, x: Any, **options: Any) -> Any:
        return _quietly(self.xp.empty_like, x, **options)

    def zeros_like(self, x: Any, **options: Any) -> Any:
        return _quietly(self.xp.zeros_like, x, **options)

    def ones_like(self, x: Any, **options: Any) -> Any:
        return _quietly(self.xp.ones_like, x, **options)

    def full_like(self, x: Any, fill_value: complex, **options: Any) -> Any:
        return _quietly(self.xp.full_like, x, fill_value, **options)

    def tril(self, x: Any, *, k: int) -> Any:
        return _quietly(da.tril, x, k)

    def triu(self, x: Any, *, k: int) -> Any:
        return _quietly(da.triu, x, k)

    def concat(self, arrays: Any, *, axis: int | None) -> Any:
        if axis is None:
            return da.concatenate([self.reshape(x, -1) for x in arrays])
        return da.concatenate(arrays, axis)

    def roll(self, x: Any, shift: Any, *, axis: Any) -> Any:
        return da.roll(x, shift, axis) if x.size else x.copy()

    def reshape(self, x: Any, shape: Any, *, copy: bool | None = None) -> Any:
        if x.size == 0:
            return _for_empty("reshape", x, shape=shape)
        try:
            return x.copy().reshape(shape)
        except NotImplementedError:  # Dask only merges axes or splits them
            return x.ravel().reshape(shape)

    def take(self, x: Any, indices: Any, *, axis: int | None) -> Any:
        x, axis = (self.reshape(x, -1), 0) if axis is None else (x, range(x.ndim)[axis])
        if indices.ndim == 1:
            return _quietly(da.take, x, indices, axis)
        taken = self.take(x, self.reshape(indices, -1), axis=axis)
        return self.reshape(taken, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))

    def take_along_axis(self, x: Any, indices: Any, *, axis: int) -> Any:
        if x.ndim != indices.ndim:
            raise ValueError("x and indices must have the same number of axes")
        if indices.size == 0:
            return da.empty(indices.shape, dtype=x.dtype)
        return _per_row("take_along_axis", "(m),(n)->(n)", x.dtype, axis, x, indices)

    def sort(self, x: Any, *, axis: int, **options: Any) -> Any:
        return _per_row("sort", "(n)->(n)", x.dtype, axis, x, **options)

    def argsort(self, x: Any, *, axis: int, **options: Any) -> Any:
        return _per_row("argsort", "(n)->(n)", np.intp, axis, x, **options)

    def repeat(self, x: Any, repeats: Any, *, axis: int | None) -> Any:
        x, axis = (self.reshape(x, -1), 0) if axis is None else (x, range(x.ndim)[axis])
        if not isinstance(repeats, da.Array):
            return (
                da.repeat(x, repeats, axis) if x.size else _for_empty("repeat", x, repeats=repeats, axis=axis)
            )
        shape = (*x.shape[:axis], np.nan, *x.shape[axis + 1 :])
        return da.from_delayed(_in_one_task("repeat", x, repeats, axis=axis), shape, x.dtype)

    def nonzero(self, x: Any) -> Any:
        return self.xp.nonzero(x) if x.size else (da.empty(0, dtype=np.intp),) * x.ndim

    # Dask sums narrow integers as int64.

    def matmul(self, x1: Any, x2: Any) -> Any:
        return super().matmul(x1, x2).astype(self.common_type(x1, x2))

    def tensordot(self, x1: Any, x2: Any, *, axes: Any) -> Any:
        if not isinstance(axes, int):
            axes = tuple(normalize_axis_tuple(own, x.ndim) for own, x in zip(axes, (x1, x2), strict=True))
        return super().tensordot(x1, x2, axes=axes).astype(self.common_type(x1, x2))

    def vecdot(self, x1: Any, x2: Any, *, axis: int) -> Any:
        return super().vecdot(x1, x2, axis=axis).astype(self.common_type(x1, x2))

    def searchsorted(self, x1: Any, x2: Any, *, side: str, sorter: Any) -> Any:
        ordered = x1 if sorter is None else da.take(x1, sorter)
        function = functools.partial(_on_block, "searchsorted", {"side": side, "sorter": None})
        return _gufunc(function, "(n),()->()", np.intp, ordered, x2)

    def _unique(self, name: str, x: Any, *shapes: tuple[Any, ...]) -> Any:
        """Dask's own merges NaNs, and compares every value with every other for the inverse."""
        parts = _in_one_task(name, x)
        indices = (da.from_delayed(parts[at], shape, np.intp) for at, shape in enumerate(shapes, 1))
        return da.from_delayed(parts[0], (np.nan,), x.dtype), *indices

    def unique_all(self, x: Any) -> Any:
        return self._unique("unique_all", x, (np.nan,), x.shape, (np.nan,))

    def unique_counts(self, x: Any) -> Any:
        return self._unique("unique_counts", x, (np.nan,))

    def unique_inverse(self, x: Any) -> Any:
        return self._unique("unique_inverse", x, x.shape)

    def unique_values(self, x: Any) -> Any:
        function = functools.partial(_on_block, "unique_values", {})
        flat = self.reshape(x, -1)
        fewer = flat.map_blocks(function, chunks=((np.nan,) * flat.numblocks[0],), dtype=x.dtype)
        return da.from_delayed(_in_one_task("unique_values", fewer), (np.nan,), x.dtype)

    # linalg

    def cross(self, x1: Any, x2: Any, *, axis: int) -> Any:
        if x1.shape[axis] != 3 or x2.shape[axis] != 3:
            raise ValueError("the axis of a cross product must have size 3")
        a, b = self.unstack(x1, axis=axis), self.unstack(x2, axis=axis)
        return da.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=axis)

    def matrix_norm(self, x: Any, *, keepdims: bool, ord: Any) -> Any:
        norm = _per_matrix("matrix_norm", "(m,n)->()", x, ord=ord)
        return norm[..., None, None] if keepdims else norm

    def matrix_power(self, x: Any, n: int) -> Any:
        return _per_matrix("matrix_power", "(m,m)->(m,m)", x, n=n)

    def _tolerant(self, name: str, result: str, x: Any, rtol: Any) -> Any:
        if not isinstance(rtol, da.Array):
            return _per_matrix(name, f"(m,n)->{result}", x, rtol=rtol)
        dtype = _with_tolerance(name, np.ones((1, 1), x.dtype), None).dtype
        function = functools.partial(_with_tolerance, name)
        return _gufunc(function, f"(m,n),()->{result}", dtype, x, rtol)

    def matrix_rank(self, x: Any, *, rtol: Any) -> Any:
        return self._tolerant("matrix_rank", "()", x, rtol)

    def pinv(self, x: Any, *, rtol: Any) -> Any:
        return self._tolerant("pinv", "(n,m)", x, rtol)

    def qr(self, x: Any, *, mode: str) -> Any:
        return _per_matrix(
            "qr", "(m,n)->(m,k),(k,n)" if mode == "reduced" else "(m,n)->(m,m),(m,n)", x, mode=mode
        )

    def solve(self, x1: Any, x2: Any) -> Any:
        if x2.ndim == 1:
            return self.solve(x1, x2[:, None])[..., 0]
        return _per_matrix("solve", "(m,m),(m,n)->(m,n)", x1, x2)

    def svd(self, x: Any, *, full_matrices: bool) -> Any:
        results = "(m,m),(k),(n,n)" if full_matrices else "(m,k),(k),(k,n)"
        return _per_matrix("svd", f"(m,n)->{results}", x, full_matrices=full_matrices)

    # fft

    def _transform(self, name: str, x: Any, **options: Any) -> Any:
        axes = (options["axis"],) if "axis" in options else options["axes"]
        axes = range(x.ndim) if axes is None else axes
        return getattr(da.fft, name)(x.rechunk(dict.fromkeys(axes, -1)), **options)

    def fftfreq(self, n: int, *, d: float, dtype: Any, device: Any) -> Any:
        return self.asarray(np.fft.fftfreq(n, d), dtype=dtype, device=device)

    def rfftfreq(self, n: int, *, d: float, dtype: Any, device: Any) -> Any:
        return self.asarray(np.fft.rfftfreq(n, d), dtype=dtype, device=device)
