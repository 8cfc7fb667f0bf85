"""A call as one node of the graph that `torch.compile` builds.

The compiler then runs the node on stand-in tensors, which take the generic route with our derivatives.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from xact.dispatch.function import Function
from xact.dtypes import DType

_functions: weakref.WeakValueDictionary[int, Function] = weakref.WeakValueDictionary()


@torch.compiler.assume_constant_result
def _register(function: Function) -> bool:
    _functions[id(function)] = function
    return True


def _concrete(arg: Any) -> Any:
    """A number that the compiler had made symbolic."""
    if isinstance(arg, tuple | list):
        return tuple(map(_concrete, arg))
    for symbolic, plain in (torch.SymInt, int), (torch.SymFloat, float), (torch.SymBool, bool):
        if isinstance(arg, symbolic):
            return plain(arg)
    return arg


@torch.compiler.allow_in_graph
def xact_call(identity: int, are_dtypes: Sequence[bool], out: Any, *args: Any) -> Any:
    # The graph holds a NumPy dtype as its name.
    pairs = zip(args, are_dtypes, strict=True)
    return _functions[identity].dispatch(
        out, *(np.dtype(a) if is_dtype else _concrete(a) for a, is_dtype in pairs)
    )


@torch.compiler.disable
def _outside_graph(function: Function, out: Any, args: Sequence[Any]) -> Any:
    return function.run(out, *args)


def call_while_compiling(function: Function, out: Any, args: Sequence[Any]) -> Any:
    if not any(isinstance(arg, torch.Tensor) for arg in args):
        return _outside_graph(function, out, args)
    _register(function)
    args = [getattr(torch, arg.name) if isinstance(arg, DType) else arg for arg in args]
    # Taking the id makes the compiled code check that it is called with this very function.
    results = xact_call(id(function), [isinstance(arg, np.dtype) for arg in args], out, *args)
    if out is None or isinstance(out, tuple) != isinstance(results, tuple):
        return results
    return out
