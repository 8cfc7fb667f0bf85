"""Times one library in a process of its own, so that no other library's threads are around."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from benchmarks import inputs
from benchmarks.cases import Case
from benchmarks.libraries import LIBRARIES
from benchmarks.timing import seconds_per_call

ROOT = Path(__file__).parent.parent
_JAX = {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "1"}
_ONE_THREAD = {"XACT_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
WITHOUT_AVX2_SWITCH = ("onnx",)


class Timing(NamedTuple):
    seconds: float
    source: str
    sample: np.ndarray | None


def run(library: str, cases: list[Case], budget: float, *, avx2: bool) -> Iterator[tuple[Case, Timing | str]]:
    """Each case with its timing, or with the reason why there is none."""
    for threads in dict.fromkeys(case.threads for case in cases):
        chosen = [case for case in cases if case.threads == threads]
        environment = os.environ | _JAX | (_ONE_THREAD if threads == "one" else {}) | (_AVX2 if avx2 else {})
        with tempfile.NamedTemporaryFile() as file:
            command = [sys.executable, "-m", "benchmarks.worker", file.name]
            job = pickle.dumps((library, chosen, budget))
            subprocess.run(command, input=job, env=environment, cwd=ROOT, check=True)
            for case, timing in zip(chosen, pickle.load(file), strict=True):
                yield case, timing if isinstance(timing, str) else Timing(*timing)


def measure(library: str, case: Case, budget: float) -> Timing | str:
    """The fastest of the library's ways to compute the case."""
    best, reason, quickest_first_call = None, "has no such function", float("inf")
    try:
        for source, scope, to_numpy in LIBRARIES[library].statements(case):
            start = time.perf_counter()
            try:
                result = exec(source, scope) if library == "copy" else eval(source, scope)
            except Exception as error:
                reason = _describe(error)
                continue
            first_call = time.perf_counter() - start
            sample = None if result is None else inputs.sample(to_numpy(result))
            del result
            quickest_first_call = min(quickest_first_call, first_call)
            if first_call > max(0.05, 1.5 * quickest_first_call):
                continue  # a slow spelling that has plainly lost
            seconds = seconds_per_call(source, scope, budget)
            if best is None or seconds < best.seconds:
                best = Timing(seconds, source, sample)
    except Exception as error:
        reason = _describe(error)
    return best or reason


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]


def main() -> None:
    library, cases, budget = pickle.load(sys.stdin.buffer)
    if cases[0].threads == "one":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # JAX has no other switch
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    # New threads may share a core until the system spreads them out, which slows spinning pools severely.
    measure(library, min(cases, key=lambda case: abs(case.size - 2**20)), min(1, 20 * budget))
    timings = [measure(library, case, budget) for case in tqdm(cases, library, leave=False, disable=None)]
    Path(sys.argv[1]).write_bytes(pickle.dumps([tuple(t) if isinstance(t, Timing) else t for t in timings]))


if __name__ == "__main__":
    main()
