"""The benchmarks compare like with like. Nothing here looks at a time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from benchmarks import inputs, publish, report
from benchmarks.accuracy import true_sample, worst_error
from benchmarks.cases import SUITES
from benchmarks.libraries import LIBRARIES
from benchmarks.spellings import SPELLINGS, choices

ROOT = Path(__file__).parent.parent
FIRST_CASES = {
    case.function: case._replace(shape=(4, 6))
    for suite in ("fused", "wide")
    for case in reversed(list(SUITES[suite].cases()))
}


def test_every_kernel_function_is_in_the_wide_suite():
    timed = " ".join(SPELLINGS[case.function].xact for case in SUITES["wide"].cases())
    functions = {
        f.__name__
        for module in (xact, F)
        for f in vars(module).values()
        if callable(f) and hasattr(f, "function")
    }
    only_for_complex = {"real", "imag", "conj"}
    assert {name for name in functions if f".{name}(" not in timed} <= only_for_complex


@pytest.mark.parametrize("library", ["xact", "numpy", "torch"])
def test_spellings_compute_the_same_function(library):
    for name, case in FIRST_CASES.items():
        statements = 0
        for source, scope, to_numpy in LIBRARIES[library].statements(case):
            result = to_numpy(eval(source, scope))
            np.testing.assert_allclose(inputs.sample(result), true_sample(case), 1e-5, 1e-6, err_msg=source)
            statements += 1
        assert statements == len(choices(getattr(SPELLINGS[name], library)))


def test_a_wrong_result_shows_as_an_error():
    assert worst_error(FIRST_CASES["gelu"], np.ones(24, np.float32)) > 2**18


def test_the_command_saves_results_that_fill_the_docs(tmp_path):
    command = [
        sys.executable,
        "-m",
        "benchmarks",
        "headline",
        "exp|relu",
        "256",
        "float32",
        "--peers",
        "numpy",
    ]
    printed = subprocess.check_output(
        [*command, "--seconds", "0.001", "--results", tmp_path], cwd=ROOT, text=True
    )
    results = json.loads((tmp_path / "headline-part.json").read_text())
    assert report.summary(results["rows"]) in printed
    assert [row["times"]["xact"]["ulp"] <= 1 for row in results["rows"]] == [True, True]

    page, saved = tmp_path / "page.md", tmp_path / "headline.json"
    page.write_text(
        "A\n<!-- benchmark headline cases exp -->\nold\n<!-- end -->\n"
        "B\n<!-- benchmark headline chart -->\n<!-- end -->"
    )
    saved.write_text(json.dumps(results))
    with pytest.raises(SystemExit, match="not for the docs"):
        publish.update(page, tmp_path)
    saved.write_text(json.dumps(results | {"filters": []}))
    publish.update(page, tmp_path)
    text = page.read_text()
    assert "exp 256" in text and "relu 256" not in text and "old" not in text and "\nB\n" in text
    assert "relu" in (tmp_path / "headline.svg").read_text()


def test_the_ratio_is_to_the_fastest_peer():
    times = {"xact": 2.0, "torch": 8.0, "jax": 6.0, "copy": 1.0}
    row = {
        "times": {name: {"seconds": seconds} for name, seconds in times.items()} | {"onnx": {"skipped": ""}}
    }
    assert report.ratio(row) == 3
