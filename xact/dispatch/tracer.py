"""The placeholder that stands for an argument while a function is traced, and the dtype rules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from xact import ops
from xact.dtypes import BOOL, COMPLEX128, FLOAT64, INT64, UINT64, compute_type, kind
from xact.graph.node import Node, constant
from xact.graph.op import Op
from xact.graph.primitives import cast, where
from xact.graph.program import MAX_OPERATIONS, Shape, shape_rule

if TYPE_CHECKING:
    from xact.dispatch.libraries.base import Library

KIND_NAMES = {"b": "bool", "i": "integer", "u": "integer", "f": "real floating-point", "c": "complex"}
CAPTURED = "an array that is not an argument was used in a fused function; pass it as an argument"


class NeedsValue(BaseException):
    """An integer argument was used as an axis or the like, so the function is traced for each value of it."""

    def __init__(self, trace: Trace, position: int) -> None:
        self.trace, self.position = trace, position


@dataclass(eq=False)
class Trace:
    """What is learnt while tracing, beside the graph."""

    library: Library
    is_fused: bool
    n_operations: int = 0
    checks: list[Callable[[Sequence[Any]], None]] = field(default_factory=list)
    """To run on the real arguments of each call."""
    checks_shapes: bool = False
    checked_values: int = 0
    """A bit for each argument whose value a check reads."""


def _operator(name: str, *, swap: bool = False) -> Callable[..., Tracer]:
    def method(*args: Any) -> Tracer:
        return apply(getattr(ops, name), *(args[::-1] if swap else args))

    return method


def _operators(name: str) -> tuple[Callable[..., Tracer], Callable[..., Tracer]]:
    return _operator(name), _operator(name, swap=True)


class Tracer:
    """An array, or if `is_weak` a Python number. `node` holds its value in the compute type of `dtype`.

    `dropped` is the mask of the axes that a reduction without `keepdims` has removed.
    """

    __array_priority__ = 1000  # NumPy's operators defer to ours, and its functions reach `__array__`

    def __init__(
        self, trace: Trace, node: Node, dtype: np.dtype, ndim: int, *, is_weak: bool = False, dropped: int = 0
    ) -> None:
        self.trace, self.node, self.dtype, self.ndim = trace, node, dtype, ndim
        self.is_weak, self.dropped = is_weak, dropped

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _operators("bitwise_right_shift")
    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __neg__, __pos__, __abs__, __invert__ = map(_operator, ("negative", "positive", "abs", "bitwise_invert"))

    def __index__(self) -> NoReturn:
        if self.node.op in ("number", "array") and self.dtype.kind in "iu" and self.ndim == 0:
            raise NeedsValue(self.trace, self.node.attr)
        raise TypeError(f"expected an integer, not {'a float' if self.is_weak else 'an array'}")

    def __bool__(self) -> NoReturn:
        raise TypeError("a traced value cannot decide an `if`; write xact.where(condition, a, b)")

    def __float__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not a Python number; use xact's functions, such as xact.sqrt, on it"
        )

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a traced value is not an array; use xact's functions, such as xact.exp, on it")

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError("a traced value cannot be indexed; slice the array outside and pass the slice")

    def __matmul__(self, other: object) -> NoReturn:
        raise TypeError("matmul cannot be fused; call it outside and pass the product")

    __rmatmul__ = __matmul__

    @property
    def shape(self) -> NoReturn:
        raise TypeError(
            "one kernel serves every shape, so a traced value has none; pass the size as an argument"
        )

    def like(self, node: Node, dtype: np.dtype | None = None) -> Tracer:
        """Another value of the same rank."""
        return Tracer(
            self.trace, node, dtype or self.dtype, self.ndim, is_weak=self.is_weak, dropped=self.dropped
        )

    def astype(self, dtype: np.dtype) -> Tracer:
        """Convert, really rounding to a half type."""
        converted = self.like(cast(cast(self.node, dtype), compute_type(dtype)), dtype)
        converted.is_weak = False
        return converted

    def require_shape(self, check: Callable[[Shape], None]) -> None:
        """Have `check` raise if this value's shape in a call is unfit."""
        rule = shape_rule(self.node)
        self.trace.checks.append(lambda args: check(rule([getattr(arg, "shape", ()) for arg in args])))
        self.trace.checks_shapes = True


