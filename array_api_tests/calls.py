"""For each function without a kernel, how to draw a call that the standard defines."""

import math

import numpy as np

from array_api_tests.strategies import (
    COMPLEXES,
    EVERY,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REAL_FLOATS,
    REALS,
    SIGNED,
    mixed,
)

EXACT, ROUNDED, CREATING = {}, {}, {}
"""By name: functions whose values must be equal, be close, and those that take `like=`."""


def call(*args, **keywords):
    return args, keywords


def draws(table, *names):
    def register(draw_call):
        table.update(dict.fromkeys(names, draw_call))

    return register


def optional_dtype(d, among=EVERY):
    return d.choice(d.dtype(among), None)


# Creation

draws(CREATING, "zeros", "ones")(lambda d: call(d.choice(d.shape(), 3), dtype=d.dtype()))
draws(CREATING, "full")(lambda d: call(d.shape(), d.choice(2, True, 0), dtype=d.dtype(NUMBERS)))
draws(CREATING, "eye")(
    lambda d: call(d.choice(3, 1, 0), d.choice(4, None, 2), k=d.integer(-4, 4), dtype=d.dtype())
)
draws(CREATING, "asarray")(lambda d: call((x := d.array()).tolist(), dtype=x.dtype))
draws(EXACT, "zeros_like", "ones_like")(lambda d: call(d.array(), dtype=optional_dtype(d)))
draws(EXACT, "full_like")(lambda d: call(d.array(NUMBERS), 3, dtype=optional_dtype(d, NUMBERS)))
draws(EXACT, "tril", "triu")(lambda d: call(d.array(min_ndim=2), k=d.integer(-5, 5)))
draws(EXACT, "astype")(
    lambda d: call(np.asarray(abs(d.finite(d.dtype(REALS), d.shape()))), d.dtype(), copy=d.flag())
)


@draws(CREATING, "arange")
def _(d):
    ends = d.choice((1, 9, 2), (5,), (-3, 4), (7, -2, -3), (4, 1), (0, 0))
    return call(*ends, dtype=d.dtype(SIGNED + REAL_FLOATS))


@draws(CREATING, "linspace")
def _(d):
    return call(-1.5, d.choice(4, -8.25), d.choice(5, 2, 1, 0), dtype=d.dtype(FLOATS), endpoint=d.flag())


@draws(CREATING, "fft.fftfreq", "fft.rfftfreq")
def _(d):
    return call(d.choice(8, 7, 1), d=d.choice(0.25, 1.0), dtype=d.dtype(REAL_FLOATS))


@draws(EXACT, "meshgrid")
def _(d):
    dtype = d.dtype(NUMBERS)
    return call(*(d.finite(dtype, size) for size in d.shape(1)), indexing=d.choice("xy", "ij"))


# Manipulation

draws(EXACT, "flip")(lambda d: call(x := d.array(), axis=d.any_axes(x.ndim)))
draws(EXACT, "permute_dims")(lambda d: call(x := d.array(), d.axes(x.ndim, x.ndim)))
draws(EXACT, "unstack")(lambda d: call(x := d.array(min_ndim=1), axis=d.axis(x.ndim)))
draws(EXACT, "tile")(lambda d: call(d.array(), d.shape(1)))
draws(EXACT, "broadcast_to")(lambda d: call(d.array(shape=d.narrower(shape := d.shape())), shape))
draws(EXACT, "matrix_transpose", "linalg.matrix_transpose")(lambda d: call(d.array(min_ndim=2)))


@draws(EXACT, "broadcast_arrays")
def _(d):
    shape = d.shape()
    return call(*(d.array(shape=d.narrower(shape)) for _ in range(d.choice(2, 1, 3))))


@draws(EXACT, "concat")
def _(d):
    x = d.array(min_ndim=1)
    axis = d.axis(x.ndim)
    shape = list(x.shape)
    shape[axis] = d.choice(2, 0)
    return call([x, d.finite(d.partner(x.dtype), shape)], axis=d.choice(axis, None))


@draws(EXACT, "stack")
def _(d):
    x = d.array()
    return call((x, d.finite(d.partner(x.dtype), x.shape)), axis=d.axis(x.ndim + 1))


@draws(EXACT, "expand_dims")
def _(d):
    x = d.array()
    return call(x, d.choice(d.axes(x.ndim + 2, 2), d.axis(x.ndim + 1)))


