"""NumPy arguments for the standard's functions.

Hypothesis chooses dtypes, shapes and options. Values come from a generator that it seeds, which is what makes
arrays of a million values affordable.
"""

import numpy as np
from hypothesis import strategies as st


def _dtypes(names):
    return tuple(map(np.dtype, names.split()))


BOOLS = _dtypes("bool")
SIGNED = _dtypes("int64 int32 int16 int8")
UNSIGNED = _dtypes("uint8 uint16 uint32 uint64")
REAL_FLOATS = _dtypes("float32 float64")
COMPLEXES = _dtypes("complex64 complex128")
INTEGERS = SIGNED + UNSIGNED
FLOATS = REAL_FLOATS + COMPLEXES
REALS = REAL_FLOATS + INTEGERS
NUMBERS = REALS + COMPLEXES
EVERY = NUMBERS + BOOLS


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, info.bits - 1, info.bits, *((-1, -2, -7) if info.min else ())]
        return np.array([*small, info.min, info.min + 1, info.max - 1, info.max], dtype)
    info = np.finfo(dtype)
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 0.5, -0.5, 2.0, -2.0, np.inf, -np.inf, np.nan], info.dtype)
        return np.stack(np.meshgrid(parts, parts), axis=-1).view(dtype).ravel()
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 1.5, 2, 2.5, 3, 1000, info.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def ordinary(rng, dtype, shape):
    """Finite values of moderate size."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(-4 if dtype.kind == "i" else 0, 5, shape), dtype)
    real = rng.normal(0, 2, shape)
    return np.asarray(real + 1j * rng.normal(0, 2, shape) if dtype.kind == "c" else real, dtype)


def mixed(rng, dtype, shape, edges=None):
    """Ordinary values, a third of them replaced by edge values."""
    edges = edge_values(dtype) if edges is None else np.array(edges, dtype)
    return np.where(rng.random(shape) < 1 / 3, rng.choice(edges, shape), ordinary(rng, dtype, shape))


class Draw:
    """Short ways to draw the parts of a call of the function `name`."""

    def __init__(self, data, name, dtypes=EVERY):
        self.data, self.name, self.dtypes = data, name, dtypes
        self.rng = np.random.default_rng(self.integer(0, 2**16))

    def integer(self, low, high):
        return self.data.draw(st.integers(low, high))

    def choice(self, *options):
        return self.data.draw(st.sampled_from(options))

    def flag(self):
        return self.choice(False, True)

    def dtype(self, among=EVERY):
        return self.choice(*(dtype for dtype in among if dtype in self.dtypes))

    def partner(self, dtype):
        """A dtype that the standard promotes with `dtype`."""
        group = next(group for group in (BOOLS, SIGNED, UNSIGNED, FLOATS) if dtype in group)
        return self.dtype((dtype, *group))

    def shape(self, min_ndim=0, max_ndim=3, *, empty=True):
        # The simplest choice comes first, so that even a few examples are not all trivial.
        ndim = self.choice(*sorted(range(min_ndim, max_ndim + 1), key=lambda n: abs(n - 2)))
        return tuple(self.choice(3, 4, 2, 5, 1, *[0] * empty) for _ in range(ndim))

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        return tuple(self.choice(size, 1) for size in shape[self.integer(0, len(shape)) :])

    def axis(self, ndim):
        return self.integer(-ndim, ndim - 1)

    def axes(self, ndim, count=None):
        order = self.data.draw(st.permutations(range(ndim)))
        count = ndim - self.integer(0, ndim) if count is None else count
        return tuple(axis - ndim * self.flag() for axis in order[:count])

    def any_axes(self, ndim):
        return self.choice(self.axes(ndim), None, *([self.axis(ndim)] if ndim else []))

    def finite(self, dtype, shape):
        return ordinary(self.rng, dtype, shape)

    def array(self, among=EVERY, min_ndim=0, *, shape=None):
        """With repeats, and if floating with infinities and both zeros."""
        dtype = self.dtype(among)
        edges = [0.0, -0.0, 1.0, np.inf, -np.inf] if dtype.kind == "f" else [0, 1]
        return mixed(self.rng, dtype, self.shape(min_ndim) if shape is None else shape, edges)
