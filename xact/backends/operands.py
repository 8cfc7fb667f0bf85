"""How a call's operands fit one loop: what the CPU and CUDA planners both need to know."""

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from xact.backends.loops import Dimension, Layout, merged
from xact.graph.program import Program, Shape, axes_of


def same_elements(a: Layout, b: Layout) -> bool:
    """Whether, from one start, each index reaches the same bytes in both: one may overwrite the other."""
    axes = range(-max(len(a.shape), len(b.shape)), 0)
    return a.itemsize == b.itemsize and all(a.stride_along(axis) == b.stride_along(axis) for axis in axes)


def share_memory(a_address: int, a: Layout, b_address: int, b: Layout) -> bool:
    """Whether two arrays have a byte in common. The addresses are only compared, so they may be a GPU's."""

    def stand_in(address: int, layout: Layout) -> np.ndarray:
        interface = {"data": (address, True), "typestr": f"V{layout.itemsize}", "version": 3}
        return np.asarray(
            SimpleNamespace(
                __array_interface__=interface | {"shape": layout.shape, "strides": layout.strides}
            )
        )

    return 0 not in a.shape + b.shape and np.shares_memory(stand_in(a_address, a), stand_in(b_address, b))


def with_kept_axes(out: Layout, kept: Shape, dropped: int) -> Layout:
    """`out` with the axes that a reduction dropped put back."""
    steps = iter(out.strides)
    return Layout(
        kept, tuple(0 if dropped >> ~axis & 1 else next(steps) for axis in range(-len(kept), 0)), out.itemsize
    )


def without_dropped_axes(layout: Layout, dropped: int) -> Layout:
    """The layout of a result as the caller gets it."""
    axes = [axis for axis in range(-len(layout.shape), 0) if not dropped >> ~axis & 1]
    shape, strides = (tuple(part[axis] for axis in axes) for part in (layout.shape, layout.strides))
    return Layout(shape, strides, layout.itemsize)


def share_a_loop(program: Program, shapes: Sequence[Shape]) -> bool:
    """Whether, for arguments of these shapes, the outputs differ at most in having the axes of the rows."""
    kept = program.kept_shapes(shapes)
    row_axes = axes_of(program.axes)
    batches = {
        tuple(size for axis, size in enumerate(shape, -len(shape)) if axis not in row_axes) for shape in kept
    }
    extents = {node.extent & program.axes for node in program.outputs}
    return len(batches) == 1 and len(set(map(len, kept))) == 1 and extents <= {0, program.axes}


def row_dimensions(
    program: Program, shape: Shape, order: Sequence[int], layouts: Sequence[Layout]
) -> list[Dimension]:
    """The dimensions of one row: in C order, or in memory order if only that joins them into one."""
    row_axes = axes_of(program.axes)[::-1]
    rows = merged(shape, row_axes, layouts)
    if len(rows) > 1 and not program.reads_positions:
        in_memory_order = merged(shape, [axis for axis in order if axis in row_axes], layouts)
        if len(in_memory_order) == 1:
            return in_memory_order
    return rows
