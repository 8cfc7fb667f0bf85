"""A wrapper for a kernel whose vectors run across the grain of some operands, as in `x + y.T` or short rows.

It transposes those operands, a block at a time, to and from the stack. There the kernel finds them dense.
"""

from typing import NamedTuple

from llvmlite import ir

from xact.backends.cpu.kernel import Tile
from xact.backends.cpu.target import Target
from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import Code, Record, Word

_PADDING = 64  # keeps a block's lines from sharing a cache set


class Staging(NamedTuple):
    itemsizes: tuple[int, ...]
    """For each operand, or 0 if it stays where it is."""
    n_inputs: int
    dimension: int
    """The one that the kernel's vectors run along. Staged operands are dense along the other."""
    length: int
    """The size of a block along that dimension."""
    depth: int
    """And along the other."""
    group: int
    """How many neighbours along the other dimension are moved as one."""


def staging_module(kernel: int, staging: Staging, target: Target) -> ir.Module:
    module = ir.Module("xact_staging")
    code, (pointers, tile_address, strides) = Code.define(module, "kernel", 3)
    n, along, down = len(staging.itemsizes), staging.dimension, 1 - staging.dimension
    own_pointers, own_strides, own_tile = (code.scratch(8 * k) for k in (n, 2 * n, len(Tile._fields)))
    pitches = {at: staging.length * size + _PADDING for at, size in enumerate(staging.itemsizes) if size}
    buffers = {at: code.scratch(staging.depth * pitch) for at, pitch in pitches.items()}
    for at in range(len(Tile._fields)):
        own_tile[at] = tile_address[at]
    if max(buffers) >= staging.n_inputs:
        Record(own_tile, Tile).streaming = 0
    for at, itemsize in enumerate(staging.itemsizes):
        own_strides[along * n + at] = itemsize or strides[along * n + at]
        own_strides[down * n + at] = pitches[at] if itemsize else strides[down * n + at]

    def move(at: int) -> None:
        outside = _Side(starts[at], strides[along * n + at])
        inside = _Side(buffers[at], code.word(pitches[at]))
        itemsize = staging.itemsizes[at]
        lanes, group = min(32 // itemsize, 16), min(16 // itemsize, staging.group)
        if at < staging.n_inputs:
            _transpose(outside, inside, (length, depth), (lanes, group), itemsize, target)
        else:
            _transpose(inside, outside, (depth, length), (group, lanes), itemsize, target)

    sizes = tile_address  # the first two fields
    with code.range(0, sizes[down], staging.depth) as j, code.range(0, sizes[along], staging.length) as i:
        own_tile[along] = length = (sizes[along] - i).at_most(staging.length)
        own_tile[down] = depth = (sizes[down] - j).at_most(staging.depth)
        starts = [pointers[at] + i * strides[along * n + at] + j * strides[down * n + at] for at in range(n)]
        for at in range(n):
            own_pointers[at] = buffers.get(at, starts[at])
            if at in buffers and at < staging.n_inputs:
                move(at)
        code.call(kernel, own_pointers, own_tile, own_strides)
        for at in buffers:
            if at >= staging.n_inputs:
                move(at)
    code.ret()
    return module


class _Side(NamedTuple):
    start: Word
    pitch: Word


def _transpose(
    source: _Side, to: _Side, shape: tuple[Word, Word], block: tuple[int, int], itemsize: int, target: Target
) -> None:
    """to[c][r] = source[r][c]. The last blocks overlap their neighbours, so that all are whole."""
    code, item = source.start.code, ir.IntType(8 * itemsize)
    shuffler = VectorLowering(code, 1, target)

    def by_blocks(height: int, width: int) -> None:
        with code.range(0, shape[0], height) as row, code.range(0, shape[1], width) as column:
            r, c = row.at_most(shape[0] - height), column.at_most(shape[1] - width)
            read, write = (
                source.start + r * source.pitch + c * itemsize,
                to.start + c * to.pitch + r * itemsize,
            )
            lines = [(read + at * source.pitch).load(ir.VectorType(item, width)) for at in range(height)]
            flat = shuffler.join(lines)
            for at in range(width):
                (write + at * to.pitch).store(shuffler.shuffle(flat, flat, range(at, height * width, width)))

    with code.either((shape[0] >= block[0]) & (shape[1] >= block[1]), likely=True) as (large, small):
        with large:
            by_blocks(*block)
        with small:
            by_blocks(1, 1)
