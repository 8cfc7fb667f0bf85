"""The true value and derivative of every elementwise float function, computed without xact.

CASES["gelu"].reference(x)            # in a type wider than x's
CASES["gelu"].errors(x)               # xact's error at each x, in ULP
CASES["gelu"].errors(x, argnum=0)     # that of its derivative
"""

from tools.references.activations import ACTIVATIONS
from tools.references.case import Case
from tools.references.functions import FUNCTIONS

__all__ = ["CASES", "Case"]

CASES = {case.label: case for case in (*ACTIVATIONS, *FUNCTIONS)}
