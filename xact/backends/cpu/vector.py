"""What the CPU does its own way: permutes, `scalef`, and the floating-point mode."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

from xact.backends.cpu.target import Target
from xact.backends.llvm.code import I8, I32, I64, VOID, Code
from xact.backends.llvm.lower import Literal, Lowering, scalar_type, suffix
from xact.dtypes import signed_type

_DEFAULT_MXCSR = 0x1F80
_CURRENT_ROUNDING = 4


@contextmanager
def default_fp_mode(code: Code, target: Target) -> Iterator[None]:
    """Run the body with subnormals and round-to-nearest, then restore the caller's mode and flags."""
    if target.is_x86:
        saved, default = code.scratch(4), code.scratch(4)
        default.store(I32(_DEFAULT_MXCSR))
        code.intrinsic("llvm.x86.sse.stmxcsr", VOID, saved.pointer(I8))
        with code.when(code.word(saved.load(I32)) & ~0x3F != _DEFAULT_MXCSR, likely=False):
            code.intrinsic("llvm.x86.sse.ldmxcsr", VOID, default.pointer(I8))
        yield
        code.intrinsic("llvm.x86.sse.ldmxcsr", VOID, saved.pointer(I8))
    elif target.is_arm:
        state = {name: code.intrinsic(f"llvm.aarch64.get.{name}", I64) for name in ("fpcr", "fpsr")}
        code.intrinsic("llvm.aarch64.set.fpcr", VOID, I64(0))
        yield
        for name, value in state.items():
            code.intrinsic(f"llvm.aarch64.set.{name}", VOID, value)
    else:
        raise NotImplementedError(f"xact's kernels need x86-64 or AArch64, not {target.triple}")


class VectorLowering(Lowering):
    """Vectors several registers wide, which LLVM splits into independent instruction streams."""

    lanes: int

    def __init__(self, code: Code, lanes: int, target: Target) -> None:
        super().__init__(code, lanes)
        self.target = target

    def shuffle(self, a: ir.Value, b: ir.Value, picks: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(a, b, ir.VectorType(I32, len(picks))(list(picks)))

    def split(self, vector: ir.Value, lanes: int) -> list[ir.Value]:
        return [
            self.shuffle(vector, vector, range(at, at + lanes)) for at in range(0, vector.type.count, lanes)
        ]

    def join(self, pieces: Sequence[ir.Value]) -> ir.Value:
        while len(pieces) > 1:
            picks = range(2 * pieces[0].type.count)
            pieces = [self.shuffle(a, b, picks) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
        return pieces[0]

    def per_register(self, function: Callable[..., ir.Value], itemsize: int, *args: ir.Value) -> ir.Value:
        lanes = self.target.register_bytes // itemsize
        if self.lanes < lanes:
            padded = [self.shuffle(arg, arg, [at % self.lanes for at in range(lanes)]) for arg in args]
            return self.split(function(*padded), self.lanes)[0]
        return self.join(
            [function(*parts) for parts in zip(*(self.split(arg, lanes) for arg in args), strict=True)]
        )

    def float_primitive(self, name: str, args: list[ir.Value]) -> ir.Value:
        if name != "scale":
            return super().float_primitive(name, args)
        letter, itemsize = ("s", 4) if args[0].type.element == ir.FloatType() else ("d", 8)

        def scalef(x: ir.Value, n: ir.Value) -> ir.Value:
            options = (x, ir.IntType(x.type.count)(-1), I32(_CURRENT_ROUNDING))
            return self.code.intrinsic(f"llvm.x86.avx512.mask.scalef.p{letter}.512", x.type, x, n, *options)

        return self.per_register(scalef, itemsize, *args)

    def lookup(self, entries: tuple[Any, ...], index: ir.Value, dtype: np.dtype) -> ir.Value:
        size = len(entries) * dtype.itemsize
        if self.target.avx512 and size <= 512:
            return self._by_permutes(entries, index, dtype, 128, self._permute_avx512)
        if self.target.avx2 and size <= 128:
            return self._by_permutes(entries, index, dtype, 32, self._permute_avx2)
        builder, table = self.builder, self.table(entries, dtype)
        index = builder.and_(index, self.constant(len(entries) - 1, signed_type(dtype)))
        result = Literal(self.type_of(dtype), "poison")
        for lane in map(I32, range(self.lanes)):
            entry = builder.load(builder.gep(table, [I32(0), builder.extract_element(index, lane)]))
            result = builder.insert_element(result, entry, lane)
        return result

    def _by_permutes(
        self,
        entries: tuple[Any, ...],
        index: ir.Value,
        dtype: np.dtype,
        reach: int,
        permute: Callable[..., ir.Value],
    ) -> ir.Value:
        """Halve the table, selecting by the index's top bit, until one permute of `reach` bytes covers it."""
        if len(entries) * dtype.itemsize <= reach:
            return self.per_register(lambda part: permute(entries, part, dtype), dtype.itemsize, index)
        half, integer = len(entries) // 2, signed_type(dtype)
        low, high = (
            self._by_permutes(part, index, dtype, reach, permute) for part in (entries[:half], entries[half:])
        )
        bit_as_sign = self.builder.shl(index, self.constant(8 * dtype.itemsize - half.bit_length(), integer))
        return self.builder.select(
            self.builder.icmp_signed("<", bit_as_sign, self.constant(0, integer)), high, low
        )

    def _register(self, entries: tuple[Any, ...], dtype: np.dtype, start: int = 0) -> ir.Value:
        lanes = self.target.register_bytes // dtype.itemsize
        return ir.VectorType(scalar_type(dtype), lanes)(
            [entries[(start + at) % len(entries)] for at in range(lanes)]
        )

    def _permute_avx512(self, entries: tuple[Any, ...], index: ir.Value, dtype: np.dtype) -> ir.Value:
        low, lanes = self._register(entries, dtype), index.type.count
        one, two = {"f32": ("sf", "ps"), "f64": ("df", "pd"), "i32": ("si", "d"), "i64": ("di", "q")}[
            suffix(low.type.element)
        ]
        if len(entries) <= lanes:
            return self.code.intrinsic(f"llvm.x86.avx512.permvar.{one}.512", low.type, low, index)
        high = self._register(entries, dtype, lanes)
        return self.code.intrinsic(f"llvm.x86.avx512.vpermi2var.{two}.512", low.type, low, index, high)

    def _permute_avx2(self, entries: tuple[Any, ...], index: ir.Value, dtype: np.dtype) -> ir.Value:
        builder, table = self.builder, self._register(entries, dtype)
        words, floats = ir.VectorType(I32, 8), ir.VectorType(ir.FloatType(), 8)
        index = builder.bitcast(index, words)
        if dtype.itemsize == 8:  # entry i is the pair of words 2i and 2i + 1
            doubled = self.shuffle(index, index, [0, 0, 2, 2, 4, 4, 6, 6])
            index = builder.or_(builder.add(doubled, doubled), words([0, 1] * 4))
        permuted = self.code.intrinsic("llvm.x86.avx2.permps", floats, builder.bitcast(table, floats), index)
        return builder.bitcast(permuted, table.type)
