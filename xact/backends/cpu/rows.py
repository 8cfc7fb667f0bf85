"""The loops around a row program: softmax, the norms, reductions and anything fused with them.

Rows are taken a panel at a time. Passes over the panel's elements alternate with stages that compute
the once-per-row values, vectorised across its rows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from xact.backends.cpu.access import Access
from xact.backends.cpu.kernel import Frame
from xact.backends.cpu.tree import LEVELS, Tree
from xact.backends.llvm.code import I8, I32, I64, VOID, Variable, Word
from xact.backends.llvm.lower import Values, usual_args, value_args
from xact.backends.passes import Passes
from xact.graph.node import Node, walk

STASH_ELEMENTS = 1 << 14
PANEL_BYTES = 4096
_PIECES = 4
_MAX_STASHED = 2


class RowVariant(NamedTuple):
    across: bool
    """Whether a vector's lanes are different rows, or neighbours in one."""
    stash: bool
    """Whether costly values wait on the stack for a later pass, or are computed again."""
    gathered: bool
    """Whether loading the inputs counts as costly."""
    split: bool
    """Whether rows come in segments. Phase p then runs pass p alone, leaving its results in an extra operand."""


class RowKernel:
    def __init__(self, frame: Frame, passes: Passes, variant: RowVariant) -> None:
        self.frame, self.passes, self.variant = frame, passes, variant
        self.code, self.tile = frame.code, frame.tile
        self.narrow, self.wide = frame.lowering(1), frame.lowering(_PIECES)
        self.operands = [*frame.inputs, *frame.outputs]
        per_row = list(dict.fromkeys([*passes.all_reductions, *passes.row_values]))
        crowding = max([1, *map(len, passes.reductions), len(per_row) // 8])
        self.capacity = max(1, PANEL_BYTES // frame.target.register_bytes // crowding) * self.narrow.lanes
        self.row_memory = {node: self.code.scratch(self.capacity * node.dtype.itemsize) for node in per_row}
        self.level_bytes = (
            self.capacity if variant.across or variant.split else self.narrow.lanes
        ) * frame.itemsize
        self.levels = [self.code.scratch(LEVELS * self.level_bytes) for _ in range(crowding)]
        self.stashed_in = self._choose_stashed() if variant.stash else {}
        self.stash = {
            node: self.code.scratch(STASH_ELEMENTS * node.dtype.itemsize) for node in self.stashed_in
        }
        self.stash_cursor = self.code.variable(0)

    def _choose_stashed(self) -> dict[Node, int]:
        """The costly values that more than one pass needs, each with the first such pass."""
        computed_in: dict[Node, int] = {}
        chosen: dict[Node, int] = {}

        def varying_args(node: Node) -> list[Node]:
            return [arg for arg in usual_args(node) if self.passes.varies(arg)]

        def new_args(node: Node) -> list[Node]:
            is_costly = node in computed_in and (self.variant.gathered or len(walk([node], varying_args)) > 8)
            if is_costly and node.dtype.kind != "b" and len(chosen) < _MAX_STASHED:
                chosen[node] = computed_in[node]
            return [] if node in chosen else varying_args(node)

        for p in range(self.passes.count + 1):
            computed_in = dict.fromkeys(walk(self.passes.roots(p), new_args), p) | computed_in
        return chosen

    def emit(self) -> None:
        code, tile, passes = self.code, self.tile, self.passes
        with self.frame.body():
            self.size = tile.size0
            self.numbers = self.frame.numbers(
                self.wide, [r for p in range(passes.count + 1) for r in passes.roots(p)]
            )
            self.panel = self._panel()
            with code.range(0, tile.size1, self.panel) as self.first_row:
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
            return (8192 // self.frame.itemsize // padded).at_least(1).at_most(self.capacity)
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
        return Access(self.narrow, node.dtype, node.dtype.itemsize), self.row_memory[
            node
        ] + row * node.dtype.itemsize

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
        passes = self.passes
        restored = {node for node, first in self.stashed_in.items() if first < p}

        def args_of(node: Node) -> Sequence[Node]:
            return value_args(node) if passes.varies(node) and node not in restored else ()

        needed = walk(passes.roots(p), args_of)
        reads = _Reads(
            arrays=[n for n in needed if n.op == "array" and passes.varies(n) and n not in restored],
            row_values=[n for n in needed if n in self.row_memory],
            indexes=[n for n in needed if n.op == "index" and n not in restored],
            restored=[n for n in needed if n in restored],
        )
        outputs = range(len(self.frame.inputs), len(self.operands)) if p == passes.count else ()
        written = [at for at in outputs if passes.varies(self.operands[at])]
        reductions = passes.reductions[p] if p < passes.count else []
        trees = {node: Tree(self.narrow, node, along_lanes=not self.variant.across) for node in reductions}
        self.stash_cursor.value = 0
        (self._pass_across if self.variant.across else self._pass_along)(p, reads, written, trees)

    def _compute(self, p: int, reads: "_Reads", values: Values) -> None:
        """One step of pass `p`, from its loaded inputs."""

        def stash_slot(node: Node) -> Word:
            return self.stash[node] + self.stash_cursor.value * node.dtype.itemsize

        for node in reads.restored:
            values[node] = stash_slot(node).load(self.wide.type_of(node.dtype))
        self.wide.emit(self.passes.roots(p), values)
        for node, first in self.stashed_in.items():
            if first == p:
                stash_slot(node).store(values[node])
        self.stash_cursor.value += self.wide.lanes

    def _pass_along(self, p: int, reads: "_Reads", written: list[int], trees: dict[Node, Tree]) -> None:
        code, frame, wide, builder = self.code, self.frame, self.wide, self.wide.builder
        moved = [frame.position[node] for node in reads.arrays] + written
        access = {at: Access(wide, self.operands[at].dtype, frame.stride(at, 0)) for at in moved}
        stops_at_a_hit = [tree.kind for tree in trees.values()] == ["any"] and not self.stash
        streaming = self.tile.streaming
        with code.range(0, self.n_rows) as row:
            starts = {at: self._row_start(at, row) for at in moved}
            values = dict(self.numbers)
            for node in reads.row_values:
                values[node] = Access(wide, node.dtype, 0).load_repeated(self._row_slot(node, row)[1])
            n_steps = code.variable(0)
            with code.loop() as leave_if:
                step = n_steps.value
                index = step * wide.lanes
                leave_if(index >= self.size)
                count = (self.size - index).at_most(wide.lanes)
                for node in reads.arrays:
                    at = frame.position[node]
                    values[node] = access[at].load(starts[at] + index * access[at].stride, count)
                for node in reads.indexes:
                    lanes = wide.widen(I64)(list(range(wide.lanes)))
                    values[node] = builder.add(wide.splat((self.tile.start0 + index).ir), lanes)
                self._compute(p, reads, values)
                if p == 1 and not self.variant.split:
                    self._prefetch_next_panel(row, index)
                for at in written:
                    access[at].store(
                        starts[at] + index * access[at].stride, count, values[self.operands[at]], streaming
                    )
                for (node, tree), levels in zip(trees.items(), self.levels, strict=False):
                    terms = Variable(code, wide.type_of(node.dtype))
                    terms.set(values[node.args[0]])
                    with code.when(count != wide.lanes, likely=False):
                        live = Access(wide, node.dtype, 0).live(count)
                        terms.set(builder.select(live, terms.get(), wide.constant(tree.neutral, node.dtype)))
                    tree.push(
                        levels, frame.target.register_bytes, step, wide.split(terms.get(), self.narrow.lanes)
                    )
                n_steps.value = step + 1
                if stops_at_a_hit:
                    hits = builder.icmp_unsigned("!=", terms.get(), terms.get().type(None))
                    leave_if(code.word(wide.any_lane(hits)))
            for (node, tree), levels in zip(trees.items(), self.levels, strict=False):
                total = tree.finish(levels, frame.target.register_bytes, n_steps.value)
                self._row_slot(node, row)[1].store(tree.across_lanes(total))

    def _prefetch_next_panel(self, row: Word, index: Word) -> None:
        """Later passes find their row in the cache, so memory would otherwise stand idle during them."""
        for node in walk(self.passes.roots(0), value_args):
            if node.op == "array" and self.passes.varies(node):
                start = (
                    self._row_start(self.frame.position[node], row + self.panel) + index * node.dtype.itemsize
                )
                for offset in range(0, self.wide.lanes * node.dtype.itemsize, 64):
                    to_second_level = I32(0), I32(2), I32(1)
                    self.code.intrinsic(
                        "llvm.prefetch.p0", VOID, (start + offset).pointer(I8), *to_second_level
                    )

    def _pass_across(self, p: int, reads: "_Reads", written: list[int], trees: dict[Node, Tree]) -> None:
        code, frame, narrow, wide = self.code, self.frame, self.narrow, self.wide
        moved = [frame.position[node] for node in reads.arrays] + written
        access = {at: Access(narrow, self.operands[at].dtype, frame.stride(at, 1)) for at in moved}
        n_steps, streaming = self.size.pieces(_PIECES), self.tile.streaming
        with code.range(0, n_steps) as step:
            # Pieces past the end of the row repeat its last element, and are then dropped.
            exists = [step * _PIECES + piece < self.size for piece in range(_PIECES)]
            indexes = [(step * _PIECES + piece).at_most(self.size - 1) for piece in range(_PIECES)]
            first = code.word(0)
            starts = {
                at: [self._row_start(at, first) + i * frame.stride(at, 0) for i in indexes] for at in moved
            }
            with self._row_vectors() as (row, count):
                values = dict(self.numbers)
                for node in reads.arrays:
                    at = frame.position[node]
                    offset = row * access[at].stride
                    values[node] = wide.join([access[at].load(start + offset, count) for start in starts[at]])
                for node in reads.row_values:
                    slot, address = self._row_slot(node, row)
                    values[node] = wide.join([slot.load(address, code.word(narrow.lanes))] * _PIECES)
                for node in reads.indexes:
                    values[node] = wide.join(
                        [narrow.splat((self.tile.start0 + index).ir) for index in indexes]
                    )
                self._compute(p, reads, values)
                for at in written:
                    pieces = wide.split(values[self.operands[at]], narrow.lanes)
                    for start, piece, is_real in zip(starts[at], pieces, exists, strict=True):
                        with code.when(is_real, likely=True):
                            access[at].store(start + row * access[at].stride, count, piece, streaming)
                for (node, tree), levels in zip(trees.items(), self.levels, strict=False):
                    pieces = wide.split(values[node.args[0]], narrow.lanes)
                    pieces = [
                        wide.builder.select(e.truth(), v, tree.identity)
                        for e, v in zip(exists, pieces, strict=True)
                    ]
                    tree.push(levels + row * node.dtype.itemsize, self.level_bytes, step, pieces)
        for (node, tree), levels in zip(trees.items(), self.levels, strict=False):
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
            tree, stride = Tree(self.narrow, node, along_lanes=False), self.frame.target.register_bytes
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


class _Reads(NamedTuple):
    """What one pass starts from."""

    arrays: list[Node]
    row_values: list[Node]
    indexes: list[Node]
    restored: list[Node]
