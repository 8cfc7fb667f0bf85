"""What a namespace supports."""

from typing import Any

from xact.api.standard.constants import DTYPES
from xact.dispatch.namespaces import numpy_namespace
from xact.typing import Device, DType

__all__ = ["__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = "2025.12"


class Info:
    """The answers for NumPy, xact's default library, in xact's dtypes. `namespace(x)` has the others'."""

    def __init__(self) -> None:
        self._numpy = numpy_namespace().xp.__array_namespace_info__()

    def capabilities(self) -> dict[str, Any]:
        """Whether there are boolean indexing and data-dependent shapes, and the most axes of an array."""
        return self._numpy.capabilities()

    def default_device(self) -> Device:
        """Where new arrays go."""
        return self._numpy.default_device()

    def devices(self) -> tuple[Device, ...]:
        """Every device."""
        return tuple(self._numpy.devices())

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        """The dtypes for "real floating", "complex floating", "integral" and "indexing"."""
        return {kind: DTYPES[dtype.name] for kind, dtype in self._numpy.default_dtypes(device=device).items()}

    def dtypes(self, *, device: Device = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The standard's dtypes by name: all, or those of a kind that `isdtype` knows."""
        return {name: DTYPES[name] for name in self._numpy.dtypes(device=device, kind=kind)}


def __array_namespace_info__() -> Info:
    """The standard's inspection functions."""
    return Info()
