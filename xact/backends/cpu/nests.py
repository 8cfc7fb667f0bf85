"""Choosing the kernel variant, the order of the loops and their tiling for a layout."""

import math
from typing import NamedTuple

from xact import threads
from xact.backends.cpu.compiler import Kernel, kernel_for, staged
from xact.backends.cpu.rows import PANEL_BYTES, STASH_ELEMENTS, RowVariant
from xact.backends.cpu.staging import Staging
from xact.backends.loops import Dimension, Layout, merged
from xact.backends.operands import row_dimensions
from xact.graph.program import Program, Shape, axes_of

_SHORT_ROW = 24
_BLOCK = 64
_MIN_PANEL_BYTES = 1024
_STAGE_FROM_ELEMENTS = 2048
_MAX_STAGED = 4
_MIN_SEGMENT_ELEMENTS = 1 << 15


class Nest(NamedTuple):
    """A kernel and the loop to run it in. For `tile0` and `step1` see `driver.Loop`."""

    kernel: Kernel
    dimensions: list[Dimension]
    tile0: int = 0
    step1: int = 1
    scratch_bytes: int = 0


class RowsNotContiguous(Exception):
    """The axes of a row cannot be stepped through as one."""


def nest_for(program: Program, shape: Shape, order: list[int], layouts: list[Layout]) -> Nest:
    return (_row_nest if program.axes else _elementwise_nest)(program, shape, order, layouts)


def _padded(dimensions: list[Dimension], ndim: int, n_operands: int) -> list[Dimension]:
    return dimensions + [Dimension(1, (0,) * n_operands)] * (ndim - len(dimensions))


def _staging(
    program: Program, dimensions: list[Dimension], layouts: list[Layout], along: int
) -> Staging | None:
    """How to transpose the operands that are dense across the kernel's vectors, if that pays."""
    vectors, other = dimensions[along], dimensions[1 - along]
    itemsizes = tuple(
        layout.itemsize * (down == layout.itemsize and step not in (0, layout.itemsize))
        for layout, step, down in zip(layouts, vectors.strides, other.strides, strict=True)
    )
    if not 0 < sum(map(bool, itemsizes)) <= _MAX_STAGED or vectors.size * other.size < _STAGE_FROM_ELEMENTS:
        return None
    block = (4 * _BLOCK, _SHORT_ROW) if other.size < _SHORT_ROW else (_BLOCK, _BLOCK)
    return Staging(itemsizes, len(program.inputs), along, *block, min(16, 1 << other.size.bit_length() - 1))


def _elementwise_nest(program: Program, shape: Shape, order: list[int], layouts: list[Layout]) -> Nest:
    kernel = kernel_for(program)
    dimensions = _padded(merged(shape, order, layouts), 2, len(layouts))
    inner = dimensions[0]
    if inner.size < 6:
        # Gathering along a long axis beats a vector with a few live lanes.
        longest = max(range(len(dimensions)), key=lambda at: dimensions[at].size)
        if dimensions[longest].size >= 32:
            dimensions.insert(0, dimensions.pop(longest))
            staging = _staging(program, dimensions, layouts, 0)
            return Nest(staged(kernel, staging) if staging else kernel, dimensions, 512, inner.size or 1)
    for operand, layout in enumerate(layouts):
        # An operand that runs the other way is read or written in blocks that stay in the cache.
        if abs(inner.strides[operand]) >= _BLOCK:
            for at, dimension in enumerate(dimensions):
                if abs(dimension.strides[operand]) == layout.itemsize:
                    dimensions.insert(1, dimensions.pop(at))
                    staging = _staging(program, dimensions, layouts, 0)
                    return Nest(staged(kernel, staging) if staging else kernel, dimensions, _BLOCK, _BLOCK)
    return Nest(kernel, dimensions)


def _row_nest(program: Program, shape: Shape, order: list[int], layouts: list[Layout]) -> Nest:
    row, *others = row_dimensions(program, shape, order, layouts)
    if others:
        raise RowsNotContiguous
    batch_axes = [axis for axis in order if axis not in axes_of(program.axes)]
    batch = _padded(merged(shape, batch_axes, layouts), 1, len(layouts))
    lead = max(
        range(len(program.inputs)), key=lambda at: (row.strides[at] != 0, math.prod(layouts[at].shape))
    )
    itemsize, n_rows = layouts[lead].itemsize, batch[0].size
    rows_interleave = 0 < abs(batch[0].strides[lead]) < abs(row.strides[lead])
    fills_lanes = n_rows > 2 or (n_rows > 1 and len(batch) > 1 and row.size < _SHORT_ROW)
    across = (rows_interleave and fills_lanes) or (row.size < _SHORT_ROW and n_rows >= 8)
    fits_stash = row.size * (_BLOCK if across else 1) <= STASH_ELEMENTS
    if across and fits_stash:
        step1 = _BLOCK
    elif across:  # Threads that write to one page prefetch each other's lines.
        writes_rows = any(node.extent & program.axes for node in program.outputs)
        step1 = PANEL_BYTES // itemsize if writes_rows else _panel_rows(n_rows, itemsize)
    else:  # Two threads must not write to rows that share cache lines.
        step1 = max(n_rows, 1) if rows_interleave else 1

    length = _segment_length(row, batch, step1)
    split = length < row.size
    stash = fits_stash and not split
    staging = _staging(program, [row, *batch], layouts, 1) if across and row.size < _SHORT_ROW else None
    gathered = stash and not staging and (batch[0] if across else row).strides[lead] != itemsize
    kernel = kernel_for(program, RowVariant(across, stash, gathered, split))
    if staging:
        return Nest(staged(kernel, staging), [row, *batch], row.size, staging.length)
    if not split:
        return Nest(kernel, [row, *batch], max(row.size, 1), step1)

    # The extra operand has 8 bytes for each reduction, segment and row.
    step = 8 * max(kernel.n_reductions, 1) * -(-row.size // length)
    dimensions = [Dimension(row.size, (*row.strides, 0))]
    for dimension in batch:
        dimensions.append(Dimension(dimension.size, (*dimension.strides, step)))
        step *= dimension.size
    return Nest(kernel, dimensions, length, step1, scratch_bytes=step)


def _most_threads() -> int:
    """A plan outlives the thread setting that it was made under."""
    return max(threads.get_num_threads(), threads.usable_cpus())


def _panel_rows(n_rows: int, itemsize: int) -> int:
    """Interleaved rows in equal panels, as many for each thread, but wide enough to stream."""
    n_panels = -(-n_rows * itemsize // (PANEL_BYTES * _most_threads())) * _most_threads()
    return max(-(-n_rows // (n_panels * _BLOCK)) * _BLOCK, _MIN_PANEL_BYTES // itemsize)


def _segment_length(row: Dimension, batch: list[Dimension], step1: int) -> int:
    """The row's length, unless the threads cannot share the rows. A power of two keeps the pairwise tree."""
    n_threads = _most_threads()
    n_tasks = -(-batch[0].size // step1) * math.prod(dimension.size for dimension in batch[1:])
    if n_tasks >= 4 * n_threads or n_tasks % n_threads == 0:
        return row.size
    # Every segment folds the others' results, which costs as much as a few of its own elements.
    most = (8 if min(step1, batch[0].size) < _BLOCK else 2) * n_threads
    elements = row.size * min(step1, batch[0].size)
    n_segments = min(max(most // n_tasks, 2), elements // _MIN_SEGMENT_ELEMENTS, row.size // _BLOCK)
    return 1 << (-(-row.size // n_segments) - 1).bit_length() if n_segments > 1 else row.size
