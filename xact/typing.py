"""Type names for signatures."""

from collections.abc import Sequence
from typing import Any, TypeVar

Array = TypeVar("Array")
"""Any library's array. A function returns the type that it was given."""

Axes = int | Sequence[int] | None
DType = Any
"""One of xact's dtypes, or a library's own."""
Device = Any
"""A library's own device."""
Integers = int | Sequence[int]
