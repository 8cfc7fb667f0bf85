"""What the CPU does its own way: shuffles, `scalef`, and the floating-point mode."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir

from xact.backends.cpu.tables import by_permutes
from xact.backends.cpu.target import Target
from xact.backends.llvm.code import I8, I32, I64, VOID, Code
from xact.backends.llvm.lower import Literal, Lowering, suffix
from xact.dtypes import FLOAT16, FLOAT32, FLOAT64, signed_type
from xact.graph.node import Node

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

    def __init__(self, code: Code, lanes: int, target: Target, registers: int = 1) -> None:
        super().__init__(code, lanes)
        self.target, self.registers = target, registers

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

    def unzip_blocks(self, a: ir.Value, b: ir.Value, width: int) -> tuple[ir.Value, ir.Value]:
        """In each block of `width` lanes: the even ones of `a` then of `b`, and likewise the odd ones."""
        n = a.type.count
        even = [
            side + block + at for block in range(0, n, width) for side in (0, n) for at in range(0, width, 2)
        ]
        return self.fence(self.shuffle(a, b, even)), self.fence(self.shuffle(a, b, [at + 1 for at in even]))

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

    def fence(self, value: ir.Value) -> ir.Value:
        """The same floats, at no cost, but hidden from LLVM's pattern matching."""
        return self.code.intrinsic(f"llvm.arithmetic.fence.{suffix(value.type)}", value.type, value)

    def primitive(self, node: Node, args: list[ir.Value]) -> ir.Value:
        value = super().primitive(node, args)
        if node.op != "where" or node.dtype not in (FLOAT32, FLOAT64):
            return value
        # LLVM would move the next operation inside, and turn a min, a max or an `and` into a blend.
        condition, *arms = node.args
        is_extreme = condition.op == "less" and {*condition.args} == {*arms}
        is_mask = any(arm.op == "constant" and arm.attr == 0 for arm in arms)
        return self.fence(value) if is_extreme or is_mask else value

    def cast(self, x: ir.Value, source: np.dtype, target: np.dtype) -> ir.Value:
        value = super().cast(x, source, target)
        return self.fence(value) if source == FLOAT16 else value  # or `floor` would be narrowed, lane by lane

    def any_lane(self, mask: ir.Value) -> ir.Value:
        lanes = self.lanes // self.registers
        itemsize = self.target.register_bytes // lanes
        if self.target.avx512 or itemsize not in (4, 8):
            return super().any_lane(mask)
        # Left to itself, LLVM packs the masks together by many shuffles.
        builder, real = self.builder, np.dtype(f"f{itemsize}")
        integers = self.type_of(signed_type(real))
        words = builder.bitcast(
            self.fence(builder.bitcast(builder.sext(mask, integers), self.type_of(real))), integers
        )
        merged = reduce(builder.or_, self.split(words, lanes))
        return super().any_lane(builder.icmp_signed("<", merged, merged.type(None)))

    def lookup(self, entries: tuple[Any, ...], index: ir.Value, dtype: np.dtype) -> ir.Value:
        permuted = by_permutes(self, entries, index, dtype)
        if permuted is not None:
            return permuted
        builder, table = self.builder, self.table(entries, dtype)
        index = builder.and_(index, self.constant(len(entries) - 1, signed_type(dtype)))
        result = Literal(self.type_of(dtype), "poison")
        for lane in map(I32, range(self.lanes)):
            entry = builder.load(builder.gep(table, [I32(0), builder.extract_element(index, lane)]))
            result = builder.insert_element(result, entry, lane)
        return result
