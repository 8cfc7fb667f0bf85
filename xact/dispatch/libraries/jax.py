"""JAX arrays and tracers."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xact.dispatch.libraries.base import Library
from xact.dtypes import FLOAT64, INT64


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

    def device_of(self, arrays: Sequence[Any]) -> Any:
        """None, as JAX moves constants to the arrays that they meet, and checks the devices itself."""

    def check_writable(self, target: Any) -> None:
        raise TypeError("JAX arrays are immutable; drop out= or inplace= and use the result")


LIBRARY = Jax()
