"""Powers, roots and logarithms to other bases."""

from xact.graph import primitives
from xact.graph.op import Op

__all__ = ["rsqrt", "sqrt"]

sqrt = Op("sqrt", primitives.sqrt, derivative=lambda x: 0.5 / sqrt(x), accepts="fc", floats=True, ulp=0.5)
rsqrt: Op = Op(
    "rsqrt", lambda x: 1 / sqrt(x), derivative=lambda x: -0.5 * rsqrt(x) / x, accepts="fc", floats=True, ulp=2
)
