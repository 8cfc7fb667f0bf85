"""JAX arrays and tracers."""

import secrets
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

from xact.backends import generic
from xact.dispatch.function import Function
from xact.dispatch.libraries.base import Library, checked_ids
from xact.dispatch.libraries.jax_autodiff import differentiable, program_of
from xact.dtypes import FLOAT64, HALVES, INT64, compute_type
from xact.graph.node import Node
from xact.graph.program import Program, axes_of
from xact.graph.split import dependents, split


class Jax(Library):
    name = "JAX"
    xp = jnp
    array_types = jax.Array

    def to_native(self, dtype: np.dtype) -> Any:
        return jax.dtypes.canonicalize_dtype(dtype)

    def default_float(self) -> np.dtype:
        return self.to_native(FLOAT64)

    def index_type(self) -> np.dtype:
        return self.to_native(INT64)

    def is_weak(self, array: Any) -> bool:
        return array.weak_type

    def device_of(self, arrays: Sequence[Any]) -> Any:
        """None, as JAX moves constants to the arrays that they meet, and checks the devices itself."""

    def check_writable(self, target: Any) -> None:
        raise TypeError("JAX arrays are immutable; drop out= or inplace= and use the result")

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        """A weakly typed array, which `jax.jit` makes of a Python number, counts as one where it can."""
        args = list(args)
        arrays = {at: arg for at, arg in enumerate(args) if isinstance(arg, jax.Array)}
        weak = [at for at, array in arrays.items() if array.weak_type]
        for at in weak:
            if len(weak) == len(arrays):
                args[at] = args[at].astype(args[at].dtype)
            elif args[at].ndim or (at == 0 and not function.is_fused):
                alike = [other for other in arrays.values() if _category(other) == _category(args[at])]
                args[at] = args[at].astype(jnp.result_type(*alike))
        return super().call(function, args, out)

    def evaluate(self, program: Program, args: Sequence[Any]) -> list[Any]:
        return _compiled(program)(args)

    # What xact.nn needs

    def uniform(self, like: Any, dtype: np.dtype, rng: Any) -> Any:
        key = self._key(secrets.randbits(63) if rng is None else rng)
        if rng is None and isinstance(key, jax.core.Tracer):
            raise ValueError("rng=None under jax.jit would repeat the same noise on every call; give a key")
        return jax.random.uniform(key, like.shape, dtype)

    def _key(self, rng: Any) -> Any:
        self.check_rng(rng, jax.Array, "a key")
        return jax.random.key(rng) if isinstance(rng, int) else rng

    def advanced(self, rng: Any, draw: Callable[[], int]) -> Any:
        key = self._key(rng)

        def count() -> np.uint32:
            return np.uint32(draw() % 2**32)

        # Compiled code must ask for the count each time that it runs.
        is_staged = isinstance(jax.random.key(0), jax.core.Tracer)
        return jax.random.fold_in(
            key, io_callback(count, jax.ShapeDtypeStruct((), np.uint32)) if is_staged else count()
        )

    def linear(self, x: Any, weight: Any, bias: Any = None) -> Any:
        product = jnp.matmul(x, weight.T, preferred_element_type=compute_type(x.dtype))
        return (product if bias is None else product + bias).astype(x.dtype)

    def values_at_hand(self, array: Any) -> np.ndarray | None:
        return None if isinstance(array, jax.core.Tracer) else np.asarray(array)

    def take_rows(self, table: Any, ids: Any) -> Any:
        """Traced ids cannot raise, so one out of range gives a row of NaN."""
        if not isinstance(ids, jax.core.Tracer):
            checked_ids(np.asarray(ids), len(table))
        return table.at[ids].get(mode="fill", wrap_negative_indices=False)

    def sum_rows(self, rows: Any, ids: Any, n_rows: int) -> Any:
        return jax.ops.segment_sum(rows, ids, n_rows)


def _category(array: Any) -> int:
    return next(
        (at for at, kind in enumerate((jnp.integer, jnp.inexact)) if jnp.issubdtype(array.dtype, kind)), -1
    )


@lru_cache(maxsize=1024)
def _compiled(program: Program) -> Callable[[Sequence[Any]], list[Any]]:
    """One jitted function for the program, which a new value of a number does not compile again."""
    from_numbers = dependents(program.outputs, lambda node: node.op == "number")

    def is_input(node: Node) -> bool:
        if node.uniform:
            return node in from_numbers
        return node.op == "array" or (_widens(node) and node.args[0].op == "array")

    # Halves are converted outside, so that the derivatives too are computed in float32.
    inputs, outputs = split([n.args[0] if _narrows(n) else n for n in program.outputs], is_input)
    core = differentiable(outputs)
    numbers = program_of([node for node in inputs if node.uniform])
    positions = [None if n.uniform else (n if n.op == "array" else n.args[0]).attr for n in inputs]

    def run(*values: Any) -> list[Any]:
        results = core(*(_converted(value, node) for value, node in zip(values, inputs, strict=True)))
        return [
            jnp.squeeze(_converted(result, node), axes_of(dropped))
            for result, node, dropped in zip(results, program.outputs, program.dropped, strict=True)
        ]

    run.__name__ = program.name
    jitted = jax.jit(run)

    def call(args: Sequence[Any]) -> list[Any]:
        # Arithmetic on Python numbers is done in float64, which JAX may have switched off.
        scalars = iter(generic.evaluate(numbers, args, generic.NUMPY) if numbers.outputs else ())
        return jitted(*(next(scalars) if at is None else args[at] for at in positions))

    return call


def _widens(node: Node) -> bool:
    return node.op == "cast" and node.args[0].dtype in HALVES


def _narrows(node: Node) -> bool:
    return node.op == "cast" and node.dtype in HALVES


def _converted(value: Any, node: Node) -> Any:
    return jnp.astype(value, jax.dtypes.canonicalize_dtype(node.dtype))


LIBRARY = Jax()
