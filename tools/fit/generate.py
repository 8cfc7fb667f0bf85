"""From a family's specification to the text of its module."""

import importlib
import math
import pkgutil
import textwrap
from pathlib import Path
from typing import Any

from mpmath import mp

from tools.fit import families
from tools.fit.minimax import PRECISION, Fit
from xact.dtypes import FLOAT32, FLOAT64

FAMILIES = [module.name for module in pkgutil.iter_modules(families.__path__)]
_TYPES = {"FLOAT32": FLOAT32, "FLOAT64": FLOAT64}


def path_of(family: str) -> Path:
    return Path(__file__).parents[2] / "xact" / "approx" / "coefficients" / f"{family}.py"


def source_of(family: str) -> str:
    """A module with one dict, from dtype to value, for each of the family's constants."""
    specification = importlib.import_module(f"{families.__name__}.{family}")
    with mp.workprec(PRECISION):
        found = {label: specification.constants(dtype) for label, dtype in _TYPES.items()}
    lines = [f'"""Written by `python -m tools.fit {family}`; do not edit."""', ""]
    lines += ["from xact.dtypes import FLOAT32, FLOAT64", "", "# fmt: off"]
    for name in dict.fromkeys(name for constants in found.values() for name in constants):
        lines.append(f"{name} = {{")
        for label, constants in found.items():
            if name in constants:
                lines += _entry(f"{label}: ", constants[name], " " * 4)
        lines.append("}")
    return "\n".join(lines) + "\n"


def _entry(prefix: str, value: Any, indent: str) -> list[str]:
    if not isinstance(value, tuple | list):
        return [f"{indent}{prefix}{value!r},"]
    inner, note = indent + " " * 4, ""
    if isinstance(value, Fit):
        value, note = value.coefficients, f"  # error 2**{math.log2(value.error):.1f}"
    if isinstance(value[0], tuple | list):
        body = [line for item in value for line in _entry("", item, inner)]
    else:
        text = " ".join(f"{item!r}," for item in value)
        body = textwrap.wrap(text, 110, initial_indent=inner, subsequent_indent=inner, break_on_hyphens=False)
    return [f"{indent}{prefix}({note}", *body, f"{indent}),"]
