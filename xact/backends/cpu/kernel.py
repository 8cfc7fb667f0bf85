"""What every CPU kernel shares: its calling convention, vector width and cost estimate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from llvmlite import ir

from xact.backends.cpu.access import Access
from xact.backends.cpu.target import Target
from xact.backends.cpu.vector import VectorLowering, default_fp_mode
from xact.backends.llvm.code import VOID, Code, Record, Word
from xact.backends.llvm.lower import to_primitives, usual_args
from xact.graph.node import Node, walk
from xact.graph.program import Program


class Tile(NamedTuple):
    """The second argument of `kernel(pointers, tile, strides)`: a two-dimensional piece of the loop.

    `pointers` has the piece's first address in each input, then each output. `strides` has each
    operand's step in bytes along dimension 0, then each one's along dimension 1. In a row kernel
    dimension 0 is the row.
    """

    size0: int
    size1: int
    streaming: int
    # For rows that are split into segments:
    start0: int
    full_size0: int
    segment: int
    segments: int
    phase: int

    @staticmethod
    def whole(size0: Word, size1: Word | int) -> tuple[Word | int, ...]:
        """The fields for a loop that is run in one piece."""
        return size0, size1, 0, 0, size0, 0, 1, 0


class Frame:
    """A kernel under construction: the program in primitives, and the function's arguments."""

    def __init__(self, program: Program, target: Target, n_extra_operands: int = 0) -> None:
        self.target, self.inputs = target, program.inputs
        self.position = {node: at for at, node in enumerate(self.inputs)}
        self.outputs = to_primitives(program.outputs, target.native)
        self.module = ir.Module(program.name)
        self.code, (self._pointers, tile, self._strides) = Code.define(self.module, "kernel", 3)
        self.tile = Record(tile, Tile)
        self.n_operands = len(self.inputs) + len(self.outputs) + n_extra_operands
        self.usual = [node for node in walk(self.outputs, usual_args) if not node.uniform]
        if program.axes:
            self.usual = [node for node in self.usual if node.extent & program.axes]
        self.itemsize = max((node.dtype.itemsize for node in self.usual if node.op != "index"), default=8)

    def lowering(self, registers: int) -> VectorLowering:
        """Vectors that fill `registers` registers with the kernel's widest type."""
        lanes = registers * self.target.register_bytes // self.itemsize
        return VectorLowering(self.code, lanes, self.target, registers)

    def pointer(self, operand: int) -> Word:
        return self._pointers[operand]

    def stride(self, operand: int, dimension: int) -> Word:
        return self._strides[dimension * self.n_operands + operand]

    def numbers(self, lowering: VectorLowering, roots: Sequence[Node]) -> dict[Node, ir.Value]:
        """The call's Python numbers and what `roots` derive from them alone, computed before any loop."""
        values = {
            node: Access(lowering, node.dtype, 0).load_repeated(self.pointer(at))
            for at, node in enumerate(self.inputs)
            if node.op == "number"
        }
        lowering.emit([node for node in walk(roots, usual_args) if node.uniform], values)
        return values

    @contextmanager
    def body(self) -> Iterator[None]:
        with default_fp_mode(self.code, self.target):
            yield
        if self.target.is_x86:
            with self.code.when(self.tile.streaming, likely=False):
                self.code.intrinsic("llvm.x86.sse.sfence", VOID)
        self.code.ret()

    def picoseconds(self) -> int:
        """A rough time for one element, which decides when threads pay and how large a task is."""
        instructions = sum(_COSTS.get(str(node.op), 1) for node in self.usual) + 4 * len(self.outputs)
        return max(1, 110 * instructions * self.itemsize // self.target.register_bytes)


_COSTS = {"array": 4, "divide": 8, "sqrt": 10, "quotient": 100, "bitcast": 0, "spread": 0}
