"""Where jax.numpy departs from the 2025.12 standard."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from numpy.lib.array_utils import normalize_axis_tuple

from xact.dispatch.namespaces.base import Namespace


class Jax(Namespace):
    def permute_dims(self, x: Any, axes: tuple[int, ...]) -> Any:
        return jnp.permute_dims(x, normalize_axis_tuple(axes, x.ndim))

    def cumulative_sum(self, x: Any, **options: Any) -> Any:
        return _scan(jnp.cumulative_sum, x, **options)

    def cumulative_prod(self, x: Any, **options: Any) -> Any:
        return _scan(jnp.cumulative_prod, x, **options)


def _scan(scan: Callable[..., Any], x: Any, *, dtype: Any = None, **options: Any) -> Any:
    """Narrow integers accumulate in the default integer type."""
    if dtype is None and x.dtype.kind in "biu":
        dtype = jnp.result_type(jnp.uint if x.dtype.kind == "u" else jnp.int_)
    return scan(x, dtype=dtype, **options)
