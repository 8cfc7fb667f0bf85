"""What xact costs apart from its arithmetic: calls, start-up, compiling, and threads on a busy machine."""

import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator

import numpy as np

from benchmarks.cases import HEADLINE
from benchmarks.report import Row
from benchmarks.spellings import SPELLINGS
from benchmarks.timing import seconds_per_call

_SMALL_CALLS = (
    ("warm call", "xact.exp(x)", "np.exp(x)"),
    ("with a parameter", "F.leaky_relu(x, 0.2)", "np.exp(x)"),
    ("with out=", "xact.exp(x, out=y)", "np.exp(x, out=y)"),
    ("two arrays", "xact.add(x, y)", "np.add(x, y)"),
    ("fused", "gate(x, y)", "np.add(x, y)"),
    ("reduction", "xact.sum(x)", "x.sum()"),
    ("row", "F.softmax(x)", "x.sum()"),
    ("Layer", "layer(x)", "F.gelu(x)"),
    ("delegated", "xact.reshape(x, (4, 4))", "np.reshape(x, (4, 4))"),
    ("delegated", "xact.matmul(x, y)", "np.matmul(x, y)"),
    ("torch tensor", "xact.exp(tensor)", "xact.exp(x)"),
)
_ARRAY = "import numpy as np, xact, xact.nn.functional as F; x = np.ones(16, np.float32)"


def _row(label: str, seconds: float, beside: str, other: float) -> Row:
    return {"label": label, "seconds": seconds, "beside": beside, "other": other}


def _small_calls() -> Iterator[Row]:
    import torch

    scope = {"tensor": torch.ones(16)}
    exec(
        f"{_ARRAY}; y = x.copy(); layer = xact.nn.GELU(); gate = xact.fuse(lambda a, b: F.silu(a) * b)", scope
    )

    def warm(source: str) -> float:
        exec(source, scope)
        return seconds_per_call(source, scope, 0.2)

    for label, ours, other in _SMALL_CALLS:
        yield _row(f"{label}, 16 values: `{ours}`", warm(ours), f"`{other}`", warm(other))


def _in_new_process(setup: str, *statements: str) -> list[float]:
    """The time of each statement's first run, as the median over five processes after a warm-up one."""
    steps = (f"start = clock(); {statement}; print(clock() - start)" for statement in statements)
    script = "\n".join(["from time import perf_counter as clock", setup, *steps])
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode
    _, *runs = (
        subprocess.check_output([sys.executable, "-c", script], env=environment).split() for _ in range(6)
    )
    return [statistics.median(map(float, times)) for times in zip(*runs, strict=True)]


def _start_up() -> Iterator[Row]:
    (ours,), (numpy,) = _in_new_process("", "import xact"), _in_new_process("", "import numpy")
    yield _row("`import xact`", ours, "`import numpy`", numpy)
    numba_first, numba_next = _in_new_process(
        _ARRAY, "import numba; numba.njit(lambda x: x[0] + 1)(x)", "numba.njit(lambda x: x[0] + 2)(x)"
    )
    names = [name for name in (*HEADLINE, "softmax", "sum") if name != "exp"]
    first, *further = _in_new_process(_ARRAY, "xact.exp(x)", *(SPELLINGS[name].xact for name in names))
    yield _row("first call", first, "Numba's import and first compile", numba_first)
    slowest, name = max(zip(further, names, strict=True))
    beside = "a further one-line Numba function"
    yield _row(f"a further kernel, median of {len(names)}", statistics.median(further), beside, numba_next)
    yield _row(f"a further kernel, slowest ({name})", slowest, beside, numba_next)


def _busy_core() -> Iterator[Row]:
    """Means, not medians: the harm that a busy core does is in the slowest calls."""
    import xact
    import xact.nn.functional as F

    threads = xact.get_num_threads()
    spin = f"import os; os.sched_setaffinity(0, [{max(os.sched_getaffinity(0))}])\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as spinner:
        try:
            time.sleep(0.2)
            for power in (16, 20, 24):
                x = np.random.default_rng(0).normal(0, 2, 2**power).astype(np.float32)
                timer, number = timeit.Timer("gelu(x)", globals={"gelu": F.gelu, "x": x}), 2 ** (28 - power)
                timer.timeit(2)
                total = {threads: 0.0, 1: 0.0}
                for n in [*total] * 5:
                    xact.set_num_threads(n)
                    total[n] += timer.timeit(number) / (5 * number)
                label = f"GELU on 2^{power} values, {threads} threads, one core kept busy"
                yield _row(label, total[threads], "one thread", total[1])
        finally:
            spinner.kill()
            xact.set_num_threads(threads)


PARTS = {"calls": _small_calls, "start": _start_up, "busy": _busy_core}
