"""A traced function: the graph from a call's arguments to its results."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np

from xact.dtypes import has_kernels
from xact.graph.expand import expand, kernel_formula
from xact.graph.node import Along, Node, walk

Shape = tuple[int, ...]

MAX_OPERATIONS = 2000
MAX_OPERANDS = 60


def axes_of(mask: int) -> tuple[int, ...]:
    """A bit mask of axes as ascending negative axis numbers."""
    return tuple(-1 - bit for bit in reversed(range(mask.bit_length())) if mask >> bit & 1)


def extent_of(shape: Sequence[object]) -> int:
    """The mask of the axes whose length is not 1."""
    return sum(1 << bit for bit, length in enumerate(reversed(shape)) if length != 1)


def row_axes(outputs: Sequence[Node]) -> int:
    """The mask of the axes that the graph reduces over."""
    masks = {node.attr.axes for node in walk(outputs) if isinstance(node.attr, Along)} - {0}
    if len(masks) > 1:
        raise ValueError("all reductions in one kernel must run over the same axes; split the function")
    return masks.pop() if masks else 0


def shape_rule(root: Node) -> Callable[[Sequence[Shape]], Shape]:
    """The function from the shapes of the call's arguments, by position, to the shape of `root`."""
    sources: dict[Node, frozenset[tuple[int, int]]] = {}  # (argument position, axes reduced since)
    for node in walk([root]):
        found = frozenset().union(*(sources[arg] for arg in node.args))
        if node.op == "array":
            found = frozenset({(node.attr, 0)})
        elif isinstance(node.attr, Along) and node.attr.reduces:
            found = frozenset((at, reduced | node.attr.axes) for at, reduced in found)
        sources[node] = found
    needed = sources[root]

    def rule(shapes: Sequence[Shape]) -> Shape:
        return broadcast([_collapsed(shapes[at], reduced) for at, reduced in needed])

    return rule


def broadcast(shapes: Sequence[Shape]) -> Shape:
    """The common shape. Lengths are only compared, so symbolic and unknown ones pass through."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length != 1 and (length < result[axis] or length > result[axis]):
                raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast together")
    return tuple(result)


def _collapsed(shape: Shape, axes: int) -> Shape:
    return tuple(1 if axes >> (len(shape) - 1 - at) & 1 else length for at, length in enumerate(shape))


class Program:
    """`outputs`, in their storage dtypes, over the `inputs` they use, at the level of named operations.

    Output i is computed with its reduced axes kept, and then loses those in the mask `dropped[i]`.
    """

    def __init__(self, name: str, outputs: Sequence[Node], dropped: Sequence[int], *, is_tuple: bool) -> None:
        self.name, self.is_tuple = name, is_tuple
        self.outputs, self.dropped = tuple(outputs), tuple(dropped)
        self.nodes = walk(outputs)
        self.inputs = [node for node in self.nodes if node.op in ("array", "number")]
        self.axes = row_axes(outputs)
        self.has_kernel = all(has_kernels(node.dtype) for node in self.nodes)
        self._shape_rules = [shape_rule(node) for node in outputs]

    @property
    def dtypes(self) -> list[np.dtype]:
        return [node.dtype for node in self.outputs]

    def kept_shapes(self, shapes: Sequence[Shape]) -> list[Shape]:
        """The outputs' shapes with reduced axes kept, from the shapes of the call's arguments."""
        return [rule(shapes) for rule in self._shape_rules]

    def result_shapes(self, shapes: Sequence[Shape]) -> list[Shape]:
        """The outputs' shapes as the caller gets them."""
        return [
            tuple(length for at, length in enumerate(shape) if not dropped >> (len(shape) - 1 - at) & 1)
            for shape, dropped in zip(self.kept_shapes(shapes), self.dropped, strict=True)
        ]

    @cached_property
    def parts(self) -> list["Program"]:
        """One program for each output, for outputs that cannot share a loop."""
        pairs = zip(self.outputs, self.dropped, strict=True)
        return [Program(self.name, [node], [dropped], is_tuple=False) for node, dropped in pairs]

    @cached_property
    def reads_positions(self) -> bool:
        """Whether the order of a row's values matters beyond rounding."""
        return any(node.op == "index" for node in walk(expand(self.outputs, kernel_formula)))

    @cached_property
    def structure(self) -> Hashable:
        """Equal for programs that can share a compiled kernel, whatever their ranks and axes."""
        number = {node: at for at, node in enumerate(self.nodes)}

        def describe(node: Node) -> Hashable:
            if node.op in ("array", "number"):
                return bool(node.extent & self.axes)
            if isinstance(node.attr, Along):
                return bool(node.attr.axes), node.attr.kind
            return repr(node.attr)

        steps = tuple((n.op, n.dtype, describe(n), *(number[arg] for arg in n.args)) for n in self.nodes)
        return steps, tuple(number[node] for node in self.outputs)
