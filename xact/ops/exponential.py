"""The exponential and the natural logarithm."""

from xact.approx import exp as approx_exp
from xact.approx import log as approx_log
from xact.dtypes import BOOL
from xact.graph.node import Node
from xact.graph.op import Op, library
from xact.graph.primitives import library_call, where

__all__ = ["exp", "expm1", "log", "log1p"]


def _complex_expm1(z: Node) -> Node:
    """Libraries get exp right at zeros, infinities, NaNs and overflow, but not always expm1."""
    own = library_call("expm1", z)
    is_ordinary = library_call("isfinite", z, dtype=BOOL) & (z != 0) & (own == own)
    return where(is_ordinary, own, library_call("exp", z) - 1)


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
    "expm1",
    approx_exp.expm1,
    portable=library("expm1"),
    complex=_complex_expm1,
    derivative=exp,
    accepts="fc",
    floats=True,
    ulp=2,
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
