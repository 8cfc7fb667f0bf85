"""Functions of a weight matrix: a product with it, and a look-up of its rows."""

import math
from typing import Any

import numpy as np

from xact.api.reductions import sum as sum_of
from xact.api.standard.manipulation import reshape
from xact.dispatch.libraries.base import Library
from xact.dispatch.namespaces.base import Operand
from xact.dispatch.public import spellings
from xact.dtypes import compute_type, kind
from xact.nn.functional import checks
from xact.nn.functional.checks import Vjp, vjp_rule_of
from xact.typing import Array

__all__ = ["embedding", "linear"]


def _operands(x: Any, weight: Any, bias: Any) -> tuple[Library, list[Any]]:
    library, arrays = (
        checks.plain("linear", x, weight) if bias is None else checks.plain("linear", x, weight, bias)
    )
    for at, array in enumerate(arrays):
        if isinstance(array, np.ma.MaskedArray):
            if np.ma.is_masked(array):
                raise ValueError("linear: a product cannot skip masked or missing values; fill them first")
            arrays[at] = array.data
    return library, arrays


def _as_rows(x: Any) -> Any:
    """One product of matrices is much faster than a stack of them."""
    shape = x.shape
    return x if len(shape) == 2 else reshape(x, (math.prod(shape[:-1]), shape[-1]))


def _as_type(library: Library, x: Any, dtype: np.dtype) -> Any:
    return x if library.dtype_of(x) == dtype else library.xp.astype(x, library.to_native(dtype))


@spellings
def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    """x @ weight.T + bias, for `weight` of shape (out, in) and `bias` of shape (out,).

    The product is the library's own. Halves keep their dtype, and are rounded once.
    """
    library, arrays = _operands(x, weight, bias)
    shape, matrix = arrays[0].shape, arrays[1].shape
    if len(matrix) != 2 or shape[-1:] != matrix[1:]:
        raise ValueError(
            f"linear: expected shapes (..., in) and (out, in), not {tuple(shape)} and {tuple(matrix)}"
        )
    if bias is not None and arrays[2].shape != matrix[:1]:
        raise ValueError(f"linear: bias must have the shape ({matrix[0]},), not {tuple(arrays[2].shape)}")
    if not arrays[0].dtype == arrays[1].dtype == arrays[-1].dtype:
        dtype = library.promote([Operand(library.dtype_of(array)) for array in arrays])
        arrays = [_as_type(library, array, dtype) for array in arrays]
    if len(shape) == 2:
        return library.linear(*arrays)
    return reshape(library.linear(_as_rows(arrays[0]), *arrays[1:]), (*shape[:-1], matrix[0]))


def _gradient_for(library: Library, array: Any, gradient: Any) -> Any:
    dtype = library.dtype_of(array)
    if dtype.kind != "c" and library.dtype_of(gradient).kind == "c":
        gradient = library.xp.real(gradient)
    return _as_type(library, gradient, dtype)


@vjp_rule_of(linear)
def _linear_vjp(x: Any, weight: Any, bias: Any = None) -> Vjp:
    library, arrays = _operands(x, weight, bias)
    y, xp = linear(*arrays), library.xp

    def adjoint(matrix: Any) -> Any:
        return xp.conj(matrix.T) if library.dtype_of(matrix).kind == "c" else matrix.T

    def pullback(dy: Any) -> tuple[Any, ...]:
        dy = checks.cotangent("linear", y, dy)
        rows = _as_rows(dy)
        rules = (
            lambda: linear(dy, adjoint(arrays[1])),
            lambda: linear(rows.T, adjoint(_as_rows(arrays[0]))),
            lambda: sum_of(rows, axis=0),
        )
        return tuple(
            _gradient_for(library, array, rule()) if kind(library.dtype_of(array)) in "fc" else None
            for array, rule in zip(arrays, rules, strict=False)
        )

    return y, pullback


@spellings
def embedding(ids: Array, weight: Array) -> Array:
    """The row of `weight` for each of the integers `ids`, in an array of shape (*ids.shape, width).

    An id outside [0, len(weight)) is an IndexError. Traced JAX ids cannot raise, and give a row of NaN.
    """
    library, (numbers, table) = checks.plain("embedding", ids, weight)
    if library.dtype_of(numbers).kind not in "iu":
        raise TypeError(f"embedding: ids must be integers, not {library.dtype_of(numbers)}")
    if isinstance(numbers, np.ma.MaskedArray) and np.ma.is_masked(numbers):
        raise ValueError("embedding: masked or missing ids have no row; fill them first")
    if len(table.shape) != 2:
        raise ValueError(f"embedding: weight must be a matrix, but has the shape {tuple(table.shape)}")
    return reshape(library.take_rows(table, _flat(library, numbers)), (*numbers.shape, table.shape[1]))


def _flat(library: Library, ids: Any) -> Any:
    if not library.owns(ids):  # a NumPy scalar
        ids = library.xp.asarray(int(ids))
    return reshape(ids, (math.prod(ids.shape),))


@vjp_rule_of(embedding)
def _embedding_vjp(ids: Any, weight: Any) -> Vjp:
    library, (ids, weight) = checks.plain("embedding", ids, weight)
    y = embedding(ids, weight)

    def pullback(dy: Any) -> tuple[Any, ...]:
        rows = _as_rows(checks.cotangent("embedding", y, dy))
        rows = _as_type(library, rows, compute_type(library.dtype_of(weight)))
        totals = library.sum_rows(rows, _flat(library, ids), weight.shape[0])
        return None, _gradient_for(library, weight, totals)

    return y, pullback
