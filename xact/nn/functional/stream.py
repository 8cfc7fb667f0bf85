"""Uniform noise from an `rng=` argument."""

import threading
from typing import Any

from xact.dispatch.function import named
from xact.dtypes import compute_type
from xact.nn.functional import checks


class Stream:
    """A Layer's `rng`, with a count of its uses, so that a seed or key gives new noise on each call."""

    _lock = threading.Lock()

    def __init__(self, rng: Any, draws: int = 0) -> None:
        self.rng, self.draws = rng, draws

    def draw(self) -> int:
        """A number that no earlier call returned."""
        with self._lock:
            self.draws += 1
            return self.draws


def noise_like(caller: str, x: Any, rng: Any) -> Any:
    """Uniform in [0, 1), with the library, device, shape and compute type of `x`."""
    library = checks.library_holding(caller, x)
    dtype = compute_type(checks.float_type(caller, library, x))
    rng = checks.seed_or_generator(caller, rng)
    try:
        if isinstance(rng, Stream):
            rng = None if rng.rng is None else library.advanced(rng.rng, rng.draw)
        return library.uniform(x, dtype, rng)
    except (TypeError, ValueError) as error:
        raise named(caller, error) from None