def require(check: Callable[..., None], *parameters: Any) -> None:
    """Have `check` raise if the values of these parameters are unfit. Arrays are not looked into."""
    tracers = [value for value in parameters if isinstance(value, Tracer)]
    positions = [_position(value) if isinstance(value, Tracer) else None for value in parameters]
    if any(_position(tracer) is None for tracer in tracers):
        return

    def run(args: Sequence[Any]) -> None:
        values = [value if at is None else args[at] for at, value in zip(positions, constants, strict=True)]
        if all(isinstance(value, int | float | np.generic | np.ndarray) for value in values):
            check(*values)

    constants = [None if isinstance(value, Tracer) else value for value in parameters]
    if not tracers:
        run(())
        return
    tracers[0].trace.checks.append(run)
    tracers[0].trace.checked_values |= sum({1 << at for at in positions if at is not None})


def _position(tracer: Tracer) -> int | None:
    node = tracer.node.args[0] if tracer.node.op == "cast" else tracer.node
    return node.attr if node.op in ("number", "array") and tracer.ndim == 0 else None


def number_type(value: complex) -> np.dtype:
    """The type that holds a Python number."""
    if isinstance(value, bool):
        return BOOL
    if isinstance(value, int):
        float(value)  # refuses an integer that not even a float can hold
        return INT64 if -(2**63) <= value < 2**63 else UINT64 if 0 <= value < 2**64 else FLOAT64
    return FLOAT64 if isinstance(value, float) else COMPLEX128


def as_tracer(trace: Trace, value: Any) -> Tracer:
    """A traced value as it is, or a number as a constant."""
    if isinstance(value, Tracer):
        if value.trace is not trace:
            raise TypeError("a traced value was used outside the fused function that it belongs to")
        if value.dropped:
            raise ValueError("a reduction inside a fused function needs keepdims=True")
        return value
    if isinstance(value, np.generic) and kind(value.dtype) in KIND_NAMES:
        if trace.library.has_strong_scalars:
            return Tracer(trace, constant(value.item(), compute_type(value.dtype)), value.dtype, 0)
        value = value.item()
    if isinstance(value, int | float | complex):
        holder = number_type(value)
        dtype = INT64 if type(value) is int else holder
        return Tracer(trace, constant(value, holder), dtype, 0, is_weak=True)
    if hasattr(value, "shape"):
        raise TypeError(CAPTURED)
    raise TypeError(
        f"expected an array or a number, not {'a list or tuple' if type(value) is tuple else repr(value)}"
    )


def array_operand(value: Any, accepts: str = "biufc") -> Tracer:
    """`value`, which must stand for an array of one of these kinds."""
    if not isinstance(value, Tracer) or value.is_weak:
        raise TypeError(CAPTURED if hasattr(value, "strides") else "expected an array")
    if kind(value.dtype) not in accepts:
        raise _wrong_kind(accepts, value.dtype)
    return as_tracer(value.trace, value)


def _wrong_kind(accepts: str, dtype: np.dtype) -> TypeError:
    wanted = " or ".join(dict.fromkeys(KIND_NAMES[letter] for letter in accepts))
    return TypeError(f"expected {wanted} input, not {dtype}")


def axes_mask(axis: Any, ndim: int) -> int:
    """An `axis` argument as a bit mask counted from the last axis. None is every axis."""
    if axis is None:
        return (1 << ndim) - 1
    mask = 0
    for entry in axis if isinstance(axis, tuple | list) else (axis,):
        if isinstance(entry, bool):
            raise TypeError("axis must be an integer, not a bool")
        index = operator.index(entry)
        if not -ndim <= index < ndim:
            raise np.exceptions.AxisError(index, ndim)
        bit = 1 << (ndim - 1 - index % ndim)
        if mask & bit:
            raise ValueError(f"axis {index} is given twice")
        mask |= bit
    return mask


