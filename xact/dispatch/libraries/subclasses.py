"""Subclasses of ndarray: their plain arrays go to the kernels, and the results are dressed as they were."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from xact.graph.node import Along, walk
from xact.graph.program import Program


def is_subclass(value: Any) -> bool:
    return type(value) is not np.ndarray and isinstance(value, np.ndarray)


def handles_ufuncs(value: Any) -> bool:
    """Whether this is a subclass with rules of its own for ufuncs, such as one that carries units."""
    return is_subclass(value) and type(value).__array_ufunc__ is not np.ndarray.__array_ufunc__


def check_masks(program: Program, args: Sequence[Any], outs: Sequence[Any]) -> None:
    """Raise where a masked value would count as data."""
    if not any(np.ma.is_masked(args[node.attr]) for node in program.inputs):
        return
    if any(isinstance(node.attr, Along) for node in program.nodes):
        raise ValueError(
            "row functions and reductions cannot skip masked or missing values; "
            "fill them first, or use softmax's where= or the container's own methods"
        )
    if not all(target is None or np.ma.isMaskedArray(target) for target in outs):
        raise TypeError("the input has masked values, so out must be a masked array")


def dressed(program: Program, args: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """Each plain result in the class of the inputs that it depends on, masked wherever one of them is."""
    found = []
    for node, result, dropped in zip(program.outputs, results, program.dropped, strict=True):
        sources = [args[n.attr] for n in walk([node]) if n.op == "array" and is_subclass(args[n.attr])]
        masked = [source for source in sources if np.ma.isMaskedArray(source)]
        if masked:
            result = _masked_like(masked, result)
        elif sources and not dropped:  # a matrix, for one, cannot lose an axis
            model = max(sources, key=lambda source: source.__array_priority__)
            result = model.__array_wrap__(np.asarray(result), None, result.ndim == 0)
        found.append(result)
    return found


def _masked_like(sources: Sequence[Any], data: Any) -> Any:
    masks = [source.mask for source in sources if np.ma.is_masked(source)]
    mask = functools.reduce(np.logical_or, masks, np.zeros(data.shape, bool)) if masks else np.ma.nomask
    if data.ndim == 0:
        return np.ma.masked if mask else data
    model = sources[0]
    keeps_fill = model.dtype.type is data.dtype.type and model is not np.ma.masked
    fill_value = model.fill_value if keeps_fill else None
    return np.ma.MaskedArray(data, mask, fill_value=fill_value, hard_mask=model.hardmask)
