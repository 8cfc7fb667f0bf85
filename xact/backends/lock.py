"""Importing or using a compiler, with nothing getting in between.

Numba's import fails if two threads start it at different modules. A forked child must inherit neither
that import nor LLVM half-way through another thread's work. And a KeyboardInterrupt inside llvmlite can
leave an object with two owners, which later crashes the process.
"""

# Fork hooks run newest first. logging's takes a lock that Numba's import needs, so ours must be newer.
import logging  # noqa: F401
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def compiling() -> Iterator[None]:
    """Other threads' compiles, forks and Ctrl-C wait until the block has ended. It nests."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        with _lock:
            yield
        return
    deferred = []
    signal.signal(signal.SIGINT, lambda *arguments: deferred.append(arguments))
    try:
        with _lock:
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if deferred:
            handler(*deferred[0])