def apply(op: Op, *args: Any, axis: Any = None, keepdims: bool = True) -> Any:
    """Add `op` to the trace, with the operands promoted and the parameters in the compute type."""
    trace = next((arg.trace for arg in args if isinstance(arg, Tracer)), None)
    if trace is None:
        raise TypeError(f"expected an array, not {args[0]!r}")
    trace.n_operations += 1
    if trace.n_operations > MAX_OPERATIONS:
        raise ValueError(f"one kernel holds at most {MAX_OPERATIONS} operations; split the function")
    tracers = [as_tracer(trace, arg) for arg in args]
    if op.returns == "bool" and len(tracers) == 2:
        tracers = _comparable(*tracers)
    promoted = [at for at in range(len(args)) if at not in op.verbatim]
    operands = [tracers[at] for at in promoted[: op.operands]]
    is_weak = all(tracer.is_weak for tracer in operands) and all(tracers[at].is_weak for at in op.verbatim)
    if is_weak and not trace.is_fused:
        raise TypeError("expected an array, not a Python number")
    dtype = _operand_type(op, trace.library, operands, is_weak)

    nodes = [tracer.node for tracer in tracers]
    for at in promoted[: op.operands]:
        nodes[at] = _operand_node(op, tracers[at], dtype)
    for at in promoted[op.operands :]:
        if tracers[at].dtype.kind in "bc":
            raise TypeError(f"a parameter must be a real number, not a {KIND_NAMES[tracers[at].dtype.kind]}")
        nodes[at] = cast(nodes[at], compute_type(dtype))
    ndim = max(tracer.ndim for tracer in tracers)
    axes = 0 if op.rows == "none" else axes_mask(axis, ndim)
    result_type = trace.library.index_type() if op.returns == "index" else op.result_type(dtype)
    node = cast(op(*nodes, axes=axes), compute_type(result_type))
    dropped = axes if op.rows == "reduces" and not keepdims else 0
    return Tracer(trace, node, result_type, ndim, is_weak=is_weak and ndim == 0, dropped=dropped)


def _comparable(a: Tracer, b: Tracer) -> list[Tracer]:
    """For a signed integer and a uint64, which no type holds both of, two int64 values in the same order."""
    types = a.node.dtype, b.node.dtype
    if UINT64 not in types or not any(dtype.kind == "i" for dtype in types):
        return [a, b]
    first, second = cast(a.node, INT64), cast(b.node, INT64)
    unsigned_is_larger = (first | second) < 0
    return [
        tracer.like(where(unsigned_is_larger, int(tracer.node.dtype == UINT64), node), INT64)
        for tracer, node in ((a, first), (b, second))
    ]


def _operand_type(op: Op, library: Library, operands: Sequence[Tracer], is_weak: bool) -> np.dtype:
    if is_weak:  # as in Python
        dtype = np.result_type(*(tracer.dtype for tracer in operands))
        return (
            FLOAT64 if dtype.kind in "biu" and dtype.kind not in op.accepts and "f" in op.accepts else dtype
        )
    dtype = library.promote(operands)
    if kind(dtype) in op.accepts:
        has_weak_integer = any(tracer.is_weak and tracer.dtype == INT64 for tracer in operands)
        # A comparison with a number that the array's type cannot hold still has an answer.
        widens = op.returns == "bool" and has_weak_integer and dtype.kind in "iu" and dtype != UINT64
        return library.index_type() if widens and dtype.itemsize < library.index_type().itemsize else dtype
    if op.floats and dtype.kind in "biu":
        return library.default_float()
    raise _wrong_kind(op.accepts, dtype)


def _operand_node(op: Op, tracer: Tracer, dtype: np.dtype) -> Node:
    node = tracer.node
    if tracer.is_weak and dtype.kind in "iu" and node.op in ("number", "constant"):

        def check(value: int) -> None:
            if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
                raise OverflowError(f"the Python integer {value} does not fit {dtype}")

        if node.op == "constant":
            check(node.attr)
        else:  # Plans are told apart by bit length, so this needs no entry in `checked_values`.
            position = node.attr
            tracer.trace.checks.append(lambda args: check(args[position]))
    if tracer.is_weak and (op.returns == "bool" or not tracer.trace.is_fused):
        node = cast(node, dtype)  # a fused chain of halves rounds only at its output
    return cast(node, compute_type(dtype))
