"""The lock under which a compiler is imported or used.

Numba's import fails if two threads start it at different modules. And a forked child must inherit
neither that import nor LLVM half-way through another thread's work, so a fork waits for this lock.
"""

# Fork hooks run newest first. logging's takes a lock that Numba's import needs, so ours must be newer.
import logging  # noqa: F401
import os
import threading

compiler_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=compiler_lock.release,
    )
