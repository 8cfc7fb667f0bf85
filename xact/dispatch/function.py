"""A traceable function: its programs, one for each kind of call, and the way into them."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from xact.dispatch.libraries import library_of
from xact.dispatch.libraries.base import Library
from xact.dispatch.libraries.dynamo import is_compiling
from xact.dispatch.tracer import KIND_NAMES, NeedsValue, Trace, Tracer, as_tracer, number_type
from xact.dtypes import INT64, compute_type, kind
from xact.graph.node import argument
from xact.graph.primitives import cast, spread
from xact.graph.program import MAX_OPERANDS, Program, extent_of

MAX_PROGRAMS = 256
_USER_ERRORS = (TypeError, ValueError, ZeroDivisionError, OverflowError, np.exceptions.AxisError)


class Operand(NamedTuple):
    """What a trace may depend on of an array, or of a Python number if `extent` is None."""

    dtype: np.dtype
    ndim: int = 0
    extent: int | None = None
    is_integer: bool = False
    is_weak: bool = False
    """Whether it is an array that promotes like a number."""


class Static(NamedTuple):
    value: Hashable
    text: str  # tells True from 1, also inside a tuple


class Traced(NamedTuple):
    program: Program
    trace: Trace


def named(name: str, error: Exception) -> Exception:
    """The error with the function's name before its message."""
    if type(error) not in _USER_ERRORS or str(error).startswith(f"{name}: "):
        return error
    return type(error)(f"{name}: {error}").with_traceback(error.__traceback__)


class Function:
    """`run(out, *args)` calls `body`, which is written on tracers, as one kernel on any library's arrays."""

    def __init__(self, name: str, body: Callable[..., Any], owner: object, *, is_fused: bool) -> None:
        self.name, self.body, self.is_fused = name, body, is_fused
        self.owner = owner
        """The picklable object whose `function` this is."""
        self.run: Callable[..., Any] = self.dispatch
        """Replaced by the compiled launcher at the first call on NumPy arrays."""
        self.routes: dict[Hashable, Any] = {}
        """What each library keeps to make its later calls fast."""
        self.shortcut: Callable[[Function, Sequence[Any], Any], Any] | None = None
        """A library's quick way to repeat a call, from (function, args, out). It gives None if it cannot."""
        self.static = 0
        """A bit for each integer argument that is an axis or the like."""
        self.drops_axes = False
        """Whether any of its programs reduces without `keepdims`."""
        self._programs: dict[Hashable, Traced] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.owner, "function")

    def dispatch(self, out: Any, *args: Any) -> Any:
        if is_compiling():
            from xact.dispatch.libraries.torch_compile import call_while_compiling  # imports torch

            return call_while_compiling(self, out, args)
        if self.shortcut is not None and (result := self.shortcut(self, args, out)) is not None:
            return result
        try:
            if Tracer in map(type, args):
                return self._inline(out, args)
            return library_of(args, out).call(self, args, out)
        except _USER_ERRORS as error:
            raise named(self.name, error) from error.__cause__

    def _inline(self, out: Any, args: Sequence[Any]) -> Any:
        if out is not None:
            raise TypeError("a fused function must be pure: give out= to the fused call, and drop inplace=")
        return self.body(*args)

    def traced(self, library: Library, args: Sequence[Any]) -> Traced:
        """The program for this call, after checking the arguments against it."""
        while True:
            signature = tuple(self._describe(library, at, arg) for at, arg in enumerate(args))
            key = library, library.default_float(), signature
            traced = self._programs.get(key) or self._trace(library, signature)
            if traced is not None:
                break
        if key not in self._programs and len(self._programs) >= MAX_PROGRAMS:
            self._programs.clear()
        self._programs[key] = traced
        for check in traced.trace.checks:
            check(args)
        return traced

    def _describe(self, library: Library, position: int, arg: Any) -> Operand | Static:
        if self.static >> position & 1 and _is_integer(library, arg):
            arg = operator.index(arg)
            return Static(arg, "")
        if library.owns(arg):
            dtype = library.dtype_of(arg)
            if kind(dtype) not in KIND_NAMES:
                raise TypeError(f"expected numbers, not an array of {dtype}")
            return Operand(dtype, len(arg.shape), extent_of(arg.shape), False, library.is_weak(arg))
        if isinstance(arg, int | float | complex) and not isinstance(arg, bool):
            return Operand(number_type(arg), is_integer=isinstance(arg, int))
        arg = tuple(arg) if isinstance(arg, list) else arg
        if not is_static(arg):
            raise TypeError(
                f"expected an array, a number, a bool, a string, None or axes, not {type(arg).__name__}"
            )
        return Static(arg, repr(arg))

    def _trace(self, library: Library, signature: Sequence[Operand | Static]) -> Traced | None:
        """None if an integer turned out to be static."""
        trace = Trace(library, self.is_fused)
        args = [_placeholder(trace, at, entry) for at, entry in enumerate(signature)]
        try:
            result = self.body(*args)
        except NeedsValue as need:
            if need.trace is not trace:
                raise
            self.static |= 1 << need.position
            return None
        is_tuple = isinstance(result, tuple | list)
        arrays = [arg for arg in args if isinstance(arg, Tracer) and not arg.is_weak]
        outputs = [_output(trace, value, arrays) for value in (result if is_tuple else (result,))]
        if not outputs:
            raise TypeError("a fused function must return an array or a tuple of arrays")
        self.drops_axes |= any(output.dropped for output in outputs)
        nodes = [cast(output.node, output.dtype) for output in outputs]
        program = Program(self.name, nodes, [output.dropped for output in outputs], is_tuple=is_tuple)
        if len(program.inputs) + len(nodes) > MAX_OPERANDS:
            raise ValueError(f"one kernel takes at most {MAX_OPERANDS} arguments and results together")
        return Traced(program, trace)


def is_static(value: object) -> bool:
    """Whether a trace may be specialised to this value, and a plan recognise it."""
    if type(value) is tuple:
        return all(isinstance(item, int | np.integer) or is_static(item) for item in value)
    return (
        value is None
        or isinstance(value, bool | str | type | np.dtype)
        or type(value).__name__.lower() == "dtype"
    )


def _is_integer(library: Library, arg: Any) -> bool:
    if library.owns(arg):
        return arg.shape == () and library.dtype_of(arg).kind in "iu"
    return isinstance(arg, int) and not isinstance(arg, bool)


def _placeholder(trace: Trace, position: int, entry: Operand | Static) -> Any:
    if isinstance(entry, Static):
        return entry.value
    node = cast(argument(position, entry.dtype, entry.extent), compute_type(entry.dtype))
    is_weak = entry.is_weak or entry.extent is None
    return Tracer(trace, node, INT64 if entry.is_integer else entry.dtype, entry.ndim, is_weak=is_weak)


def _output(trace: Trace, value: Any, arrays: Sequence[Tracer]) -> Tracer:
    if isinstance(value, Tracer) and value.trace is trace and not value.node.uniform:
        return value.astype(trace.library.promote([value])) if value.is_weak else value
    if not isinstance(value, Tracer | int | float | complex | np.generic) and not hasattr(value, "shape"):
        raise TypeError(
            f"a fused function must return an array or a tuple of arrays, not {type(value).__name__}"
        )
    # A result that no array affects fills the shape of the arguments.
    tracer = as_tracer(trace, value)
    tracer = tracer.astype(trace.library.promote([tracer]))
    return tracer.like(spread(tracer.node, *(array.node for array in arrays)))
