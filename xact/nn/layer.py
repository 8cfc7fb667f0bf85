"""The base of all Layers."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from reprlib import recursive_repr
from typing import Any, Self

import numpy as np

from xact.dispatch.libraries import library_for, library_of
from xact.dispatch.namespaces import native, numpy_namespace
from xact.dtypes import kind
from xact.nn import tree
from xact.nn.state import converted, dtype_of, matched, parameters_of
from xact.typing import DType

__all__ = ["Layer", "functional_call"]

Gradients = dict[str, Any]
Pullback = Callable[[Any], tuple[Any, Gradients]]
"""From the gradient of a Layer's output to those of its input and, by name, of its parameters."""


class Layer(tree.Branch):
    """A function with parameters. Subclass it and write `forward`.

    Arrays and Layers assigned as attributes, also inside lists, tuples and dicts, are its parameters and
    children. Those under a name that starts with an underscore follow `to`, `train` and `eval`, but are not
    listed or saved. A subclass need not call `super().__init__()`.
    """

    name: str | None = None
    training: bool = True

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # An inherited vjp would silently give the gradient of the parent's forward.
        if "forward" in vars(cls) and "vjp" not in vars(cls):
            cls.vjp = Layer.vjp  # type: ignore[method-assign]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if keywords or len(args) != 1:
            return self.forward(*args, **keywords)
        return self.forward(args[0])  # faster than unpacking

    def forward(self, *args: Any, **keywords: Any) -> Any:
        """What calling the Layer computes."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def vjp(self, *args: Any, **keywords: Any) -> tuple[Any, Pullback]:
        """The output and a function `pullback(dy) -> (dx, {parameter name: gradient})`. Never in place."""
        raise NotImplementedError(
            f"{type(self).__name__} has no vjp method; write one from its children's, "
            "or differentiate nn.functional_call with torch or JAX"
        )

    def merge_gradients(self, parts: Iterable[tuple["Layer", Gradients]]) -> Gradients:
        """Pairs of a Layer below this one and its gradients, as one dict under this Layer's names.

        The gradients of a tied parameter, or of a Layer that was used twice, are summed.
        """
        totals: dict[int, Any] = {}
        for layer, gradients in parts:
            arrays = dict(layer.named_parameters()) if gradients else {}
            for name, gradient in gradients.items():
                key = id(arrays[name])
                totals[key] = totals[key] + gradient if key in totals else gradient
        return {name: totals[id(array)] for name, array in self.named_parameters() if id(array) in totals}

    # Printing

    def extra_repr(self) -> str:
        """The settings that `repr` shows between the brackets."""
        return "" if self.name is None else f"name={self.name}"

    def _shown(self) -> Iterable[tuple[str, object]]:
        return self.named_children()

    @recursive_repr()
    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        children = [f"({name}): {child!r}" for name, child in self._shown()]
        if not children and len(lines) < 2:
            return f"{type(self).__name__}({''.join(lines)})"
        body = textwrap.indent("\n".join([*lines, *children]), "  ")
        return f"{type(self).__name__}(\n{body}\n)"

    # Children

    def named_children(self) -> Iterator[tuple[str, "Layer"]]:
        """The Layers that this one holds directly."""
        return ((name, member) for name, member in tree.members(self) if isinstance(member, Layer))

    def children(self) -> Iterator["Layer"]:
        """`named_children` without the names."""
        return (child for _, child in self.named_children())

    def train(self, mode: bool = True) -> Self:
        """Set `training` on this Layer and all below it."""
        if not isinstance(mode, bool):
            raise TypeError(f"train: mode must be True or False, not {mode!r}")
        for layer in tree.branches(self):
            layer.training = mode
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    # Parameters

    def named_parameters(self) -> Iterator[tuple[str, Any]]:
        """Each parameter with its dotted name. A tied one comes once, under its first name."""
        return ((names[0], array) for array, names in parameters_of(self))

    def parameters(self) -> Iterator[Any]:
        """`named_parameters` without the names."""
        return (array for _, array in self.named_parameters())

    def state_dict(self) -> dict[str, Any]:
        """The parameters by name, for saving. Only those that are not contiguous are copied."""
        return {name: library_of([array]).contiguous(array) for name, array in self.named_parameters()}

    def load_state_dict(self, state: Mapping[str, Any], *, assign: bool = False) -> Self:
        """Replace every parameter, or raise a ValueError that names each faulty key and replace none.

        The values are copied into each parameter's library, device and dtype. With `assign=True` the
        given arrays themselves become the parameters. A tied parameter may be given under any of its names.
        """
        pairs = matched("load_state_dict", self, state, complete=True)
        replacements = {
            id(old): new if assign and tree.is_array(new) else converted(new, old, dtype_of(old), old)
            for old, new in pairs
        }
        tree.replace(self, replacements)
        return self

    def to(self, like: Any = None, *, dtype: DType = None) -> Self:
        """Move the Layer's arrays to the library and device of `like`, and its floating ones to `dtype`.

        `dtype` defaults to that of `like`, if that is real floating-point. Changes the Layer and returns it.
        """
        if like is None and dtype is None:
            raise TypeError("to: give like=array or dtype=")
        if like is not None and library_for(like) is None:
            raise TypeError(f"to: like must be an array, not {like!r}; give a dtype as dtype=")
        if dtype is not None:
            dtype = np.dtype(native(numpy_namespace(), dtype))
            if kind(dtype) != "f":
                raise TypeError(f"to: dtype must be real floating-point, not {dtype}")
        elif kind(dtype_of(like)) == "f":
            dtype = dtype_of(like)

        def moved(array: Any) -> Any:
            old: np.dtype = dtype_of(array)
            new = dtype if dtype is not None and kind(old) == "f" else old
            return converted(array, array if like is None else like, new, array)

        arrays = {
            id(value): value for _, value in tree.descendants(self, private=True) if tree.is_array(value)
        }
        tree.replace(self, {key: moved(array) for key, array in arrays.items()})
        return self


def functional_call(layer: Layer, params: Mapping[str, Any], /, *args: Any, **keywords: Any) -> Any:
    """Call `layer` with the arrays in `params` standing for the parameters of those names.

    The call runs on a shallow copy, so `layer` never changes, other threads may use it meanwhile, and
    torch or JAX can differentiate with respect to `params`. Parameters left out keep their values.
    """
    if not isinstance(layer, Layer):
        raise TypeError(f"functional_call: expected a Layer, not {type(layer).__name__}")
    pairs = matched("functional_call", layer, params, complete=False)
    return tree.replaced(layer, {id(old): new for old, new in pairs})(*args, **keywords)
