"""Layers that hold a list of Layers, which are named "0", "1" and so on."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from xact.api.transforms import vjp
from xact.nn.layer import Gradients, Layer, Pullback

__all__ = ["LayerList", "Sequential"]

Step = Callable[..., Any]


class LayerList(Layer):
    """A list of Layers, for a `forward` to loop over. A slice shares its Layers with the whole."""

    _unnamed = "layers"

    def __init__(self, layers: Iterable[Step] = (), *, name: str | None = None) -> None:
        super().__init__(name)
        self.layers = self._checked(layers)

    def _checked(self, layers: Iterable[Step]) -> list[Step]:
        found = list(layers)
        for layer in found:
            if isinstance(layer, type):
                raise TypeError(
                    f"{type(self).__name__}: got the class {layer.__name__}; call it to make a Layer"
                )
            if not callable(layer):
                raise TypeError(
                    f"{type(self).__name__}: expected a Layer or a function, not {type(layer).__name__}"
                )
        return found

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self.layers[index]
        part = (
            Sequential(*self.layers[index]) if isinstance(self, Sequential) else LayerList(self.layers[index])
        )
        part.training = self.training
        return part

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            self.layers[index] = self._checked(value)
        else:
            (self.layers[index],) = self._checked([value])

    def __delitem__(self, index: int | slice) -> None:
        del self.layers[index]

    def append(self, layer: Step) -> Self:
        """Add a Layer at the end."""
        return self.extend([layer])

    def extend(self, layers: Iterable[Step]) -> Self:
        """Add Layers at the end."""
        self.layers += self._checked(layers)
        return self

    def insert(self, index: int, layer: Step) -> Self:
        """Add a Layer before the one at `index`."""
        self[index:index] = [layer]
        return self

    def _shown(self) -> Iterable[tuple[str, object]]:
        items = {str(at): layer for at, layer in enumerate(self.layers)}
        return (items | dict(self.named_children())).items()


class Sequential(LayerList):
    """Layers applied one after the other. Functions of one array, such as `F.relu`, may stand among them."""

    def __init__(self, *layers: Step, name: str | None = None) -> None:
        super().__init__(layers, name=name)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (dx, {parameter name: gradient})`."""
        steps: list[tuple[Step, Callable[[Any], Any]]] = []
        for layer in self.layers:
            x, inner = layer.vjp(x) if isinstance(layer, Layer) else vjp(layer, x)
            steps.append((layer, inner))

        def pullback(dy: Any) -> tuple[Any, Gradients]:
            parts = []
            for layer, inner in reversed(steps):
                dy, *gradients = inner(dy)
                if isinstance(layer, Layer):
                    parts.append((layer, gradients[0]))
            return dy, self.merge_gradients(parts)

        return x, pullback
