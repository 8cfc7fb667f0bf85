"""Runs each scenario in a new process, which must end cleanly and print nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xact
from tests.stress import scenarios

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and /proc")


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_scenario(name):
    environment = os.environ | {"XACT_NUM_THREADS": "3"}
    command = [sys.executable, "-W", "error", scenarios.__file__, name]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout + run.stderr) == (0, ""), run.stderr


READ_ONLY = """
import os, sys

def report_writes(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and args[0] != os.devnull
    if writes or event == "os.mkdir":
        os.write(2, f"tried to write {args[0]}".encode())

sys.addaudithook(report_writes)
import numpy as np, xact
print(xact.__file__, xact.sum(xact.square(np.ones(1 << 20))))
"""


def test_a_read_only_install_with_no_home(tmp_path):
    """Permissions do not stop root, so the process also reports every attempt to write."""
    shutil.copytree(Path(xact.__file__).parent, tmp_path / "xact")
    files = [tmp_path, *tmp_path.rglob("*")]
    try:
        for file in files:
            file.chmod(0o555)
        command = [sys.executable, "-B", "-c", READ_ONLY]
        run = subprocess.run(command, env={}, cwd=tmp_path, capture_output=True, text=True)
    finally:
        for file in files:
            file.chmod(0o755)
    assert (run.stdout.split(), run.stderr) == ([str(tmp_path / "xact/__init__.py"), "1048576.0"], "")
