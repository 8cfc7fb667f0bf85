"""How many threads a CPU call may use."""

import ctypes
import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager

MAX_THREADS = 256


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _default() -> int:
    for name in ("XACT_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, one count for each level of nesting.
        text = os.environ.get(name, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return int(text)
    return usable_cpus()


_limit = ctypes.c_int64(min(_default(), MAX_THREADS))
_alone: set[object] = set()
setting = ctypes.c_int64(_limit.value)
"""Generated code reads this word."""


def _update() -> None:
    setting.value = 1 if _alone else _limit.value


@contextmanager
def alone() -> Iterator[None]:
    """Use no helper threads in this process for a while, because its other threads have the cores."""
    token = object()
    try:
        _alone.add(token)
        _update()
        yield
    finally:
        _alone.discard(token)
        _update()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_alone.clear)
    os.register_at_fork(after_in_child=_update)


def set_num_threads(n: int) -> None:
    """Let each CPU call use up to `n` threads, the calling one included. Results do not depend on it."""
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"set_num_threads: n must be an integer, not {type(n).__name__}")
    if not 1 <= n <= MAX_THREADS:
        raise ValueError(f"set_num_threads: n must be from 1 to {MAX_THREADS}, not {n}")
    _limit.value = operator.index(n)
    _update()


def get_num_threads() -> int:
    """The most threads that a CPU call uses.

    The default is `XACT_NUM_THREADS`, else `OMP_NUM_THREADS`, else the CPUs that the process may use.
    """
    return _limit.value
