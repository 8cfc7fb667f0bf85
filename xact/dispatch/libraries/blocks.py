"""A graph as a picklable function of an array's blocks.

It carries the graph itself, so a worker needs none of the user's code, and a lazy result cannot change
with settings that a fused function read when it was called.
"""

import pickle
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from xact import ops, threads
from xact.dispatch.function import Function
from xact.dispatch.tracer import Tracer
from xact.graph.expand import Rewrite, expand
from xact.graph.node import Along, Node, walk
from xact.graph.op import Op
from xact.graph.primitives import cast, reduce, row_index, row_length

_NAMES = {op: name for name, op in vars(ops).items() if isinstance(op, Op)}


class BlockFunction:
    """Takes the graph's arguments by position. Several outputs give a tuple."""

    def __init__(self, recipe: bytes) -> None:
        self._recipe = recipe
        self.__name__, self._steps, self._outputs = pickle.loads(recipe)
        self.function = Function(self.__name__, self._trace, self, is_fused=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_recipe, (self._recipe,)

    def __dask_tokenize__(self) -> bytes:
        return self._recipe

    def __call__(self, *args: Any) -> Any:
        with threads.alone():  # the scheduler has the cores busy with other blocks
            return self.function.run(None, *(np.asarray(a) if isinstance(a, np.generic) else a for a in args))

    def _trace(self, *args: Tracer) -> Any:
        nodes: list[Node] = []
        for name, is_named, sources, dtype, attr in self._steps:
            operands = [nodes[at] for at in sources]
            args[0].trace.checks_shapes |= isinstance(attr, Along)  # no one plan fits every shape
            # Rows are rebuilt by their constructors, as an axis may have the length 1 in this block.
            if is_named:
                node = getattr(ops, name)(*operands, axes=attr.axes if attr else 0)
            elif name == "array":
                node = cast(walk([args[attr].node])[0], dtype)
            elif name == "reduce":
                node = reduce(attr.kind, operands[0], attr.axes)
            elif isinstance(attr, Along):
                node = (row_length if name == "length" else row_index)(operands[0], attr.axes)
            else:
                node = Node(name, tuple(operands), dtype, attr)
            nodes.append(node)
        ndim = max(arg.ndim for arg in args)
        results = tuple(Tracer(args[0].trace, nodes[at], nodes[at].dtype, ndim) for at in self._outputs)
        return results if len(results) > 1 else results[0]


@lru_cache(maxsize=256)
def _from_recipe(recipe: bytes) -> BlockFunction:
    return BlockFunction(recipe)


def block_function(name: str, outputs: Sequence[Node], formula: Rewrite) -> BlockFunction:
    """`formula` spells out the operations that a worker could not find by name."""
    outputs = expand(outputs, lambda node: None if node.op in _NAMES else formula(node))
    number = {node: at for at, node in enumerate(walk(outputs))}
    steps = [
        (
            _NAMES[node.op] if isinstance(node.op, Op) else node.op,
            isinstance(node.op, Op),
            [number[arg] for arg in node.args],
            node.dtype,
            node.attr,
        )
        for node in number
    ]
    return _from_recipe(pickle.dumps((name, steps, [number[node] for node in outputs])))
