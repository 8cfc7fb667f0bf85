"""Matrix and tensor products."""

from collections.abc import Sequence

from xact.dispatch.namespaces import namespace_of
from xact.dispatch.public import delegated
from xact.typing import Array

__all__ = ["matmul", "matrix_transpose", "tensordot", "vecdot"]


@delegated
def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product `x1 @ x2`, over broadcast stacks. bfloat16 keeps its dtype."""
    return namespace_of(x1, x2).matmul(x1, x2)


@delegated
def matrix_transpose(x: Array, /) -> Array:
    """`x` with its last two axes swapped."""
    return namespace_of(x).matrix_transpose(x)


@delegated
def tensordot(x1: Array, x2: Array, /, *, axes: int | Sequence[Sequence[int]] = 2) -> Array:
    """Products summed over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes."""
    return namespace_of(x1, x2).tensordot(x1, x2, axes=axes)


@delegated
def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along an axis. The other axes broadcast."""
    return namespace_of(x1, x2).vecdot(x1, x2, axis=axis)
