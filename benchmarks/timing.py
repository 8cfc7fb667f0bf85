"""The one timing loop."""

import statistics
import time
import timeit
from typing import Any

_SAMPLES = 9
_PATIENCE = 0.25


def seconds_per_call(source: str, scope: dict[str, Any], budget: float) -> float:
    """The median over batches of calls, run for about `budget` seconds. The statement must be warm.

    There are at least three batches, unless that would take more than `_PATIENCE` seconds.
    """
    timer, number, start = timeit.Timer(source, globals=scope), 1, time.perf_counter()
    while (elapsed := timer.timeit(number)) < budget / _SAMPLES / 2:
        number *= 2
    samples = [elapsed]
    while time.perf_counter() - start < (budget if len(samples) >= 3 else _PATIENCE):
        samples.append(timer.timeit(number))
    return statistics.median_low(samples) / number