@draws(EXACT, "squeeze")
def _(d):
    x = d.array()
    axes = d.axes(x.ndim + 2, 2)
    return call(np.expand_dims(x, axes), d.choice(axes, axes[0]))


@draws(EXACT, "moveaxis")
def _(d):
    x = d.array(min_ndim=1)
    source = d.axes(x.ndim)
    return call(x, *d.choice((source, d.axes(x.ndim, len(source))), (d.axis(x.ndim), d.axis(x.ndim))))


@draws(EXACT, "reshape")
def _(d):
    x = d.array()
    return call(x, d.choice((x.size, 1), x.shape[::-1], (-1,)), copy=d.choice(None, True))


@draws(EXACT, "repeat")
def _(d):
    x = d.array(min_ndim=1)
    axis = d.choice(d.axis(x.ndim), None)
    counts = d.rng.integers(0, 3, x.size if axis is None else x.shape[axis]).astype(d.dtype(INTEGERS))
    return call(x, d.choice(2, counts, 0, np.array([2])), axis=axis)


@draws(EXACT, "roll")
def _(d):
    x = d.array(min_ndim=1)
    axis = d.any_axes(x.ndim) or None
    shifts = [tuple(d.integer(-7, 7) for _ in axis)] if isinstance(axis, tuple) else []
    return call(x, d.choice(2, -7, *shifts), axis=axis)


# Indexing, searching, sorting and sets

draws(EXACT, "nonzero")(lambda d: call(d.array(min_ndim=1)))


@draws(EXACT, "take", "take_along_axis")
def _(d):
    x = d.array(shape=d.shape(1, empty=False))
    axis = d.axis(x.ndim)
    size, count = x.shape[axis], d.choice(6, 1, 0)
    shape = (*x.shape[:axis], count, *x.shape[axis:][1:]) if d.name == "take_along_axis" else count
    dtype = d.dtype(INTEGERS)
    return call(x, d.rng.integers(-size * (dtype.kind == "i"), size, shape).astype(dtype), axis=axis)


@draws(EXACT, "sort", "argsort")
def _(d):
    x = d.array(REALS, shape=d.choice(d.shape(1), (2, 700)))
    return call(x, axis=d.axis(x.ndim), descending=not d.flag())


@draws(EXACT, "searchsorted")
def _(d):
    x = d.array(REALS, shape=d.choice(9, 1))
    values, side = d.choice(d.array([x.dtype]), 1), d.choice("left", "right")
    return d.choice(call(x, values, side=side, sorter=np.argsort(x)), call(np.sort(x), values, side=side))


@draws(EXACT, "isin")
def _(d):
    x1 = d.array(INTEGERS)
    x2 = d.array([d.partner(x1.dtype)])
    return call(*d.choice((x1, x2), (x1, 1), (1, x2)), invert=d.flag())


@draws(EXACT, "unique_all", "unique_counts", "unique_inverse", "unique_values")
def _(d):
    dtype = d.dtype()
    return call(mixed(d.rng, dtype, d.shape(), [0.0, -0.0, np.nan] if dtype.kind == "f" else [0, 1]))


# Arithmetic along axes


@draws(ROUNDED, "cumulative_sum", "cumulative_prod")
def _(d):
    x = d.finite(d.dtype(FLOATS + SIGNED), d.shape(1))
    dtype = d.choice(None, np.promote_types(x.dtype, d.partner(x.dtype)))
    return call(x, axis=d.axis(x.ndim), dtype=dtype, include_initial=not d.flag())


@draws(ROUNDED, "diff")
def _(d):
    x = d.finite(d.dtype(NUMBERS), d.shape(1, empty=False))
    ends = {end: d.choice(d.finite(x.dtype, x.shape), None) for end in ("prepend", "append")}
    return call(x, axis=d.axis(x.ndim), n=d.choice(1, 2), **ends)


def pair(d, among, shape1, shape2):
    dtype = d.dtype(among)
    return d.finite(dtype, shape1), d.finite(d.partner(dtype), shape2)


@draws(ROUNDED, "matmul", "linalg.matmul")
def _(d):
    *stack, m, k, n = d.shape(3, 5)
    return call(*pair(d, NUMBERS, d.choice((*stack, m, k), k), d.choice((*d.narrower(stack), k, n), k)))


@draws(ROUNDED, "tensordot", "linalg.tensordot")
def _(d):
    shared = d.shape(0, 2)
    n = len(shared)
    axes = d.choice(n, (tuple(range(-n, 0)), tuple(range(n))))
    return call(*pair(d, NUMBERS, d.shape(0, 2) + shared, shared + d.shape(0, 2)), axes=axes)


