"""Arrays of random layouts, placed in memory that lies between two guard pages."""

import ctypes
import math
import mmap
from typing import NamedTuple

import numpy as np


class Layout(NamedTuple):
    shape: tuple
    dtype: np.dtype
    strides: tuple

    @property
    def reach(self):
        """How many bytes lie before the first element, and how many from its start onward."""
        if 0 in self.shape:
            return 0, 0
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        return -sum(s for s in spans if s < 0), sum(s for s in spans if s > 0) + self.dtype.itemsize

    def at(self, memory, start):
        """The array whose lowest byte is `memory[start]`."""
        return np.ndarray(self.shape, self.dtype, memory, start + self.reach[0], self.strides)


def guarded(n_bytes):
    """At least `n_bytes`. Touching the byte before or after them crashes the process."""
    page = mmap.PAGESIZE
    size = -(-max(n_bytes, 1) // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    mprotect = ctypes.CDLL(None).mprotect
    for start in (0, page + size):
        assert mprotect(ctypes.c_void_p(memory.ctypes.data + start), ctypes.c_size_t(page), 0) == 0
    return memory[page : page + size]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_shape(rng, least_ndim=0, least_size=0):
    """Mostly small, with lengths around the vector widths; one in six is large enough for threads."""
    limit = 300_000 if rng.random() < 1 / 6 else 3_000
    lengths = [1, 1, 2, 3, 5, 8, 16, 17, 31, 64, 65, 130, 257, 1025, 17_000, 70_001]
    while True:
        shape = [pick(rng, lengths) for _ in range(rng.integers(least_ndim, 5))]
        if shape and not least_size and rng.random() < 0.03:
            shape[rng.integers(len(shape))] = 0
        if math.prod(max(size, 1) for size in shape) <= limit and (
            limit == 3_000 or math.prod(shape) > 30_000
        ):
            return tuple(shape)


def broadcast_part(rng, shape):
    """A shape that broadcasts to `shape`."""
    return tuple(1 if rng.random() < 0.3 else size for size in shape[rng.integers(len(shape) + 1) :])


def random_layout(rng, shape, dtype, *, may_repeat=False):
    """Dense, or with its axes permuted, padded, stepped and reversed, and its bytes swapped."""
    dtype, strides, is_odd = np.dtype(dtype), [0] * len(shape), rng.random() < 0.65

    def sometimes(chance):
        return is_odd and rng.random() < chance

    step = dtype.itemsize
    for axis in rng.permutation(len(shape)) if sometimes(0.5) else reversed(range(len(shape))):
        if may_repeat and sometimes(0.1):
            continue
        step = step * (1 + sometimes(0.2)) + dtype.itemsize * sometimes(0.2) + sometimes(0.05)
        strides[axis] = -step if sometimes(0.2) else step
        step *= max(shape[axis], 1)
    return Layout(
        shape, dtype.newbyteorder() if dtype.kind != "V" and sometimes(0.1) else dtype, tuple(strides)
    )


def apart(rng, layouts):
    """Each array in memory of its own, against one of the guard pages or a few bytes from it."""
    places = []
    for layout in layouts:
        size, gap = sum(layout.reach), pick(rng, [0, 0, 0, 1, 16])
        memory = guarded(size + gap)
        places.append((memory, pick(rng, [gap, len(memory) - size - gap])))
    return places


def together(rng, layouts):
    """All arrays in one piece of memory, where they start at the same place or near it."""
    memory = guarded(max(sum(layout.reach) + layout.reach[0] for layout in layouts) * 2 + 512)
    first = max(layout.reach[0] for layout in layouts)
    shifts = (pick(rng, [0, 0, 0, 1, 3, 64]) * layout.dtype.itemsize for layout in layouts)
    return [(memory, first - layout.reach[0] + shift) for layout, shift in zip(layouts, shifts, strict=True)]
