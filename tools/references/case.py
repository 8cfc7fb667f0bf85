"""One function with one set of parameters: its references, its bounds and how its error is measured."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

import xact
import xact.nn.functional as F
from tools.references.wide import widened
from xact.backends.llvm.lower import to_primitives
from xact.dispatch.libraries import library_of
from xact.dtypes import HALVES, compute_type
from xact.graph.node import walk
from xact.graph.op import Op
from xact.graph.program import Program
from xact.testing import ulp_error

HALF_ULP = 0.51
DERIVATIVE_ULP = 8.0
CROSSING_REACH = 1.0
"""Within this distance of a derivative's zero, its error is in ULP of 1/4."""

Formula = Callable[..., Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Case:
    """Wherever a method takes `argnum`, None means the function and a number its partial derivative."""

    name: str
    definition: Formula | None
    """The textbook formula on mpmath numbers, which the tests hold `value` and `slope` to."""
    value: Formula
    """A form that neither cancels nor overflows, on wide arrays and parameters."""
    slope: Formula | None = None
    """The derivative likewise; a tuple for several operands. NaN where there is none."""
    operands: int = 1
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    params: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What the call passes."""
    floor: float = 0.0
    """The value's error is in ULP of at least this."""
    crossing: float | None = None
    """Where the derivative passes through zero by cancelling."""
    signed_zeros: bool = True
    """False if the function is zero over a whole interval, where no limit decides the sign."""
    is_native: bool = False
    """Whether the result is defined as NumPy's, so that `value` runs in the input's dtype and must be met."""
    parity: int = 0
    """1 if even and -1 if odd. Stated only where that saves the exhaustive sweep much time."""

    def using(self, **params: Any) -> "Case":
        return dataclasses.replace(self, params=params)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in self.params.items())
        return f"{self.name}({settings})" if settings else self.name

    @property
    def argnums(self) -> list[int | None]:
        return [None, *range(self.operands if self.slope else 0)]

    @property
    def function(self) -> Formula:
        return getattr(xact if hasattr(xact, self.name) else F, self.name)

    @cached_property
    def _derivatives(self) -> list[Formula]:
        return [xact.derivative(self.function, argnum) for argnum in range(self.operands)]

    def call(self, *arrays: Any, argnum: int | None = None, **options: Any) -> Any:
        function = self.function if argnum is None else self._derivatives[argnum]
        return function(*arrays, **self.params, **options)

    def program(self, dtype: np.dtype, argnum: int | None = None) -> Program:
        arrays = [np.zeros(2, dtype) for _ in range(self.operands)]
        fused = xact.fuse(lambda *tracers: self.call(*tracers, argnum=argnum))
        return fused.function.traced(library_of(arrays), ((), *arrays)).program

    @cached_property
    def record(self) -> Op:
        """The operation that the public function ends in."""
        nodes = self.program(np.dtype(np.float32)).nodes
        return next(node.op for node in reversed(nodes) if isinstance(node.op, Op))

    def bound(self, dtype: np.dtype, argnum: int | None = None) -> float:
        if self.is_native:
            return 0
        promise = self.record.ulp if argnum is None else DERIVATIVE_ULP
        if promise is None:
            raise ValueError(f"the record of {self.label} states no bound")
        return HALF_ULP if promise and dtype in HALVES else promise

    def fingerprint(self, dtype: np.dtype, argnum: int | None = None) -> str:
        """A hash of the kernel in primitives. While it stays the same, so do the kernel's bits."""
        nodes = walk(to_primitives(self.program(dtype, argnum).outputs, frozenset()))
        number = {node: at for at, node in enumerate(nodes)}
        steps = [
            (node.op, node.dtype.name, node.op != "state" and node.attr, [number[arg] for arg in node.args])
            for node in nodes
        ]
        return hashlib.sha256(repr(steps).encode()).hexdigest()[:12]

    def settings(self, dtype: np.dtype) -> dict[str, Any]:
        """Every parameter as the kernel sees it: rounded to the compute type."""
        return {
            key: widened(np.asarray(value, compute_type(dtype)))[()] if isinstance(value, float) else value
            for key, value in {**self.defaults, **self.params}.items()
        }

    def reference(self, *arrays: np.ndarray, argnum: int | None = None) -> np.ndarray:
        """The true result, in float64 for narrower input and in long double for float64."""
        formula = self.value if argnum is None else self.slope
        if formula is None:
            raise ValueError(f"{self.label} has no derivative")
        with np.errstate(all="ignore"):
            wide = arrays if self.is_native else [widened(array) for array in arrays]
            result = formula(*wide, **self.settings(arrays[0].dtype))
        result = result[argnum or 0] if isinstance(result, tuple) else result
        return np.broadcast_to(result, np.broadcast_shapes(*(array.shape for array in arrays)))

    def errors(self, *arrays: np.ndarray, argnum: int | None = None) -> np.ndarray:
        """xact's error at each input, in ULP. A derivative counts only where it and the function exist."""
        got, true = self.call(*arrays, argnum=argnum), self.reference(*arrays, argnum=argnum)
        if got.dtype != arrays[0].dtype:
            raise AssertionError(f"{self.label} turns {arrays[0].dtype} into {got.dtype}")
        if argnum is None:
            return ulp_error(got, true, floor=self.floor, signed_zeros=self.signed_zeros)
        with np.errstate(all="ignore"):
            near = self.crossing is not None and abs(widened(arrays[0]) - self.crossing) <= CROSSING_REACH
            errors = ulp_error(got, true, floor=np.where(near, 0.25, 0), signed_zeros=False)
            errors[np.isnan(true)] = 0
            wrong = np.flatnonzero(errors > 0.5)
            errors[wrong[np.isnan(self.reference(*(array[wrong] for array in arrays)))]] = 0
        return errors
