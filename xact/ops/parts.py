"""Taking complex values apart and putting them together, on the generic route."""

import math

import numpy as np

from xact.dtypes import BOOL, COMPLEX64, real_type
from xact.graph.node import Node
from xact.graph.primitives import cast, conj, library_call, where


def parts(z: Node) -> tuple[Node, Node]:
    dtype = real_type(z.dtype)
    return library_call("real", z, dtype=dtype), library_call("imag", z, dtype=dtype)


def from_parts(real: Node, imag: Node) -> Node:
    """real + imag * 1j, keeping the infinities and signed zeros that this product and sum would lose."""
    dtype, size = np.promote_types(real.dtype, COMPLEX64), abs(imag)
    upward = where(size == math.inf, complex(0, math.inf), cast(size, dtype) * 1j)
    downward = -where(size == size, upward, complex(0, math.nan))
    # Each term has -0, which changes no sum, in the part that the other supplies.
    vertical = where(library_call("signbit", imag, dtype=BOOL), downward, conj(downward))
    horizontal = conj(cast(real, dtype))
    # torch multiplies the second term of a sum by 1 + 0j, which only a finite term survives.
    return where(size < math.inf, horizontal + vertical, vertical + horizontal)
