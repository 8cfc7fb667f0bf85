"""The route of arrays in GPU memory to the CUDA kernels."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from xact.backends.lock import compiling
from xact.backends.loops import Layout
from xact.backends.operands import share_a_loop
from xact.dispatch.function import Function, Traced, is_static
from xact.dispatch.tracer import number_type
from xact.graph.program import Program

if TYPE_CHECKING:
    from xact.backends.cuda.plan import Plan

MAX_PLANS = 512
_NO_TARGET = (None,)


class GpuRoute(abc.ABC):
    """One library's way to the kernels. Devices are ordinals, and streams are the driver's handles."""

    array_types: type

    @abc.abstractmethod
    def address(self, array: Any) -> int: ...

    @abc.abstractmethod
    def layout(self, array: Any) -> Layout: ...

    @abc.abstractmethod
    def describe(self, array: Any) -> Hashable:
        """Equal only for arrays of one shape, strides, dtype, device and address modulo 16."""

    @abc.abstractmethod
    def stream(self, device: int) -> int: ...

    @abc.abstractmethod
    def allocator(self, layout: Layout, dtype: np.dtype, device: int) -> Callable[[], Any]: ...

    @abc.abstractmethod
    def write(self, target: Any, value: Any) -> None: ...

    def dtype_rules(self) -> Hashable:
        """Whatever beside the arguments decides a call's dtypes."""
        return None

    def repeat(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        """The result of a call like one that `run` has seen, or None."""
        known = function.routes.get(self)
        # Several targets are checked against each other on every call.
        found = known and type(out) is not tuple and known.get(self._kind_of_call(function, args, out))
        if not found:
            return None
        plan, checks, is_tuple = found
        for check in checks:
            check(args)
        results = plan.run(args, (out,))
        if results is None:
            return None
        return tuple(results) if is_tuple else results[0]

    def run(
        self, function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any], device: int
    ) -> list[Any]:
        """Run a checked call. `outs` is all None, or all of the results' dtypes."""
        program, trace = traced
        if len(outs) > 1 and not share_a_loop(program, [getattr(arg, "shape", ()) for arg in args]):
            parts = (self._plan(function, part, args, _NO_TARGET, device) for part in program.parts)
            return self._through_fresh_arrays(list(parts), args, outs)

        plan = self._plan(function, program, args, outs, device)
        results = plan.run(args, outs)
        if results is None:
            fresh = self._plan(function, program, args, [None] * len(outs), device)
            return self._through_fresh_arrays([fresh], args, outs)

        by_value = function.static | trace.checked_values
        reads_an_array = any(
            isinstance(arg, self.array_types) and by_value >> at & 1 for at, arg in enumerate(args)
        )
        if not reads_an_array and (outs[0] is None or len(outs) == 1):
            # The kind of call settles the checks of shapes, but not those of numbers.
            has_integers = any(
                type(arg) is int and not function.static >> at & 1 for at, arg in enumerate(args)
            )
            checks = trace.checks if trace.checked_values or has_integers else ()
            kind = self._kind_of_call(function, args, outs[0])
            self._remember(function, kind, (plan, checks, program.is_tuple))
        return list(results)

    def _through_fresh_arrays(
        self, plans: Sequence["Plan"], args: Sequence[Any], outs: Sequence[Any]
    ) -> list[Any]:
        """All results first, as one may read what another would overwrite."""
        results = [result for plan in plans for result in plan.run(args, _NO_TARGET) or ()]
        if outs[0] is None:
            return results
        for target, result in zip(outs, results, strict=True):
            self.write(target, result)
        return list(outs)

    def _plan(
        self, function: Function, program: Program, args: Sequence[Any], outs: Sequence[Any], device: int
    ) -> "Plan":
        arrays = [*(args[node.attr] for node in program.inputs if node.op == "array"), *outs]
        key = program, *(None if array is None else self.describe(array) for array in arrays)
        plan = function.routes.get(self, {}).get(key)
        if plan is None:
            with compiling():
                from xact.backends.cuda.plan import Plan  # imports Numba and the driver's bindings

            plan = Plan(program, self, device, args, outs)
            self._remember(function, key, plan)
        return plan

    def _remember(self, function: Function, key: Hashable, value: Any) -> None:
        known = function.routes.setdefault(self, {})
        if len(known) >= MAX_PLANS:
            known.clear()
        if key is not None:
            known[key] = value

    def _kind_of_call(self, function: Function, args: Sequence[Any], out: Any) -> Hashable:
        """None for a call with arguments that have no short description."""
        key = [self.dtype_rules()]
        for arg in args:
            if isinstance(arg, self.array_types):
                key.append(self.describe(arg))
            elif type(arg) is float:
                key.append(0.0)
            elif type(arg) is int:
                key.append((int, arg if function.static >> len(key) - 1 & 1 else number_type(arg).char))
            elif is_static(arg):
                key.append(repr(arg))
            else:
                return None
        key.append(None if out is None else self.describe(out))
        return tuple(key)
