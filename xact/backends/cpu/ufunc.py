"""An elementwise program as a real `numpy.ufunc`.

Through it NumPy handles byte order and casts in small buffers, and containers such as pandas and
xarray objects apply their own rules.
"""

import ctypes

import numpy as np
from llvmlite import ir

from xact.backends.cpu.capi import function
from xact.backends.cpu.compiler import kernel_for
from xact.backends.cpu.jit import Compiled
from xact.backends.cpu.kernel import Tile
from xact.backends.llvm.code import Code
from xact.dtypes import BFLOAT16
from xact.graph.program import Program

_NO_IDENTITY = -1
_POINTER = ctypes.c_void_p


class Ufunc:
    """`call` takes the program's inputs in order. It is valid for as long as this object lives."""

    def __init__(self, program: Program) -> None:
        dtypes = [node.dtype for node in (*program.inputs, *program.outputs)]
        self._kernel = kernel_for(program)
        self._inner_loop = Compiled(_inner_loop(self._kernel.address, len(dtypes)))
        loop = self._inner_loop.address["inner_loop"]
        is_builtin = BFLOAT16 not in dtypes
        self._name, self._loops, self._data = program.name.encode(), (_POINTER * 1)(loop), (_POINTER * 1)()
        self._types = bytes(dtype.num for dtype in dtypes) if is_builtin else b""
        create = function(
            "PyUFunc_FromFuncAndData",
            ctypes.py_object,
            *(
                _POINTER,
                _POINTER,
                ctypes.c_char_p,
                *[ctypes.c_int] * 4,
                ctypes.c_char_p,
                ctypes.c_char_p,
                ctypes.c_int,
            ),
        )
        counts = int(is_builtin), len(program.inputs), len(program.outputs)
        self.call: np.ufunc = create(
            self._loops, self._data, self._types, *counts, _NO_IDENTITY, self._name, None, 0
        )
        if not is_builtin:
            register = function(
                "PyUFunc_RegisterLoopForType", ctypes.c_int, ctypes.py_object, ctypes.c_int, *[_POINTER] * 3
            )
            register(
                self.call, BFLOAT16.num, loop, (ctypes.c_int * len(dtypes))(*(d.num for d in dtypes)), None
            )
        self.signature = tuple(dtypes)


def _inner_loop(kernel: int, n_operands: int) -> ir.Module:
    module = ir.Module("xact_ufunc")
    code, (pointers, sizes, steps, _) = Code.define(module, "inner_loop", 4)
    tile, strides = code.scratch(8 * len(Tile._fields)), code.scratch(16 * n_operands)
    for at, value in enumerate(Tile.whole(sizes[0], 1)):
        tile[at] = value
    for at in range(n_operands):
        strides[at], strides[n_operands + at] = steps[at], 0
    code.ret(code.call(kernel, pointers, tile, strides))
    return module
