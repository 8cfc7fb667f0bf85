"""Dask arrays."""

from collections.abc import Sequence
from typing import Any

import array_api_compat.dask.array as xp
import dask.array as da

from xact.dispatch.libraries.numpy import NumPyRules


class Dask(NumPyRules):
    name = "Dask"
    xp = xp
    array_types = da.Array

    def device_of(self, arrays: Sequence[Any]) -> Any:
        return None

    def check_writable(self, target: Any) -> None:
        raise TypeError("Dask arrays are immutable; drop out= or inplace= and use the result")


LIBRARY = Dask()
