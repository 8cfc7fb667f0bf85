"""The generic route: a program evaluated with an Array API library's own functions."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xact.graph.expand import expand, portable_formula
from xact.graph.node import Node, walk
from xact.graph.op import Op
from xact.graph.program import Program, axes_of, broadcast


class Host(NamedTuple):
    """What the evaluator needs of a library."""

    xp: Any
    dtype: Callable[[np.dtype], Any]
    """The library's own object for a dtype."""
    device: Any
    functions: Mapping[str, Callable[..., Any]]
    """Used in place of the portable formulas of the operations, or the functions of `xp`, of these names."""

    def function(self, name: str) -> Callable[..., Any]:
        return self.functions.get(name) or getattr(self.xp, name)


NUMPY = Host(np, np.dtype, None, {})
_BOOL_FUNCTIONS = {"max": "any", "min": "all"}


@lru_cache(maxsize=1024)
def _steps(program: Program, kept: frozenset[str]) -> tuple[list[Node], list[Node], dict[Node, Node]]:
    def rewrite(node: Node) -> Node | None:
        is_real = all(arg.dtype.kind != "c" for arg in node.args)
        if isinstance(node.op, Op) and node.op.name in kept and is_real and not node.uniform:
            return None
        return portable_formula(node)

    outputs = expand(program.outputs, rewrite)
    order = walk(outputs)
    needed = set(outputs)
    last_user = {arg: node for node in order for arg in node.args if arg not in needed}
    return order, outputs, last_user


def evaluate(program: Program, args: Sequence[Any], host: Host) -> list[Any]:
    """The program's results, none of which shares memory with an argument."""
    order, outputs, last_user = _steps(program, frozenset(host.functions))
    values: dict[Node, Any] = {}

    def in_library(node: Node) -> Any:
        if not node.uniform:
            return values[node]
        return host.xp.asarray(values[node].item(), dtype=host.dtype(node.dtype), device=host.device)

    with np.errstate(all="ignore"):
        for node in order:
            if node.op == "array":
                values[node] = args[node.attr]
            elif node.op in ("number", "constant"):
                values[node] = np.asarray(args[node.attr] if node.op == "number" else node.attr, node.dtype)
            elif node.uniform:
                # Arithmetic on Python numbers is done in float64, which the library may lack.
                values[node] = _apply(node, [values[arg] for arg in node.args], NUMPY)
            else:
                values[node] = _apply(node, [in_library(arg) for arg in node.args], host)
            for arg in node.args:
                if last_user.get(arg) is node:
                    values.pop(arg, None)

        shapes = [getattr(arg, "shape", ()) for arg in args]
        results = []
        for at, (node, shape) in enumerate(zip(outputs, program.kept_shapes(shapes), strict=True)):
            value = in_library(node)
            is_borrowed = node.op in ("array", "spread") or node in set(outputs[:at])
            if is_borrowed or tuple(value.shape) != tuple(shape):
                value = host.xp.astype(host.function("broadcast_to")(value, shape), value.dtype, copy=True)
            if program.dropped[at]:
                value = host.xp.squeeze(value, axis=axes_of(program.dropped[at]))
            results.append(value)
    return results


def _apply(node: Node, args: list[Any], host: Host) -> Any:
    xp, x = host.xp, args[0]
    match node.op:
        case Op(name=name):
            return host.functions[name](*args)
        case "library":
            result = host.function(node.attr)(*args)
            # NumPy's real and imag are views of their argument.
            return xp.astype(result, result.dtype, copy=True) if node.attr in ("real", "imag") else result
        case "cast":
            return xp.astype(x, host.dtype(node.dtype))
        case "fma":
            return x * args[1] + args[2]
        case "rarely":
            return xp.where(*args)
        case "spread":
            return host.function("broadcast_to")(x, broadcast([arg.shape for arg in args]))
        case "reduce":
            return _reduce(node, x, host)
        case "length" | "index":
            axes = axes_of(node.attr.axes)
            shape = tuple(x.shape[axis] if axis in axes else 1 for axis in range(-x.ndim, 0))
            options = {"dtype": host.dtype(node.dtype), "device": host.device}
            if node.op == "length":
                return xp.asarray(math.prod(shape), **options)
            return xp.reshape(xp.arange(math.prod(shape), **options), shape)
        case name:
            return host.function(name)(*args)


def _reduce(node: Node, x: Any, host: Host) -> Any:
    name, axes = node.attr.kind, axes_of(node.attr.axes)
    if name in ("sum", "prod"):
        return getattr(host.xp, name)(x, axis=axes, keepdims=True, dtype=x.dtype)
    if node.dtype.kind == "b":
        return getattr(host.xp, _BOOL_FUNCTIONS[name])(x, axis=axes, keepdims=True)
    if node.dtype.kind == "f" and any(x.shape[axis] == 0 for axis in axes):  # which libraries refuse
        zeros = host.xp.sum(x, axis=axes, keepdims=True)
        return zeros + (-math.inf if name == "max" else math.inf)
    return getattr(host.xp, name)(x, axis=axes, keepdims=True)
