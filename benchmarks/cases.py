"""What each suite times."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from benchmarks import spellings


class Case(NamedTuple):
    group: str
    function: str
    shape: tuple[int, ...]
    dtype: str = "float32"
    layout: str = "contiguous"
    """A key of `inputs.LAYOUTS`."""
    data: str = "normal"
    """A key of `inputs.DATA`."""
    call: str = "new"
    """new, out, inplace, layer, tensor, dask or backward."""
    threads: str = "all"
    """all or one."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def label(self) -> str:
        """The function, the shape and whatever else is not the default."""
        unusual = [
            "one-thread" if field == "threads" else getattr(self, field)
            for field in ("layout", "data", "call", "threads")
            if getattr(self, field) != self._field_defaults[field]
        ]
        return " ".join([self.function, "x".join(map(str, self.shape)), *unusual])


class Suite(NamedTuple):
    cases: Callable[[], Iterable[Case]]
    peers: tuple[str, ...]
    seconds: float
    """How long each library is timed on each case."""


FLOATS = ("float32", "float64", "float16", "bfloat16")
HEADLINE = (
    *("relu", "leaky_relu", "hardswish", "exp", "log", "tanh", "sin", "erf"),
    *("sigmoid", "silu", "gelu", "gelu_tanh", "elu", "softplus", "mish"),
)
ROW_SHAPES = ((4, 128), (128, 768), (1024, 1024), (4096, 4096))


def headline() -> Iterator[Case]:
    for dtype, power, function in product(FLOATS, (8, 14, 20, 24), HEADLINE):
        yield Case("headline", function, (2**power,), dtype)


def rows() -> Iterator[Case]:
    return (Case("rows", function, shape) for shape, function in product(ROW_SHAPES, spellings.ROWS))


def fused() -> Iterator[Case]:
    return (Case("fused", function, shape) for shape, function in product(ROW_SHAPES, spellings.FUSED))


def reductions() -> Iterator[Case]:
    for side, function in product((16, 128, 1024, 4096), (*spellings.REDUCTIONS, "remainder")):
        yield Case("reductions", function, (side, side))


def wide() -> Iterator[Case]:
    """Every function on one ordinary array, then one factor at a time on a few of each kind."""

    def vary(group: str, functions: Iterable[str], **factor: Iterable) -> Iterator[Case]:
        ((field, values),) = factor.items()
        for value, function in product(values, functions):
            yield Case(group, function, (512, 512))._replace(**{field: value})

    reducing = (*spellings.REDUCTIONS, *spellings.OTHER_REDUCTIONS)
    masks = ("any_rows", "all_rows")
    real = (*spellings.ACTIVATIONS, *spellings.MATH, *spellings.ROWS, *spellings.OTHER_ROWS, "swiglu")
    yield from vary("functions", (*real, *(name for name in reducing if name not in masks)), dtype=FLOATS)
    yield from vary("functions", (*spellings.LOGICAL, *masks), dtype=["bool"])

    integer = ("add", "multiply", "floor_divide", "remainder", "abs", "maximum", "less", "clip", "where")
    integer += ("sum", "sum_axis0", "max_rows", "argmax_rows")
    yield from vary("integers", integer, dtype=("uint8", "int16", "int32", "int64"))
    yield from vary("integers", spellings.BITWISE, dtype=("uint8", "int64"))

    few = ("relu", "exp", "gelu", "add", "softmax", "sum_rows")
    yield from vary("layouts", few, layout=("transposed", "sliced", "strided", "reversed", "broadcast"))
    short = ("softmax", "softmax_axis0", "layer_norm", "bias_gelu", "sum_rows", "sum_axis0", "argmax_rows")
    yield from vary("layouts", short, shape=((131072, 2), (26214, 10), (2, 131072)))

    yield from vary("calls", few[:5], call=("out", "tensor"))
    # Only functions whose repeated application neither overflows nor sinks into the subnormals.
    yield from vary("calls", ("relu", "tanh", "sigmoid", "softmax"), call=["inplace"])
    yield from vary("calls", spellings.LAYERS, call=["layer"])
    yield from (Case("calls", function, (2048, 2048), call="dask") for function in ("exp", "gelu", "softmax"))
    smooth = ("exp", "tanh", "sigmoid", "silu", "gelu", "gelu_tanh", "elu", "softplus", "mish")
    yield from vary("backward", ("relu", *smooth, "softmax", "log_softmax", "layer_norm"), call=["backward"])

    yield from vary("data", (*smooth, "log", "sin", "erfc", "softmax"), data=("tails", "subnormal"))
    sizes = (1, 7, 100, 1_001, 10_007, 100_003, 1_000_003, 10_000_019)
    yield from vary("sizes", ("relu", "exp", "gelu", "add", "sum"), shape=[(size,) for size in sizes])
    yield from vary("sizes", ("exp", "sum"), shape=[(100_000_007,)])
    yield from vary("one thread", (*HEADLINE, "add", "softmax", "layer_norm", "sum"), threads=["one"])


_PEERS = ("numpy", "torch", "jax", "onnx")
SUITES = {
    "headline": Suite(headline, _PEERS, 0.1),
    "rows": Suite(rows, (*_PEERS, "compile", "numexpr"), 0.15),
    "fused": Suite(fused, (*_PEERS, "compile", "numexpr"), 0.15),
    "reductions": Suite(reductions, _PEERS, 0.15),
    "wide": Suite(wide, _PEERS, 0.05),
}
