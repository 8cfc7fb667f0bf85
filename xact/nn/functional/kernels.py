"""The kernels behind functions that first slice, reshape or draw noise. Errors carry these names."""

from typing import Any

from xact import ops
from xact.dispatch.public import kernel
from xact.dispatch.tracer import apply, array_operand
from xact.nn.functional.activations import gelu, sigmoid, silu
from xact.nn.functional.rows import softmax
from xact.ops import stochastic


@kernel
def glu(a: Any, b: Any, *, out: Any = None) -> Any:
    return array_operand(a, accepts="f") * sigmoid(b)


@kernel
def swiglu(a: Any, b: Any, *, out: Any = None) -> Any:
    return silu(a) * array_operand(b, accepts="fc")


@kernel
def geglu(a: Any, b: Any, approximate: bool | str, *, out: Any = None) -> Any:
    return gelu(a, approximate) * array_operand(b, accepts="f")


@kernel
def prelu(x: Any, weight: Any, *, out: Any = None) -> Any:
    return apply(ops.leaky_relu, x, weight)


@kernel
def maxout(grouped: Any, axis: int, *, out: Any = None) -> Any:
    return apply(ops.max, array_operand(grouped, accepts="f"), axis=axis, keepdims=False)


@kernel
def dropout(x: Any, noise: Any, p: float, scale: float, *, out: Any = None) -> Any:
    return x if noise is None else apply(stochastic.dropout, x, noise, p, scale)


@kernel
def rrelu(x: Any, noise: Any, lower: float, upper: float, *, out: Any = None) -> Any:
    if noise is None:
        return apply(ops.leaky_relu, x, lower)
    return apply(stochastic.rrelu, x, noise, lower, upper)


@kernel
def gumbel_softmax(x: Any, noise: Any, temperature: float, hard: bool, axis: int, *, out: Any = None) -> Any:
    soft = softmax(apply(stochastic.gumbel, x, noise, temperature), axis)
    return apply(stochastic.harden, soft, axis=axis) if hard else soft
