"""Runs the tests on CuPy and torch CUDA arrays, compute-sanitizer and the benchmark, within 8 minutes."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import xact
from xact.backends import cuda

CHECK_SECONDS, BENCHMARK_SECONDS = 240, 190
_PYTEST = (sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider")
_BENCHMARK = (sys.executable, "-m", "tools.gpu_check.benchmark")
_ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XACT_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def missing() -> str | None:
    """Without all of these the tests would skip, and seem to pass."""
    if not cuda.is_installed():
        return "the cuda extra"
    try:
        import cupy
        import torch
    except ImportError as error:
        return error.name
    return None if cupy.cuda.is_available() and torch.cuda.is_available() else "a GPU that CuPy and torch see"


def run(command: tuple[str, ...], seconds: float, **environment: str) -> tuple[str, str]:
    """The verdict and the output."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command,
            cwd=Path(__file__).parents[2],
            env=os.environ | _ENVIRONMENT | environment,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            verdict = "FAILED" if process.wait(seconds) else "passed"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            verdict = "TIMED OUT"
        log.seek(0)
        return verdict, log.read()


def tests() -> tuple[str, str]:
    workers = str(max((os.cpu_count() or 1) - 4, 2))
    selection = "-k", "cupy or torch_cuda", "--continue-on-collection-errors", "tests"
    return run(
        (*_PYTEST, "-n", workers, "--dist", "worksteal", *selection), CHECK_SECONDS, JAX_PLATFORMS="cpu"
    )


def sanitizer(tool: str) -> tuple[str, str]:
    if not shutil.which("compute-sanitizer"):
        return "skipped", "compute-sanitizer is not on the PATH"
    options = "--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"
    selection = "-k", "torch_cuda and not every_operation", "tests/cuda/test_results.py"
    # Inside a pool's large blocks an overrun would go unseen.
    return run(
        ("compute-sanitizer", *options, *_PYTEST, *selection),
        CHECK_SECONDS,
        PYTORCH_NO_CUDA_MEMORY_CACHING="1",
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.gpu_check", description=__doc__)
    parser.add_argument("--only", choices=("tests", "sanitizer", "benchmark"))
    only, start = parser.parse_args().only, time.monotonic()
    xact.show_config()
    if need := missing():
        sys.exit(f"gpu_check needs {need}")

    with ThreadPoolExecutor(4) as pool:
        checks = {"tests": pool.submit(tests)} if only in (None, "tests") else {}
        if only in (None, "sanitizer"):
            checks |= {tool: pool.submit(sanitizer, tool) for tool in ("memcheck", "racecheck")}
        if only is None:  # a rehearsal fills the peers' compile caches, so that the timed run fits
            pool.submit(run, (*_BENCHMARK, "120"), 150)
    results = {name: check.result() for name, check in checks.items()}
    if only in (None, "benchmark"):
        results["benchmark"] = run((*_BENCHMARK, str(BENCHMARK_SECONDS - 25)), BENCHMARK_SECONDS)
    for name, (_, output) in results.items():
        print(f"\n==== {name}\n{output}")
    for name, (verdict, _) in results.items():
        print(f"{name:12}{verdict}")
    print(f"{time.monotonic() - start:.0f} s in all")
    return any(verdict not in ("passed", "skipped") for verdict, _ in results.values())


sys.exit(main())
