"""The worst error of a sampled result, against references that do not use xact."""

from functools import lru_cache

import numpy as np
from scipy import special

from benchmarks import inputs
from benchmarks.cases import Case
from benchmarks.spellings import ELEMENTWISE, SPELLINGS, choices
from tools.references import CASES
from xact.dtypes import kind
from xact.testing import ulp_error

_REFERENCES = CASES | {
    "gelu_tanh": CASES["gelu(approximate=tanh)"],
    "clip": CASES["clip(min=-0.75, max=2.5)"].using(min=1.0, max=2.0),
    "swish": CASES["silu"],
    "rrelu": CASES["leaky_relu"].using(negative_slope=11 / 48),
}
_CANCELLING = ("layer_norm", "logsumexp", "bias_gelu", "chain", "gelu_backward", "sum", "mean")
"""Where terms cancel, an error is in ULP of at least the result's root mean square."""


def worst_error(case: Case, sample: np.ndarray) -> float | None:
    """In ULP. None where there is no reference."""
    true = true_sample(case)
    if true is None:
        return None
    if case.function in _REFERENCES:
        floor = 0.25 if case.call == "backward" else _REFERENCES[case.function].floor
    else:
        floor = np.sqrt(np.mean(true**2.0)) if case.function.startswith(_CANCELLING) else 0
    return float(ulp_error(sample, true, floor=floor, signed_zeros=False).max())


@lru_cache(maxsize=1)
def true_sample(case: Case) -> np.ndarray | None:
    arrays = inputs.view(case, inputs.operands(case), np)
    if case.function in ELEMENTWISE:
        arrays = {name: inputs.sample(array) for name, array in arrays.items()}
    is_float = kind(np.dtype(case.dtype)) == "f"
    if is_float and (reference := _REFERENCES.get(case.function)):
        if case.call == "backward":
            return reference.reference(arrays["x"], argnum=0) * arrays["z"]
        return reference.reference(*arrays.values())
    if case.call == "backward" or (case.function, case.dtype) == ("geglu", "float64"):
        return None
    # NumPy's spelling in a wider type. SciPy has no long double erf, hence the exception above.
    wide = np.longdouble if case.dtype == "float64" else np.float64
    arrays = {name: a.astype(wide) if kind(a.dtype) == "f" else a for name, a in arrays.items()}
    scope = {"np": np, "special": special, **inputs.sizes(case), **arrays}
    with np.errstate(all="ignore"):
        return inputs.sample(np.asarray(eval(choices(SPELLINGS[case.function].numpy)[0], scope)))
