"""torch's autograd, on our derivatives. Gradients are xact calls too, so they differentiate again."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from xact.dispatch.backward import backward_of, pullback
from xact.dispatch.function import Function
from xact.dispatch.libraries import library_of
from xact.dispatch.libraries.torch_tensors import is_transformed

Run = Callable[[Function, Sequence[Any]], Any]


class _Call:
    """A call without its tensors, which autograd keeps."""

    def __init__(self, run: Run, function: Function, args: Sequence[Any]) -> None:
        self.run, self.function = run, function
        self.positions = [at for at, arg in enumerate(args) if isinstance(arg, torch.Tensor)]
        self._others = [None if isinstance(arg, torch.Tensor) else arg for arg in args]

    def args(self, tensors: Sequence[torch.Tensor]) -> list[Any]:
        args = list(self._others)
        for at, tensor in zip(self.positions, tensors, strict=True):
            args[at] = tensor
        return args


class Xact(torch.autograd.Function):
    """This form of `forward` is much the faster to call, but `torch.func` needs the other."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: torch.Tensor) -> Any:
        _save(ctx, call, tensors)
        return call.run(call.function, call.args(tensors))

    @staticmethod
    def backward(ctx: Any, *dys: torch.Tensor | None) -> tuple[Any, ...]:
        call, needs = ctx.call, ctx.needs_input_grad[1:]
        if all(dy is None for dy in dys):
            return (None,) * len(ctx.needs_input_grad)
        wanted = [at for at, is_needed in zip(call.positions, needs, strict=True) if is_needed]
        found = iter(pullback(call.function, call.args(ctx.saved_tensors), wanted, dys))
        return None, *(next(found) if is_needed else None for is_needed in needs)


class XactTransformable(Xact):
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *tensors: torch.Tensor) -> Any:  # type: ignore[override]
        return call.run(call.function, call.args(tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _save(ctx, inputs[0], inputs[1:])
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor | None) -> Any:
        """The pullback is linear in the cotangent, so its own pullback is the forward derivative."""
        call, args = ctx.call, ctx.call.args(ctx.saved_tensors)
        moving = {at: t for at, t in zip(call.positions, tangents, strict=True) if t is not None}
        library = library_of(args)
        program = call.function.traced(library, args).program
        shapes = [getattr(arg, "shape", ()) for arg in args]
        found = []
        for at, (kept, shape) in enumerate(
            zip(program.kept_shapes(shapes), program.result_shapes(shapes), strict=True)
        ):
            dy = torch.zeros(
                kept, dtype=library.to_native(program.dtypes[at]), device=ctx.saved_tensors[0].device
            )
            if dy.is_floating_point() or dy.is_complex():
                linear = backward_of(call.function, tuple(moving), (at,)).function
                found.append(pullback(linear, [*args, dy], [len(args)], [*moving.values()])[0].reshape(shape))
            else:
                found.append(None)
        return tuple(found) if program.is_tuple else found[0]


def _save(ctx: Any, call: _Call, tensors: Sequence[torch.Tensor]) -> None:
    ctx.call = call
    ctx.save_for_backward(*tensors)
    ctx.set_materialize_grads(False)


def differentiably(run: Run, function: Function, args: Sequence[Any]) -> Any:
    """`run(function, args)` as one node of torch's graph."""
    call = _Call(run, function, args)
    node = XactTransformable if is_transformed() else Xact
    return node.apply(call, *[args[at] for at in call.positions])
