"""What a kernel derives from the call's Python numbers alone is computed once, on the host.

That spares every thread the work, and keeps float64 out of float32 kernels.
"""

import ctypes
from collections.abc import Sequence

from llvmlite import ir

from xact.backends.cpu.jit import Compiled
from xact.backends.cpu.target import host_target
from xact.backends.cpu.vector import default_fp_mode
from xact.backends.cuda.stages import numbers_under
from xact.backends.llvm.code import Code
from xact.backends.llvm.lower import Lowering, scalar_type, to_primitives
from xact.graph.node import Node


class Parameters:
    """`derive(source, target)` reads a word for each of `numbers` and writes one for each of `nodes`."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.numbers = numbers_under(nodes)
        module = ir.Module("parameters")
        code, (source, target) = Code.define(module, "derive", 2)
        with default_fp_mode(code, host_target()):
            values = {
                node: (source + 8 * at).load(scalar_type(node.dtype)) for at, node in enumerate(self.numbers)
            }
            for at, value in enumerate(Lowering(code, None).emit(to_primitives(nodes, frozenset()), values)):
                (target + 8 * at).store(value)
        code.ret()
        self._compiled = Compiled(module)
        signature = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
        self.derive = signature(self._compiled.address["derive"])
