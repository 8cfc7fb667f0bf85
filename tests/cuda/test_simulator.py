"""The simulator catches the faults that it is there for."""

import ctypes
import itertools

import numpy as np
import pytest
from llvmlite import ir

import xact
import xact.nn.functional as F
from tests.cuda.workloads import assert_same_bits, normal
from xact.backends.cpu.jit import Compiled
from xact.backends.cuda import plan, planner
from xact.backends.cuda.driver import CudaError
from xact.backends.cuda.space import Space, encode
from xact.backends.cuda.thread import Thread
from xact.backends.llvm.code import Code
from xact.backends.loops import Dimension


@pytest.fixture(autouse=True)
def _fresh_kernels(monkeypatch):
    monkeypatch.setattr(plan, "_kernels", {})


@pytest.mark.parametrize("access", ["load", "store"])
def test_an_overrun_is_caught(cupy, gpu, monkeypatch, access):
    real = getattr(Thread, access)
    monkeypatch.setattr(Thread, access, lambda self, *args: real(self, *args[:-1], self.code.word(1)))
    with pytest.raises(CudaError, match="cuLaunchKernel failed with CUDA_ERROR_ILLEGAL_ADDRESS"):
        xact.fuse(lambda x: -x)(cupy.asarray(normal(2044)))  # one packet short of a block
    assert gpu.fault == "out of bounds"


def test_a_misaligned_access_is_caught(cupy, gpu, monkeypatch):
    monkeypatch.setattr(planner, "_width", lambda stage, views: 4)
    with pytest.raises(CudaError):
        xact.fuse(lambda x: -x)(cupy.asarray(normal(65))[1:])
    assert gpu.fault == "misaligned"


@pytest.mark.parametrize("backwards", [False, True])
def test_a_missing_barrier_is_caught(cupy, gpu, monkeypatch, backwards):
    x, gpu.backwards = normal((2, 2048)), backwards
    assert_same_bits(xact.fuse(F.softmax)(cupy.asarray(x)).get(), F.softmax(x))
    monkeypatch.setattr(plan, "_kernels", {})
    monkeypatch.setattr(Thread, "barrier", lambda self: None)
    assert not np.allclose(xact.fuse(F.softmax)(cupy.asarray(x)).get(), F.softmax(x))


def test_a_barrier_that_some_threads_skip_is_caught(cupy, gpu, monkeypatch):
    real = Thread.barrier

    def barrier(self):
        with self.code.when(self.index() < 32):
            real(self)

    monkeypatch.setattr(Thread, "barrier", barrier)
    with pytest.raises(CudaError):
        xact.fuse(F.softmax)(cupy.asarray(normal((2, 2048))))
    assert "diverge" in gpu.fault


@pytest.mark.parametrize(("shape", "axis"), [((2, 36000), 1), ((700, 40), 0), ((300, 24), 1)])
def test_the_order_of_threads_and_blocks_does_not_matter(cupy, gpu, shape, axis):
    x, gpu.backwards = normal(shape), True
    moved = cupy.asarray(x)
    F.softmax(moved, axis, inplace=True)
    assert_same_bits(moved.get(), F.softmax(x, axis))


def test_offsets_are_exact_up_to_63_bits():
    module = ir.Module("offsets")
    code, (words, index) = Code.define(module, "offset", 2)
    space = Space((words[at] for at in itertools.count()), 3, 1)
    code.ret(space.offset(space.coordinates(index), 0))
    compiled = Compiled(module)
    offset = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)(compiled.address["offset"])
    rng = np.random.default_rng(0)
    for a, b in itertools.product([1, 2, 3, 7, 641, 2**16, 2**31 - 1, 2**32 + 1], [1, 5, 50257, 2**29 + 3]):
        c = (2**63 - 1) // (a * b)
        dimensions = [Dimension(a, (-3,)), Dimension(b, (5,)), Dimension(c, (1,))]
        encoded = np.array([word % 2**64 for word in encode(dimensions)], np.uint64)
        for n in [
            0,
            a - 1,
            a * b - 1,
            a * b * c - 1,
            a * b * (c - 1),
            *rng.integers(0, a * b * c, 20).tolist(),
        ]:
            assert offset(encoded.ctypes.data, n) == -3 * (n % a) + 5 * (n // a % b) + n // (a * b)
