"""What a user meets first: the import, the types, `show_config` and the demo."""

import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import xact

ROOT = Path(__file__).parent.parent
HEAVY = {"numba", "llvmlite", "scipy", "torch", "jax", "dask", "cupy", "pandas", "xarray", "hypothesis"}


def modules_after(source):
    script = f"{source}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_import_loads_neither_numba_nor_a_framework():
    assert not HEAVY & modules_after("import xact, xact.nn, xact.nn.functional, xact.linalg, xact.fft")


def test_a_numpy_call_loads_no_framework():
    loaded = modules_after("import numpy as np, xact; xact.sort(xact.exp(np.ones(3)))")
    assert "numba" in loaded
    assert not (HEAVY - {"numba", "llvmlite", "scipy"}) & loaded  # Numba itself imports SciPy


USER_CODE = """
from typing import assert_type

import numpy as np
import numpy.typing as npt

import xact
import xact.nn as nn
import xact.nn.functional as F

Floats = npt.NDArray[np.float32]


def use(x: Floats) -> None:
    assert_type(xact.exp(x, out=x), Floats)
    assert_type(xact.sum(x, axis=0, keepdims=True), Floats)
    assert_type(xact.reshape(x, (2, -1)), Floats)
    assert_type(F.gelu(x, approximate="tanh"), Floats)
    assert_type(F.softmax(x, axis=0), Floats)
    assert_type(nn.Linear(2, 3).eval(), nn.Linear)
    assert_type(xact.get_num_threads(), int)
    F.softmax(x, axis=0.5)  # type: ignore[arg-type]
    xact.exp(x, outt=x)  # type: ignore[call-arg]
    xact.no_such_function(x)  # type: ignore[attr-defined]
"""


def test_mypy_sees_real_types(tmp_path):
    """In strict mode an ignore comment that silences nothing is an error too."""
    (tmp_path / "user.py").write_text(USER_CODE)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "user.py"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_show_config(capsys):
    xact.show_config()
    lines = {line[:18].strip(): line[18:] for line in capsys.readouterr().out.splitlines()}
    assert lines["threads"] == str(xact.get_num_threads())
    assert lines["numba"] == version("numba")
    assert lines["torch"].startswith(version("torch"))
    assert lines["CPU kernels"].endswith("-bit vectors")
    assert ("generic route" in lines["CUDA kernels"]) != ("cuda-bindings" in lines["CUDA kernels"])


def test_demo_errors_are_within_the_bounds(capsys):
    runpy.run_path(str(ROOT / "examples/demo.py"), run_name="__main__")
    errors = {line[:18].strip(): float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[4:]}
    assert errors.pop("softmax") <= 8 + 20  # no entry is further than 20 below its row's maximum
    assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=5)
    assert len(errors) == 4
