"""Splits a row program into passes over the row. Each pass ends in the reductions that the next needs."""

from collections.abc import Sequence

import numpy as np

from xact.backends.llvm.lower import value_args
from xact.graph.node import Node, walk
from xact.graph.primitives import at_least, at_most

MAX_REDUCTIONS = 48


class Passes:
    """Sorts the primitives under `outputs` into those that vary along the row and those once per row.

    Pass p computes the arguments of `reductions[p]`. One more pass writes the outputs that vary.
    """

    def __init__(self, outputs: Sequence[Node], axes: int) -> None:
        self.axes, self.outputs = axes, outputs
        self.nodes = walk(outputs, value_args)
        self.level: dict[Node, int] = {}
        for node in self.nodes:
            self.level[node] = max((self.level[arg] for arg in value_args(node)), default=0) + (
                node.op == "reduce"
            )
        self.all_reductions = [node for node in self.nodes if node.op == "reduce"]
        if len(self.all_reductions) > MAX_REDUCTIONS:
            raise ValueError(f"one kernel holds at most {MAX_REDUCTIONS} reductions; split the function")
        self.count = max(self.level.values())
        self.reductions = [
            [n for n in self.all_reductions if self.level[n] == p + 1] for p in range(self.count)
        ]
        used = (arg for node in self.nodes if self.varies(node) for arg in value_args(node))
        self.row_values = list(dict.fromkeys(arg for arg in used if not self.varies(arg) and not arg.uniform))
        """The once-per-row values that the passes read."""

    def varies(self, node: Node) -> bool:
        return bool(node.extent & self.axes)

    def roots(self, p: int) -> list[Node]:
        """What pass `p` computes for each element."""
        if p < self.count:
            return [node.args[0] for node in self.reductions[p]]
        return [node for node in self.outputs if self.varies(node)]


def identity(reduction: Node) -> complex:
    """The value that changes no result of this reduction."""
    kind, dtype = reduction.attr.kind, reduction.dtype
    if kind in ("max", "min"):
        limits = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return limits[kind == "min"]
    return -0.0 if kind == "sum" else int(kind == "prod")


def is_search(reduction: Node) -> bool:
    """Whether the first term that is not the identity decides the result, as in `any` or `argmax`."""
    term = reduction.args[0]
    if reduction.attr.kind == "min" and term.op == "rarely":
        return term.args[1].op == "index" and term.args[2].attr == identity(reduction)
    return reduction.attr.kind == "any"


def combine(kind: str, a: Node, b: Node) -> Node:
    """One step of a reduction. For max and min a NaN `b` is skipped, and `a` must not be NaN."""
    match kind:
        case "sum":
            return a + b
        case "prod":
            return a * b
        case "any":
            return a | b
    return at_least(a, b) if kind == "max" else at_most(a, b)
