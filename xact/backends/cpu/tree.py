"""Reducing a stream of vectors.

Float sums and products follow one pairwise tree, neighbours first, whatever the vector width, the
layout or the way a row is split between threads. So all of those give the same bits.
"""

from collections.abc import Callable
from functools import reduce

from llvmlite import ir

from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import I32, Variable, Word
from xact.backends.passes import combine, identity
from xact.dtypes import BOOL
from xact.graph.node import Node, argument, constant

LEVELS = 44


def _in_pairs(join: Callable[[ir.Value, ir.Value], ir.Value], pieces: list[ir.Value]) -> list[ir.Value]:
    return [join(a, b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]


class _Reducer:
    def __init__(self, lowering: VectorLowering, reduction: Node) -> None:
        self.lowering, self.code = lowering, lowering.code
        self.kind, self.dtype = reduction.attr.kind, reduction.dtype
        self.neutral = constant(identity(reduction), self.dtype).attr
        self.identity = lowering.constant(self.neutral, self.dtype)

    def _apply(self, a: ir.Value, b: ir.Value) -> ir.Value:
        left, right = argument(0, self.dtype, 0), argument(1, self.dtype, 0)
        return self.lowering.emit([combine(self.kind, left, right)], {left: a, right: b})[0]

    def _across_lanes(self, vector: ir.Value) -> ir.Value:
        lanes = range(vector.type.count)
        for bit in range(len(lanes).bit_length() - 1):
            vector = self._apply(
                vector, self.lowering.shuffle(vector, vector, [at ^ 1 << bit for at in lanes])
            )
        return self.lowering.builder.extract_element(vector, I32(0))


class Tree(_Reducer):
    """A binary counter of partial results, with a row in each lane: level l holds those of 2**l pushes."""

    def _join(self, earlier: ir.Value, later: ir.Value) -> ir.Value:
        return self._apply(earlier, later)

    def _lift(self, total: ir.Value) -> ir.Value:
        """Take a result one level up, where it has no neighbour."""
        return total

    def push(self, levels: Word, level_stride: Word | int, n_pushed: Word, pieces: list[ir.Value]) -> None:
        """Add a power-of-two number of consecutive vectors."""
        if self.kind in ("max", "min"):
            pieces = [reduce(self._apply, pieces, self.identity)]
        while len(pieces) > 1:
            pieces = _in_pairs(self._join, pieces)
        code, carried = self.code, Variable(self.code, self.identity.type)
        carried.set(pieces[0])
        slot, bits = code.variable(levels), code.variable(n_pushed)
        with code.loop() as leave_if:
            leave_if(bits.value & 1 == 0)
            carried.set(self._join(slot.value.load(self.identity.type), carried.get()))
            slot.value += level_stride
            bits.value >>= 1
        slot.value.store(carried.get())

    def finish(self, levels: Word, level_stride: Word | int, n_pushed: Word) -> ir.Value:
        """Fold the levels into one vector."""
        code, total = self.code, Variable(self.code, self.identity.type)
        total.set(self.identity)
        slot, bits = code.variable(levels), code.variable(n_pushed)
        with code.loop() as leave_if:
            leave_if(bits.value == 0)
            with code.either(bits.value & 1) as (filled, empty):
                with filled:
                    total.set(self._join(slot.value.load(self.identity.type), total.get()))
                with empty:
                    total.set(self._lift(total.get()))
            slot.value += level_stride
            bits.value >>= 1
        return total.get()


class RowTree(Tree):
    """The tree of one row, whose neighbours lie in neighbouring lanes. `wide` is the width of a step."""

    def __init__(self, wide: VectorLowering, reduction: Node, levels: Word) -> None:
        self.wide, self.levels = wide, levels
        self.piece_lanes = wide.lanes // wide.registers
        # AVX2's shuffles are cheap only within 16-byte blocks, so its upper levels are that narrow.
        self.has_two_blocks = not wide.target.avx512 and self.piece_lanes * reduction.dtype.itemsize == 32
        super().__init__(
            VectorLowering(wide.code, self.piece_lanes >> self.has_two_blocks, wide.target), reduction
        )
        term = reduction.args[0]
        self.is_count = self.kind == "sum" and term.op == "cast" and term.args[0].dtype == BOOL

    def _join(self, earlier: ir.Value, later: ir.Value) -> ir.Value:
        return self._apply(*self.lowering.unzip_blocks(earlier, later, self.lowering.lanes))

    def _lift(self, total: ir.Value) -> ir.Value:
        return self._join(total, self.identity)

    def add(self, step: Word, terms: ir.Value) -> None:
        """`terms` are one step's or several steps' worth, and `step` counts in that unit."""
        pieces, lanes = self.wide.split(terms, self.piece_lanes), self.lowering.lanes
        stride, level = (
            self.wide.target.register_bytes,
            (terms.type.count // self.wide.lanes).bit_length() - 1,
        )
        if self.is_count:  # exact in any order
            pieces = [reduce(self._apply, pieces)]
        if self.has_two_blocks:
            for _ in range(0 if self.is_count else lanes.bit_length() - 1):
                pieces = _in_pairs(self._join, pieces)
            pieces = [self._apply(*self.wide.split(piece, lanes)) for piece in pieces]
        self.push(self.levels + level * stride, stride, step, pieces)

    def total(self, n_steps: Word) -> ir.Value:
        return self._across_lanes(self.finish(self.levels, self.wide.target.register_bytes, n_steps))


class RowTotal(_Reducer):
    """A reduction of one row whose order does not matter, kept in registers."""

    def __init__(self, wide: VectorLowering, reduction: Node) -> None:
        super().__init__(wide, reduction)
        self.running = Variable(self.code, self.identity.type)
        self.running.set(self.identity)

    def add(self, step: Word, terms: ir.Value) -> None:
        self.running.set(
            reduce(self._apply, self.lowering.split(terms, self.lowering.lanes), self.running.get())
        )

    def total(self, n_steps: Word) -> ir.Value:
        vector = self.running.get()
        while vector.type.count > 1:
            vector = self._apply(*self.lowering.split(vector, vector.type.count // 2))
        return self._across_lanes(vector)


def needs_tree(reduction: Node) -> bool:
    return reduction.dtype.kind == "f" and reduction.attr.kind in ("sum", "prod")


def row_reducer(wide: VectorLowering, reduction: Node, levels: Word) -> RowTree | RowTotal:
    """Start on a row."""
    return RowTree(wide, reduction, levels) if needs_tree(reduction) else RowTotal(wide, reduction)
