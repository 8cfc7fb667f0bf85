"""The loops around a row program: softmax, the norms, reductions and anything fused with them.

Rows are taken a panel at a time. Passes over the panel's elements alternate with stages that compute
the once-per-row values, vectorised across its rows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from xact.backends.cpu.access import Access
from xact.backends.cpu.carry import Reads, kept_in_output, reads_of, worth_keeping
from xact.backends.cpu.kernel import Frame
from xact.backends.cpu.steps import Run, Step, emit_steps
from xact.backends.cpu.tree import LEVELS, Tree, needs_tree, row_reducer
from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import I8, I32, I64, VOID, Variable, Word
from xact.backends.llvm.lower import Escape, Values, value_args
from xact.backends.passes import Passes, is_search
from xact.graph.node import Node, walk

STASH_ELEMENTS = 1 << 14
PANEL_BYTES = 4096
_PIECES = 4
_PREFETCH_BYTES = 2048
_PADDING = 64  # keeps the levels of a tree from sharing a cache set


class RowVariant(NamedTuple):
    across: bool
    """Whether a vector's lanes are different rows, or neighbours in one."""
    stash: bool
    """Whether costly values wait on the stack for a later pass, or are computed again."""
    gathered: bool
    """Whether loading the inputs counts as costly."""
    split: bool
    """Whether rows come in segments. Phase p then runs pass p alone, into an extra operand."""


