"""Fixtures for the whole CUDA route, down to a driver that runs kernels on the host."""

import functools
import sys
import types

import array_api_compat
import numpy as np
import pytest

from tests.conftest import LIBRARIES

pytest.importorskip("cuda.bindings", reason="needs the cuda extra")

from tests.cuda import fake
from xact.backends.cuda import compiler, driver

_ADAPTER = "xact.dispatch.libraries.cupy"


@pytest.fixture(scope="session")
def _simulated():
    """Made once, so that the tests share their kernels."""
    api = fake.Driver()
    cupy, namespace = fake.cupy_on(api), types.ModuleType("array_api_compat.cupy")
    vars(namespace).update({name: getattr(np, name) for name in np.__all__})
    namespace.asarray = lambda value, dtype=None, device=None: cupy.asarray(np.asarray(value, dtype))
    return api, functools.cache(driver.Gpu), {"cupy": cupy, "array_api_compat.cupy": namespace}


@pytest.fixture
def gpu(_simulated, monkeypatch):
    api, gpus, _ = _simulated
    monkeypatch.setattr(driver, "api", api)
    monkeypatch.setattr(driver, "gpu", gpus)
    monkeypatch.setattr(compiler, "compile_kernel", api.compile_kernel)
    api.launches.clear()
    api.backwards = False
    return api


@pytest.fixture
def cupy(_simulated, gpu, monkeypatch):
    modules = _simulated[2]
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(array_api_compat, "cupy", modules["array_api_compat.cupy"], raising=False)
    if _ADAPTER not in modules:  # import it afresh, and put any real one back afterwards
        monkeypatch.setitem(sys.modules, _ADAPTER, None)
        del sys.modules[_ADAPTER]
        __import__(_ADAPTER)
        modules[_ADAPTER] = sys.modules[_ADAPTER]
    return modules["cupy"]


class Simulated:
    """What the `xp` fixture offers, for the simulated GPU."""

    name = "simulated"

    def __init__(self, cupy):
        self.from_numpy, self._type = cupy.asarray, cupy.ndarray

    def to_numpy(self, array):
        assert type(array) is self._type
        return array.get()


@pytest.fixture(params=["simulated", "cupy", "torch_cuda"])
def device(request):
    """Each GPU library: the simulated one, and the real ones where there is a GPU."""
    if request.param == "simulated":
        return Simulated(request.getfixturevalue("cupy"))
    return LIBRARIES[request.param](request.param)
