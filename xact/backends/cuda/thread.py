"""What one GPU thread can do: its indexes, barriers, shuffles and memory accesses."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from xact.backends.llvm.code import I8, I32, VOID, Code, Variable, Word
from xact.backends.llvm.lower import Literal, Lowering, scalar_type
from xact.dtypes import BFLOAT16, BOOL, FLOAT16

WARP = 32
NATIVE = frozenset({"float16", "bfloat16"})
_GLOBAL, _SHARED = 1, 3  # LLVM's address spaces


class _BFloat(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


class Thread(Lowering):
    """Scalar code for NVPTX. Every memory access states its size as its alignment, as the hardware needs."""

    def __init__(self, code: Code) -> None:
        super().__init__(code, None)

    def cast(self, x: ir.Value, source: np.dtype, target: np.dtype) -> ir.Value:
        builder = self.builder
        if target == BFLOAT16:
            return builder.bitcast(builder.fptrunc(x, _BFloat()), scalar_type(target))
        converted = super().cast(x, source, target)
        if source == FLOAT16:  # the instruction drops the sign of a NaN, which signbit and copysign read
            sign = builder.bitcast(builder.shl(builder.zext(x, I32), I32(16)), converted.type)
            return self.float_primitive("copysign", [converted, sign])
        return converted

    def index(self) -> Word:
        return self.code.word(self.code.intrinsic("llvm.nvvm.read.ptx.sreg.tid.x", I32))

    def block_index(self) -> Word:
        return self.code.word(self.code.intrinsic("llvm.nvvm.read.ptx.sreg.ctaid.x", I32))

    def barrier(self) -> None:
        """Wait for every thread of the block."""
        self.code.intrinsic("llvm.nvvm.barrier0", VOID)

    def shuffle(self, value: ir.Value, distance: int, itemsize: int) -> ir.Value:
        """`value` in the thread whose index is ours xor `distance`. The whole warp must take part."""
        builder, bits = self.builder, ir.IntType(8 * itemsize)

        def exchange(word: ir.Value) -> ir.Value:
            everyone, last_lane = I32(-1), I32(WARP - 1)
            return self.code.intrinsic(
                "llvm.nvvm.shfl.sync.bfly.i32", I32, everyone, word, I32(distance), last_lane
            )

        if itemsize == 8:
            words = builder.bitcast(value, ir.VectorType(I32, 2))
            return builder.bitcast(self._vector(list(map(exchange, self._elements(words)))), value.type)
        received = exchange(builder.zext(builder.bitcast(value, bits), I32))
        return builder.bitcast(builder.trunc(received, bits), value.type)

    def shared_array(self, dtype: np.dtype, length: int) -> ir.GlobalVariable:
        """Uninitialised memory that the threads of a block have in common."""
        module, type_ = self.builder.module, ir.ArrayType(scalar_type(dtype), length)
        array = ir.GlobalVariable(module, type_, module.get_unique_name("shared"), addrspace=_SHARED)
        array.initializer, array.linkage, array.align = type_(ir.Undefined), "internal", dtype.itemsize
        return array

    def shared_slot(self, array: ir.GlobalVariable, index: Word) -> ir.Value:
        return self.builder.gep(array, [I32(0), index.narrow(I32)])

    def load(self, address: Word, dtype: np.dtype, count: int, is_live: Word) -> list[ir.Value]:
        """`count` neighbouring values in one access, or zeros without an access if not `is_live`."""
        builder, n_bytes = self.builder, count * dtype.itemsize
        raw = Variable(self.code, _raw_type(n_bytes))
        raw.set(_raw_type(n_bytes)(None))
        with self.code.when(is_live):
            raw.set(builder.load(self._global(address, n_bytes), align=n_bytes))
        stored = I8 if dtype == BOOL else scalar_type(dtype)
        if count == 1:
            values = [builder.bitcast(raw.get(), stored)]
        else:
            values = self._elements(builder.bitcast(raw.get(), ir.VectorType(stored, count)))
        return [builder.icmp_unsigned("!=", value, I8(0)) for value in values] if dtype == BOOL else values

    def store(self, address: Word, dtype: np.dtype, values: Sequence[ir.Value], is_live: Word) -> None:
        builder, n_bytes = self.builder, len(values) * dtype.itemsize
        if dtype == BOOL:
            values = [builder.zext(value, I8) for value in values]
        raw = builder.bitcast(values[0] if len(values) == 1 else self._vector(values), _raw_type(n_bytes))
        with self.code.when(is_live):
            builder.store(raw, self._global(address, n_bytes), align=n_bytes)

    def _global(self, address: Word, n_bytes: int) -> ir.Value:
        return self.builder.inttoptr(address.ir, _raw_type(n_bytes).as_pointer(_GLOBAL))

    def _elements(self, vector: ir.Value) -> list[ir.Value]:
        return [self.builder.extract_element(vector, I32(at)) for at in range(vector.type.count)]

    def _vector(self, values: Sequence[ir.Value]) -> ir.Value:
        vector = Literal(ir.VectorType(values[0].type, len(values)), "poison")
        for at, value in enumerate(values):
            vector = self.builder.insert_element(vector, value, I32(at))
        return vector


def _raw_type(n_bytes: int) -> ir.Type:
    return ir.VectorType(I32, n_bytes // 4) if n_bytes > 4 else ir.IntType(8 * n_bytes)