class RowKernel:
    def __init__(self, frame: Frame, passes: Passes, variant: RowVariant) -> None:
        self.frame, self.passes, self.variant = frame, passes, variant
        self.code, self.tile = frame.code, frame.tile
        self.narrow, self.wide = frame.lowering(1), frame.lowering(_PIECES)
        self.double = frame.lowering(2 * _PIECES)
        self.operands = [*frame.inputs, *frame.outputs]
        per_row = list(dict.fromkeys([*passes.all_reductions, *passes.row_values]))
        crowding = max([1, *map(len, passes.reductions), len(per_row) // 8])
        self.capacity = max(1, PANEL_BYTES // frame.target.register_bytes // crowding) * self.narrow.lanes
        self.row_memory = {node: self.code.scratch(self.capacity * node.dtype.itemsize) for node in per_row}
        self.level_bytes = (
            self.capacity if variant.across or variant.split else self.narrow.lanes
        ) * frame.itemsize + _PADDING
        self.levels = [self.code.scratch(LEVELS * self.level_bytes) for _ in range(crowding)]
        self.stashed_in = worth_keeping(passes, loads_are_costly=variant.gathered) if variant.stash else {}
        self.parked = None if variant.stash else kept_in_output(passes, frame.inputs)
        self.stash = {
            node: self.code.scratch(STASH_ELEMENTS * node.dtype.itemsize) for node in self.stashed_in
        }
        self.stash_cursor = self.code.variable(0)

    def emit(self) -> None:
        code, tile, passes = self.code, self.tile, self.passes
        with self.frame.body():
            self.size = tile.size0
            all_rows = tile.size1
            if self.variant.split and not passes.roots(passes.count):  # one segment writes the results
                all_rows = ((tile.phase == passes.count) & (tile.segment != 0)).choose(0, all_rows)
            roots = [root for p in range(passes.count + 1) for root in passes.roots(p)]
            self.numbers = {it: self.frame.numbers(it, roots) for it in (self.wide, self.double)}
            self.panel = self._panel()
            with code.range(0, all_rows, self.panel) as self.first_row:
                self.n_rows = (tile.size1 - self.first_row).at_most(self.panel)
                self._stage(0)
                for p in range(passes.count):
                    with self._in_phase(lambda phase, p=p: phase == p):
                        self._pass(p)
                        if self.variant.split:
                            self._save_partials(p)
                    with self._in_phase(lambda phase, p=p: phase > p):
                        if self.variant.split:
                            self._fold_partials(p)
                        self._stage(p + 1)
                if passes.roots(passes.count):
                    with self._in_phase(lambda phase: phase == passes.count):
                        self._pass(passes.count)

    def _in_phase(self, test: Callable[..., Word]) -> AbstractContextManager[None]:
        return self.code.when(test(self.tile.phase)) if self.variant.split else nullcontext()

    def _panel(self) -> Word:
        """As many rows as stay in the first-level cache between passes."""
        if not self.variant.across:
            padded = self.size.pieces(self.wide.lanes).at_least(1) * self.wide.lanes
            return (16384 // self.frame.itemsize // padded).at_least(1).at_most(self.capacity)
        if not self.variant.stash:
            return self.code.word(self.capacity)
        padded = self.size.pieces(_PIECES).at_least(1) * _PIECES
        return (4096 // padded & -64).at_least(64).at_most(self.capacity)

    @contextmanager
    def _row_vectors(self) -> Iterator[tuple[Word, Word]]:
        """Each vector's worth of the panel's rows: the first one, and how many."""
        with self.code.range(0, self.n_rows, self.narrow.lanes) as row:
            yield row, (self.n_rows - row).at_most(self.narrow.lanes)

    def _row_start(self, operand: int, row: Word) -> Word:
        return self.frame.pointer(operand) + (self.first_row + row) * self.frame.stride(operand, 1)

    def _row_slot(self, node: Node, row: Word) -> tuple[Access, Word]:
        itemsize = node.dtype.itemsize
        return Access(self.narrow, node.dtype, itemsize), self.row_memory[node] + row * itemsize

    def _stage(self, level: int) -> None:
        """Compute the once-per-row values that `level` passes have made available."""
        passes, frame, narrow = self.passes, self.frame, self.narrow
        wanted = [node for node in passes.row_values if passes.level[node] == level and node.op != "reduce"]
        outputs = range(len(frame.inputs), len(self.operands)) if level == passes.count else ()
        written = [at for at in outputs if not passes.varies(self.operands[at])]
        roots = wanted + [self.operands[at] for at in written]
        if not roots:
            return
        needed = walk(roots, lambda node: () if node.op == "reduce" else value_args(node))
        values = frame.numbers(narrow, [])
        with self._row_vectors() as (row, count):
            for node in needed:
                if node.op == "reduce":
                    access, address = self._row_slot(node, row)
                    values[node] = access.load(address, count)
                elif node.op == "length":
                    values[node] = narrow.splat(self.tile.full_size0.ir)
                elif node.op == "array":
                    at = frame.position[node]
                    values[node] = Access(narrow, node.dtype, frame.stride(at, 1)).load(
                        self._row_start(at, row), count
                    )
            narrow.emit(roots, values)
            for node in wanted:
                access, address = self._row_slot(node, row)
                address.store(access.to_memory(values[node]))
            with self.code.when(self.tile.segment == 0):
                for at in written:
                    node = self.operands[at]
                    Access(narrow, node.dtype, frame.stride(at, 1)).store(
                        self._row_start(at, row), count, values[node]
                    )

    def _pass(self, p: int) -> None:
        passes, inputs, last = self.passes, self.frame.inputs, self.passes.count
        outputs = range(len(inputs), len(self.operands))
        varying = {at: self.operands[at] for at in outputs if passes.varies(self.operands[at])}
        reads = reads_of(passes, inputs, p, [node for node, first in self.stashed_in.items() if first < p])
        written = varying if p == last else {}
        if self.parked is not None and p == last - 1:
            written = dict.fromkeys(varying, self.parked)
        elif self.parked is not None and p == last:
            reads = reads_of(passes, inputs, p, [self.parked])
            reads = reads._replace(arrays={self.parked: min(varying)}, restored=[])
        reductions = passes.reductions[p] if p < last else []
        self.stash_cursor.value = 0
        self.streaming = self.tile.streaming if self.parked is None else None
        (self._pass_across if self.variant.across else self._pass_along)(p, reads, written, reductions)

    def _compute(
        self, p: int, reads: Reads, values: Values, lowering: VectorLowering, escape: Escape | None
    ) -> None:
        """One step of pass `p`, from its loaded inputs."""

        def stash_slot(node: Node) -> Word:
            return self.stash[node] + self.stash_cursor.value * node.dtype.itemsize

        for node in reads.restored:
            values[node] = stash_slot(node).load(lowering.type_of(node.dtype))
        lowering.emit(self.passes.roots(p), values, escape)
        for node, first in self.stashed_in.items():
            if first == p:
                stash_slot(node).store(values[node])
        self.stash_cursor.value += lowering.lanes

    def _pass_along(self, p: int, reads: Reads, written: dict[int, Node], reductions: list[Node]) -> None:
        code, frame, wide, builder = self.code, self.frame, self.wide, self.wide.builder
        strides = {at: frame.stride(at, 0) for at in (*reads.arrays.values(), *written)}
        keeps_values = bool(self.stashed_in or written)
        stops_at_a_hit = len(reductions) == 1 and is_search(reductions[0]) and not keeps_values

        # Longer steps make the tree's upper levels cheaper.
        is_doubled = any(map(needs_tree, reductions)) and not frame.target.avx512 and len(frame.usual) < 120
        tight = self.double if is_doubled else wide

        def body(step: Step) -> None:
            lowering = step.lowering
            values = of_row[lowering] | {node: step.load(at) for node, at in reads.arrays.items()}
            for node in reads.indexes:
                lanes = lowering.widen(I64)(list(range(lowering.lanes)))
                values[node] = builder.add(lowering.splat((first_index + step.index).ir), lanes)
            self._compute(p, reads, values, lowering, step.escape)
            for start, itemsize in upcoming:
                self._prefetch(start + step.index * itemsize, lowering.lanes * itemsize)
            for at, node in written.items():
                step.store(at, values[node])
            for node, reducer in reducers.items():
                terms = values[node.args[0]]
                if step.count is not None:
                    live = Access(wide, node.dtype, 0).live(step.count)
                    terms = builder.select(live, terms, wide.constant(reducer.neutral, node.dtype))
                reducer.add(step.index // lowering.lanes, terms)
                if stops_at_a_hit:
                    hits = builder.icmp_unsigned("!=", terms, lowering.constant(reducer.neutral, node.dtype))
                    finish_if(code.word(lowering.any_lane(hits)))

        first_index = self.tile.start0
        with code.range(0, self.n_rows) as row:
            runs = {
                at: Run(self.operands[at].dtype, self._row_start(at, row), stride, at in written)
                for at, stride in strides.items()
            }
            of_row = {
                it: self.numbers[it] | self._repeated(it, reads.row_values, row) for it in (tight, wide)
            }
            upcoming = self._upcoming(p, row)
            reducers = {
                n: row_reducer(wide, n, levels) for n, levels in zip(reductions, self.levels, strict=False)
            }
            with code.loop() as finish_if:
                emit_steps((tight, wide), runs, self.size, self.streaming, body)
                finish_if(code.word(1))
            for node, reducer in reducers.items():
                self._row_slot(node, row)[1].store(reducer.total(self.size.pieces(wide.lanes)))

    def _repeated(self, lowering: VectorLowering, nodes: Sequence[Node], row: Word) -> Values:
        return {n: Access(lowering, n.dtype, 0).load_repeated(self._row_slot(n, row)[1]) for n in nodes}

    def _upcoming(self, p: int, row: Word) -> list[tuple[Word, int]]:
        """Where pass `p` starts to prefetch each input, and its item size."""
        if p == 0 and self.passes.count == 1 and not self.passes.roots(1):
            rows_ahead, bytes_ahead = self.code.word(0), _PREFETCH_BYTES
        elif p == 1 and not self.variant.split:  # This row is in the cache, so memory would stand idle.
            rows_ahead, bytes_ahead = self.panel, 0
        else:
            return []
        return [
            (self._row_start(at, row + rows_ahead) + bytes_ahead, node.dtype.itemsize)
            for node, at in reads_of(self.passes, self.frame.inputs, 0).arrays.items()
        ]

    def _prefetch(self, start: Word, n_bytes: int) -> None:
        to_second_level = I32(0), I32(2), I32(1)
        for offset in range(0, n_bytes, 64):
            self.code.intrinsic("llvm.prefetch.p0", VOID, (start + offset).pointer(I8), *to_second_level)

    def _pass_across(self, p: int, reads: Reads, written: dict[int, Node], reductions: list[Node]) -> None:
        code, frame, narrow, wide = self.code, self.frame, self.narrow, self.wide
        moved = dict.fromkeys((*reads.arrays.values(), *written))
        trees = [
            (node, Tree(narrow, node), levels) for node, levels in zip(reductions, self.levels, strict=False)
        ]
        n_steps, pieces = self.size.pieces(_PIECES), range(_PIECES)
        # Streaming stores to several places at once are slow unless each fills a cache line.
        fills_lines = all(narrow.lanes * self.operands[at].dtype.itemsize >= 64 for at in written)
        streaming = self.streaming if fills_lines else None

        def body(step: Step) -> None:
            values = dict(self.numbers[wide])
            for node, at in reads.arrays.items():
                values[node] = wide.join([step.load((at, piece)) for piece in pieces])
            for node in reads.row_values:
                slot, address = self._row_slot(node, step.index)
                values[node] = wide.join([slot.load_whole(address)] * _PIECES)
            for node in reads.indexes:
                values[node] = wide.join([narrow.splat((self.tile.start0 + index).ir) for index in indexes])
            # Across many rows, a search has a hit in nearly every step.
            self._compute(p, reads, values, wide, None if any(map(is_search, reductions)) else step.escape)
            for at, node in written.items():
                for piece, value in enumerate(wide.split(values[node], narrow.lanes)):
                    step.store((at, piece), value)
            for node, tree, levels in trees:
                terms = Variable(code, wide.type_of(node.dtype))
                terms.set(values[node.args[0]])
                with code.when(n_left < _PIECES, likely=False):
                    live = Access(wide, node.dtype, 0).live(n_left * narrow.lanes)
                    terms.set(wide.builder.select(live, terms.get(), wide.constant(tree.neutral, node.dtype)))
                own_levels = levels + step.index * node.dtype.itemsize
                tree.push(own_levels, self.level_bytes, number, wide.split(terms.get(), narrow.lanes))

        with code.range(0, n_steps) as number:
            # Pieces past the end of the row repeat its last element.
            n_left = self.size - number * _PIECES
            indexes = [(number * _PIECES + piece).at_most(self.size - 1) for piece in pieces]
            runs = {}
            for at in moved:
                start, along, across = (
                    self._row_start(at, code.word(0)),
                    *(frame.stride(at, d) for d in (0, 1)),
                )
                for piece, index in enumerate(indexes):
                    runs[at, piece] = Run(
                        self.operands[at].dtype, start + index * along, across, at in written
                    )
            emit_steps((narrow, narrow), runs, self.n_rows, streaming, body)
        for node, tree, levels in trees:
            with self._row_vectors() as (row, _):
                total = tree.finish(levels + row * node.dtype.itemsize, self.level_bytes, n_steps)
                self._row_slot(node, row)[1].store(total)

    def _partial(self, node: Node, segment: Word, row: Word) -> Word:
        """Each tile owns 8 bytes for every reduction, segment and row, and packs the rows together."""
        number = [id(other) for other in self.passes.all_reductions].index(id(node))
        plane = (number * self.tile.segments + segment) * self.tile.size1 * 8
        return self.frame.pointer(len(self.operands)) + plane + (self.first_row + row) * node.dtype.itemsize

    def _save_partials(self, p: int) -> None:
        for node in self.passes.reductions[p]:
            with self._row_vectors() as (row, count):
                access, address = self._row_slot(node, row)
                access.store(self._partial(node, self.tile.segment, row), count, access.load(address, count))

    def _fold_partials(self, p: int) -> None:
        for node in self.passes.reductions[p]:
            tree, stride = Tree(self.narrow, node), self.frame.target.register_bytes
            with self._row_vectors() as (row, count):
                access, address = self._row_slot(node, row)
                with self.code.range(0, self.tile.segments) as segment:
                    tree.push(
                        self.levels[0],
                        stride,
                        segment,
                        [access.load(self._partial(node, segment, row), count)],
                    )
                address.store(tree.finish(self.levels[0], stride, self.tile.segments))
