"""The Layers that have parameters. These start as NumPy float32 arrays; `to` moves them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from xact.api.transforms import vjp
from xact.nn import functional as F
from xact.nn.functional import checks
from xact.nn.layer import Gradients, Pullback
from xact.nn.settings import Builtin, check_by_tracing, layer_of

__all__ = ["Embedding", "LayerNorm", "Linear", "PReLU", "RMSNorm"]


class Parametric(Builtin):
    weight: Any

    def _named(self, y: Any, inner: Callable[[Any], Sequence[Any]], *names: str) -> tuple[Any, Pullback]:
        """`inner` gives the gradients of the input and of those parameters in `names` that are set."""
        present = [name for name in names if getattr(self, name) is not None]

        def pullback(dy: Any) -> tuple[Any, Gradients]:
            dx, *gradients = inner(dy)
            return dx, dict(zip(present, gradients, strict=True))

        return y, pullback

    def _check_sizes(self, *names: str) -> None:
        for name in names:
            checks.integer(type(self).__name__, name, getattr(self, name), least=0)

    def _generator(self, rng: Any) -> np.random.Generator:
        return np.random.default_rng(checks.seed_or_generator(type(self).__name__, rng))


@layer_of(F.linear)
class Linear(Parametric):
    """x @ weight.T + bias. `weight` has the shape (out_features, in_features).

    Both start uniform within 1 / sqrt(in_features) of 0, drawn from `rng`, a seed or a NumPy generator.
    """

    in_features: int
    out_features: int

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        rng: Any = None,
        name: str | None = None,
    ) -> None:
        self.in_features, self.out_features, self.name = in_features, out_features, name
        self._check_sizes("in_features", "out_features")
        generator, bound = self._generator(rng), 1 / math.sqrt(in_features) if in_features else 0.0

        def initial(*shape: int) -> np.ndarray:
            values = generator.random(shape, np.float32)
            values *= 2 * bound
            values -= bound
            return values

        self.weight = initial(out_features, in_features)
        self.bias: Any = initial(out_features) if checks.flag("Linear", "bias", bias) else None

    def forward(self, x: Any) -> Any:
        return F.linear(x, self.weight, self.bias)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        return self._named(*vjp(F.linear, x, self.weight, self.bias), "weight", "bias")

    def _shown_settings(self) -> dict[str, Any]:
        return super()._shown_settings() | ({"bias": False} if self.bias is None else {})


@layer_of(F.embedding)
class Embedding(Parametric):
    """The row of `weight` for each integer id. It starts standard normal, drawn from `rng` as in `Linear`."""

    num_embeddings: int
    embedding_dim: int

    def __init__(
        self, num_embeddings: int, embedding_dim: int, *, rng: Any = None, name: str | None = None
    ) -> None:
        self.num_embeddings, self.embedding_dim, self.name = num_embeddings, embedding_dim, name
        self._check_sizes("num_embeddings", "embedding_dim")
        self.weight = self._generator(rng).standard_normal((num_embeddings, embedding_dim), np.float32)

    def forward(self, ids: Any) -> Any:
        return F.embedding(ids, self.weight)

    def vjp(self, ids: Any) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (None, {"weight": gradient})`."""
        return self._named(*vjp(F.embedding, ids, self.weight), "weight")


@layer_of(F.prelu)
class PReLU(Parametric):
    """x if x > 0, else weight * x, with one learnt slope, or one for each channel along `axis`."""

    num_parameters: int
    axis: int
    inplace: bool

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        *,
        axis: int = 1,
        inplace: bool = False,
        name: str | None = None,
    ) -> None:
        self.num_parameters, self.axis, self.inplace, self.name = num_parameters, axis, inplace, name
        checks.integer("PReLU", "num_parameters", num_parameters, least=1)
        self.weight = np.full(num_parameters, checks.real("PReLU", "init", init), np.float32)

    def forward(self, x: Any) -> Any:
        return F.prelu(x, self.weight, self.axis, self.inplace)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        return self._named(*vjp(F.prelu, x, self.weight, axis=self.axis), "weight")


@layer_of(F.layer_norm)
class LayerNorm(Parametric):
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axes, which are `normalized_shape`."""

    normalized_shape: tuple[int, ...]
    eps: float

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        name: str | None = None,
    ) -> None:
        self.normalized_shape, self.eps, self.name = normalized_shape, eps, name  # type: ignore[assignment]
        shape = self.normalized_shape
        check_by_tracing(self, lambda x: F.layer_norm(x, shape, eps=self.eps), shape)
        has_weight = checks.flag("LayerNorm", "elementwise_affine", elementwise_affine)
        has_bias = checks.flag("LayerNorm", "bias", bias) and has_weight
        self.weight = np.ones(shape, np.float32) if has_weight else None
        self.bias: Any = np.zeros(shape, np.float32) if has_bias else None

    def forward(self, x: Any) -> Any:
        return F.layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        found = vjp(F.layer_norm, x, self.normalized_shape, self.weight, self.bias, self.eps)
        return self._named(*found, "weight", "bias")


@layer_of(F.rms_norm)
class RMSNorm(Parametric):
    """x / sqrt(mean(x**2) + eps) * weight, over the last axes, which are `normalized_shape`."""

    normalized_shape: tuple[int, ...]
    eps: float

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-6,
        elementwise_affine: bool = True,
        *,
        name: str | None = None,
    ) -> None:
        self.normalized_shape, self.eps, self.name = normalized_shape, eps, name  # type: ignore[assignment]
        shape = self.normalized_shape
        check_by_tracing(self, lambda x: F.rms_norm(x, shape, eps=self.eps), shape)
        has_weight = checks.flag("RMSNorm", "elementwise_affine", elementwise_affine)
        self.weight = np.ones(shape, np.float32) if has_weight else None

    def forward(self, x: Any) -> Any:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        return self._named(*vjp(F.rms_norm, x, self.normalized_shape, self.weight, self.eps), "weight")
