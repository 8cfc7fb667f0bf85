"""Comparisons that also take complex numbers, in NumPy's order: by real part, then by imaginary part."""

from xact.graph.node import Node, Value, lift
from xact.graph.primitives import library_call
from xact.ops.damped import is_complex, real_part


def imaginary_part(x: Node) -> Node:
    return library_call("imag", x, dtype=real_part(x).dtype)


def exceeds(x: Node, limit: Value) -> Node:
    limit = lift(limit, x.dtype)
    if not is_complex(x):
        return x > limit
    is_tie = real_part(x) == real_part(limit)
    return (real_part(x) > real_part(limit)) | (is_tie & (imaginary_part(x) > imaginary_part(limit)))
