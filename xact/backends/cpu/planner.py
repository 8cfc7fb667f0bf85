"""From a program and its operands' layouts to the plan that the launcher runs."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from xact.backends.cpu.capi import Words
from xact.backends.cpu.driver import Loop
from xact.backends.cpu.launcher import Header, Kind, Operand
from xact.backends.cpu.nests import Nest, nest_for
from xact.backends.loops import Layout, axis_order, dense_layout
from xact.backends.operands import same_elements, with_kept_axes, without_dropped_axes
from xact.graph.program import Program, broadcast

Plan = tuple[Any, ...]

# Results this large would only push the inputs out of the last-level cache.
_STREAM_FROM_BYTES = 12 << 20
# A kernel that computes for longer than this hides ordinary stores, and streaming ones would stall it.
_STREAM_UP_TO_PICOSECONDS_A_BYTE = 75
_NEVER = 1 << 62
_NUMBER = Layout((), (), 8)
_BYTE = np.dtype(np.uint8)
_ANY_SHAPE = (2,)  # what a shape-free plan is laid out for


def layout_of(array: np.ndarray) -> Layout:
    return Layout(array.shape, array.strides, array.itemsize)


def make_plan(
    program: Program, args: Sequence[Any], outs: Sequence[np.ndarray | None], *, shape_free: bool
) -> Plan:
    """The plan for `(outs[0], *args, *outs[1:])`. Outputs that are None are allocated by the call."""
    inputs = [layout_of(args[node.attr]) if node.op == "array" else _NUMBER for node in program.inputs]
    kept_shapes = program.kept_shapes([getattr(arg, "shape", ()) for arg in args])
    ranks = list(map(len, kept_shapes))
    if shape_free:
        inputs = [it if it is _NUMBER else Layout(_ANY_SHAPE, (it.itemsize,), it.itemsize) for it in inputs]
        kept_shapes = [_ANY_SHAPE] * len(outs)
    shape = broadcast([layout.shape for layout in inputs])
    order = axis_order(len(shape), inputs)
    outputs = [
        dense_layout(kept, order, dtype.itemsize)
        if out is None or shape_free
        else with_kept_axes(layout_of(out), kept, dropped)
        for out, kept, dtype, dropped in zip(outs, kept_shapes, program.dtypes, program.dropped, strict=True)
    ]
    nest, words = nest_for(program, shape, order, inputs + outputs), Words()

    def bounds(layout: Layout) -> tuple[int, int]:
        return (0, layout.itemsize) if shape_free else layout.bounds()

    operands = []
    for node, layout in zip(program.inputs, inputs, strict=True):
        kind = Kind.ARRAY if node.op == "array" else Kind.FLOAT if node.dtype.kind == "f" else Kind.INTEGER
        operands.append(Operand(node.attr + 1, kind, *bounds(layout), same_elements(layout, outputs[0])))
    for at, (layout, dtype) in enumerate(zip(outputs, program.dtypes, strict=True)):
        position = len(args) + at if at and any(out is not None for out in outs) else 0
        geometry = (ranks[at], 0, 0) if shape_free else _geometry(words, layout, program.dropped[at])
        operands.append(Operand(position, Kind.ARRAY, *bounds(layout), 0, id(dtype), *geometry))
    if nest.scratch_bytes:
        scratch = Layout((nest.scratch_bytes,), (1,), 1)
        operands.append(
            Operand(0, Kind.ARRAY, *scratch.bounds(), 0, id(_BYTE), *_geometry(words, scratch, 0))
        )

    header = Header(
        loop=words.add(_loop(words, program, nest, len(operands))),
        operands=words.add(chain.from_iterable(operands)),
        n_inputs=len(inputs),
        n_results=len(outputs),
        is_tuple=program.is_tuple,
        shape_from=next(it.position for it in operands if it.kind == Kind.ARRAY) if shape_free else 0,
    )
    return words.add(header), words, nest.kernel, program


def _geometry(words: Words, layout: Layout, dropped: int) -> tuple[int, int, int]:
    """The rank, and the addresses of the shape and strides, of an array to allocate."""
    shape, strides, _ = without_dropped_axes(layout, dropped)
    return len(shape), words.add(shape), words.add(strides)


def _loop(words: Words, program: Program, nest: Nest, n_operands: int) -> Loop:
    sizes = [dimension.size for dimension in nest.dimensions]
    full_size = [node for node in program.outputs if node.extent & program.axes == program.axes]
    written = sum(node.dtype.itemsize for node in full_size)
    phases = nest.kernel.n_passes + 1 if nest.scratch_bytes else 1
    is_busy = not program.axes and nest.kernel.picoseconds > _STREAM_UP_TO_PICOSECONDS_A_BYTE * written
    return Loop(
        kernel=nest.kernel.address,
        n_operands=n_operands,
        ndim=len(sizes),
        sizes=words.add(sizes),
        strides=words.add(chain.from_iterable(dimension.strides for dimension in nest.dimensions)),
        elements=math.prod(sizes),
        picoseconds=nest.kernel.picoseconds,
        tile0=nest.tile0,
        step1=nest.step1,
        phases=phases,
        shared_phases=phases - (phases > 1 and not written),  # else the last only folds the segments
        streams_from=_STREAM_FROM_BYTES // written if written and not is_busy else _NEVER,
    )
