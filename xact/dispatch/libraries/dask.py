"""Dask arrays: lazily, with our kernels on each block."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import array_api_compat.dask.array as xp
import dask.array as da
import numpy as np

from xact.dispatch.libraries.base import NumPyRules, checked_ids, summed_rows
from xact.dispatch.libraries.blocks import block_function
from xact.dtypes import INT64
from xact.graph.expand import expand, kernel_formula, portable_formula
from xact.graph.node import Along, Node, argument, constant, walk
from xact.graph.primitives import reduce, spread
from xact.graph.program import Program, axes_of, shape_rule
from xact.graph.split import split

_FAN_IN = 16


class Dask(NumPyRules):
    name = "Dask"
    xp = xp
    array_types = da.Array

    def device_of(self, arrays: Sequence[Any]) -> Any:
        return None

    def check_writable(self, target: Any) -> None:
        raise TypeError("Dask arrays are immutable; drop out= or inplace= and use the result")

    def evaluate(self, program: Program, args: Sequence[Any]) -> list[Any]:
        call = _Call(program, args)
        outputs = list(program.outputs)
        if call.rows_are_split():
            outputs = expand(outputs, lambda node: call.formula(node) if type(node.attr) is Along else None)
            for node in walk(outputs):
                if type(node.attr) is Along:
                    call.values[node] = call.across_blocks(node)

        # Outputs of one shape share a kernel.
        groups: dict[tuple[int, int], list[Node]] = {}
        for node, shape in zip(outputs, program.kept_shapes(call.shapes), strict=True):
            groups.setdefault((node.extent, len(shape)), []).append(node)
        results: dict[Node, Any] = {}
        for group in groups.values():
            results.update(zip(group, call.on_blocks(group), strict=True))
        # A Dask array can be assigned to, which must not reach an argument or another result.
        return [
            da.squeeze(results[node], axes_of(dropped)) if dropped else results[node].copy()
            for node, dropped in zip(outputs, program.dropped, strict=True)
        ]

    # What xact.nn needs

    def new_parameter(self, array: Any, dtype: np.dtype, replaced: Any) -> Any:
        return array.astype(dtype).copy()

    def uniform(self, like: Any, dtype: np.dtype, rng: Any) -> Any:
        self.check_rng(rng, da.random.Generator, "a dask.array.random.Generator")
        return da.random.default_rng(rng).random(like.shape, dtype=dtype, chunks=like.chunks)

    def take_rows(self, table: Any, ids: Any) -> Any:
        """The ids are checked as they are computed."""
        return table[ids.astype(np.intp).map_blocks(checked_ids, len(table), meta=np.empty(0, np.intp))]

    def sum_rows(self, rows: Any, ids: Any, n_rows: int) -> Any:
        parts = da.blockwise(
            _summed_block,
            "bij",
            *(rows, "bj", ids, "b", n_rows, None),
            new_axes={"i": n_rows},
            adjust_chunks={"b": 1},
            meta=np.empty((0, 0, 0), rows.dtype),
        )
        return parts.sum(axis=0)


def _summed_block(rows: np.ndarray, ids: np.ndarray, n_rows: int) -> np.ndarray:
    return summed_rows(rows, checked_ids(ids, n_rows), n_rows)[None]


class _Call:
    """The Dask arrays and numbers for some nodes of a program, from which others are computed."""

    def __init__(self, program: Program, args: Sequence[Any]) -> None:
        self.program, self.shapes = program, [getattr(arg, "shape", ()) for arg in args]
        self.formula = kernel_formula if program.has_kernel else portable_formula
        self.values: dict[Node, Any] = {node: args[node.attr] for node in program.inputs}
        self.arrays = [value for value in self.values.values() if isinstance(value, da.Array)]

    def rows_are_split(self) -> bool:
        axes = axes_of(self.program.axes)
        return any(array.numblocks[axis] > 1 for array in self.arrays for axis in axes if -axis <= array.ndim)

    def on_blocks(self, nodes: Sequence[Node]) -> list[Any]:
        """`nodes`, of one shape, block by block. A reduced axis gets an entry for each block."""
        early, late = split(nodes, self.values.__contains__)
        values = [self.values[node] for node in early]
        arrays = [value for value in values if isinstance(value, da.Array)]
        axes = tuple(range(-max(array.ndim for array in arrays), 0))
        operands = []
        for value in values:
            operands += [value, axes[len(axes) - value.ndim :] if isinstance(value, da.Array) else None]
        model = max((array._meta for array in arrays), key=lambda m: getattr(m, "__array_priority__", 0))
        metas = [np.empty_like(model, node.dtype, shape=(0,) * len(axes)) for node in nodes]
        reduced = set(axes_of(self.program.axes & ~nodes[0].extent)).intersection(axes)
        blocks = da.blockwise(
            block_function(self.program.name, late, self.formula),
            axes,
            *operands,
            meta=metas[0],
            adjust_chunks=dict.fromkeys(reduced, 1),
        )
        if len(nodes) == 1:
            return [blocks]
        return [
            da.blockwise(operator.getitem, axes, blocks, axes, at, None, meta=meta)
            for at, meta in enumerate(metas)
        ]

    def across_blocks(self, node: Node) -> Any:
        """The value of a row primitive, without ever gathering a row."""
        (x,), axes = node.args, node.attr.axes
        if node.op == "reduce":
            return self._reduced(node)
        lengths = [shape_rule(x)(self.shapes)[axis] for axis in axes_of(axes)]
        is_known = not math.isnan(math.prod(lengths))
        if node.op == "length":
            ones = spread(constant(1, INT64), x)
            return math.prod(lengths) if is_known else self._reduced(reduce("sum", ones, axes))
        if not is_known:
            raise ValueError("positions along an axis need its chunk sizes; call compute_chunk_sizes() first")
        index: Any = 0
        for axis, length in zip(axes_of(axes), lengths, strict=True):
            chunks = next(a.chunks[axis] for a in self.arrays if -axis <= a.ndim and a.shape[axis] == length)
            along = da.arange(length, chunks=(chunks,), dtype=INT64)
            index = index * length + along[(slice(None), *(None,) * ~axis)]
        return index

    def _reduced(self, node: Node) -> Any:
        axes = axes_of(node.attr.axes)
        width = max(round(_FAN_IN ** (1 / len(axes))), 2)
        (partial,) = self.on_blocks([node])
        while any(partial.numblocks[axis] > 1 for axis in axes):
            source = argument(0, node.dtype, node.attr.axes)
            self.values[source] = partial.rechunk(dict.fromkeys(axes, width), method="tasks")
            (partial,) = self.on_blocks([reduce(node.attr.kind, source, node.attr.axes)])
        return partial


LIBRARY = Dask()
