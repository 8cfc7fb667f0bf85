"""The CUDA back end. Only `compiler` and `driver` need the `cuda` extra."""

import functools
import importlib.util

ALIGNMENT = 16
"""The widest access, in bytes. Fresh arrays start at a multiple of it."""


@functools.cache
def is_installed() -> bool:
    """Whether the `cuda` extra is there. Without it GPU arrays take the generic route."""
    if importlib.util.find_spec("cuda") is None or importlib.util.find_spec("cuda.bindings") is None:
        return False
    from cuda import pathfinder

    try:
        pathfinder.load_nvidia_dynamic_lib("nvJitLink")
    except pathfinder.DynamicLibNotFoundError:
        return False
    return True
