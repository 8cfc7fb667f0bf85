"""From a program and its operands' layouts to the launches that compute it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from xact.backends.cuda import ALIGNMENT
from xact.backends.cuda.kernel import Variant
from xact.backends.cuda.space import encode
from xact.backends.cuda.stages import Stage, Stages
from xact.backends.cuda.thread import WARP
from xact.backends.cuda.tiling import (
    Tiling,
    elementwise_tiling,
    power_of_two_over,
    row_tiling,
    segment_tiling,
)
from xact.backends.loops import Dimension, Layout, axis_order, dense_layout, merged
from xact.backends.operands import row_dimensions, with_kept_axes
from xact.graph.node import Node
from xact.graph.program import Program, Shape, axes_of, broadcast

# From this many elements on, wide accesses repay a second launch for the few that do not fill a packet.
_TAIL_FROM = 1 << 20


class Array(NamedTuple):
    """What a plan depends on of an array."""

    layout: Layout
    skew: int = 0
    """The first element's address modulo `ALIGNMENT`."""


class Step(NamedTuple):
    """One launch. A slot is an input array, then an output, and last the scratch memory."""

    stage: Stage
    variant: Variant
    blocks: int
    addresses: list[tuple[int, int]]
    """A slot and an offset into it for each of the stage's operands."""
    geometry: list[int]


class _View(NamedTuple):
    """An operand, with its step along each dimension of the row and of the batch."""

    slot: int
    offset: int
    skew: int
    itemsize: int
    row: Shape
    batch: Shape


