"""PyTorch tensors."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import array_api_compat.torch as xp
import numpy as np
import torch

from xact.backends.loops import Layout
from xact.dispatch.function import Function, Traced
from xact.dispatch.host import check_distinct_elements
from xact.dispatch.libraries import torch_cuda, torch_host
from xact.dispatch.libraries.base import Library, Typed, checked_ids
from xact.dispatch.libraries.torch_autograd import differentiably
from xact.dispatch.libraries.torch_tensors import (
    DTYPES,
    NATIVES,
    has_memory,
    is_ordinary,
    is_transformed,
    is_watched,
    result_class,
)


class Torch(Library):
    name = "torch"
    xp = xp
    array_types = torch.Tensor
    functions: Mapping[str, Callable[..., Any]] = {
        "erf": torch.erf,
        "erfc": torch.erfc,
        "broadcast_to": lambda x, shape: x.expand(shape),  # which autograd's `is_grads_batched` can batch
    }
    has_wide_unsigned = False

    def to_dtype(self, native: Any) -> np.dtype:
        if native not in DTYPES:
            raise TypeError(f"{native} is not a dtype that xact computes with")
        return DTYPES[native]

    def to_native(self, dtype: np.dtype) -> Any:
        return NATIVES[dtype]

    def default_float(self) -> np.dtype:
        return DTYPES[torch.get_default_dtype()]

    def promote_arrays(self, operands: Sequence[Typed]) -> np.dtype:
        """A 0-d tensor changes the type of the others only by being of a higher kind."""
        try:
            groups = [
                torch.empty((1,) * ndim, dtype=functools.reduce(xp.result_type, natives), device="meta")
                for ndim in (1, 0)
                if (natives := [NATIVES[o.dtype] for o in operands if min(o.ndim, 1) == ndim])
            ]
            native = torch.result_type(groups[0], groups[-1])
        except RuntimeError as error:
            raise TypeError(str(error)) from None
        return DTYPES[torch.complex64 if native == torch.complex32 else native]

    def device_of(self, arrays: Sequence[Any]) -> Any:
        """A 0-d CPU tensor may stand beside tensors on any device, as it may in torch."""
        return super().device_of([array for array in arrays if array.ndim or not array.is_cpu] or arrays)

    def check_writable(self, target: Any) -> None:
        _check_dense(target)
        base = target if target._base is None else target._base
        if target.requires_grad and (target.is_leaf or base.is_leaf) and torch.is_grad_enabled():
            raise RuntimeError(
                "a leaf tensor that requires grad, or a view of one, cannot be written to; "
                "drop out= or inplace=, or use torch.no_grad()"
            )
        if target.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError("an inference tensor cannot be written to outside torch.inference_mode()")
        if has_memory(target):
            check_distinct_elements(Layout(tuple(target.shape), target.stride(), 1))

    def share_memory(self, a: Any, b: Any) -> bool:
        if not (has_memory(a) and has_memory(b)):
            return a is b
        return np.shares_memory(torch_host.view_of(a), torch_host.view_of(b))

    def write(self, target: Any, value: Any) -> None:
        target.copy_(value)

    def call(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        if is_ordinary():
            result = torch_cuda.repeat(function, args, out)  # CPU tensors have had the function's shortcut
            if result is not None:
                return result
        args = self.with_plain_parameters(args)
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
        targets = out if isinstance(out, tuple) else () if out is None else (out,)
        records = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (*tensors, *targets))
        if not (records or is_transformed()):
            return self._run_checked(function, args, out)
        if out is None:
            return differentiably(self._forward, function, args)

        program = function.traced(self, args).program
        outs = self.checked_outs(program, args, out)
        # The gradient needs the inputs as they were before the write.
        args = [arg.clone() if any(_may_alias(arg, target) for target in outs) else arg for arg in args]
        results = differentiably(self._forward, function, args)
        return self.deliver(program, results if program.is_tuple else [results], outs)

    def _forward(self, function: Function, args: Sequence[Any]) -> Any:
        result = None if is_watched() else _repeat(function, args)
        return self._run_checked(function, args, None) if result is None else result

    def _run_checked(self, function: Function, args: Sequence[Any], out: Any) -> Any:
        """Check and run a call that autograd need not see."""
        tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
        for tensor in tensors:
            _check_dense(tensor)
        if torch.jit.is_tracing():
            raise RuntimeError("torch.jit.trace is not supported; use torch.compile or torch.export")
        traced = function.traced(self, args)
        program = traced.program
        outs = self.checked_outs(program, args, out)
        device = self.device_of(tensors)
        if out is not None:
            super().device_of([next(tensor for tensor in tensors if tensor.device == device), *outs])
        args = [arg.to(device) if isinstance(arg, torch.Tensor) else arg for arg in args]
        if not program.has_kernel or is_watched() or not all(map(has_memory, tensors)):
            return self.deliver(program, self.evaluate(program, args), outs)

        writes_directly = out is not None and all(
            has_memory(target) and target.dtype == NATIVES[dtype] and not target.is_neg()
            for target, dtype in zip(outs, program.dtypes, strict=True)
        )
        targets = outs if writes_directly else [None] * len(outs)
        results = self._run_kernel(function, traced, args, targets, device)
        if results is None:
            return self.deliver(program, self.evaluate(program, args), outs)
        if writes_directly:
            torch.autograd.graph.increment_version(outs)
            return self.deliver(program, outs, [None] * len(outs))
        for subclass in {result_class(tensor) for tensor in tensors} - {torch.Tensor}:
            results = [result.as_subclass(subclass) for result in results]
        return self.deliver(program, results, outs)

    def _run_kernel(
        self, function: Function, traced: Traced, args: Sequence[Any], outs: Sequence[Any], device: Any
    ) -> list[Any] | None:
        """The results, or None if there are no kernels for `device`.

        Every tensor has memory there. `outs` is all None, or all of the results' dtypes.
        """
        args = [arg.resolve_neg() if isinstance(arg, torch.Tensor) else arg for arg in args]
        if device.type == "cpu":
            return torch_host.run(function, traced, args, outs)
        return torch_cuda.run(function, traced, args, outs, device) if device.type == "cuda" else None

    # What xact.nn needs

    def readable(self, array: Any) -> Any:
        return array.detach().cpu().resolve_conj().resolve_neg()

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()

    def new_parameter(self, array: Any, dtype: np.dtype, replaced: Any) -> Any:
        fresh = array.detach().to(NATIVES[dtype], copy=True, memory_format=torch.contiguous_format)
        if isinstance(replaced, torch.nn.Parameter):
            return torch.nn.Parameter(fresh, replaced.requires_grad)
        return fresh.requires_grad_(self.owns(replaced) and replaced.requires_grad)

    def uniform(self, like: Any, dtype: np.dtype, rng: Any) -> Any:
        self.check_rng(rng, torch.Generator, "a torch.Generator")
        generator = torch.Generator(like.device).manual_seed(rng) if isinstance(rng, int) else rng
        options = {} if generator is None else {"generator": generator}
        return torch.rand(like.shape, dtype=NATIVES[dtype], device=like.device, **options)

    def linear(self, x: Any, weight: Any, bias: Any = None) -> Any:
        return torch.nn.functional.linear(x, weight, bias)

    def values_at_hand(self, array: Any) -> np.ndarray | None:
        return torch_host.view_of(array) if array.is_cpu and has_memory(array) and not is_watched() else None

    def take_rows(self, table: Any, ids: Any) -> Any:
        """torch checks the ids itself, also where their values cannot be read, as under vmap."""
        try:
            return torch.nn.functional.embedding(ids.long(), table)
        except IndexError:
            checked_ids(ids.long(), len(table), xp)
            raise

    def sum_rows(self, rows: Any, ids: Any, n_rows: int) -> Any:
        return rows.new_zeros((n_rows, rows.shape[1])).index_add_(0, ids.long(), rows)


def _repeat(function: Function, args: Sequence[Any]) -> Any:
    result = torch_host.repeat(function, args, None, is_checked=True)
    return torch_cuda.repeat(function, args, None) if result is None else result


def _check_dense(tensor: torch.Tensor) -> None:
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError("expected a dense tensor, not a sparse or nested one")


def _may_alias(arg: Any, target: torch.Tensor) -> bool:
    if not isinstance(arg, torch.Tensor):
        return False
    if not (has_memory(arg) and has_memory(target)):
        return True
    return arg.untyped_storage().data_ptr() == target.untyped_storage().data_ptr()


LIBRARY = Torch()
