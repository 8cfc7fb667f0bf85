"""Inputs of kinds that users have reported against other libraries."""

import json
from pathlib import Path

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from tools.references import CASES
from xact.dtypes import HALVES, kind
from xact.testing import assert_max_ulp

LINES = [json.loads(line) for line in Path(__file__).with_name("edge_cases.jsonl").read_text().splitlines()]
PARSERS = {"f": float, "c": complex, "i": int, "u": int, "b": lambda text: text == "True"}
ROW_BOUNDS = {"softmax": 8, "log_softmax": 8, "logsumexp": 4}


def parse(texts, dtype):
    return np.array([PARSERS[kind(dtype)](text) for text in texts]).astype(dtype)


def allowed(line, function, dtype):
    if kind(dtype) != "f" or dtype in HALVES:
        return 0
    if line["op"] in ROW_BOUNDS:
        return ROW_BOUNDS[line["op"]]
    case = next(case for case in CASES.values() if case.function is function)
    bound = case.bound(dtype, 0 if line["what"] == "grad" else None)
    return bound if bound > 0.5 else 0


@pytest.mark.parametrize("line", LINES, ids=lambda line: f"{line['op']} {line['what']} {line['dtype']}")
def test_edge_case(line):
    function = getattr(xact if hasattr(xact, line["op"]) else F, line["op"])
    dtype = np.dtype(line["dtype"])
    arrays = [np.tile(parse(line[name], dtype), line.get("repeat", 1)) for name in "xy" if name in line]
    call = xact.derivative(function) if line["what"] == "grad" else function
    got = np.ravel(call(*arrays, **line["params"]))
    expected = parse(line["expected"], np.dtype(bool) if line["op"] in ("any", "all") else dtype)
    assert got.dtype == expected.dtype
    assert_max_ulp(got, np.tile(expected, line.get("repeat", 1)), allowed(line, function, dtype))
