"""One value in an expression graph, with Python's operators as primitives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from xact.dtypes import BOOL, real_type

if TYPE_CHECKING:
    from xact.graph.op import Op


def _operator(name: str, *, swap: bool = False, dtype: np.dtype | None = None) -> Callable[[Node, Any], Node]:
    def method(self: Node, other: Value) -> Node:
        pair = (self, lift(other, self.dtype))
        return Node(name, pair[::-1] if swap else pair, dtype or self.dtype)

    return method


class Node:
    """A primitive (`op` is its name) or a named operation (`op` is its record) applied to `args`.

    Operators never promote: both sides have one dtype, which a Python number adopts. Graphs hold no
    shapes, only `extent`: a bit for each axis, counted from the last, whose length may differ from 1.
    `uniform` values depend on no array.
    """

    __slots__ = ("args", "attr", "dtype", "extent", "op", "uniform")

    def __init__(self, op: str | Op, args: tuple[Node, ...], dtype: np.dtype, attr: Any = None) -> None:
        self.op, self.args, self.dtype, self.attr = op, args, dtype, attr
        self.extent: int = 0
        self.uniform: bool = op != "array"
        for arg in args:
            self.extent |= arg.extent
            self.uniform &= arg.uniform
        if isinstance(attr, Along) and attr.reduces:
            self.extent &= ~attr.axes

    __add__, __radd__ = _operator("add"), _operator("add", swap=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swap=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swap=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swap=True)
    __and__, __or__, __xor__ = _operator("bitwise_and"), _operator("bitwise_or"), _operator("bitwise_xor")
    # The count must be below the width. `>>` is arithmetic on signed types.
    __lshift__, __rshift__ = _operator("bitwise_left_shift"), _operator("bitwise_right_shift")
    __lt__, __gt__ = _operator("less", dtype=BOOL), _operator("less", swap=True, dtype=BOOL)
    __le__, __ge__ = _operator("less_equal", dtype=BOOL), _operator("less_equal", swap=True, dtype=BOOL)
    __eq__ = _operator("equal", dtype=BOOL)  # type: ignore[assignment]
    __ne__ = _operator("not_equal", dtype=BOOL)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> Node:
        return Node("negative", (self,), self.dtype)

    def __abs__(self) -> Node:
        return Node("abs", (self,), real_type(self.dtype))

    def __invert__(self) -> Node:
        return Node("bitwise_invert", (self,), self.dtype)

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula cannot branch on a value; use where")


Value = Node | complex


class Along(NamedTuple):
    """The attribute of a node that works along rows."""

    axes: int  # a bit mask, like `Node.extent`
    reduces: bool
    kind: str = ""


def constant(value: complex, dtype: np.dtype) -> Node:
    """`value` rounded to `dtype`. Integers wrap, so that a bit mask can be written for a signed type."""
    if dtype.kind in "iu":
        value = np.uint64(int(value.real) % 2**64).astype(dtype).item()
    else:
        with np.errstate(all="ignore"):
            value = dtype.type(value).item()
    return Node("constant", (), dtype, value)


def lift(value: Value, dtype: np.dtype) -> Node:
    """`value` as a node of `dtype`."""
    if not isinstance(value, Node):
        return constant(value, dtype)
    if value.dtype != dtype:
        raise TypeError(f"a formula mixes {value.dtype} with {dtype}; cast one of them")
    return value


def argument(position: int, dtype: np.dtype, extent: int | None) -> Node:
    """The call's argument at `position`: an array, or a Python number if `extent` is None."""
    node = Node("number" if extent is None else "array", (), dtype, position)
    node.extent = extent or 0
    return node


def walk(roots: Iterable[Node], args_of: Callable[[Node], Iterable[Node]] = lambda n: n.args) -> list[Node]:
    """Every node that `roots` depend on, arguments first. Iterative, as chains can be very deep."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, args_done = stack.pop()
        if args_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(list(args_of(node))))
    return order
