"""The tables of docs/accuracy.md, from the recorded results."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tools.references import CASES, Case
from tools.sweep.results import Entry, Kernel, Results
from xact.dtypes import FLOAT32, FLOAT64, HALVES

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
MARKER = "<!-- Everything below is written by `python -m tools.sweep --docs`. -->\n"


def page(results: Results) -> str:
    """The page as it should be."""
    peers = {name: e["version"] for case in results.values() for name, e in case.items() if "version" in e}
    values = _table(
        ["function", "bound", "float32", "at", "float64", "at", "halves", "PyTorch", "JAX"],
        (_value_row(case, results) for case in CASES.values()),
    )
    derivatives = _table(
        ["function", "float32", "at", "float64", "at", "halves"],
        (_derivative_row(case, results) for case in CASES.values() if case.slope),
    )
    versions = ", ".join(f"{name} {version}" for name, version in peers.items())
    prose = PAGE.read_text().partition(MARKER)[0]
    sections = "### Values\n", values, f"Peers: {versions}.\n", "### First derivatives\n", derivatives
    return "\n".join([prose + MARKER, *sections])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _value_row(case: Case, results: Results) -> list[str]:
    peers = [results.get(case.label, {}).get(name) for name in ("torch", "jax")]
    return [
        f"`{case.label}`",
        f"{case.bound(FLOAT32):g}",
        *_measured(case, [None], results),
        *(_number(peer["error"]) if peer else "" for peer in peers),
    ]


def _derivative_row(case: Case, results: Results) -> list[str]:
    return [f"`{case.label}`", *_measured(case, range(case.operands), results)]


def _measured(case: Case, argnums: Sequence[int | None], results: Results) -> list[str]:
    def worst(*dtypes: np.dtype) -> Entry | None:
        found = [Kernel(case, dtype, argnum).recorded(results) for dtype in dtypes for argnum in argnums]
        return max(filter(None, found), key=lambda entry: entry["error"]) if all(found) else None

    def error(entry: Entry | None) -> str:
        if entry is None:
            return "not measured"
        return f"**{_number(entry['error'])}**" if entry["exhaustive"] else _number(entry["error"])

    def place(entry: Entry | None, dtype: np.dtype) -> str:
        if entry is None or entry["error"] <= 0.5:
            return ""
        return ", ".join(repr(float(str(dtype.type(x)))) for x in entry["input"])

    single, double = worst(FLOAT32), worst(FLOAT64)
    return [
        error(single),
        place(single, FLOAT32),
        error(double),
        place(double, FLOAT64),
        error(worst(*HALVES)),
    ]


def _number(error: float) -> str:
    return f"{error:.1e}" if error >= 1e4 else f"{math.ceil(round(error * 100, 6)) / 100:g}"
