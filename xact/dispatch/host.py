"""The route of arrays in host memory to the CPU kernels."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from xact.backends.lock import compiling
from xact.backends.loops import Layout, overlaps_itself
from xact.dispatch.function import Function, Traced, is_static

if TYPE_CHECKING:
    from xact.backends.cpu.site import Site


def site_for(function: Function, key: object, fallback: Callable[..., Any]) -> "Site":
    """The function's plans under `key`, which stands for one library's dtype rules."""
    if key not in function.routes:
        with compiling():
            from xact.backends.cpu.site import Site  # imports Numba

        function.routes.setdefault(key, Site(fallback))
    return function.routes[key]


def run_on_host(
    site: "Site", function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any]
) -> Any:
    """Run a checked call whose arrays are plain, native-order ndarrays of the program's dtypes."""
    by_value = function.static | traced.trace.checked_values
    site.require(shapes=traced.trace.checks_shapes, values=by_value)

    def is_recognisable(position: int, arg: Any) -> bool:
        if type(arg) is np.ndarray:
            return not by_value >> position & 1
        return type(arg) in (int, float) or is_static(arg)

    remember = all(is_recognisable(position, arg) for position, arg in enumerate(args))
    return site.run(traced.program, args, outs, remember=remember)


def check_distinct_elements(layout: Layout) -> None:
    if overlaps_itself(layout):
        raise ValueError("the array to write to has elements that share memory, as a broadcast array does")
