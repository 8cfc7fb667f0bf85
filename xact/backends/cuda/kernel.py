"""The one kernel skeleton. It has no loops: a block holds its rows, or segments of them, in registers.

An elementwise program is one long row with no reductions.
"""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir

from xact.backends.cuda.space import Space
from xact.backends.cuda.stages import Stage
from xact.backends.cuda.thread import Thread
from xact.backends.cuda.tiling import Tiling
from xact.backends.cuda.tree import Tree
from xact.backends.llvm.code import I32, I64, VOID, Code, Word
from xact.backends.llvm.lower import Values
from xact.graph.node import Node

ENTRY = "kernel"
_WRITTEN_TOGETHER = 8  # elements; loads cannot be moved above a store, so they are issued in batches


class Variant(NamedTuple):
    tiling: Tiling
    row_ndim: int
    batch_ndim: int
    repeated: frozenset[int]
    """In packets wider than 1: the operands that repeat one value. The others are dense and aligned."""


class _Packet(NamedTuple):
    position: Word
    is_live: Word
    elements: list[Values]


def build(stage: Stage, variant: Variant) -> ir.Module:
    """The kernel's IR. Its one parameter is an array of words.

    They are: an address for each of `stage.operands`, `stage.parameters`, the length of a whole row, the
    `Space` of a row, and the `Space` of the batch, whose extra last operand is where a segment starts.
    """
    return _Kernel(stage, variant).emit()


