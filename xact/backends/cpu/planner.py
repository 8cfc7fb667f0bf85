"""From a program and its operands' layouts to the plan that the launcher runs."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from xact import threads
from xact.backends.cpu.capi import Words
from xact.backends.cpu.compiler import Kernel, kernel_for
from xact.backends.cpu.driver import Loop
from xact.backends.cpu.launcher import Header, Kind, Operand
from xact.backends.cpu.rows import PANEL_BYTES, STASH_ELEMENTS, RowVariant
from xact.backends.loops import Dimension, Layout, axis_order, dense_layout, merged
from xact.backends.operands import row_dimensions, same_elements, with_kept_axes
from xact.graph.program import Program, Shape, axes_of, broadcast

Plan = tuple[Any, ...]

# Results this large would only push the inputs out of the last-level cache.
_STREAM_FROM_BYTES = 12 << 20
_SHORT_ROW = 24
_NUMBER = Layout((), (), 8)
_BYTE = np.dtype(np.uint8)


class _Nest(NamedTuple):
    """A kernel and the loop to run it in."""

    kernel: Kernel
    dimensions: list[Dimension]
    tile0: int = 0
    step1: int = 1
    scratch_bytes: int = 0


class RowsNotContiguous(Exception):
    """The axes of a row cannot be stepped through as one."""


def layout_of(array: np.ndarray) -> Layout:
    return Layout(array.shape, array.strides, array.itemsize)


def make_plan(
    program: Program, args: Sequence[Any], outs: Sequence[np.ndarray | None], *, shape_free: bool
) -> Plan:
    """The plan for `(outs[0], *args, *outs[1:])`. Outputs that are None are allocated by the call."""
    inputs = [layout_of(args[node.attr]) if node.op == "array" else _NUMBER for node in program.inputs]
    shapes = [getattr(arg, "shape", ()) for arg in args]
    kept_shapes, result_shapes = program.kept_shapes(shapes), program.result_shapes(shapes)
    if shape_free:
        inputs = [
            layout if layout is _NUMBER else Layout((2,), (layout.itemsize,), layout.itemsize)
            for layout in inputs
        ]
        kept_shapes = [(2,)] * len(outs)
    shape = broadcast([layout.shape for layout in inputs])
    order = axis_order(len(shape), inputs)
    outputs = [
        dense_layout(kept, order, dtype.itemsize)
        if out is None or shape_free
        else with_kept_axes(layout_of(out), kept, dropped)
        for out, kept, dtype, dropped in zip(outs, kept_shapes, program.dtypes, program.dropped, strict=True)
    ]
    layouts = inputs + outputs
    nest = (
        _row_nest(program, shape, order, layouts)
        if program.axes
        else _elementwise_nest(program, shape, order, layouts)
    )

    words = Words()

    def bounds(layout: Layout) -> tuple[int, int]:
        return (0, layout.itemsize) if shape_free else layout.bounds()

    operands = []
    for node, layout in zip(program.inputs, inputs, strict=True):
        kind = Kind.ARRAY if node.op == "array" else Kind.FLOAT if node.dtype.kind == "f" else Kind.INTEGER
        operands.append(
            Operand(node.attr + 1, kind, *bounds(layout), same_elements(layout, outputs[0]), 0, 0, 0, 0)
        )
    for at, (layout, result, dtype) in enumerate(zip(outputs, result_shapes, program.dtypes, strict=True)):
        position = len(args) + at if at and any(out is not None for out in outs) else 0
        strides = [
            step
            for axis, step in enumerate(layout.strides, -len(layout.shape))
            if not program.dropped[at] >> ~axis & 1
        ]
        arrays = (0, 0) if shape_free else (words.add(result), words.add(strides))
        operands.append(Operand(position, Kind.ARRAY, *bounds(layout), 0, id(dtype), len(result), *arrays))
    if nest.scratch_bytes:
        operands.append(
            Operand(0, Kind.ARRAY, 0, nest.scratch_bytes, 0, id(_BYTE), 1, words.add([nest.scratch_bytes]), 0)
        )

    dimensions = nest.dimensions
    is_large = not program.axes or any(node.extent & program.axes for node in program.outputs)
    loop = Loop(
        kernel=nest.kernel.address,
        n_operands=len(operands),
        ndim=len(dimensions),
        sizes=words.add(dimension.size for dimension in dimensions),
        strides=words.add(chain.from_iterable(dimension.strides for dimension in dimensions)),
        elements=math.prod(shape),
        picoseconds=nest.kernel.picoseconds,
        tile0=nest.tile0,
        step1=nest.step1,
        phases=nest.kernel.n_passes + 1 if nest.scratch_bytes else 1,
        streams_from=_STREAM_FROM_BYTES // sum(layout.itemsize for layout in outputs)
        if is_large
        else 1 << 62,
    )
    shape_from = next(node.attr + 1 for node in program.inputs if node.op == "array") if shape_free else 0
    header = Header(
        words.add(loop),
        words.add(chain.from_iterable(operands)),
        len(inputs),
        len(outputs),
        program.is_tuple,
        shape_from,
    )
    return words.add(header), words, nest.kernel, program


def _padded(dimensions: list[Dimension], ndim: int, n_operands: int) -> list[Dimension]:
    return dimensions + [Dimension(1, (0,) * n_operands)] * (ndim - len(dimensions))


def _elementwise_nest(program: Program, shape: Shape, order: list[int], layouts: list[Layout]) -> _Nest:
    kernel = kernel_for(program)
    dimensions = _padded(merged(shape, order, layouts), 2, len(layouts))
    inner = dimensions[0]
    if inner.size < 6:
        # Gathering along a long axis beats a vector with a few live lanes.
        longest = max(range(len(dimensions)), key=lambda at: dimensions[at].size)
        if dimensions[longest].size >= 32:
            dimensions.insert(0, dimensions.pop(longest))
            return _Nest(kernel, dimensions, tile0=512, step1=inner.size or 1)
    for operand, layout in enumerate(layouts):
        # An operand that runs the other way is read or written in blocks that stay in the cache.
        if abs(inner.strides[operand]) >= 64:
            for at, dimension in enumerate(dimensions):
                if abs(dimension.strides[operand]) == layout.itemsize:
                    dimensions.insert(1, dimensions.pop(at))
                    return _Nest(kernel, dimensions, tile0=64, step1=64)
    return _Nest(kernel, dimensions)


def _row_nest(program: Program, shape: Shape, order: list[int], layouts: list[Layout]) -> _Nest:
    row_axes = axes_of(program.axes)[::-1]
    rows = row_dimensions(program, shape, order, layouts)
    if len(rows) > 1:
        raise RowsNotContiguous
    (row,) = rows
    batch = _padded(merged(shape, [axis for axis in order if axis not in row_axes], layouts), 1, len(layouts))
    lead = max(
        range(len(program.inputs)), key=lambda at: (row.strides[at] != 0, math.prod(layouts[at].shape))
    )
    itemsize = layouts[lead].itemsize
    rows_interleave = 0 < abs(batch[0].strides[lead]) < abs(row.strides[lead])
    across = batch[0].size > 1 and (rows_interleave or (row.size < _SHORT_ROW and batch[0].size >= 8))
    step1 = (PANEL_BYTES // itemsize if row.size > 256 else 64) if across else 1

    # Too few tasks for the threads: cut the rows into segments, a power of two long to keep the tree.
    n_tasks = -(-batch[0].size // step1) * math.prod(dimension.size for dimension in batch[1:])
    segments = min(
        8 * threads.get_num_threads() // max(n_tasks, 1),
        row.size * min(step1, batch[0].size) >> 15,
        row.size >> 6,
    )
    split = segments > 1 and 0 < n_tasks < 4 * threads.get_num_threads() - 3 + across * 8
    stash = not split and row.size <= (STASH_ELEMENTS // 64 if across else STASH_ELEMENTS)
    gathered = stash and (batch[0] if across else row).strides[lead] != itemsize
    kernel = kernel_for(program, RowVariant(across, stash, gathered, split))
    if not split:
        return _Nest(kernel, [row, *batch], max(row.size, 1), step1)

    length = 1 << (-(-row.size // segments) - 1).bit_length()
    step = 8 * max(kernel.n_reductions, 1) * -(-row.size // length)
    dimensions = [Dimension(row.size, (*row.strides, 0))]
    for dimension in batch:
        dimensions.append(Dimension(dimension.size, (*dimension.strides, step)))
        step *= dimension.size
    return _Nest(kernel, dimensions, length, step1, scratch_bytes=step)
