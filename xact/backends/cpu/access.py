"""Moving one vector between an operand and registers, at any stride and for any number of live lanes.

Every case feeds the same arithmetic, so a result cannot depend on its position or layout.
"""

import numpy as np
from llvmlite import ir

from xact.backends.cpu.gather import copy_items, gather
from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import I8, I32, VOID, Variable, Word
from xact.backends.llvm.lower import scalar_type, suffix
from xact.dtypes import BOOL


class Access:
    """Loads and stores for an operand whose lanes lie `stride` bytes apart."""

    def __init__(self, lowering: VectorLowering, dtype: np.dtype, stride: Word | int) -> None:
        self.lowering, self.code, self.builder = lowering, lowering.code, lowering.builder
        self.dtype, self.lanes, self.stride = dtype, lowering.lanes, lowering.code.word(stride)
        self.item = I8 if dtype == BOOL else scalar_type(dtype)
        self.vector = lowering.widen(self.item)
        self.n_bytes = self.lanes * dtype.itemsize
        self.alignment = min(self.n_bytes, lowering.target.register_bytes)
        self.is_dense = self.stride == dtype.itemsize
        self.is_masked = lowering.target.has_masked_access(dtype.itemsize)
        # Comparing the live lanes with this one word decides for the plain load or store.
        self.plain_count = self.is_dense.choose(self.lanes, -1)
        self.staging = self.code.scratch(self.n_bytes)

    def load(self, address: Word, count: Word) -> ir.Value:
        """`count` values from `address`; the other lanes are arbitrary, and their memory is not touched."""
        code, result = self.code, Variable(self.code, self.vector)
        with code.either(count == self.plain_count, likely=True) as (plain, other):
            with plain:
                result.set(address.load(self.vector))
            with other, code.either(self.stride == 0) as (repeated, distinct):
                with repeated:
                    result.set(self.lowering.splat(address.load(self.item)))
                with distinct:
                    self._load_partly(address, count, result)
        return self._from_memory(result.get())

    def as_vector(self, address: Word) -> Word:
        """Where `load_whole` finds the first values of a dense or repeated operand."""
        with self.code.when(self.stride == 0, likely=False):
            self.staging.store(self.lowering.splat(address.load(self.item)))
        return (self.stride == 0).choose(self.staging, address)

    def load_whole(self, address: Word) -> ir.Value:
        return self._from_memory(address.load(self.vector))

    def load_repeated(self, address: Word) -> ir.Value:
        """The one value at `address` in every lane."""
        return self._from_memory(self.lowering.splat(address.load(self.item)))

    def _from_memory(self, vector: ir.Value) -> ir.Value:
        return self.builder.icmp_unsigned("!=", vector, self.vector(None)) if self.dtype == BOOL else vector

    def _load_partly(self, address: Word, count: Word, result: Variable) -> None:
        # Idle lanes repeat the first value, so that they cannot send the vector down a rare path.
        with self.code.either(self.is_dense & self.is_masked) as (masked, staged):
            with masked:
                if self.is_masked:
                    name = f"llvm.masked.load.{suffix(self.vector)}.p0"
                    filler = self.lowering.splat(address.load(self.item))
                    result.set(
                        self.code.intrinsic(
                            name, self.vector, address.pointer(self.vector), self.live(count), filler
                        )
                    )
            with staged:
                # Single registers serve rare layouts in many places, where more code would slow compiling.
                (self._load_strided if self.lowering.registers > 1 else self._load_gathered)(
                    address, count, result
                )

    def _load_strided(self, address: Word, count: Word, result: Variable) -> None:
        """x[::-1] and x[::2] by one shuffle."""
        code, lanes, itemsize = self.code, self.lanes, self.dtype.itemsize
        to_last, is_backward = (lanes - 1) * itemsize, self.stride == -itemsize
        is_regular = (count == lanes) & (is_backward | (self.stride == 2 * itemsize))
        with code.either(is_regular) as (shuffled, other):
            with shuffled, code.either(is_backward) as (backward, alternate):
                with backward:
                    block = (address - to_last).load(self.vector)
                    result.set(self.lowering.shuffle(block, block, range(lanes)[::-1]))
                with alternate:  # The second block ends at the last value, so nothing past it is read.
                    picks = [2 * lane + (2 * lane >= lanes) for lane in range(lanes)]
                    blocks = address.load(self.vector), (address + to_last).load(self.vector)
                    result.set(self.lowering.shuffle(*blocks, picks))
            with other:
                self._load_gathered(address, count, result)

    def _load_gathered(self, address: Word, count: Word, result: Variable) -> None:
        gather(self.lowering, self.item, self.dtype.itemsize, address, self.stride, count, self.staging)
        result.set(self.staging.load(self.vector))

    def store(self, address: Word, count: Word, value: ir.Value, streaming: Word | None = None) -> None:
        """Write `count` lanes. With `streaming` true, aligned vectors bypass the cache."""
        code = self.code
        stored = self.to_memory(value)
        with code.either(count == self.plain_count, likely=True) as (plain, other):
            with plain:
                self.store_whole(address, value, self.can_stream(address, streaming))
            with other, code.either(self.is_dense & self.is_masked) as (masked, staged):
                with masked:
                    if self.is_masked:
                        name = f"llvm.masked.store.{suffix(self.vector)}.p0"
                        code.intrinsic(name, VOID, stored, address.pointer(self.vector), self.live(count))
                with staged:
                    self.staging.store(stored)
                    copy_items(self.staging, self.dtype.itemsize, address, self.stride, count, self.item)

    def to_memory(self, value: ir.Value) -> ir.Value:
        return self.builder.zext(value, self.vector) if self.dtype == BOOL else value

    def can_stream(self, address: Word, streaming: Word | None) -> Word | None:
        """Whether whole vectors from `address` on may bypass the cache, or None if they never do."""
        if streaming is None or self.n_bytes < 32 or not self.lowering.target.is_x86:
            return None
        return (address | streaming ^ 1) & (self.alignment - 1) == 0

    def store_whole(self, address: Word, value: ir.Value, streams: Word | None) -> None:
        value = self.to_memory(value)
        if streams is None:
            address.store(value)
            return
        with self.code.either(streams, likely=False) as (stream, cached):
            with stream:
                hint = self.builder.module.add_metadata([I32(1)])
                address.store(value, self.alignment).set_metadata("nontemporal", hint)
                # Without a difference between the branches LLVM merges the stores and drops the hint.
                self.builder.asm(ir.FunctionType(VOID, []), "", "", [], side_effect=True)
            with cached:
                address.store(value)

    def live(self, count: Word) -> ir.Value:
        """The mask of the first `count` lanes."""
        if self.lowering.target.avx512 and self.lanes <= 64:
            bits = (count >= 64).choose(-1, (self.code.word(1) << (count & 63)) - 1)
            return self.builder.bitcast(bits.narrow(ir.IntType(self.lanes)), self.lowering.type_of(BOOL))
        lane = ir.IntType(max(16, min(32, 8 * self.dtype.itemsize)))
        numbers = self.lowering.widen(lane)(list(range(self.lanes)))
        return self.builder.icmp_signed("<", numbers, self.lowering.splat(count.narrow(lane)))
