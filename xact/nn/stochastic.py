"""The Layers that draw random numbers while they train."""

from typing import Any

from xact.nn import functional as F
from xact.nn.functional import checks
from xact.nn.functional.stream import Stream
from xact.nn.layer import Pullback
from xact.nn.settings import Builtin, layer_of

__all__ = ["Dropout", "RReLU"]


class Stochastic(Builtin):
    # Private, so that a JAX key is no parameter; an object, so that functional_call's copies share the count.
    _stream: Stream

    @property
    def rng(self) -> Any:
        """None, a seed, or a generator or key of the input's library. Assigning one restarts the masks."""
        return self._stream.rng

    @rng.setter
    def rng(self, rng: Any) -> None:
        self._stream = Stream(checks.seed_or_generator(type(self).__name__, rng))

    def forward(self, x: Any, rng: Any = None) -> Any:
        """An `rng` given here serves this call in place of the Layer's."""
        return type(self)._function(x, inplace=vars(self)["inplace"], **self._params(), **self._mode(rng))

    def vjp(self, x: Any, rng: Any = None) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (dx, {})`, which uses the same random numbers."""
        return self._vjp(x, **self._mode(rng))

    def _mode(self, rng: Any) -> dict[str, Any]:
        return {"training": self.training, "rng": self._stream if rng is None else rng}

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        stream = state.pop("_stream")
        return {**state, "rng": stream.rng, "draws": stream.draws}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        self._stream = Stream(state.pop("rng"), state.pop("draws"))
        vars(self).update(state)


@layer_of(F.dropout)
class Dropout(Stochastic):
    """While training, zero each value with probability `p` and scale the others by 1 / (1 - p).

    With a seed or key as `rng`, each call has a new mask, and the sequence of masks is reproducible.
    """

    p: float
    inplace: bool

    def __init__(
        self, p: float = 0.5, inplace: bool = False, *, rng: Any = None, name: str | None = None
    ) -> None:
        self.p, self.inplace, self.rng, self.name = p, inplace, rng, name
        checks.probability("Dropout", p)


@layer_of(F.rrelu)
class RReLU(Stochastic):
    """`LeakyReLU` with slopes drawn from [lower, upper] while training, and their mean otherwise."""

    lower: float
    upper: float
    inplace: bool

    def __init__(
        self,
        lower: float = 1 / 8,
        upper: float = 1 / 3,
        inplace: bool = False,
        *,
        rng: Any = None,
        name: str | None = None,
    ) -> None:
        self.lower, self.upper, self.inplace, self.rng, self.name = lower, upper, inplace, rng, name
        checks.slope_range("RReLU", lower, upper)
