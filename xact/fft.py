"""The standard's Fourier transform extension. Halves are computed in float32.

`n`, or `s` for several axes, is the length of the signal, which is cut or padded with zeros to fit. `norm`
says which direction is scaled by `1 / n`; `"ortho"` scales both by `1 / sqrt(n)`.
"""

from collections.abc import Sequence
from typing import Any, Literal

from xact.dispatch.namespaces import destination, namespace_of
from xact.dispatch.public import delegated
from xact.typing import Array, Axes, Device, DType

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft", "irfftn",
    "rfft", "rfftfreq", "rfftn",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"]


@delegated
def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The discrete Fourier transform along an axis."""
    xp = namespace_of(x)
    return xp.in_float32(xp.fft, x, n=n, axis=axis, norm=norm)


@delegated
def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    xp = namespace_of(x)
    return xp.in_float32(xp.ifft, x, n=n, axis=axis, norm=norm)


@delegated
def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform of a real signal: its `n // 2 + 1` terms of non-negative frequency."""
    xp = namespace_of(x)
    return xp.in_float32(xp.rfft, x, n=n, axis=axis, norm=norm)


@delegated
def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`. Without `n`, the signal is taken to have had an even length."""
    xp = namespace_of(x)
    return xp.in_float32(xp.irfft, x, n=n, axis=axis, norm=norm)


@delegated
def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The real transform of a signal with Hermitian symmetry, from its first half."""
    xp = namespace_of(x)
    return xp.in_float32(xp.hfft, x, n=n, axis=axis, norm=norm)


@delegated
def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    xp = namespace_of(x)
    return xp.in_float32(xp.ihfft, x, n=n, axis=axis, norm=norm)


@delegated
def fftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The discrete Fourier transform over several axes, by default all."""
    xp = namespace_of(x)
    return xp.in_float32(xp.fftn, x, s=s, axes=axes, norm=norm)


@delegated
def ifftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `fftn`."""
    xp = namespace_of(x)
    return xp.in_float32(xp.ifftn, x, s=s, axes=axes, norm=norm)


@delegated
def rfftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """`fftn` of a real signal, with only the non-negative frequencies of the last of the axes."""
    xp = namespace_of(x)
    return xp.in_float32(xp.rfftn, x, s=s, axes=axes, norm=norm)


@delegated
def irfftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfftn`."""
    xp = namespace_of(x)
    return xp.in_float32(xp.irfftn, x, s=s, axes=axes, norm=norm)


@delegated
def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType = None, device: Device = None, like: Any = None
) -> Any:
    """The frequencies of the terms of `fft`, for `n` samples spaced `d` apart."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.fftfreq(n, d=d, dtype=dtype, device=device)


@delegated
def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType = None, device: Device = None, like: Any = None
) -> Any:
    """The frequencies of the terms of `rfft`, for `n` samples spaced `d` apart."""
    xp, dtype, device = destination(like, dtype, device)
    return xp.rfftfreq(n, d=d, dtype=dtype, device=device)


@delegated
def fftshift(x: Array, /, *, axes: Axes = None) -> Array:
    """The spectrum rolled so that frequency zero is in the middle of these axes, by default all."""
    return namespace_of(x).fftshift(x, axes=axes)


@delegated
def ifftshift(x: Array, /, *, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return namespace_of(x).ifftshift(x, axes=axes)
