"""The Layers without parameters that work along an axis: softmax, the gates, maxout and the loss."""

from typing import Any

from xact.nn import functional as F
from xact.nn.functional import checks
from xact.nn.layer import Pullback
from xact.nn.settings import Builtin, Unary, check_by_tracing, layer_of

__all__ = ["GEGLU", "GLU", "CrossEntropyLoss", "LogSoftmax", "Maxout", "Softmax", "Softmin", "SwiGLU"]


class Distribution(Builtin):
    def forward(self, x: Any, where: Any = None) -> Any:
        """Entries where `where` is False take no part."""
        return type(self)._function(x, self.axis, where)  # type: ignore[attr-defined]

    def vjp(self, x: Any, where: Any = None) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (dx, {})`."""
        return self._vjp(x, where=where)


@layer_of(F.softmax)
class Softmax(Distribution):
    """exp(x) / sum(exp(x)) along `axis`."""

    axis: int = -1


@layer_of(F.log_softmax)
class LogSoftmax(Distribution):
    """log(softmax(x)) along `axis`."""

    axis: int = -1


@layer_of(F.softmin)
class Softmin(Distribution):
    """softmax(-x) along `axis`."""

    axis: int = -1


@layer_of(F.glu)
class GLU(Unary):
    """a * sigmoid(b), where a and b are the halves of x along `axis`."""

    axis: int = -1


class Gate(Builtin):
    def __post_init__(self) -> None:
        check_by_tracing(self, lambda x: type(self)._function(x, x, **self._params()))

    def forward(self, x: Any, y: Any = None) -> Any:
        return type(self)._function(x, y, **self._params())

    def vjp(self, x: Any, y: Any = None) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (dx, {})`. If `y` is given, `dx` is the pair for `x` and `y`."""
        return self._vjp(x) if y is None else self._vjp(x, y)


@layer_of(F.swiglu)
class SwiGLU(Gate):
    """silu(x) * y, or that of the halves of x's last axis."""


@layer_of(F.geglu)
class GEGLU(Gate):
    """gelu(x) * y, or that of the halves of x's last axis."""

    approximate: bool | str = False


@layer_of(F.maxout)
class Maxout(Unary):
    """The largest of each `groups` neighbouring channels along `axis`."""

    groups: int
    axis: int = 1

    def __post_init__(self) -> None:
        checks.integer("Maxout", "groups", self.groups, least=1)


@layer_of(F.cross_entropy)
class CrossEntropyLoss(Builtin):
    """The cross entropy of logits, whose last axis holds the classes, and labels."""

    reduction: str = "mean"

    def __post_init__(self) -> None:
        if self.reduction not in ("mean", "sum", "none"):
            raise ValueError(
                f"CrossEntropyLoss: reduction must be 'mean', 'sum' or 'none', not {self.reduction!r}"
            )

    def forward(self, logits: Any, labels: Any) -> Any:
        return F.cross_entropy(logits, labels, reduction=self.reduction)

    def vjp(self, logits: Any, labels: Any) -> tuple[Any, Pullback]:
        """The loss, and `pullback(dloss) -> (dlogits, {})`."""
        loss, pullback = self._vjp(logits, labels)
        return loss, lambda dloss: (pullback(dloss)[0][0], {})
