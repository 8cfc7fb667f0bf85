"""Arithmetic."""

import operator

from xact.graph.op import Op

add = Op("add", operator.add, operands=2, accepts="iufc", ulp=0.5)
subtract = Op("subtract", operator.sub, operands=2, accepts="iufc", ulp=0.5)
multiply = Op("multiply", operator.mul, operands=2, accepts="iufc", ulp=0.5)
divide = Op("divide", operator.truediv, operands=2, accepts="fc", floats=True, ulp=0.5)
negative = Op("negative", operator.neg, accepts="iufc", ulp=0)