class Planner:
    """`steps` compute `program` into arrays laid out as `outputs`, using `scratch_bytes` on the way.

    `arrays` has the program's input arrays by argument position. Targets that are None are to be allocated.
    """

    def __init__(
        self, program: Program, stages: Stages, arrays: dict[int, Array], targets: Sequence[Array | None]
    ) -> None:
        self.stages = stages
        self.steps: list[Step] = []
        self.scratch_bytes = 0
        layouts = [array.layout for array in arrays.values()]
        shape = broadcast([layout.shape for layout in layouts])
        order = axis_order(len(shape), layouts)
        shapes = [arrays[at].layout.shape if at in arrays else () for at in range(max(arrays) + 1)]
        outputs = zip(targets, program.kept_shapes(shapes), program.dtypes, program.dropped, strict=True)
        self.outputs = [
            Array(dense_layout(kept, order, dtype.itemsize))
            if target is None
            else Array(with_kept_axes(target.layout, kept, dropped), target.skew)
            for target, kept, dtype, dropped in outputs
        ]
        slots = [*arrays.values(), *self.outputs]
        if all(0 in output.layout.shape for output in self.outputs):
            return

        layouts = [array.layout for array in slots]
        nothing = [Dimension(1, (0,) * len(slots))]
        if program.axes:
            row = row_dimensions(program, shape, order, layouts) or nothing
            batch = merged(shape, [axis for axis in order if axis not in axes_of(program.axes)], layouts)
        else:
            row, batch = merged(shape, order, layouts) or nothing, []
        self.row, self.batch = (tuple(dimension.size for dimension in part) for part in (row, batch))
        views = [
            _View(
                slot,
                0,
                skew,
                layout.itemsize,
                *(tuple(d.strides[slot] for d in part) for part in (row, batch)),
            )
            for slot, (layout, skew) in enumerate(slots)
        ]
        for view in views:
            if any(n % view.itemsize for n in (view.skew, *view.row, *view.batch)):
                raise ValueError("a GPU cannot read an array whose elements are not aligned to their size")
        inputs = [node for node in stages.inputs if node.op == "array"]
        self._views = dict(zip(inputs, views, strict=False))
        self._targets, self._scratch_slot = views[len(inputs) :], len(slots)
        if not program.axes:
            self._plan_elementwise()
            return
        lead = max(views[: len(inputs)], key=lambda v: (any(v.row), math.prod(layouts[v.slot].shape)))
        interleave = bool(batch) and 0 < abs(lead.batch[0]) < abs(lead.row[0])
        self._across = min(power_of_two_over(self.batch[0]), WARP) if interleave else 1
        self._itemsize = lead.itemsize
        self._plan_rows()

    def _operands(self, stage: Stage, *more: Sequence[_View]) -> list[_View]:
        return [self._views[node] for node in stage.arrays] + [view for views in more for view in views]

    def _plan_elementwise(self) -> None:
        stage, (size, *outer) = self.stages.whole, self.row
        views = self._operands(stage, self._targets)
        width = _width(stage, views)
        tail = size % width
        if tail and (outer or size < _TAIL_FROM):
            width, tail = 1, 0
        self._add(stage, elementwise_tiling(stage, width), views, (size - tail, *outer))
        if tail:
            views = [view._replace(offset=(size - tail) * view.row[0]) for view in views]
            self._add(stage, elementwise_tiling(stage, 1), views, (tail,))

    def _plan_rows(self) -> None:
        stages = self.stages
        views = self._operands(stages.whole, self._targets)
        if self._add_if_it_fits(stages.whole, views, self.row):
            return
        if not stages.split and not stages.whole.roots(0):  # nothing reads the row but for its length
            self._add_if_it_fits(stages.whole, views, (1,))
            return
        for first, fold in stages.split:
            partials, row = self._add_segments(first, self._operands(first), self.row)
            if fold is stages.split[-1][1] and stages.last.folded:
                self._fold(fold, partials, row, stages.last, self._targets)
                return
            totals = self._allocate(fold.outputs, 1)
            self._fold(fold, partials, row, fold, totals)
            self._views |= {
                n: v._replace(row=(0,) * len(self.row)) for n, v in zip(fold.outputs, totals, strict=True)
            }
        views = self._operands(stages.last, self._targets)
        tiling = segment_tiling(stages.last, self._row_width(stages.last, views, self.row), self._across)
        self._add(stages.last, tiling, views, self.row)

    def _fold(
        self, fold: Stage, partials: list[_View], row: Shape, last: Stage, targets: list[_View]
    ) -> None:
        """Run `fold` over segments of the partial results until `last` can hold what remains."""
        while True:
            views = self._operands(last, partials, targets)
            if self._add_if_it_fits(last, [view._replace(row=view.row[:1]) for view in views], row):
                return
            partials, row = self._add_segments(fold, partials, row)

    def _row_width(self, stage: Stage, views: Sequence[_View], row: Shape) -> int:
        width = _width(stage, views)
        return 1 if self._across > 1 or row[0] % width else width

    def _add_if_it_fits(self, stage: Stage, views: list[_View], row: Shape) -> bool:
        width = self._row_width(stage, views, row)
        tiling = row_tiling(stage, math.prod(row), width, self._across, self._itemsize)
        if tiling:
            self._add(stage, tiling, views, row)
        return tiling is not None

    def _add_segments(self, stage: Stage, views: list[_View], row: Shape) -> tuple[list[_View], Shape]:
        """Reduce each segment of each row. The results are shorter rows."""
        tiling = segment_tiling(stage, self._row_width(stage, views, row), self._across)
        segments = -(-math.prod(row) // tiling.capacity)
        partials = self._allocate(stage.outputs, segments)
        targets = [view._replace(row=(0,) * len(row)) for view in partials]
        self._add(stage, tiling, views + targets, row, [view.row[0] for view in partials])
        return partials, (segments,)

    def _allocate(self, nodes: Sequence[Node], length: int) -> list[_View]:
        """Scratch rows of `length`, which interleave if the input's do."""
        sizes = (*self.batch, length) if self._across > 1 else (length, *self.batch)
        views = []
        for itemsize in (node.dtype.itemsize for node in nodes):
            steps = [itemsize * math.prod(sizes[:at]) for at in range(len(sizes))]
            row = steps.pop(-1 if self._across > 1 else 0)
            views.append(_View(self._scratch_slot, self.scratch_bytes, 0, itemsize, (row,), tuple(steps)))
            self.scratch_bytes += -(-itemsize * math.prod(sizes) // ALIGNMENT) * ALIGNMENT
        return views

    def _add(
        self,
        stage: Stage,
        tiling: Tiling,
        views: Sequence[_View],
        row: Shape,
        partial_steps: Sequence[int] = (),
    ) -> None:
        """Launch `stage` on every segment of every row. The last operands move by `partial_steps`."""
        rows = [Dimension(size, tuple(view.row[at] for view in views)) for at, size in enumerate(row)]
        batch = [
            Dimension(size, (*(view.batch[at] for view in views), 0)) for at, size in enumerate(self.batch)
        ]
        segments = max(-(-math.prod(row) // tiling.capacity), 1)
        if segments > 1 or not batch:
            steps = (*[0] * (len(views) - len(partial_steps)), *partial_steps, tiling.capacity)
            batch.insert(len(batch) if tiling.across > 1 else 0, Dimension(segments, steps))
        repeated = (at for at, view in enumerate(views) if stage.operand_varies(at) and view.row[0] == 0)
        self.steps.append(
            Step(
                stage,
                Variant(tiling, len(rows), len(batch), frozenset(repeated if tiling.width > 1 else ())),
                -(-segments * math.prod(self.batch) // tiling.rows),
                [(view.slot, view.offset) for view in views],
                [math.prod(self.row), *encode(rows), *encode(batch)],
            )
        )


def _width(stage: Stage, views: Sequence[_View]) -> int:
    """How many neighbours one access can take: 16 bytes of the widest operand if all allow it, or else 1."""
    first_output = len(stage.operands) - len(stage.outputs)
    moving = [
        v for at, v in enumerate(views) if stage.operand_varies(at) and (v.row[0] or at >= first_output)
    ]
    width = ALIGNMENT // max((view.itemsize for view in moving), default=ALIGNMENT)
    for view in moving:
        starts = view.skew, *view.row[1:], *view.batch
        if view.row[0] != view.itemsize or any(start % (width * view.itemsize) for start in starts):
            return 1
    return width