@draws(ROUNDED, "vecdot", "linalg.vecdot", "linalg.cross")
def _(d):
    stack, last = d.shape(0, 2), d.shape(0, 1)
    return call(*pair(d, FLOATS, (*stack, 3, *last), (*d.narrower(stack), 3, *last)), axis=-1 - len(last))


# linalg


def matrices(d, *, square=True):
    """A stack of well-conditioned matrices."""
    *stack, m, n = d.shape(2, 4, empty=False)
    shape = (m, m if square else n)
    x = d.finite(d.dtype(FLOATS), (*stack, *shape))
    return x / 16 + np.eye(*shape, dtype=x.dtype) * 2


def hermitian(d):
    x = matrices(d)
    return x @ x.mT.conj()


draws(ROUNDED, "linalg.det", "linalg.inv", "linalg.slogdet")(lambda d: call(matrices(d)))
draws(ROUNDED, "linalg.cholesky")(lambda d: call(hermitian(d), upper=not d.flag()))
draws(ROUNDED, "linalg.eigvalsh")(lambda d: call(hermitian(d)))
draws(ROUNDED, "linalg.svdvals")(lambda d: call(matrices(d, square=False)))
draws(ROUNDED, "linalg.matrix_power")(lambda d: call(matrices(d), d.choice(3, -2, 0, 1)))
draws(ROUNDED, "linalg.outer")(lambda d: call(*pair(d, NUMBERS, d.shape(1, 1), d.shape(1, 1))))
draws(EXACT, "linalg.diagonal")(lambda d: call(d.array(min_ndim=2), offset=d.integer(-5, 5)))


@draws(ROUNDED, "linalg.trace")
def _(d):
    x = d.finite(d.dtype(FLOATS + SIGNED), d.shape(2))
    return call(
        x, offset=d.integer(-3, 3), dtype=d.choice(None, np.promote_types(x.dtype, d.partner(x.dtype)))
    )


@draws(ROUNDED, "linalg.solve")
def _(d):
    x = matrices(d)
    return call(x, d.finite(x.dtype, d.choice((*x.shape[:-1], 2), x.shape[-1:], x.shape[-2:])))


@draws(ROUNDED, "linalg.pinv", "linalg.matrix_rank")
def _(d):
    x = matrices(d, square=False)
    x[..., 1:2, :] = 0
    return call(x, rtol=d.choice(1e-3, None, np.full(x.shape[:-2], 1e-3, x.real.dtype)))


@draws(ROUNDED, "linalg.matrix_norm")
def _(d):
    order = d.choice("fro", "nuc", 1, 2, math.inf, -1, -2, -math.inf)
    return call(matrices(d, square=False), keepdims=d.flag(), ord=order)


@draws(ROUNDED, "linalg.vector_norm")
def _(d):
    x = d.finite(d.dtype(FLOATS), d.shape(1, empty=False))
    order = d.choice(2, 1, 0, 3.5, -1, math.inf, -math.inf)
    return call(x, axis=d.any_axes(x.ndim), keepdims=d.flag(), ord=order)


# fft


def signal(d):
    dtype = d.dtype(REAL_FLOATS if d.name in ("fft.rfft", "fft.rfftn", "fft.ihfft") else COMPLEXES)
    return d.finite(dtype, tuple(size + 1 for size in d.shape(1, empty=False)))


@draws(ROUNDED, "fft.fft", "fft.ifft", "fft.rfft", "fft.irfft", "fft.hfft", "fft.ihfft")
def _(d):
    x = signal(d)
    return call(x, n=d.choice(None, 7, 2), axis=d.axis(x.ndim), norm=d.choice("ortho", "backward", "forward"))


@draws(ROUNDED, "fft.fftn", "fft.ifftn", "fft.rfftn", "fft.irfftn")
def _(d):
    x = signal(d)
    axes = d.axes(x.ndim) or None
    s = d.choice(None, axes and tuple(d.choice(7, 2) for _ in axes))
    return call(x, s=s, axes=axes, norm=d.choice("ortho", "backward", "forward"))


@draws(EXACT, "fft.fftshift", "fft.ifftshift")
def _(d):
    x = d.array(FLOATS, shape=d.shape(1, empty=False))
    return call(x, axes=d.any_axes(x.ndim) or None)
