"""The arrays of a case. Every process makes the same ones."""

import re
from functools import cache, lru_cache

import ml_dtypes
import numpy as np

from benchmarks.cases import Case
from benchmarks.spellings import SPELLINGS

OPERANDS = ("x", "y", "z", "w", "b", "mask", "labels")
_POOL = 2**20 + 7  # longer arrays repeat it, which no cache or branch predictor can tell

DOMAINS = {
    "real": lambda x: x,
    "positive": np.abs,
    "above one": lambda x: 1 + np.abs(x),
    "near one": lambda x: 1 + x / 64,
    "unit": lambda x: 0.99 * np.tanh(x),
    "probability": lambda x: 0.5 + 0.49 * np.tanh(x),
    "shift": lambda x: np.abs(x) % 7 / 16,
}

DATA = {
    "normal": lambda x, dtype: x,
    "tails": lambda x, dtype: np.copysign(10 + 20 * np.abs(x), x),
    "subnormal": lambda x, dtype: x * float(ml_dtypes.finfo(dtype).smallest_normal) / 16,
}

LAYOUTS = {
    # (the shape of the array behind it, the view that is timed)
    "contiguous": (lambda *shape: shape, "x"),
    "transposed": (lambda rows, n: (n, rows), "x.T"),
    "sliced": (lambda rows, n: (rows, 2 * n), "x[:, : x.shape[1] // 2]"),
    "strided": (lambda rows, n: (rows, 2 * n), "x[:, ::2]"),
    "reversed": (lambda rows, n: (rows, n), "x[:, ::-1]"),
    "broadcast": (lambda rows, n: (1, n), "xp.broadcast_to(x, shape)"),
}


@cache
def _normal(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).normal(0, 2, _POOL)


@lru_cache(maxsize=6)
def _array(name: str, shape: tuple[int, ...], dtype: str, domain: str, data: str) -> np.ndarray:
    values = _normal(OPERANDS.index(name))[: np.prod(shape)]
    values = DOMAINS[domain](DATA[data](values, dtype))
    if dtype == "bool":
        values = values > 0
    elif "int" in dtype:
        values = (
            np.ceil(np.abs(values) * 16) if "uint" in dtype else np.copysign(np.abs(values) * 16 + 1, values)
        )
    return np.resize(values.astype(dtype), shape).copy()


def names(case: Case) -> list[str]:
    """The operands that the case takes. A backward call also takes the result's gradient, `z`."""
    words = set(re.findall(r"\w+", SPELLINGS[case.function].xact)) | {"z" * (case.call == "backward")}
    return [name for name in OPERANDS if name in words]


def operands(case: Case) -> dict[str, np.ndarray]:
    """Contiguous arrays, not to be written to. `view` gives `x` the case's layout."""
    domain = SPELLINGS[case.function].domain

    def make(name: str) -> np.ndarray:
        if name == "labels":
            return np.arange(case.shape[0]) % case.shape[-1]
        if name == "mask":
            # No row of `any` or `all` may stop at its first values.
            cut = {"any_rows": 7.5, "all_rows": -7.5}.get(case.function, 0)
            return _array(name, case.shape, "float32", "real", "normal") > cut
        shape = LAYOUTS[case.layout][0](*case.shape) if name == "x" else case.shape
        return _array(name, shape[-1:] if name in "wb" else shape, case.dtype, domain, case.data)

    return {name: make(name) for name in names(case)}


def view(case: Case, arrays: dict, xp) -> dict:
    """`arrays`, which belong to the namespace `xp`, with `x` in the case's layout."""
    if "x" not in arrays:
        return arrays
    return {**arrays, "x": eval(LAYOUTS[case.layout][1], {"xp": xp, "shape": case.shape, **arrays})}


def sizes(case: Case) -> dict[str, int]:
    return {"n": case.shape[-1], "h": case.shape[-1] // 2}


def sample(array: np.ndarray) -> np.ndarray:
    """Up to 4,096 values spread over the array, on which errors are measured."""
    return array.flat[:: (array.size // 4096 + 1) | 1] if array.size > 4096 else array.flatten()
