"""Table look-ups by permutes, for tables that fit a few registers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir

from xact.backends.llvm.code import I32
from xact.backends.llvm.lower import scalar_type, suffix
from xact.dtypes import INT32, signed_type

if TYPE_CHECKING:
    from xact.backends.cpu.vector import VectorLowering

Entries = tuple[Any, ...]


def by_permutes(
    lowering: VectorLowering, entries: Entries, index: ir.Value, dtype: np.dtype
) -> ir.Value | None:
    """None if the target has no permutes, or the table would need more than four."""
    if lowering.target.avx512:
        return _halved(lowering, entries, index, dtype) if len(entries) * dtype.itemsize <= 512 else None
    if not lowering.target.avx2 or len(entries) > 32:
        return None
    return (
        _halved(lowering, entries, index, dtype)
        if dtype.itemsize == 4
        else _by_words(lowering, entries, index, dtype)
    )


def _halved(lowering: VectorLowering, entries: Entries, index: ir.Value, dtype: np.dtype) -> ir.Value:
    """Halve the table, selecting by the index's top bit, until one permute covers it."""
    if len(entries) * dtype.itemsize <= (128 if lowering.target.avx512 else 32):
        return lowering.per_register(
            lambda part: _permute(lowering, entries, part, dtype), dtype.itemsize, index
        )
    builder, half, integer = lowering.builder, len(entries) // 2, signed_type(dtype)
    low, high = (_halved(lowering, part, index, dtype) for part in (entries[:half], entries[half:]))
    bit_as_sign = builder.shl(index, lowering.constant(8 * dtype.itemsize - half.bit_length(), integer))
    return builder.select(builder.icmp_signed("<", bit_as_sign, lowering.constant(0, integer)), high, low)


def _permute(lowering: VectorLowering, entries: Entries, index: ir.Value, dtype: np.dtype) -> ir.Value:
    code, lanes = lowering.code, index.type.count
    type_ = ir.VectorType(scalar_type(dtype), lanes)
    low, high = (type_([entries[(start + at) % len(entries)] for at in range(lanes)]) for start in (0, lanes))
    if not lowering.target.avx512:
        floats = ir.VectorType(ir.FloatType(), lanes)
        permuted = code.intrinsic("llvm.x86.avx2.permps", floats, code.builder.bitcast(low, floats), index)
        return code.builder.bitcast(permuted, type_)
    names = {"f32": ("sf", "ps"), "f64": ("df", "pd"), "i32": ("si", "d"), "i64": ("di", "q")}
    one, two = names[suffix(type_.element)]
    if len(entries) <= lanes:
        return code.intrinsic(f"llvm.x86.avx512.permvar.{one}.512", type_, low, index)
    return code.intrinsic(f"llvm.x86.avx512.vpermi2var.{two}.512", type_, low, index, high)


def _by_words(lowering: VectorLowering, entries: Entries, index: ir.Value, dtype: np.dtype) -> ir.Value:
    """The low and the high halves of 8-byte entries apart, so that each AVX2 permute serves eight lanes."""
    builder, lanes = lowering.builder, lowering.lanes
    # In this order, packing the indexes and unpacking the halves stay within 16-byte blocks.
    order = [at & ~6 | (at & 2) << 1 | (at & 4) >> 1 for at in range(lanes)] if lanes >= 8 else range(lanes)
    words = builder.bitcast(index, ir.VectorType(I32, 2 * lanes))
    packed = lowering.shuffle(words, words, [2 * at for at in order])
    halves = np.array(entries, dtype).view(INT32).reshape(-1, 2).T.tolist()
    low, high = (_halved(lowering, tuple(half), packed, INT32) for half in halves)
    joined = lowering.shuffle(low, high, [side + at for at in order for side in (0, lanes)])
    return builder.bitcast(joined, lowering.type_of(dtype))
