"""Conversions that some public functions apply to their operands before promotion."""

from typing import Any

import numpy as np

from xact.dispatch.tracer import Tracer
from xact.dtypes import BOOL


def _is_bool(x: Any) -> bool:
    return isinstance(x, bool) or (isinstance(x, Tracer) and x.dtype == BOOL)


def truth(x: Any) -> Any:
    """Whether `x` is not zero."""
    return x != 0 if isinstance(x, Tracer | int | float | complex | np.number) and not _is_bool(x) else x


def counted(*operands: Any) -> list[Any]:
    """The operands, as int8 if all of them are bools. That is what NumPy does where bools have no result."""
    if not all(map(_is_bool, operands)):
        return list(operands)
    return [x.astype(np.dtype(np.int8)) if isinstance(x, Tracer) else x for x in operands]
