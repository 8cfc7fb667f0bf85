"""The record that defines an operation for every back end, dtype and gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from xact.dtypes import BOOL, INT64, real_type
from xact.graph.node import Along, Node, Value, lift
from xact.graph.primitives import library_call

Formula = Callable[..., Node]


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """A named operation. Calling it on nodes adds it to a graph.

    Every formula takes the operands, then the parameters, as nodes of the compute type; those of a
    row operation also take `axes=`.
    """

    name: str
    formula: Formula
    """The definition that kernels compile."""
    portable: Formula | None = None
    """For the generic route, if `formula` uses kernel-only primitives."""
    complex: Formula | None = None
    """For complex input, if the portable formula does not serve."""
    derivative: Callable[..., Value | tuple[Value, ...]] | None = None
    """The partial derivative by each leading argument. The rest come from the portable formula."""
    pullback: Callable[..., Node | tuple[Node | None, ...]] | None = None
    """(dy, *args) -> gradients, for row operations and complex functions that are not holomorphic."""
    operands: int = 1
    """How many leading arguments take part in type promotion. The rest are parameters."""
    verbatim: tuple[int, ...] = ()
    """Positions of arguments that keep their own dtype: masks and labels."""
    accepts: str = "f"
    """The dtype kinds that the formulas handle, out of "biufc"."""
    floats: bool = False
    """Whether other integer and bool input goes to the library's default float, or is refused."""
    returns: Literal["same", "real", "bool", "index"] = "same"
    rows: Literal["none", "keeps", "reduces"] = "none"
    ulp: float | None = None
    """The promised error in float32 and float64, which the tests hold it to."""

    def __call__(self, *args: Value, axes: int = 0) -> Node:
        typed = (arg for at, arg in enumerate(args) if isinstance(arg, Node) and at not in self.verbatim)
        dtype = next(typed).dtype
        nodes = tuple(
            arg if at in self.verbatim and isinstance(arg, Node) else lift(arg, dtype)
            for at, arg in enumerate(args)
        )
        along = None
        if self.rows != "none":
            along = Along(axes & Node("spread", nodes, dtype).extent, self.rows == "reduces")
        return Node(self, nodes, self.result_type(dtype), along)

    def result_type(self, dtype: np.dtype) -> np.dtype:
        return {"same": dtype, "real": real_type(dtype), "bool": BOOL, "index": INT64}[self.returns]

    def portable_formula(self, args: tuple[Node, ...]) -> Formula:
        if self.complex and any(arg.dtype.kind == "c" for arg in args):
            return self.complex
        return self.portable or self.formula

    def __repr__(self) -> str:
        return self.name


def keywords(node: Node) -> dict[str, Any]:
    """What the formulas of a named node take beside its arguments."""
    return {"axes": node.attr.axes} if node.attr else {}


def library(name: str, dtype: np.dtype | None = None) -> Formula:
    """The portable formula that is just the array library's function `name`."""
    return lambda *args: library_call(name, *args, dtype=dtype)
