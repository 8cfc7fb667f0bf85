"""Bitwise and logical operations."""

import operator

from xact.graph.node import Node
from xact.graph.op import Op
from xact.graph.primitives import where

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
]


def _last_bit(x: Node) -> int:
    return 8 * x.dtype.itemsize - 1


def _is_within_width(count: Node) -> Node:
    return count & _last_bit(count) == count


def _left_shift(x: Node, count: Node) -> Node:
    return where(_is_within_width(count), x << (count & _last_bit(x)), 0)


def _right_shift(x: Node, count: Node) -> Node:
    all_gone = x >> _last_bit(x) if x.dtype.kind == "i" else 0
    return where(_is_within_width(count), x >> (count & _last_bit(x)), all_gone)


bitwise_and = Op("bitwise_and", operator.and_, operands=2, accepts="biu")
bitwise_or = Op("bitwise_or", operator.or_, operands=2, accepts="biu")
bitwise_xor = Op("bitwise_xor", operator.xor, operands=2, accepts="biu")
bitwise_invert = Op("bitwise_invert", operator.invert, accepts="biu")
bitwise_left_shift = Op("bitwise_left_shift", _left_shift, operands=2, accepts="iu")
bitwise_right_shift = Op("bitwise_right_shift", _right_shift, operands=2, accepts="iu")

logical_and = Op("logical_and", operator.and_, operands=2, accepts="b")
logical_or = Op("logical_or", operator.or_, operands=2, accepts="b")
logical_xor = Op("logical_xor", operator.xor, operands=2, accepts="b")
logical_not = Op("logical_not", operator.invert, accepts="b")
