"""The primitives that formulas are written in, beside `Node`'s operators.

Each is exactly defined, so every target gives the same bits. The portable ones also run on any Array
API library and can be differentiated; the kernel-only ones need compiled code.
"""

from collections.abc import Callable, Sequence

import numpy as np

from xact.dtypes import INT64, signed_type
from xact.graph.node import Along, Node, Value, constant, lift


def _uniformly_typed(name: str, *args: Value) -> Node:
    dtype = next(arg.dtype for arg in args if isinstance(arg, Node))
    return Node(name, tuple(lift(arg, dtype) for arg in args), dtype)


# Portable


def where(condition: Node, yes: Value, no: Value) -> Node:
    """Select. At least one of `yes` and `no` is a node."""
    pair = _uniformly_typed("where", yes, no)
    return Node("where", (condition, *pair.args), pair.dtype)


def rarely(condition: Node, rare: Value, usual: Value) -> Node:
    """`where`, with the work that only `rare` needs skipped when no lane wants it."""
    select = where(condition, rare, usual)
    return Node("rarely", select.args, select.dtype)


def at_most(x: Node, limit: Value) -> Node:
    """min(x, limit) in one instruction; a NaN `x` stays NaN."""
    limit = lift(limit, x.dtype)
    return where(limit < x, limit, x)


def at_least(x: Node, limit: Value) -> Node:
    """max(x, limit) in one instruction; a NaN `x` stays NaN."""
    limit = lift(limit, x.dtype)
    return where(x < limit, limit, x)


def clamp(x: Node, low: Value, high: Value) -> Node:
    return at_most(at_least(x, low), high)


def fma(a: Value, b: Value, c: Value) -> Node:
    """a * b + c, rounded once in kernels and twice on the generic route."""
    return _uniformly_typed("fma", a, b, c)


def sqrt(x: Node) -> Node:
    return _uniformly_typed("sqrt", x)


def copysign(magnitude: Value, sign: Node) -> Node:
    return _uniformly_typed("copysign", magnitude, sign)


def floor(x: Node) -> Node:
    return _uniformly_typed("floor", x)


def ceil(x: Node) -> Node:
    return _uniformly_typed("ceil", x)


def trunc(x: Node) -> Node:
    return _uniformly_typed("trunc", x)


def rint(x: Node) -> Node:
    """The nearest integer, ties to even."""
    return _uniformly_typed("round", x)


def cast(x: Node, dtype: np.dtype) -> Node:
    """Convert the value. A float outside an integer type's range gives an unspecified integer."""
    if x.dtype == dtype:
        return x
    return Node("cast", (x,), dtype)


def spread(x: Value, like: Node, *more: Node) -> Node:
    """`x`, broadcast against the shapes of the other arguments."""
    x = x if isinstance(x, Node) else constant(x, like.dtype)
    return Node("spread", (x, like, *more), x.dtype)


def alias(x: Node) -> Node:
    """A new node with the value of `x`, to differentiate with respect to one use of it."""
    return Node("spread", (x,), x.dtype)


def reduce(kind: str, x: Node, axes: int) -> Node:
    """Reduce each row by "sum", "prod", "max" or "min", keeping the axes. On bools max is `any`.

    Kernels' max and min skip NaN, and the generic route's return it.
    """
    axes &= x.extent
    return Node("reduce", (x,), x.dtype, Along(axes, True, kind)) if axes else x


def row_length(x: Node, axes: int) -> Node:
    """The number of values in a row of `x`, as int64."""
    axes &= x.extent
    return Node("length", (x,), INT64, Along(axes, True)) if axes else constant(1, INT64)


def row_index(x: Node, axes: int) -> Node:
    """Each value's position in its row of `x`, as int64, in C order."""
    axes &= x.extent
    return Node("index", (x,), INT64, Along(axes, False)) if axes else constant(0, INT64)


# Generic route only


def library_call(name: str, *args: Node, dtype: np.dtype | None = None) -> Node:
    """The array library's own elementwise function `name`."""
    return Node("library", args, dtype or args[0].dtype, name)


def conj(x: Node) -> Node:
    return library_call("conj", x) if x.dtype.kind == "c" else x


# Kernels only


def bitcast(x: Node, dtype: np.dtype) -> Node:
    """The same bits as another type of the same width."""
    return x if x.dtype == dtype else Node("bitcast", (x,), dtype)


def with_sign_of(x: Node, magnitude: Node) -> Node:
    """`copysign`, one instruction shorter, for a `magnitude` whose own sign bit is clear."""
    integer = signed_type(x.dtype)
    return bitcast(bitcast(magnitude, integer) | bitcast(x, integer) & np.iinfo(integer).min, x.dtype)


def quotient(a: Node, b: Node) -> Node:
    """Integer division toward zero. The formula must keep out b == 0 and INT_MIN / -1."""
    return _uniformly_typed("quotient", a, b)


def scale(x: Node, n: Node) -> Node:
    """x * 2**n, rounded once, for a whole float `n`.

    Needs |n| <= 252 (float64: 2044), and `x` zero, not finite, or within a factor 2**90 of 1 (float64:
    2**900). `n` may be NaN only where `x` is.
    """
    return _uniformly_typed("scale", x, n)


def lookup(table: Sequence[complex], index: Node, dtype: np.dtype) -> Node:
    """table[index % len(table)]. The length is a power of two, and `index` an integer as wide as `dtype`.

    A table that fits two vector registers costs one permute.
    """
    return Node("lookup", (index,), dtype, tuple(constant(entry, dtype).attr for entry in table))


def iterate(unfinished: Callable[[Node], Node], step: Callable[[Node], Node], start: Node) -> Node:
    """In each lane: `while unfinished(x): x = step(x)`, from `start`."""

    def loop(first: Node) -> Node:
        state = Node("state", (first,), first.dtype, object())
        return Node("iterate", (state, unfinished(state), step(state)), first.dtype)

    # The state varies wherever anything in the loop does.
    return loop(spread(start, loop(start)))
