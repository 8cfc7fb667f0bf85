"""Hypothesis strategies and checks for code that must work on any array library."""

from xact.testing.checks import assert_backends_agree, check_grad
from xact.testing.conversion import from_numpy, to_numpy
from xact.testing.strategies import arrays, edge_values
from xact.testing.ulp import assert_max_ulp, ulp_error

__all__ = [
    "arrays",
    "assert_backends_agree",
    "assert_max_ulp",
    "check_grad",
    "edge_values",
    "from_numpy",
    "to_numpy",
    "ulp_error",
]
