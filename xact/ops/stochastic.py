"""Operations on an array and `noise`, which is uniform in [0, 1) and has the array's shape.

They are not public on their own, so `xact.ops` does not list them.
"""

import numpy as np

from xact import ops
from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import at_least, reduce, row_index, row_length, spread, where


def _dropout(x: Node, noise: Node, p: Node, scale: Node) -> Node:
    return where(noise < p, 0, x * scale)


def _rrelu(x: Node, noise: Node, lower: Node, upper: Node) -> Node:
    return ops.leaky_relu(x, lower + (upper - lower) * noise)


def _gumbel(x: Node, noise: Node, temperature: Node) -> Node:
    # Noise of exactly 0 would rule an entry out, so it counts as half of its smallest step.
    positive = at_least(noise, float(np.finfo(noise.dtype).eps) / 4)
    return (x - ops.log(-ops.log(positive))) / temperature


def _harden(y: Node, *, axes: int) -> Node:
    index = row_index(y, axes)
    first = reduce("min", where(y == reduce("max", y, axes), index, row_length(y, axes)), axes)
    return where(y == y, where(index == first, spread(1, y), 0), y)


dropout = Op("dropout", _dropout)
rrelu = Op("rrelu", _rrelu)
gumbel = Op("gumbel", _gumbel)
harden = Op("harden", _harden, pullback=lambda dy, y, *, axes: dy, rows="keeps")
"""1 at the first largest entry of each row and 0 elsewhere, with the gradient of the identity."""
