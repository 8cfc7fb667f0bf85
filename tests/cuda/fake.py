"""A GPU made of the simulator: a stand-in for the driver, and the little of CuPy that xact uses."""

import ctypes
import threading
import types
import weakref
from typing import NamedTuple

import numpy as np
from cuda.bindings import driver as real

from tests.cuda.simulator import HostKernel, KernelFault
from xact.backends.cuda.compiler import Binary

_SUCCESS = real.CUresult.CUDA_SUCCESS


class Launch(NamedTuple):
    kernel: HostKernel
    device: int
    stream: int
    blocks: int
    threads: int


class _PerThread(threading.local):
    def __init__(self):
        self.contexts, self.device, self.streams = [0], 0, {}


class Driver:
    """The part of `cuda.bindings.driver` that xact may call: nothing that copies, allocates or waits."""

    CUdevice_attribute = real.CUdevice_attribute

    def __init__(self):
        self.local, self.allocations = _PerThread(), {}
        self.launches, self.n_loads, self.backwards = [], 0, False

    @staticmethod
    def compile_kernel(module, architecture):
        """In place of the compiler: this device's machine code is the IR itself."""
        assert architecture == 90
        return Binary(str(module).encode(), "", "")

    def track(self, owner, address, n_bytes):
        """Let kernels touch these bytes for as long as `owner` lives."""
        self.allocations[id(owner)] = address, address + n_bytes
        weakref.finalize(owner, self.allocations.pop, id(owner))

    def cuInit(self, flags):
        return (_SUCCESS,)

    def cuDeviceGet(self, ordinal):
        return _SUCCESS, real.CUdevice(ordinal)

    def cuDeviceGetAttribute(self, attribute, device):
        return _SUCCESS, {"MAJOR": 9, "MINOR": 0}[attribute.name.rpartition("CAPABILITY_")[2]]

    def cuDevicePrimaryCtxRetain(self, device):
        return _SUCCESS, real.CUcontext(1 + int(device))

    def cuCtxGetCurrent(self):
        return _SUCCESS, real.CUcontext(self.local.contexts[-1])

    def cuCtxPushCurrent(self, context):
        self.local.contexts.append(int(context))
        return (_SUCCESS,)

    def cuCtxPopCurrent(self):
        return _SUCCESS, real.CUcontext(self.local.contexts.pop())

    def cuModuleLoadData(self, image):
        if not self.local.contexts[-1]:
            return real.CUresult.CUDA_ERROR_INVALID_CONTEXT, None
        self.n_loads += 1
        return _SUCCESS, (HostKernel(image.decode()), self.local.contexts[-1])

    def cuModuleGetFunction(self, module, name):
        return (_SUCCESS, module) if name == b"kernel" else (real.CUresult.CUDA_ERROR_NOT_FOUND, None)

    def cuLaunchKernel(self, function, blocks, y, z, threads, ty, tz, shared, stream, parameters, extra):
        kernel, context = function
        if context != self.local.contexts[-1]:
            return (real.CUresult.CUDA_ERROR_INVALID_HANDLE,)
        if not (0 < blocks < 2**31 and (y, z, ty, tz, shared, extra) == (1, 1, 1, 1, 0, 0)):
            return (real.CUresult.CUDA_ERROR_INVALID_VALUE,)
        self.launches.append(Launch(kernel, context - 1, stream, blocks, threads))
        address = ctypes.c_int64.from_address(parameters).value
        words = list((ctypes.c_int64 * kernel.n_words).from_address(address))
        live = self.allocations.copy().values()
        given = [(low, high) for low, high in live if any(low <= word < high for word in words)]
        try:
            kernel.run(blocks, threads, address, given, backwards=self.backwards)
        except KernelFault as fault:
            self.fault = str(fault)
            return (real.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS,)
        return (_SUCCESS,)


def cupy_on(driver):
    """A module whose arrays are NumPy's, in memory that `driver` lets kernels touch."""
    local = driver.local

    class Device(NamedTuple):
        id: int

        def __enter__(self):
            vars(local).setdefault("entered", []).append(local.device)
            local.device = self.id

        def __exit__(self, *error):
            local.device = local.entered.pop()

    class Stream(NamedTuple):
        ptr: int

        def __enter__(self):
            local.streams[local.device] = self

        def __exit__(self, *error):
            del local.streams[local.device]

    class ndarray(np.ndarray):
        __module__ = "cupy"

        def __new__(cls, shape, dtype):
            n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
            memory = np.full(n_bytes + 64, 0xA5, np.uint8)
            array = super().__new__(cls, shape, dtype, memory, -memory.ctypes.data % 64)
            driver.track(memory, array.ctypes.data, n_bytes)
            return array

        def __array_finalize__(self, source):
            self._device = getattr(source, "_device", Device(local.device))

        @property
        def device(self):
            return self._device

        @property
        def data(self):
            return types.SimpleNamespace(ptr=self.ctypes.data, device_id=self._device.id)

        def get(self):
            return np.array(self)

    def asarray(values):
        values = np.asarray(values)
        array = ndarray(values.shape, values.dtype)
        array[...] = values
        return array

    cupy = types.ModuleType("cupy")
    cupy.ndarray, cupy.asarray, cupy.copyto = ndarray, asarray, np.copyto
    cupy.cuda = types.SimpleNamespace(
        Device=Device,
        Stream=Stream,
        get_current_stream=lambda device: local.streams.get(device, Stream(0)),
        runtime=types.SimpleNamespace(getDevice=lambda: local.device, is_hip=False),
    )
    return cupy
