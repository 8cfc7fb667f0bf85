"""Comparisons and selection."""

import operator

from xact.graph import primitives
from xact.graph.op import Op

less = Op("less", operator.lt, operands=2, accepts="biuf", returns="bool")
where = Op("where", primitives.where, operands=2, verbatim=(0,), accepts="biufc")
