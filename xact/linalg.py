"""The standard's linear algebra extension. Matrices are the last two axes. Halves are computed in float32."""

from typing import Generic, Literal, NamedTuple

from xact.api.standard.products import matmul, matrix_transpose, tensordot, vecdot
from xact.dispatch.namespaces import arrays_among, namespace_of, native
from xact.dispatch.public import delegated
from xact.typing import Array, Axes, DType

__all__ = [
    "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul",
    "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr", "slogdet",
    "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class Eigen(NamedTuple, Generic[Array]):
    eigenvalues: Array
    eigenvectors: Array


class QR(NamedTuple, Generic[Array]):
    Q: Array
    R: Array


class LogDeterminant(NamedTuple, Generic[Array]):
    sign: Array
    logabsdet: Array


class SVD(NamedTuple, Generic[Array]):
    U: Array
    S: Array
    Vh: Array


@delegated
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The lower triangular L with `x = L @ L^H`, or with `upper` its conjugate transpose."""
    xp = namespace_of(x)
    return xp.in_float32(xp.cholesky, x, upper=upper)


@delegated
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of size 3 along an axis."""
    xp = namespace_of(x1, x2)
    return xp.in_float32(xp.cross, x1, x2, axis=axis)


@delegated
def det(x: Array, /) -> Array:
    """The determinant."""
    xp = namespace_of(x)
    return xp.in_float32(xp.det, x)


@delegated
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """The diagonal `offset` places above the main one."""
    return namespace_of(x).diagonal(x, offset=offset)


@delegated
def eig(x: Array, /) -> Eigen[Array]:
    """The eigenvalues, and the eigenvectors as columns. Both are always complex."""
    xp = namespace_of(x)
    return Eigen._make(xp.in_float32(xp.eig, x))


@delegated
def eigh(x: Array, /) -> Eigen[Array]:
    """The real eigenvalues of a Hermitian matrix, and its eigenvectors as columns."""
    xp = namespace_of(x)
    return Eigen._make(xp.in_float32(xp.eigh, x))


@delegated
def eigvals(x: Array, /) -> Array:
    """The eigenvalues, always complex."""
    xp = namespace_of(x)
    return xp.in_float32(xp.eigvals, x)


@delegated
def eigvalsh(x: Array, /) -> Array:
    """The real eigenvalues of a Hermitian matrix."""
    xp = namespace_of(x)
    return xp.in_float32(xp.eigvalsh, x)


@delegated
def inv(x: Array, /) -> Array:
    """The inverse."""
    xp = namespace_of(x)
    return xp.in_float32(xp.inv, x)


@delegated
def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """The Frobenius or nuclear norm, or that of order 1, 2 or inf. A negative order takes the minimum."""
    xp = namespace_of(x)
    return xp.in_float32(xp.matrix_norm, x, keepdims=keepdims, ord="fro" if ord is None else ord)


@delegated
def matrix_power(x: Array, n: int, /) -> Array:
    """The product of `n` copies of the matrix, or for a negative `n` of its inverse."""
    xp = namespace_of(x)
    return xp.in_float32(lambda wide: xp.matrix_power(wide, n), x)


@delegated
def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest. The default is the larger size times eps."""
    xp = namespace_of(x, *arrays_among(rtol))
    return xp.in_float32(xp.matrix_rank, x, rtol=rtol)


@delegated
def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of `x1[i] * x2[j]`, for two vectors."""
    xp = namespace_of(x1, x2)
    return xp.in_float32(xp.outer, x1, x2)


@delegated
def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The pseudo-inverse, without the singular values that `matrix_rank` would not count."""
    xp = namespace_of(x, *arrays_among(rtol))
    return xp.in_float32(xp.pinv, x, rtol=rtol)


@delegated
def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QR[Array]:
    """`x = Q @ R`, with orthonormal columns in Q and R upper triangular. `"complete"` makes Q square."""
    xp = namespace_of(x)
    return QR._make(xp.in_float32(xp.qr, x, mode=mode))


@delegated
def slogdet(x: Array, /) -> LogDeterminant[Array]:
    """The sign of the determinant and the logarithm of its size, which does not overflow."""
    xp = namespace_of(x)
    return LogDeterminant._make(xp.in_float32(xp.slogdet, x))


@delegated
def solve(x1: Array, x2: Array, /) -> Array:
    """The y with `x1 @ y = x2`. `x2` is a vector only if it has exactly one axis."""
    xp = namespace_of(x1, x2)
    return xp.in_float32(xp.solve, x1, x2)


@delegated
def svd(x: Array, /, *, full_matrices: bool = True) -> SVD[Array]:
    """`x = U @ diag(S) @ Vh`, with S descending. `full_matrices` makes U and Vh square."""
    xp = namespace_of(x)
    return SVD._make(xp.in_float32(xp.svd, x, full_matrices=full_matrices))


@delegated
def svdvals(x: Array, /) -> Array:
    """The singular values, descending."""
    xp = namespace_of(x)
    return xp.in_float32(xp.svdvals, x)


@delegated
def trace(x: Array, /, *, offset: int = 0, dtype: DType = None) -> Array:
    """The sum of the diagonal `offset` places above the main one."""
    xp = namespace_of(x)
    if dtype is None:
        return xp.in_float32(xp.trace, x, offset=offset)
    return xp.trace(x, offset=offset, dtype=native(xp, dtype))


@delegated
def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` over these axes, by default all. Order 0 counts what is not zero."""
    xp = namespace_of(x)
    return xp.in_float32(xp.vector_norm, x, axis=axis, keepdims=keepdims, ord=ord)
