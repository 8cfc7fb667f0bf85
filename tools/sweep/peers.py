"""PyTorch's and JAX's float32 errors on the CPU, on the same samples and against the same references."""

from collections.abc import Callable
from typing import Any

import jax
import jax.scipy.special
import numpy as np
import torch

from tools.references import Case
from tools.references.samples import inputs
from tools.sweep.results import Entry, entry
from xact.dtypes import FLOAT32
from xact.testing import from_numpy, ulp_error

_TORCH_NAMES = {"log_sigmoid": "logsigmoid"}
_JAX_NAMES = {
    "softsign": "soft_sign",
    "hardtanh": "hard_tanh",
    "hardsigmoid": "hard_sigmoid",
    "hardswish": "hard_swish",
}


def _first(name: str, *modules: Any) -> Callable[..., Any] | None:
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


def _torch(case: Case) -> Callable[..., Any] | None:
    if case.name == "gelu":
        return lambda x: torch.nn.functional.gelu(x, **case.params)
    return _first(_TORCH_NAMES.get(case.name, case.name), torch.nn.functional, torch)


def _jax(case: Case) -> Callable[..., Any] | None:
    if case.name == "gelu":
        return jax.jit(lambda x: jax.nn.gelu(x, approximate=bool(case.params)))
    function = _first(_JAX_NAMES.get(case.name, case.name), jax.nn, jax.numpy, jax.scipy.special, jax.lax)
    return function and jax.jit(function)


def measure(case: Case, count: int) -> dict[str, Entry]:
    """Only on normal inputs with a normal true result: JAX flushes subnormals, and limits are a choice."""
    if case.is_native or (case.params and case.name != "gelu"):
        return {}
    arrays = inputs(case, FLOAT32, count)
    true, info = case.reference(*arrays), np.finfo(FLOAT32)
    with np.errstate(invalid="ignore"):
        normal = np.all([(abs(a) >= info.smallest_normal) & (abs(a) <= info.max) for a in (*arrays, true)], 0)
    arrays, true = [array[normal] for array in arrays], true[normal]
    found = {}
    for library, xp, function in ((torch, torch, _torch(case)), (jax, jax.numpy, _jax(case))):
        if function:
            got = function(*(from_numpy(xp, array) for array in arrays))
            errors = ulp_error(got, true, floor=case.floor, signed_zeros=False)
            worst = entry(errors.max(), [a[errors.argmax()] for a in arrays], true.size, exhaustive=False)
            found[library.__name__] = worst | {"version": str(library.__version__).partition("+")[0]}
    return found
