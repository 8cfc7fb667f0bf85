"""Reducing values that are spread over a block.

Float sums and products follow the CPU's tree, neighbours first, so every tiling gives the CPU's bits.
"""

from collections.abc import Sequence

from llvmlite import ir

from xact.backends.cuda.thread import Thread
from xact.backends.cuda.tiling import Tiling, power_of_two_over
from xact.backends.llvm.code import Word
from xact.backends.passes import combine, identity
from xact.graph.node import Node, argument, constant


class Tree:
    """One reduction. `deposit`, a barrier if the row has several warps, then `total`."""

    def __init__(self, thread: Thread, tiling: Tiling, reduction: Node, lane: Word) -> None:
        self.thread, self.builder, self.tiling, self.lane = thread, thread.builder, tiling, lane
        self.kind, self.dtype = reduction.attr.kind, reduction.dtype
        self.identity = thread.constant(constant(identity(reduction), self.dtype).attr, self.dtype)
        self.keeps_order = self.dtype.kind == "f" and self.kind in ("sum", "prod")
        self._packets: list[ir.Value] = []

    def add_packet(self, terms: Sequence[ir.Value], is_live: Word) -> None:
        if self.kind in ("max", "min"):  # `combine` skips a NaN only on its right
            terms = [self._apply(self.identity, term) for term in terms]
        self._packets.append(self.builder.select(is_live.truth(), self._pairwise(terms), self.identity))

    def deposit(self, warp: Word, row: Word) -> None:
        """Reduce within the warp, and leave that for the other warps of the block's row number `row`."""
        self._total = self._over_lanes(self._packets)
        if self.tiling.warps > 1:
            self._shared = self.thread.shared_array(self.dtype, self.tiling.warps * self.tiling.rows)
            with self.thread.code.when(self.lane == 0):
                self.builder.store(self._total, self._slot(warp, row), align=self.dtype.itemsize)

    def total(self, row: Word) -> ir.Value:
        """The row's result, in each of its threads."""
        warps, lanes = self.tiling.warps, self.tiling.lanes
        if warps == 1:
            return self._total
        values = []
        for first in range(0, power_of_two_over(warps), lanes):
            warp = self.lane + first
            value = self.builder.load(self._slot(warp.at_most(warps - 1), row), align=self.dtype.itemsize)
            values.append(self.builder.select((warp < warps).truth(), value, self.identity))
        return self._over_lanes(values)

    def _slot(self, warp: Word, row: Word) -> ir.Value:
        return self.thread.shared_slot(self._shared, warp * self.tiling.rows + row)

    def _apply(self, a: ir.Value, b: ir.Value) -> ir.Value:
        left, right = argument(0, self.dtype, 0), argument(1, self.dtype, 0)
        return self.thread.emit([combine(self.kind, left, right)], {left: a, right: b})[0]

    def _pairwise(self, values: Sequence[ir.Value]) -> ir.Value:
        while len(values) > 1:
            values = list(map(self._apply, values[::2], values[1::2]))
        return values[0]

    def _over_lanes(self, values: Sequence[ir.Value]) -> ir.Value:
        """The result, in every lane, of the sequence whose item k * lanes + l is `values[k]` in lane l."""
        lanes = self.tiling.lanes
        if lanes == 1 or not self.keeps_order:
            values = [self._pairwise(values)]
        remaining, distance = len(values) * lanes, 1
        while remaining > 1:
            if len(values) == 1:
                values = [self._apply(values[0], self._from_lane(values[0], distance))]
            else:
                values = [self._trade(a, b, distance) for a, b in zip(values[::2], values[1::2], strict=True)]
            remaining, distance = remaining // 2, 2 * distance if 2 * distance < lanes else 1
        return values[0]

    def _trade(self, a: ir.Value, b: ir.Value, distance: int) -> ir.Value:
        """One shuffle for two sums: of a pair of lanes, the lower joins their `a` and the upper their `b`."""
        is_upper = (self.lane & distance).truth()
        kept, sent = self.builder.select(is_upper, b, a), self.builder.select(is_upper, a, b)
        return self._apply(kept, self._from_lane(sent, distance))

    def _from_lane(self, value: ir.Value, distance: int) -> ir.Value:
        return self.thread.shuffle(value, distance * self.tiling.across, self.dtype.itemsize)
