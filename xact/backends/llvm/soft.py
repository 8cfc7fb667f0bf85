"""Primitives written in simpler ones, with the same bits, for targets that lack the instruction."""

import numpy as np

from xact.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOAT64, HALVES, INT32, UINT16, UINT32
from xact.graph.node import Along, Node
from xact.graph.primitives import at_most, bitcast, cast, reduce, where

# The primitives whose result is a bfloat16 value if the arguments at these positions are.
_KEEP_BFLOAT16 = {"where": (1, 2)} | dict.fromkeys(
    ("negative", "abs", "copysign", "spread", "floor", "ceil", "trunc", "round"), (0,)
)


def soften(node: Node, native: frozenset[str]) -> Node | None:
    """The rewrite for `expand`. `native` names what the target has of "scale", "float16" and "bfloat16"."""
    if node.op == "scale" and "scale" not in native:
        return _scale(*node.args)
    if node.op == "reduce" and node.dtype == BOOL:
        return _reduce_bools(node.args[0], node.attr)
    if node.op != "cast":
        return None
    (x,) = node.args
    if x.dtype in HALVES and node.dtype != FLOAT32:
        return cast(cast(x, FLOAT32), node.dtype)
    if node.dtype in HALVES and x.dtype != FLOAT32:
        return cast(_round_to_odd(cast(x, FLOAT64)), node.dtype)
    if x.dtype == BFLOAT16:
        return bitcast(cast(bitcast(x, UINT16), UINT32) << 16, FLOAT32)
    if node.dtype == BFLOAT16 and "bfloat16" not in native:
        return _to_bfloat16(x)
    if FLOAT16 in (x.dtype, node.dtype) and "float16" not in native:
        return _from_float16(x) if x.dtype == FLOAT16 else _to_float16(x)
    return None


def _reduce_bools(x: Node, along: Along) -> Node:
    """As the kind "any" on bytes, which a loop may leave at the first hit."""
    if along.kind == "min":
        return ~reduce("max", ~x, along.axes)
    return reduce("any", cast(x, np.dtype(np.uint8)), along.axes) != 0


def _scale(x: Node, n: Node) -> Node:
    # Adding this leaves n + 2 * bias in the low bits. Each half of that is the exponent field of a
    # power of two, and only the second product can round.
    info = np.finfo(x.dtype)
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    biased = bitcast(n + (2.0**info.nmant + 2 * (info.maxexp - 1)), unsigned)
    half = biased >> 1
    first, second = (bitcast(part << info.nmant, x.dtype) for part in (half, biased - half))
    return x * first * second


def _round_to_odd(x: Node) -> Node:
    """float64 to float32 in the way that makes a second rounding, to a half type, exact."""
    near = cast(x, FLOAT32)
    back = cast(near, FLOAT64)
    toward_zero = bitcast(near, UINT32) - cast(abs(back) > abs(x), UINT32)
    return bitcast(toward_zero | cast(back != x, UINT32), FLOAT32)


def _is_bfloat16(node: Node, depth: int = 6) -> bool:
    """Whether this float32 is seen to have 16 low bits of zero, and so needs no rounding."""
    if node.op == "constant":
        return not np.float32(node.attr).view(UINT32) & 0xFFFF
    if node.op == "bitcast":
        return node.args[0].op == "bitwise_left_shift" and node.args[0].args[1].attr == 16
    sources = _KEEP_BFLOAT16.get(str(node.op))
    return bool(depth and sources and all(_is_bfloat16(node.args[at], depth - 1) for at in sources))


def _to_bfloat16(x: Node) -> Node:
    bits = bitcast(x, UINT32)
    if _is_bfloat16(x):
        return bitcast(cast(bits >> 16, UINT16), BFLOAT16)
    rounded = bits + 0x7FFF + ((bits >> 16) & 1)
    return bitcast(cast(where(x != x, 0x7FC00000, rounded) >> 16, UINT16), BFLOAT16)


def _from_float16(x: Node) -> Node:
    bits = cast(bitcast(x, UINT16), UINT32)
    magnitude = (bits & 0x7FFF) << 13
    value = bitcast(bitcast(magnitude, FLOAT32) * 2.0**112, UINT32)
    value = where(magnitude >= 0x7C00 << 13, magnitude | 0x7F800000, value)
    return bitcast(value | ((bits & 0x8000) << 16), FLOAT32)


def _to_float16(x: Node) -> Node:
    size = at_most(abs(x), 65536.0)
    bits = bitcast(size, INT32)
    normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13
    # The last place of 0.5 is that of a float16 subnormal, so the addition does the rounding.
    subnormal = bitcast(size + 0.5, INT32) - 0x3F000000
    magnitude = where(x != x, 0x7E00, where(size < 2.0**-14, subnormal, normal))
    return bitcast(cast(magnitude | ((bitcast(x, INT32) >> 16) & 0x8000), UINT16), FLOAT16)
