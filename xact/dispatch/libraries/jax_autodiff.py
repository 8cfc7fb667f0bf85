"""A program as a JAX function whose derivatives, of every order, are ours."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from xact.backends import generic
from xact.graph.gradient import gradients
from xact.graph.node import Node, argument, constant, walk
from xact.graph.program import Program, row_axes
from xact.graph.split import dependents, split


def _fenced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps XLA from rewriting a / b / c as a / (b * c), or exp(a) * exp(b) as exp(a + b), which overflow."""

    def fenced(*args: Any) -> Any:
        result = function(*args)
        if result.dtype.kind != "f":
            return result
        info = jnp.finfo(result.dtype)
        return jax.lax.reduce_precision(result, info.nexp, info.nmant)

    return fenced


# Not JAX's erfc: in the tail it is far less accurate than the portable one.
HOST = generic.Host(
    jnp,
    jax.dtypes.canonicalize_dtype,
    None,
    {"erf": jax.lax.erf, "divide": _fenced(jnp.divide), "exp": _fenced(jnp.exp)},
)


def program_of(outputs: Sequence[Node]) -> Program:
    return Program("xact", outputs, [0] * len(outputs), is_tuple=True)


def differentiable(outputs: Sequence[Node]) -> Callable[..., list[Any]]:
    """The function from the graph's arguments, which must all be arrays, to `outputs`."""
    program = program_of(outputs)

    @jax.custom_jvp
    def evaluate(*args: Any) -> list[Any]:
        return generic.evaluate(program, args, HOST)

    @lru_cache
    def rule(y: Node, xs: tuple[Node, ...], n_args: int) -> Callable[..., Any]:
        is_real = all(node.dtype.kind != "c" for node in walk([y]))
        return _by_slopes(y, xs) if is_real and not row_axes([y]) else _by_transposing(y, xs, n_args)

    def jvp(args: Sequence[Any], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        results, found = evaluate(*args), []
        for y, result in zip(outputs, results, strict=True):
            xs = tuple(
                x
                for x in walk([y])
                if x.op == "array" and x.dtype.kind in "fc" and type(tangents[x.attr]) is not SymbolicZero
            )
            if y.dtype.kind not in "fc":
                found.append(np.zeros(result.shape, jax.dtypes.float0))
            elif xs:
                found.append(rule(y, xs, len(args))(args, [tangents[x.attr] for x in xs], result))
            else:
                found.append(jnp.zeros_like(result))
        return results, found

    evaluate.defjvp(jvp, symbolic_zeros=True)
    return evaluate


def _by_slopes(y: Node, xs: Sequence[Node]) -> Callable[..., Any]:
    """The tangent of an elementwise result."""
    slopes = gradients([y], [1], xs, 0)
    evaluate = differentiable([*slopes, *map(_support, slopes)])

    def tangent(args: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
        values = evaluate(*args)
        terms = [
            jnp.where(support, slope * t, 0).astype(result.dtype)
            for t, slope, support in zip(tangents, values[: len(xs)], values[len(xs) :], strict=True)
        ]
        return jnp.broadcast_to(sum(terms[1:], terms[0]), result.shape)

    return tangent


def _support(slope: Node) -> Node:
    """Where the slope is not zero by definition. Elsewhere even an infinite tangent must give 0."""
    while slope.op == "spread":
        slope = slope.args[0]
    if slope.op == "where" and slope.args[2].op == "constant" and slope.args[2].attr == 0:
        return slope.args[0]
    return constant(not (slope.op == "constant" and slope.attr == 0), np.dtype(bool))


def _by_transposing(y: Node, xs: Sequence[Node], n_args: int) -> Callable[..., Any]:
    """The tangent as the transpose of our pullback, which `jax.grad` then transposes back."""
    dy = argument(n_args, y.dtype, y.extent)
    found = gradients([y], [dy], xs, row_axes([y]))
    linear = dependents(found, lambda node: node is dy)
    early, late = split(found, lambda node: node is dy or not (node in linear or node.uniform))
    fixed = [node for node in early if node is not dy]
    evaluate_fixed, pullback = differentiable(fixed), program_of(late)

    def tangent(args: Sequence[Any], tangents: Sequence[Any], result: Any) -> Any:
        values = dict(zip(fixed, evaluate_fixed(*args), strict=True))

        def pull(cotangent: Any) -> list[Any]:
            return generic.evaluate(pullback, [values.get(node, cotangent) for node in early], HOST)

        shapes = pullback.kept_shapes([values.get(node, result).shape for node in early])
        # Our pullback is the adjoint, which is the conjugate of what JAX calls the transpose.
        seeds = [jnp.broadcast_to(jnp.conj(t), shape) for t, shape in zip(tangents, shapes, strict=True)]
        return jnp.conj(jax.linear_transpose(pull, result)(seeds)[0])

    return tangent
