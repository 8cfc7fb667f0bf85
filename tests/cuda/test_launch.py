"""The way from a public call to the driver, on the simulated GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from cuda.bindings.driver import CUresult

import xact
import xact.nn.functional as F
from tests.cuda.workloads import assert_same_bits, normal
from xact.backends import cuda
from xact.backends.cuda import driver, plan
from xact.backends.cuda.driver import CudaError
from xact.dispatch.function import Function
from xact.dispatch.libraries import torch_cuda, torch_host


def test_launches_follow_the_current_stream(cupy, gpu):
    x = cupy.asarray(normal(64))
    xact.exp(x)
    with cupy.cuda.Stream(0x7000):
        xact.exp(x)
    xact.exp(x)
    assert [launch.stream for launch in gpu.launches] == [0, 0x7000, 0]


@pytest.mark.parametrize("current_context", [0, 1, 2])
def test_work_goes_to_the_arrays_device(cupy, gpu, monkeypatch, current_context):
    monkeypatch.setattr(gpu.local, "contexts", [current_context])
    first = cupy.asarray(normal(64))
    with cupy.cuda.Device(1):
        second = cupy.asarray(normal(64))
    with cupy.cuda.Stream(0x7000):  # of device 0
        assert [xact.exp(x).device.id for x in (first, second, first)] == [0, 1, 0]
    assert [(launch.device, launch.stream) for launch in gpu.launches] == [(0, 0x7000), (1, 0), (0, 0x7000)]
    assert gpu.local.contexts == [current_context]
    with pytest.raises(ValueError, match="add: got arrays on two devices"):
        xact.add(first, second)
    with pytest.raises(ValueError, match="exp: got arrays on two devices"):
        xact.exp(first, out=second)


def test_a_warm_call_neither_traces_nor_plans(cupy, monkeypatch):
    x, scaled = normal((4, 64)), xact.fuse(lambda x, a, axis: F.softmax(x * a, axis))
    expected = [scaled(x, a, axis) for a, axis in ((2.0, 0), (-0.5, 1), (3, 1))]
    for _ in range(2):
        for a, axis in (1.0, 0), (1.0, 1), (1, 1):
            scaled(cupy.asarray(x), a, axis)
    monkeypatch.delattr(Function, "traced")
    monkeypatch.delattr(plan, "Plan")
    for (a, axis), reference in zip(((2.0, 0), (-0.5, 1), (3, 1)), expected, strict=True):
        assert_same_bits(scaled(cupy.asarray(x), a, axis).get(), reference)


def test_a_warm_call_still_checks_its_numbers(cupy):
    x, small = cupy.asarray(normal((2, 8))), cupy.asarray(np.arange(8, dtype=np.int8))
    F.layer_norm(x, 8, eps=0.5)
    with pytest.raises(ValueError, match="layer_norm: eps"):
        F.layer_norm(x, 8, eps=-0.5)
    xact.add(small, 100)
    with pytest.raises(OverflowError, match="does not fit"):
        xact.add(small, 300)


def test_a_new_shape_reuses_the_kernel(cupy, gpu):
    xact.exp(cupy.asarray(normal(64)))
    n_loads = gpu.n_loads
    xact.exp(cupy.asarray(normal((5, 1000))))
    assert gpu.n_loads == n_loads


def test_threads_share_a_plan_but_not_its_parameters(cupy):
    scaled = xact.fuse(lambda x, a: x * a)

    def work(seed):
        x = normal(512, seed=seed)
        assert_same_bits(scaled(cupy.asarray(x), float(seed)).get(), x * np.float32(seed))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))


@pytest.mark.parametrize(
    "name",
    [
        *("cuInit", "cuDeviceGet", "cuDeviceGetAttribute", "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent"),
        *("cuModuleLoadData", "cuModuleGetFunction", "cuCtxPopCurrent", "cuCtxGetCurrent", "cuLaunchKernel"),
    ],
)
def test_every_driver_error_is_raised(cupy, gpu, monkeypatch, name):
    failure = (CUresult.CUDA_ERROR_OUT_OF_MEMORY,) + (None,) * (name != "cuLaunchKernel")
    monkeypatch.setattr(driver, "gpu", driver.Gpu)
    monkeypatch.setattr(gpu.local, "contexts", [0])
    negated, x = xact.fuse(lambda x: -x), normal(8)
    with monkeypatch.context() as broken:
        broken.setattr(gpu, name, lambda *args: failure)
        with pytest.raises(CudaError, match=f"{name} failed with CUDA_ERROR_OUT_OF_MEMORY"):
            negated(cupy.asarray(x))
    assert gpu.local.contexts == [0] or name == "cuCtxPopCurrent"
    assert_same_bits(negated(cupy.asarray(x)).get(), -x)


def test_bad_targets_and_unaligned_elements_are_refused(cupy, gpu):
    x = cupy.asarray(normal((4, 8)))
    with pytest.raises(ValueError, match="share memory"):
        xact.exp(x, out=np.lib.stride_tricks.as_strided(x, (4, 8), (0, 4), subok=True))
    with pytest.raises(TypeError, match="out must be a CuPy array"):
        xact.exp(x, out=normal((4, 8)))
    with pytest.raises(ValueError, match="not aligned"):
        xact.exp(x.reshape(-1).view(np.uint8)[1:-3].view(np.float32))
    assert gpu.launches == []


def test_complex_input_takes_the_generic_route(cupy, gpu):
    z = normal(8).view(np.complex64)
    np.testing.assert_allclose(np.asarray(xact.exp(cupy.asarray(z))), np.exp(z), 1e-6)
    assert gpu.launches == []


def test_without_the_extra_arrays_take_the_generic_route(cupy, gpu, monkeypatch, capsys):
    monkeypatch.setattr(cuda, "is_installed", lambda: False)
    x = normal(8)
    np.testing.assert_allclose(np.asarray(xact.fuse(xact.exp)(cupy.asarray(x))), np.exp(x), 1e-6)
    assert gpu.launches == []
    xact.show_config()
    assert "GPU arrays take the generic route" in capsys.readouterr().out


@pytest.fixture
def tensor(gpu, monkeypatch):
    """Makes CPU tensors that torch's adapter sends down the CUDA route, as if they were on device 0."""
    empty_strided = torch.empty_strided

    def tracked(tensor):
        storage = tensor.untyped_storage()
        gpu.track(storage, storage.data_ptr(), storage.nbytes())
        return tensor

    def allocate(shape, strides, dtype, device):
        assert device == torch.device("cuda", 0)
        return tracked(empty_strided(shape, strides, dtype=dtype))

    monkeypatch.setattr(torch, "empty_strided", allocate)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", {0: 0x7000}.get, raising=False)
    monkeypatch.setattr(torch_host, "repeat", lambda *args, **options: None)
    monkeypatch.setattr(torch_host, "run", lambda *args: torch_cuda.run(*args, torch.device("cuda", 0)))
    monkeypatch.setattr(torch_cuda, "ROUTE", torch_cuda._Route())  # its plans must not outlive the test
    return lambda array: tracked(torch.tensor(array))


