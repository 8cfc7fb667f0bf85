"""The exponential and the natural logarithm."""

from xact.approx import exp as approx_exp
from xact.approx import log as approx_log
from xact.graph.op import Op, library

__all__ = ["exp", "expm1", "log", "log1p"]

exp: Op = Op(
    "exp",
    approx_exp.exp,
    portable=library("exp"),
    derivative=lambda x: exp(x),
    accepts="fc",
    floats=True,
    ulp=1,
)
expm1 = Op(
    "expm1", approx_exp.expm1, portable=library("expm1"), derivative=exp, accepts="fc", floats=True, ulp=2
)
log = Op(
    "log",
    approx_log.log,
    portable=library("log"),
    derivative=lambda x: 1 / x,
    accepts="fc",
    floats=True,
    ulp=1,
)
log1p = Op(
    "log1p",
    approx_log.log1p,
    portable=library("log1p"),
    derivative=lambda x: 1 / (1 + x),
    accepts="fc",
    floats=True,
    ulp=2,
)