class _Kernel:
    def __init__(self, stage: Stage, variant: Variant) -> None:
        self.stage, self.variant, self.tiling = stage, variant, variant.tiling
        n = len(stage.operands)
        geometry = 1 + Space.n_words(variant.row_ndim, n) + Space.n_words(variant.batch_ndim, n + 1)
        self.code, words = _define(n + len(stage.parameters) + geometry, self.tiling.threads)
        self.thread, reader = Thread(self.code), iter(words)
        self.pointers = [next(reader) for _ in range(n)]
        self.row_values = {node: self._parameter(node, next(reader)) for node in stage.parameters}
        length = next(reader)
        self.row_values |= {node: length.ir for node in stage.nodes if node.op == "length"}
        self.row, self.batch = Space(reader, variant.row_ndim, n), Space(reader, variant.batch_ndim, n + 1)

    def _parameter(self, node: Node, word: Word) -> ir.Value:
        type_ = self.thread.type_of(node.dtype)
        bits = type_ if isinstance(type_, ir.IntType) else ir.IntType(8 * node.dtype.itemsize)
        return self.code.builder.bitcast(word.narrow(bits), type_)

    def emit(self) -> ir.Module:
        self._locate()
        for at, node in enumerate(self.stage.arrays):
            if not self.stage.varies(node):
                (self.row_values[node],) = self.thread.load(self.starts[at], node.dtype, 1, self.has_row)
        for p in range(len(self.stage.reductions)):
            self._reduce(p)
        self._write()
        self.code.builder.ret_void()
        return self.code.builder.module

    def _locate(self) -> None:
        """Find this thread's row and packets. Threads past the end stay, for the shuffles and barriers."""
        tiling, index = self.tiling, self.thread.index()
        self.lane = index // tiling.across % tiling.lanes
        self.warp = (
            index // (tiling.across * tiling.lanes) % tiling.warps if tiling.groups == 1 else index & 0
        )
        group = index // (tiling.across * tiling.lanes) if tiling.groups > 1 else 0
        self.row_in_block = index % tiling.across + group * tiling.across
        row = self.thread.block_index() * tiling.rows + self.row_in_block
        self.has_row = row < self.batch.size
        coordinates = self.batch.coordinates(row)
        self.starts = [
            pointer + self.batch.offset(coordinates, at) for at, pointer in enumerate(self.pointers)
        ]
        self.segment_start = self.batch.offset(coordinates, len(self.pointers))
        self.first = (
            self.segment_start + (self.warp * tiling.packets * tiling.lanes + self.lane) * tiling.width
        )
        left = self.has_row.choose(self.row.size - self.first, 0).at_most(tiling.capacity).narrow(I32)
        self.packets = [
            _Packet(
                self.first + self._distance(k),
                self.code.word(self.code.builder.icmp_signed(">", left, I32(self._distance(k)))),
                [{} for _ in range(tiling.width)],
            )
            for k in range(tiling.packets)
        ]

    def _distance(self, k: int) -> int:
        return k * self.tiling.lanes * self.tiling.width

    def _address(self, operand: int, k: int) -> Word:
        if self.variant.row_ndim > 1:
            return self.starts[operand] + self.row.offset(
                self.row.coordinates(self.packets[k].position), operand
            )
        step: Word | int = self.row.strides[0][operand]
        if self.tiling.width > 1:  # a known step folds into the instruction
            step = 0 if operand in self.variant.repeated else self.stage.operands[operand].dtype.itemsize
        return self.starts[operand] + self.first * step + self._distance(k) * step

    def _load(self, operand: int, k: int) -> list[ir.Value]:
        count = 1 if operand in self.variant.repeated else self.tiling.width
        dtype, is_live = self.stage.operands[operand].dtype, self.packets[k].is_live
        return self.thread.load(self._address(operand, k), dtype, count, is_live) * (
            self.tiling.width // count
        )

    def _fetch(self, roots: Sequence[Node], packets: range) -> None:
        """Give these packets' elements all that `roots` start from."""
        self.thread.emit(self.stage.per_row(roots), self.row_values)
        needed = self.stage.per_element(roots)
        operands = {node: at for at, node in enumerate(self.stage.arrays)}
        for k in packets:
            position, _, elements = self.packets[k]
            for node in needed:
                if node in elements[0] or node.op not in ("array", "index"):
                    continue
                is_array = node.op == "array"
                found = (
                    self._load(operands[node], k)
                    if is_array
                    else [(position + at).ir for at in range(len(elements))]
                )
                for values, value in zip(elements, found, strict=True):
                    values[node] = value
            for values in elements:
                values.update(self.row_values)

    def _compute(self, roots: Sequence[Node], k: int) -> list[tuple[ir.Value, ...]]:
        """For each root, its values in packet `k`."""
        return list(
            zip(*(self.thread.emit(roots, values) for values in self.packets[k].elements), strict=True)
        )

    def _reduce(self, p: int) -> None:
        stage, packets = self.stage, range(self.tiling.packets)
        trees = {node: Tree(self.thread, self.tiling, node, self.lane) for node in stage.reductions[p]}
        if stage.folded:
            operands = {node: at for at, node in enumerate(stage.folded, len(stage.arrays))}
            terms = [[self._load(operands[node], k) for node in trees] for k in packets]
        else:
            self._fetch(stage.roots(p), packets)
        for k in packets:
            found = terms[k] if stage.folded else self._compute(stage.roots(p), k)
            for tree, values in zip(trees.values(), found, strict=True):
                tree.add_packet(values, self.packets[k].is_live)
        for tree in trees.values():
            tree.deposit(self.warp, self.row_in_block)
        if self.tiling.warps > 1:
            self.thread.barrier()
        self.row_values |= {node: tree.total(self.row_in_block) for node, tree in trees.items()}

    def _write(self) -> None:
        stage, first_output = self.stage, len(self.stage.operands) - len(self.stage.outputs)
        varying = {at: node for at, node in enumerate(stage.outputs, first_output) if stage.varies(node)}
        roots, together = list(varying.values()), max(_WRITTEN_TOGETHER // self.tiling.width, 2)
        for start in range(0, self.tiling.packets if roots else 0, together):
            packets = range(start, min(start + together, self.tiling.packets))
            self._fetch(roots, packets)
            for k in packets:
                for (at, node), values in zip(varying.items(), self._compute(roots, k), strict=True):
                    self.thread.store(self._address(at, k), node.dtype, values, self.packets[k].is_live)
        # Each segment has a partial result of its own, but a finished row's value is written once.
        leads = self.has_row & (self.first == (0 if roots else self.segment_start))
        for at, node in enumerate(stage.outputs, first_output):
            if at not in varying:
                self.thread.store(
                    self.starts[at], node.dtype, self.thread.emit([node], self.row_values), leads
                )


def _define(n_words: int, threads: int) -> tuple[Code, list[Word]]:
    module = ir.Module("xact")
    function = ir.Function(module, ir.FunctionType(VOID, [ir.ArrayType(I64, n_words)]), ENTRY)
    function.calling_convention = "ptx_kernel"
    function.attributes.add("nounwind")
    function.attributes.add("convergent")
    # The bound keeps the assembler to as many registers as a block of this size can be launched with.
    module.add_named_metadata("nvvm.annotations", [function, "maxntidx", I32(threads)])
    code = Code(ir.IRBuilder(function.append_basic_block()))
    return code, [Word(code, code.builder.extract_value(function.args[0], at)) for at in range(n_words)]