def test_torch_tensors_keep_autograd(tensor, gpu):
    gate = xact.fuse(lambda x, b: F.softmax(xact.exp(x) * b))
    arrays = normal((6, 32)) / 4, normal(32, seed=1), normal((6, 32), seed=2)
    y, pullback = xact.vjp(gate, *arrays[:2])
    for _ in range(2):  # cold, then warm
        x, b, dy = map(tensor, arrays)
        gate(x, b)
        found = gate(x.requires_grad_(), b.requires_grad_())
        assert_same_bits(found.detach().numpy(), y)
        for gradient, expected in zip(
            torch.autograd.grad(found, (x, b), dy), pullback(arrays[2]), strict=True
        ):
            assert_same_bits(gradient.numpy(), expected)
    assert {launch.stream for launch in gpu.launches} == {0x7000}


def test_torch_sees_writes_and_lazy_negation(tensor, gpu):
    x = tensor(normal((8, 8))).T
    for version in 1, 2:
        assert xact.negative(x, out=x) is x
        assert x._version == version
    assert xact.exp(x).stride() == x.stride()
    assert_same_bits(xact.exp(x).numpy(), xact.exp(normal((8, 8)).T))
    assert len(gpu.launches) == 4
    assert torch_cuda.repeat(xact.exp.function, (torch._neg_view(x),), None) is None
