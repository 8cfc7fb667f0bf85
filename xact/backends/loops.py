"""The N-d loop planner: from shapes and strides to as few loop dimensions as possible."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xact.graph.program import Shape


class Dimension(NamedTuple):
    size: int
    strides: tuple[int, ...]
    """Each operand's step in bytes."""


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    itemsize: int

    def stride_along(self, axis: int) -> int:
        """The step along a negative `axis` of the loop, which is 0 where this operand is broadcast."""
        return self.strides[axis] if -axis <= len(self.shape) and self.shape[axis] != 1 else 0

    def bounds(self) -> tuple[int, int]:
        """The range of bytes that is touched, relative to the first element."""
        if 0 in self.shape:
            return 0, 0
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(span for span in spans if span < 0), sum(
            span for span in spans if span > 0
        ) + self.itemsize


def axis_order(ndim: int, operands: Sequence[Layout]) -> list[int]:
    """Negative axes from the innermost outward: C order, except where all operands agree on another."""
    order: list[int] = []
    for axis in range(-1, -ndim - 1, -1):
        place = len(order)
        for at in reversed(range(len(order))):
            pairs = [
                (abs(operand.stride_along(axis)), abs(operand.stride_along(order[at])))
                for operand in operands
            ]
            votes = [mine < other for mine, other in pairs if mine and other]
            if not all(votes):
                break
            if votes:
                place = at
        order.insert(place, axis)
    return order


def dense_layout(shape: Shape, order: Sequence[int], itemsize: int) -> Layout:
    """The layout of a fresh array whose axes lie in memory in `order`."""
    strides, step = [0] * len(shape), itemsize
    for axis in order:
        if -axis <= len(shape):
            strides[axis] = step
            step *= max(shape[axis], 1)
    return Layout(shape, tuple(strides), itemsize)


def merged(shape: Shape, axes: Sequence[int], operands: Sequence[Layout]) -> list[Dimension]:
    """`axes`, innermost first, with neighbours joined wherever every operand steps through them evenly."""
    dimensions: list[Dimension] = []
    for axis in axes:
        size, strides = shape[axis], tuple(operand.stride_along(axis) for operand in operands)
        if size == 0:
            return [Dimension(0, strides)]
        if size == 1:
            continue
        if dimensions and strides == tuple(step * dimensions[-1].size for step in dimensions[-1].strides):
            dimensions[-1] = dimensions[-1]._replace(size=dimensions[-1].size * size)
        else:
            dimensions.append(Dimension(size, strides))
    return dimensions


def overlaps_itself(layout: Layout) -> bool:
    """Whether two indexes reach the same byte."""
    if 0 in layout.shape:
        return False
    steps = sorted(
        (abs(stride), size) for size, stride in zip(layout.shape, layout.strides, strict=True) if size > 1
    )
    reach = layout.itemsize
    for stride, size in steps:
        if stride < reach:
            return stride == 0 or _offsets_collide(steps, layout.itemsize)
        reach += stride * (size - 1)
    return False


def _offsets_collide(steps: Sequence[tuple[int, int]], itemsize: int) -> bool:
    """The exact test, for interleaved axes, which only hand-made strides have."""
    if (
        math.prod(size for _, size in steps) * itemsize
        > sum(step * (size - 1) for step, size in steps) + itemsize
    ):
        return True
    offsets = sum(np.ix_(*(np.arange(size) * stride for stride, size in steps)))
    return bool((np.diff(np.sort(offsets, axis=None)) < itemsize).any())
