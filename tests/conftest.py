"""The `xp` fixture, which runs a test on every array library."""

import importlib

import ml_dtypes
import numpy as np
import pytest

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)


class Namespace:
    """A library's Array API namespace, and conversions that do not go through xact."""

    has_kernels = True
    """Whether real input runs on xact's kernels, so that the ULP bounds and NumPy's bits hold."""
    is_mutable = True
    device = None

    def __init__(self, name, module):
        self.name, self.module = name, importlib.import_module(module)

    def __getattr__(self, name):
        return getattr(self.module, name)

    def __repr__(self):
        return self.name

    def supports(self, dtype):
        return True

    def from_numpy(self, array):
        """A copy, of the same dtype."""
        return self.module.asarray(np.array(array))

    def to_numpy(self, array):
        """Also checks that `array` is of this library."""
        assert isinstance(array, np.ndarray | np.generic), type(array)
        return np.asarray(array)


class Torch(Namespace):
    def __init__(self, name, device):
        super().__init__(name, "array_api_compat.torch")
        self.torch = importlib.import_module("torch")
        self.device = self.torch.device(device)
        if device != "cpu" and not self.torch.cuda.is_available():
            pytest.skip("needs a GPU")

    def from_numpy(self, array):
        array = np.array(array)
        if array.dtype == BFLOAT16:
            return self.from_numpy(array.view(np.int16)).view(self.torch.bfloat16)
        return self.torch.from_numpy(array).to(self.device)

    def to_numpy(self, array):
        assert isinstance(array, self.torch.Tensor), type(array)
        assert array.device == self.device
        if array.dtype == self.torch.bfloat16:
            return self.to_numpy(array.detach().view(self.torch.int16)).view(BFLOAT16)
        return array.numpy(force=True)


class Jax(Namespace):
    has_kernels = is_mutable = False

    def __init__(self, name):
        super().__init__(name, "jax.numpy")
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)

    def to_numpy(self, array):
        assert isinstance(array, self.jax.Array), type(array)
        return np.asarray(array)


class Dask(Namespace):
    is_mutable = False

    def __init__(self, name):
        super().__init__(name, "array_api_compat.dask.array")
        self.da = importlib.import_module("dask.array")

    def from_numpy(self, array):
        """Every axis is split in two."""
        array = np.array(array)
        return self.da.from_array(array, chunks=tuple(max(-(-size // 2), 1) for size in array.shape))

    def to_numpy(self, array):
        assert isinstance(array, self.da.Array), type(array)
        result = np.asarray(array.compute(scheduler="synchronous"))
        assert result.dtype == array.dtype
        assert result.shape == array.shape or np.isnan(array.shape).any()
        return result


class Strict(Namespace):
    has_kernels = False

    def supports(self, dtype):
        return np.dtype(dtype) not in (np.float16, BFLOAT16)

    def from_numpy(self, array):
        if not self.supports(np.asarray(array).dtype):
            pytest.skip("the standard has no half types")
        return super().from_numpy(array)

    def to_numpy(self, array):
        assert array.__array_namespace__() is self.module, type(array)
        return np.from_dlpack(array)


class CuPy(Namespace):
    def __init__(self, name):
        self.cupy = pytest.importorskip("cupy", reason="needs CuPy and a GPU")
        if not self.cupy.cuda.is_available():
            pytest.skip("needs a GPU")
        super().__init__(name, "array_api_compat.cupy")

    def to_numpy(self, array):
        assert isinstance(array, self.cupy.ndarray), type(array)
        return array.get()


LIBRARIES = {
    "numpy": lambda name: Namespace(name, "numpy"),
    "torch": lambda name: Torch(name, "cpu"),
    "jax": Jax,
    "dask": Dask,
    "array_api_strict": lambda name: Strict(name, name),
    "cupy": CuPy,
    "torch_cuda": lambda name: Torch(name, "cuda:0"),
}


@pytest.fixture(scope="session", params=LIBRARIES)
def xp(request):
    return LIBRARIES[request.param](request.param)
