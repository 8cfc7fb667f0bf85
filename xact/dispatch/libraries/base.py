"""The adapter for any Array API library, which the others refine."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from xact.backends import generic
from xact.dtypes import BFLOAT16, COMPLEX64, FLOAT32, FLOAT64, HALVES, INT64, can_store, compute_type, kind
from xact.graph.program import Program, Shape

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

    def bare(self, array: Any) -> Any:
        """The array without any labels."""
        return array

    def is_scalar(self, array: Any) -> bool:
        """Whether this array may stand beside those of another library, as a number."""
        return False

    def is_weak(self, array: Any) -> bool:
        """Whether this 0-d array promotes as a Python number does."""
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
        if out is not None:
            self.device_of([array for array in (*args, *outs) if self.owns(array)])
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
            self.check_target(target, shape, dtype)
        if any(self.share_memory(a, b) for a, b in itertools.combinations(outs, 2)):
            raise ValueError("the arrays in out share memory")
        return outs

    def share_memory(self, a: Any, b: Any) -> bool:
        """Whether these targets are known to overlap."""
        return a is b

    def check_target(self, target: Any, shape: Shape, dtype: np.dtype) -> None:
        """Raise unless a result of this shape and dtype can be written to `target`."""
        self.check_writable(target)
        if tuple(target.shape) != shape:
            raise ValueError(
                f"the result has shape {shape}, but the array to write to has {tuple(target.shape)}"
            )
        if kind(self.dtype_of(target)) not in _RANK or not can_store(dtype, self.dtype_of(target)):
            raise TypeError(f"cannot write a result of {dtype} to an array of {self.dtype_of(target)}")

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

    # What xact.nn needs

    def readable(self, array: Any) -> Any:
        """`array` in host memory and without autograd history, so that NumPy can read it."""
        return array

    def contiguous(self, array: Any) -> Any:
        """`array`, or a copy of it if it is not in C order."""
        return array

    def new_parameter(self, array: Any, dtype: np.dtype, replaced: Any) -> Any:
        """A copy of `array` with no history, to take the place of `replaced`, which may be any library's."""
        return self.xp.astype(array, self.to_native(dtype), copy=True)

    def uniform(self, like: Any, dtype: np.dtype, rng: Any) -> Any:
        """Noise in [0, 1) with the shape and device of `like`. `rng` is None, a seed or a generator."""
        self.check_rng(rng, (np.random.Generator, np.random.RandomState), "a numpy.random.Generator")
        return self.xp.asarray(
            np.random.default_rng(rng).random(like.shape, dtype), device=self.device_of([like])
        )

    def check_rng(self, rng: Any, types: type | tuple[type, ...], wanted: str) -> None:
        if rng is not None and not isinstance(rng, int) and not isinstance(rng, types):
            given = f"{type(rng).__module__.partition('.')[0]}'s {type(rng).__name__}"
            raise TypeError(f"rng for a {self.name} array must be None, a seed or {wanted}, not {given}")

    def advanced(self, rng: Any, draw: Callable[[], int]) -> Any:
        """The `rng` for use number `draw()` of a seed. A generator advances by itself."""
        if not isinstance(rng, int):
            return rng
        return int(np.random.SeedSequence(rng, spawn_key=(draw(),)).generate_state(1, np.uint64)[0])

    def linear(self, x: Any, weight: Any, bias: Any = None) -> Any:
        """x @ weight.T + bias, for matrices of one dtype."""
        if self.dtype_of(x) in HALVES:
            wide = [self.xp.astype(a, self.to_native(FLOAT32)) for a in (x, weight, bias) if a is not None]
            return self.xp.astype(self.linear(*wide), self.to_native(self.dtype_of(x)))
        product = x @ weight.T
        if bias is not None:
            product += bias
        return product

    def values_at_hand(self, array: Any) -> np.ndarray | None:
        """The values, to check them, unless that would mean computing them or waiting for a device."""
        return None

    def take_rows(self, table: Any, ids: Any) -> Any:
        """table[ids], for a vector of integers. A negative one is an IndexError too."""
        return self.xp.take(table, checked_ids(ids, table.shape[0], self.xp), axis=0)

    def sum_rows(self, rows: Any, ids: Any, n_rows: int) -> Any:
        """Row i is the sum of rows[ids == i]. The standard has no scatter, so NumPy does it."""
        totals = summed_rows(np.from_dlpack(rows, device="cpu"), np.from_dlpack(ids, device="cpu"), n_rows)
        return self.xp.asarray(totals, device=self.device_of([rows]))


def checked_ids(ids: Any, n_rows: int, xp: Any = np) -> Any:
    """`ids`, a vector, if each is a row's number."""
    for extreme in (int(xp.min(ids)), int(xp.max(ids))) if ids.shape[0] else ():
        if not 0 <= extreme < n_rows:
            raise IndexError(f"embedding: id {extreme} is outside the weight's {n_rows} rows")
    return ids


def summed_rows(rows: np.ndarray, ids: np.ndarray, n_rows: int) -> np.ndarray:
    totals = np.zeros((n_rows, rows.shape[1]), rows.dtype)
    np.add.at(totals, ids, rows)
    return totals


class NumPyRules(Library):
    """A library that uses NumPy's dtypes and promotion."""

    def to_dtype(self, native: Any) -> np.dtype:
        dtype = np.dtype(native)
        return dtype if dtype.isnative else dtype.newbyteorder()

    def promote_arrays(self, operands: Sequence[Typed]) -> np.dtype:
        def pair(a: np.dtype, b: np.dtype) -> np.dtype:
            # Only ufuncs know how ml_dtypes' bfloat16 mixes with other types.
            return np.add.resolve_dtypes((a, b, None))[2] if BFLOAT16 in (a, b) else np.promote_types(a, b)

        return functools.reduce(pair, (operand.dtype for operand in operands))
