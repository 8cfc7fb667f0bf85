"""The exponential and logarithm families."""

from xact.approx import exp as approx_exp
from xact.graph.op import Op, library

exp: Op = Op(
    "exp",
    approx_exp.exp,
    portable=library("exp"),
    derivative=lambda x: exp(x),
    accepts="fc",
    floats=True,
    ulp=1,
)
