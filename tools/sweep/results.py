"""The committed measurements: for each case, the worst error of each of its kernels."""

import fcntl
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tools.references import CASES, Case
from tools.references.samples import inputs, is_exhaustive
from xact.dtypes import FLOATS

PATH = Path(__file__).with_name("results.json")

Entry = dict[str, Any]
Results = dict[str, dict[str, Entry]]


class Kernel(NamedTuple):
    """A case's value or one of its derivatives, in one dtype."""

    case: Case
    dtype: np.dtype
    argnum: int | None

    @property
    def key(self) -> str:
        return f"{self.dtype.name} {'value' if self.argnum is None else f'derivative {self.argnum}'}"

    @property
    def bound(self) -> float:
        return self.case.bound(self.dtype, self.argnum)

    @property
    def fingerprint(self) -> str:
        return self.case.fingerprint(self.dtype, self.argnum)

    def recorded(self, results: Results) -> Entry | None:
        return results.get(self.case.label, {}).get(self.key)

    def current(self, results: Results) -> Entry | None:
        """The recorded entry, unless the kernel has changed since."""
        entry = self.recorded(results)
        return entry if entry and entry["fingerprint"] == self.fingerprint else None

    def sample(self, count: int, extra: Sequence[str] = ()) -> Entry:
        """The worst of about `count` seeded inputs and the input `extra`, such as an earlier worst."""
        arrays = inputs(self.case, self.dtype, count)
        points = arrays[0].size
        if extra:
            arrays = [np.append(a, self.dtype.type(float(x))) for a, x in zip(arrays, extra, strict=True)]
        errors = np.concatenate(
            [
                self.case.errors(*(array[at : at + 2**15] for array in arrays), argnum=self.argnum)
                for at in range(0, arrays[0].size, 2**15)
            ]
        )
        worst = [array[errors.argmax()] for array in arrays]
        return entry(errors.max(), worst, points, exhaustive=is_exhaustive(self.case, self.dtype))


def entry(error: float, worst: Sequence[Any], points: int, *, exhaustive: bool) -> Entry:
    """The error is rounded up, and the inputs are written so that `float` reads them back."""
    return {
        "error": float(np.ceil(error * 1e4) / 1e4) if error < 1e9 else float(error),
        "input": [repr(float(x)) for x in worst],
        "points": points,
        "exhaustive": exhaustive,
    }


def kernels(case: Case) -> Iterator[Kernel]:
    return (Kernel(case, dtype, argnum) for argnum in case.argnums for dtype in FLOATS)


def load() -> Results:
    return json.loads(PATH.read_text())


def save(label: str, entries: dict[str, Entry]) -> None:
    """Merge one case's entries into the file, which is never left half written and has one entry a line."""
    with open(__file__) as lock:  # sweeps of different functions may run side by side
        fcntl.flock(lock, fcntl.LOCK_EX)
        results = load()
        results[label] = results.get(label, {}) | entries
        cases = [
            f" {json.dumps(name)}: {{\n"
            + ",\n".join(f"  {json.dumps(key)}: {json.dumps(e)}" for key, e in sorted(results[name].items()))
            + "\n }"
            for name in CASES
            if name in results
        ]
        scratch = PATH.with_suffix(".tmp")
        scratch.write_text("{\n" + ",\n".join(cases) + "\n}\n")
        scratch.replace(PATH)
