"""The calls into the CUDA driver, each one checked. Nothing here waits for the GPU."""

import functools
from collections.abc import Callable
from typing import Any

from cuda.bindings import driver as api


class CudaError(RuntimeError):
    """The CUDA driver reported a failure."""


def _error(name: str, status: Any) -> CudaError:
    return CudaError(f"{name} failed with {status.name}")


def _call(name: str, *args: Any) -> Any:
    status, *results = getattr(api, name)(*args)
    if status:
        raise _error(name, status)
    return results[0] if results else None


class Gpu:
    """One device's primary context, which is the one that CuPy and torch use."""

    def __init__(self, ordinal: int) -> None:
        _call("cuInit", 0)
        device, attributes = _call("cuDeviceGet", ordinal), api.CUdevice_attribute
        major = _call("cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
        minor = _call("cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)
        self.architecture: int = 10 * major + minor
        self._context = _call("cuDevicePrimaryCtxRetain", device)
        self._context_address = int(self._context)

    def load(self, cubin: bytes, entry: str) -> Any:
        """The kernel's handle. It is never unloaded, as a captured graph may still refer to it."""
        return self._inside(
            lambda: _call("cuModuleGetFunction", _call("cuModuleLoadData", cubin), entry.encode())
        )

    def launch(self, kernel: Any, blocks: int, threads: int, stream: int, parameters: int) -> None:
        """`parameters` is the address of the address of the kernel's words, which the driver copies."""
        status, current = api.cuCtxGetCurrent()
        if status:
            raise _error("cuCtxGetCurrent", status)
        if int(current) != self._context_address:  # another device is current, or this thread is new
            self._inside(lambda: self.launch(kernel, blocks, threads, stream, parameters))
            return
        (status,) = api.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, 0)
        if status:
            raise _error("cuLaunchKernel", status)

    def _inside(self, action: Callable[[], Any]) -> Any:
        _call("cuCtxPushCurrent", self._context)
        try:
            return action()
        finally:
            _call("cuCtxPopCurrent")


gpu = functools.cache(Gpu)
