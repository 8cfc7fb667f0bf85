"""How many threads a CPU call may use."""

import ctypes
import operator
import os

MAX_THREADS = 256


def _default() -> int:
    for name in ("XACT_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, one count for each level of nesting.
        text = os.environ.get(name, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


setting = ctypes.c_int64(min(_default(), MAX_THREADS))
"""Generated code reads this word."""


def set_num_threads(n: int) -> None:
    """Let each CPU call use up to `n` threads, the calling one included. Results do not depend on it."""
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"set_num_threads: n must be an integer, not {type(n).__name__}")
    if not 1 <= n <= MAX_THREADS:
        raise ValueError(f"set_num_threads: n must be from 1 to {MAX_THREADS}, not {n}")
    setting.value = operator.index(n)


def get_num_threads() -> int:
    """The most threads that a CPU call uses.

    The default is `XACT_NUM_THREADS`, else `OMP_NUM_THREADS`, else the CPUs that the process may use.
    """
    return setting.value
