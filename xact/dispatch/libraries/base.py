"""The adapter for any Array API library, which the others refine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from xact.backends import generic
from xact.dtypes import COMPLEX64, FLOAT64, INT64, can_store, compute_type, kind
from xact.graph.program import Program

if TYPE_CHECKING:
    from xact.dispatch.function import Function

_RANK = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Typed(Protocol):
    """What promotion sees of an operand."""

    dtype: np.dtype
    ndim: int
    is_weak: bool


class Library:
    """Runs programs by the generic route. A `dtype` is a `numpy.dtype`, and a `native` the library's own."""

    name: str
    xp: Any
    """The library's Array API namespace."""
    array_types: type | tuple[type, ...]
    functions: Mapping[str, Callable[..., Any]] = {}
    """The library's own versions of operations, by name, where they beat the portable formula."""
    has_wide_unsigned = True
    """Whether sums of unsigned integers can be unsigned."""
    has_strong_scalars = False
    """Whether NumPy scalars take part in promotion."""

    def owns(self, value: Any) -> bool:
        return isinstance(value, self.array_types)

    def wraps(self, other: Library) -> bool:
        """Whether this library's objects are labelled arrays of `other`, and so may stand beside those."""
        return False

    def is_scalar(self, array: Any) -> bool:
        """Whether this array may stand beside those of another library, as a number."""
        return False

    # dtypes

    def to_dtype(self, native: Any) -> np.dtype:
        return np.dtype(native)

    def to_native(self, dtype: np.dtype) -> Any:
        return dtype

    def dtype_of(self, array: Any) -> np.dtype:
        return self.to_dtype(array.dtype)

    def default_float(self) -> np.dtype:
        return FLOAT64

    def index_type(self) -> np.dtype:
        """The default integer type, also used for indexes."""
        return INT64

    def promote_arrays(self, operands: Sequence[Typed]) -> np.dtype:
        return self.to_dtype(self.xp.result_type(*(self.to_native(operand.dtype) for operand in operands)))

    def promote(self, operands: Sequence[Typed]) -> np.dtype:
        """The common type. A Python number changes it only by being of a higher kind."""
        arrays = [operand for operand in operands if not operand.is_weak]
        dtype = self.promote_arrays(arrays) if arrays else np.dtype(bool)
        weak = max(
            (kind(operand.dtype) for operand in operands if operand.is_weak),
            key=_RANK.__getitem__,
            default="b",
        )
        if _RANK[weak] <= _RANK[kind(dtype)]:
            return dtype
        if weak in "iu":
            return self.index_type()
        real = dtype if kind(dtype) == "f" else self.default_float()
        return real if weak == "f" else np.promote_types(compute_type(real), COMPLEX64)

    # Calls

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        """Run `function`, checking everything before anything is written."""
        args = self.with_plain_parameters(args)
        program = function.traced(self, args).program
        outs = self.checked_outs(program, args, out)
        return self.deliver(program, self.evaluate(program, args), outs)

    def with_plain_parameters(self, args: Sequence[Any]) -> list[Any]:
        """The arguments with lists as tuples, and NumPy scalars as Python numbers where they are weak."""
        scalars = () if self.has_strong_scalars else np.generic
        return [
            arg.item() if isinstance(arg, scalars) else tuple(arg) if isinstance(arg, list) else arg
            for arg in args
        ]

    def evaluate(self, program: Program, args: Sequence[Any]) -> list[Any]:
        device = self.device_of([arg for arg in args if self.owns(arg)])
        return generic.evaluate(program, args, generic.Host(self.xp, self.to_native, device, self.functions))

    def device_of(self, arrays: Sequence[Any]) -> Any:
        devices = [getattr(array, "device", None) for array in arrays]
        for device in devices:
            if device != devices[0]:
                raise ValueError(f"got arrays on two devices, {devices[0]} and {device}; move one of them")
        return devices[0]

    def checked_outs(self, program: Program, args: Sequence[Any], out: Any) -> list[Any]:
        """The target of each result, or None. Also checks that the arguments broadcast."""
        shapes = program.result_shapes([getattr(arg, "shape", ()) for arg in args])
        if out is None:
            return [None] * len(shapes)
        outs = list(out) if isinstance(out, tuple) else [out]
        if len(outs) != len(shapes):
            raise ValueError(f"out must hold {len(shapes)} array(s), one for each result, not {len(outs)}")
        for target, shape, dtype in zip(outs, shapes, program.dtypes, strict=True):
            self.check_writable(target)
            if tuple(target.shape) != shape:
                raise ValueError(
                    f"the result has shape {shape}, but the array to write to has {tuple(target.shape)}"
                )
            if kind(self.dtype_of(target)) not in _RANK or not can_store(dtype, self.dtype_of(target)):
                raise TypeError(f"cannot write a result of {dtype} to an array of {self.dtype_of(target)}")
        return outs

    def check_writable(self, target: Any) -> None:
        """Raise unless every element of `target` can be assigned."""

    def write(self, target: Any, value: Any) -> None:
        target[...] = self.xp.astype(value, target.dtype, copy=False)

    def deliver(self, program: Program, results: Sequence[Any], outs: Sequence[Any]) -> Any:
        """What the call returns, with fresh `results` copied to any targets."""
        for target, value in zip(outs, results, strict=True):
            if target is not None:
                self.write(target, value)
        final = tuple(
            value if target is None else target for target, value in zip(outs, results, strict=True)
        )
        return final if program.is_tuple else final[0]
