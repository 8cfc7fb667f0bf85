"""Rounding."""

import math

from xact.graph import primitives
from xact.graph.node import Node
from xact.graph.op import Formula, Op
from xact.graph.primitives import alias, rint, where
from xact.ops.arithmetic import floor_divide
from xact.ops.parts import from_parts, parts

__all__ = ["ceil", "floor", "round", "round_to_fraction", "round_to_multiple", "trunc"]


def _rounding(
    name: str, of_floats: Formula, accepts: str, of_integers: Formula | None = None, ulp: float | None = None
) -> Op:
    def formula(x: Node, *unit: Node) -> Node:
        if x.dtype.kind == "f":
            return of_floats(x, *unit)
        return of_integers(x, *unit) if of_integers else alias(x)

    def of_complex(z: Node, *unit: Node) -> Node:
        real, imag = (of_floats(part, *(parts(u)[0] for u in unit)) for part in parts(z))
        return where((abs(real) < math.inf) | (abs(imag) < math.inf), from_parts(real, imag), z)

    return Op(
        name, formula, complex=of_complex, derivative=lambda *args: (0,) * len(args), accepts=accepts, ulp=ulp
    )


def _to_fraction(x: Node, denominator: Node) -> Node:
    scaled = x * denominator
    return where(abs(scaled) < math.inf, rint(scaled) / denominator, x)


def _to_multiple(x: Node, unit: Node) -> Node:
    count = rint(x / unit)
    return where(abs(x) < math.inf, where(count == 0, count, count * unit), x)


def _integer_to_multiple(x: Node, unit: Node) -> Node:
    count = floor_divide(x, unit)
    below = count * unit
    rounds_up = x - below + (count & 1) > unit >> 1  # a tie goes to the even count
    return where(rounds_up, below + unit, below)


ceil = _rounding("ceil", primitives.ceil, "biuf", ulp=0)
floor = _rounding("floor", primitives.floor, "biuf", ulp=0)
trunc = _rounding("trunc", primitives.trunc, "biuf", ulp=0)
round = _rounding("round", rint, "biufc", ulp=0)
round_to_fraction = _rounding("round_to_fraction", _to_fraction, "biufc")
round_to_multiple = _rounding("round_to_multiple", _to_multiple, "iufc", _integer_to_multiple)
