"""Reducing a stream of vectors pairwise.

Float sums and products follow one tree, neighbours first, whatever the vector width, the layout or
the way a row is split between threads. So all of those give the same bits.
"""

from llvmlite import ir

from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import Variable, Word
from xact.backends.passes import combine, identity
from xact.graph.node import Node, argument, constant

LEVELS = 44


class Tree:
    """A binary counter of partial results: level l holds the result of 2**l pushes.

    With `along_lanes` the lanes of a vector are neighbours in one row; otherwise each is a row.
    """

    def __init__(self, lowering: VectorLowering, reduction: Node, *, along_lanes: bool) -> None:
        self.lowering, self.code = lowering, lowering.code
        self.kind, self.dtype = reduction.attr.kind, reduction.dtype
        self.neutral = constant(identity(reduction), self.dtype).attr
        self.identity = lowering.constant(self.neutral, self.dtype)
        self.keeps_order = along_lanes and self.dtype.kind == "f" and self.kind in ("sum", "prod")

    def _apply(self, a: ir.Value, b: ir.Value) -> ir.Value:
        left, right = argument(0, self.dtype, 0), argument(1, self.dtype, 0)
        return self.lowering.emit([combine(self.kind, left, right)], {left: a, right: b})[0]

    def _pair_lanes(self, a: ir.Value, b: ir.Value) -> ir.Value:
        picks = range(2 * self.lowering.lanes)
        return self._apply(self.lowering.shuffle(a, b, picks[::2]), self.lowering.shuffle(a, b, picks[1::2]))

    def _join(self, earlier: ir.Value, later: ir.Value) -> ir.Value:
        return self._pair_lanes(earlier, later) if self.keeps_order else self._apply(earlier, later)

    def push(self, levels: Word, level_stride: Word | int, n_pushed: Word, pieces: list[ir.Value]) -> None:
        """Add a power-of-two number of consecutive vectors."""
        if self.kind in ("max", "min"):
            total = self.identity
            for piece in pieces:
                total = self._apply(total, piece)
            pieces = [total]
        while len(pieces) > 1:
            pieces = [self._join(a, b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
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
                    if self.keeps_order:
                        total.set(self._join(total.get(), self.identity))
            slot.value += level_stride
            bits.value >>= 1
        return total.get()

    def across_lanes(self, vector: ir.Value) -> ir.Value:
        """Fold one vector into a scalar."""
        lanes = self.lowering.lanes
        for bit in range(lanes.bit_length() - 1):
            vector = self._apply(
                vector, self.lowering.shuffle(vector, vector, [at ^ (1 << bit) for at in range(lanes)])
            )
        return self.lowering.builder.extract_element(vector, ir.IntType(32)(0))
