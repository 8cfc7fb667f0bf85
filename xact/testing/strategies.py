"""Hypothesis strategies. Hypothesis is imported only when one is built."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

from xact.dispatch.libraries.base import Library
from xact.dtypes import BFLOAT16, FLOAT32, FLOATS, kind, real_type
from xact.testing.conversion import from_numpy, library_of_namespace
from xact.typing import DType

if TYPE_CHECKING:
    from hypothesis.strategies import DrawFn, SearchStrategy

LAYOUTS = ("contiguous", "transposed", "strided", "reversed", "broadcast")


def edge_values(dtype: DType) -> np.ndarray:
    """The values of a real float dtype that code most often mishandles, with both signs, and NaN."""
    info = ml_dtypes.finfo(dtype)
    tiny, normal, largest, eps = map(
        float, (info.smallest_subnormal, info.smallest_normal, info.max, info.eps)
    )
    sizes = [0, 1, 0.5, 2, 3, 6, 1 - eps / 2, 1 + eps, eps, 1 / eps, tiny, normal - tiny, normal]
    sizes += [normal**0.5, np.log(largest), largest**0.5, largest / 2, largest, np.inf]
    return np.array([*(sign * float(size) for size in sizes for sign in (1, -1)), np.nan]).astype(dtype)


def arrays(
    xp: Any,
    dtype: DType | SearchStrategy[DType] | None = None,
    shape: int | Sequence[int] | SearchStrategy[Any] | None = None,
    *,
    min_value: float | None = None,
    max_value: float | None = None,
    allow_nan: bool | None = None,
    allow_infinity: bool = True,
    allow_subnormal: bool = True,
    layouts: Sequence[str] = LAYOUTS,
) -> SearchStrategy[Any]:
    """A strategy for arrays of the namespace `xp`, rich in edge values and in odd memory layouts.

    `dtype` defaults to every real float type that the library has, halves included, and `shape` to
    up to three axes, 0-d and empty arrays included. NaN is drawn by default only if there is no bound.
    The bounds of a complex dtype apply to each part. Examples shrink toward small contiguous arrays.
    """
    from hypothesis import strategies as st
    from hypothesis.extra import numpy as st_numpy

    if not layouts or not set(layouts) <= set(LAYOUTS):
        raise ValueError(f"arrays: layouts must be a sequence of some of {LAYOUTS}, not {layouts!r}")
    library = library_of_namespace(xp)
    dtypes = st.sampled_from(_float_types(library)) if dtype is None else dtype
    shapes = st_numpy.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9) if shape is None else shape
    low, high = -np.inf if min_value is None else min_value, np.inf if max_value is None else max_value
    with_nan = min_value is None and max_value is None if allow_nan is None else allow_nan

    def floats(dtype: np.dtype) -> SearchStrategy[float]:
        info = ml_dtypes.finfo(dtype)

        def rounded(value: float) -> float:
            with np.errstate(all="ignore"):
                return float(np.asarray(value).astype(dtype))

        def is_allowed(value: float) -> bool:
            if np.isnan(value):
                return with_nan
            is_subnormal = 0 < abs(value) < float(info.smallest_normal)
            is_barred = (is_subnormal and not allow_subnormal) or (np.isinf(value) and not allow_infinity)
            return low <= value <= high and not is_barred

        def between(limit: float) -> SearchStrategy[float]:
            start, stop = max(low, -limit), min(high, limit)
            return st.floats(start, stop).map(rounded) if start <= stop else st.nothing()

        edges = [value for value in map(rounded, (*edge_values(dtype), low, high)) if is_allowed(value)]
        special = st.sampled_from(edges) if edges else st.nothing()
        return st.one_of(between(16.0), special, between(float(info.max))).filter(is_allowed)

    def elements(dtype: np.dtype) -> SearchStrategy[Any]:
        if kind(dtype) == "f":
            return floats(dtype)
        if dtype.kind == "c":
            return st.builds(complex, floats(real_type(dtype)), floats(real_type(dtype)))
        if dtype.kind == "b":
            return st.booleans()
        info = np.iinfo(dtype)
        return st.integers(int(np.ceil(low)) if low > info.min else info.min, int(min(high, info.max) // 1))

    @st.composite
    def array(draw: DrawFn) -> Any:
        given = draw(dtypes) if isinstance(dtypes, st.SearchStrategy) else dtypes
        size = draw(shapes) if isinstance(shapes, st.SearchStrategy) else shapes
        dtype = np.dtype(given) if isinstance(given, str | type | np.dtype) else library.to_dtype(given)
        size = (size,) if isinstance(size, int) else tuple(size)
        layout = draw(st.sampled_from(layouts)) if size else "contiguous"
        axis = draw(st.integers(0, len(size) - 1)) if size else 0
        drawn = (*size[:axis], 1, *size[axis + 1 :]) if layout == "broadcast" else size
        holder = FLOAT32 if dtype == BFLOAT16 else dtype
        values = draw(st_numpy.arrays(holder, drawn, elements=elements(dtype))).astype(dtype)
        return _laid_out(xp, library, values, layout, axis, size)

    return array()


def _float_types(library: Library) -> list[np.dtype]:
    """Widest first, which examples shrink toward."""
    found = []
    for dtype in reversed(FLOATS):
        with contextlib.suppress(TypeError):
            if library.to_dtype(library.to_native(dtype)) == dtype:
                found.append(dtype)
    return found


def _laid_out(xp: Any, library: Library, values: np.ndarray, layout: str, axis: int, shape: Any) -> Any:
    """The views are taken in the library itself, so they are as real as it allows."""
    match layout:
        case "transposed":
            return library.xp.permute_dims(from_numpy(xp, values.T), tuple(reversed(range(values.ndim))))
        case "strided":
            every_other = (*[slice(None)] * axis, slice(None, None, 2), ...)
            return from_numpy(xp, values.repeat(2, axis))[every_other]
        case "reversed":
            return library.xp.flip(from_numpy(xp, np.flip(values, axis)), axis=axis)
        case "broadcast":
            return library.xp.broadcast_to(from_numpy(xp, values), shape)
    return from_numpy(xp, values)
