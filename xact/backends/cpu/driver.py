"""Cuts an N-d loop into two-dimensional tiles and runs the kernel on them, alone or on the pool."""

from typing import NamedTuple

from llvmlite import ir

from xact.backends.cpu.capi import address_of
from xact.backends.cpu.kernel import Tile
from xact.backends.cpu.pool import define_pool
from xact.backends.cpu.target import Target
from xact.backends.llvm.code import Code, Record
from xact.graph.program import MAX_OPERANDS

_TASK_PICOSECONDS = 24_000_000


class Loop(NamedTuple):
    """A planned loop of two or more dimensions, the innermost first."""

    kernel: int
    n_operands: int
    ndim: int
    sizes: int
    strides: int  # for each dimension, for each operand
    elements: int
    picoseconds: int  # for one element
    tile0: int  # a tile's length along dimension 0, or 0 if any will do
    step1: int  # its length along dimension 1 is a multiple of this
    phases: int  # how many times the whole loop runs
    shared_phases: int  # how many of those are worth sharing among threads
    streams_from: int  # with this many elements, stores bypass the cache


class _Job(NamedTuple):
    loop: int
    pointers: int
    tile0: int
    tile1: int
    tiles0: int
    tiles1: int
    phase: int


def define_driver(module: ir.Module, target: Target) -> None:
    """Add `run_loop(loop, pointers)`, to be called with the GIL."""
    _define_run_tasks(module)
    define_pool(module, target)
    # Below this much work, sharing it costs more than it gains: measured on Zen 5 and on Zen 3.
    _define_run_loop(module, short_picoseconds=2_000_000 if target.avx512 else 4_000_000)


def _define_run_tasks(module: ir.Module) -> None:
    code, (job_address, first, stop) = Code.define(module, "run_tasks", 3)
    job = Record(job_address, _Job)
    loop = Record(job.loop, Loop)
    n, sizes, strides = loop.n_operands, loop.sizes, loop.strides
    pointers, tile_address = code.scratch(8 * (MAX_OPERANDS + 1)), code.scratch(8 * len(Tile._fields))
    tile = Record(tile_address, Tile)
    tile.streaming = loop.elements >= loop.streams_from
    tile.full_size0, tile.segments, tile.phase = sizes[0], job.tiles0, job.phase
    with code.range(first, stop) as task:
        segment, plane = task % job.tiles0, task // job.tiles0
        start0, start1 = segment * job.tile0, plane % job.tiles1 * job.tile1
        tile.segment, tile.start0 = segment, start0
        tile.size0, tile.size1 = (
            (sizes[0] - start0).at_most(job.tile0),
            (sizes[1] - start1).at_most(job.tile1),
        )
        with code.range(0, n) as at:
            pointers[at] = job.pointers[at] + start0 * strides[at] + start1 * strides[n + at]
        rest = code.variable(plane // job.tiles1)
        with code.range(2, loop.ndim) as dimension:
            index = rest.value % sizes[dimension]
            rest.value //= sizes[dimension]
            with code.range(0, n) as at:
                pointers[at] += index * strides[dimension * n + at]
        code.call(loop.kernel, pointers, tile_address, strides)
    code.ret()


def _define_run_loop(module: ir.Module, short_picoseconds: int) -> None:
    code, (loop_address, pointers) = Code.define(module, "run_loop", 2)
    loop = Record(loop_address, Loop)
    size0, size1 = loop.sizes[0], loop.sizes[1]
    work = loop.elements * loop.picoseconds
    is_long = work >= short_picoseconds

    with code.when((work < short_picoseconds) & (loop.ndim == 2) & (loop.phases == 1)):
        tile_address = code.scratch(8 * len(Tile._fields))
        for at, value in enumerate(Tile.whole(size0, size1)):
            tile_address[at] = value
        code.call(loop.kernel, pointers, tile_address, loop.strides)
        code.ret()

    planes = code.variable(1)
    with code.range(2, loop.ndim) as dimension:
        planes.value *= loop.sizes[dimension]
    with code.when(planes.value * size1 == 0):
        code.ret()

    thread_state, n_threads, budget = code.variable(0), code.variable(1), code.variable(loop.elements + 1)
    with code.when(is_long):
        thread_state.value = code.call(address_of("PyEval_SaveThread"))
        n_threads.value = code.call("take_pool", work)
        with code.when(n_threads.value > 1):
            # Small jobs are cut once for each thread; larger ones finer, to even out the finish.
            pieces = n_threads.value * (work // (4_000_000 * n_threads.value)).at_least(1).at_most(4)
            budget.value = loop.elements.pieces(pieces).at_most(_TASK_PICOSECONDS // loop.picoseconds + 1)

    job_address = code.scratch(8 * len(_Job._fields))
    job = Record(job_address, _Job)
    tile0 = (loop.tile0 != 0).choose(loop.tile0, (budget.value.pieces(256) * 256).at_most(size0).at_least(1))
    tile1 = ((budget.value // tile0).at_least(1).pieces(loop.step1) * loop.step1).at_most(size1)
    job.loop, job.pointers, job.tile0, job.tile1 = loop_address, pointers, tile0, tile1
    job.tiles0, job.tiles1 = size0.pieces(tile0).at_least(1), size1.pieces(tile1)
    n_tasks = job.tiles0 * job.tiles1 * planes.value
    with code.range(0, loop.phases) as phase:
        job.phase = phase
        with code.either((n_threads.value > 1) & (phase < loop.shared_phases)) as (shared, alone):
            with shared:
                grain = (budget.value // (tile0 * tile1)).at_least(1)
                code.call("share", job_address, n_tasks, n_threads.value, grain)
            with alone:
                code.call("run_tasks", job_address, 0, n_tasks)

    with code.when(n_threads.value > 1):
        code.call("leave_pool")
    with code.when(is_long):
        code.call(address_of("PyEval_RestoreThread"), thread_state.value)
    code.ret()
