"""What array-api-compat's Dask namespace lacks of the 2025.12 standard. Everything here stays lazy.

Most gaps are filled by joining the chunks along the axes that a function works on, and running NumPy's
version on each block.
"""

import functools
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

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


def _per_matrix(name: str, signature: str, *arrays: Any, **options: Any) -> Any:
    """Run NumPy's function on whole matrices. In a signature `k` is the smaller of `m` and `n`."""
    if arrays[0].ndim < 2:
        raise ValueError(f"expected a matrix or a stack of them, not an array of shape {arrays[0].shape}")
    function = functools.partial(_on_block, name, options)
    sample = function(*(np.ones((1, 1), x.dtype) for x in arrays))
    dtypes = [y.dtype for y in sample] if isinstance(sample, tuple) else sample.dtype
    return da.apply_gufunc(
        function,
        signature,
        *arrays,
        output_dtypes=dtypes,
        output_sizes={"k": min(arrays[0].shape[-2:])},
        allow_rechunk=True,
    )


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

    def take_along_axis(self, x: Any, indices: Any, *, axis: int) -> Any:
        if x.ndim != indices.ndim:
            raise ValueError("x and indices must have the same number of axes")
        function = functools.partial(_on_block, "take_along_axis", {"axis": -1})
        rows = (da.moveaxis(array, axis, -1) for array in (x, indices))
        taken = da.apply_gufunc(function, "(m),(n)->(n)", *rows, output_dtypes=x.dtype, allow_rechunk=True)
        return da.moveaxis(taken, -1, axis)

    def repeat(self, x: Any, repeats: Any, *, axis: int | None) -> Any:
        x, axis = (x.ravel(), 0) if axis is None else (x, range(x.ndim)[axis])
        if not isinstance(repeats, da.Array):
            return da.repeat(x, repeats, axis) if x.size else self._empty_repeat(x, repeats, axis)
        shape = (*x.shape[:axis], np.nan, *x.shape[axis + 1 :])
        return da.from_delayed(_in_one_task("repeat", x, repeats, axis=axis), shape, x.dtype)

    def _empty_repeat(self, x: Any, repeats: int, axis: int) -> Any:
        return da.empty((*x.shape[:axis], x.shape[axis] * repeats, *x.shape[axis + 1 :]), dtype=x.dtype)

    def searchsorted(self, x1: Any, x2: Any, *, side: str, sorter: Any) -> Any:
        ordered = x1 if sorter is None else da.take(x1, sorter)
        function = functools.partial(_on_block, "searchsorted", {"side": side, "sorter": None})
        return da.apply_gufunc(function, "(n),()->()", ordered, x2, output_dtypes=np.intp, allow_rechunk=True)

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
        flat = x.ravel()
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
        return da.apply_gufunc(
            function, f"(m,n),()->{result}", x, rtol, output_dtypes=dtype, allow_rechunk=True
        )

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


NAMESPACE = Dask
