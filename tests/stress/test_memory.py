"""What calls allocate and keep: results, references, reused buffers and machine code."""

import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from xact.backends.cpu import buffers, compiler, site

gate = xact.fuse(lambda a, b: F.silu(a) * b + 1)
pair = xact.fuse(lambda a, b: (a + b, xact.sum(a, axis=-1, keepdims=True)))
SLACK = 200_000
"""Bytes, for NumPy's cast buffers and a split row's partial sums. The arrays are twenty times this."""

CALLS = {
    "elementwise": lambda x, out: F.gelu(x, out=out),
    "transposed": lambda x, out: F.gelu(x.T, out=out),
    "sliced": lambda x, out: F.gelu(x[::-1, ::-1], out=out),
    "broadcast": lambda x, out: gate(x, x[0], out=out),
    "mixed types": lambda x, out: xact.add(x, x.view(np.int16)[:, ::2], out=out),
    "byte-swapped": lambda x, out: xact.abs(x.view(">f4"), out=out),
    "softmax": lambda x, out: F.softmax(x, out=out),
    "softmax, first axis": lambda x, out: F.softmax(x, 0, out=out),
    "softmax, one row": lambda x, out: F.softmax(x, None, out=out),
    "layer_norm": lambda x, out: F.layer_norm(x, 1000, x[0], x[1], out=out),
}


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", CALLS)
def test_a_call_needs_no_memory_beyond_its_result(name):
    x, out = np.ones((1000, 1000), np.float32), np.empty((1000, 1000), np.float32)
    assert x.nbytes <= peak_bytes(lambda: CALLS[name](x, None)) < x.nbytes + SLACK
    assert peak_bytes(lambda: CALLS[name](x, out)) < SLACK


def test_calls_in_place_and_reductions_need_no_memory():
    x = np.ones((1000, 1000), np.float32)
    for call in (F.relu_, F.softmax_, xact.sum, xact.var, lambda x: xact.logsumexp(x, axis=0)):
        assert peak_bytes(lambda call=call: call(x)) < SLACK


def test_no_reference_is_leaked_or_lost():
    x, y, large, number = np.ones((4, 8)), np.ones((4, 8)), np.ones(1 << 16), float("0.25")
    swapped, wrong, totals, axes = x.astype(">f8"), np.ones(3), np.ones((4, 1)), (0, int("1"))

    def calls():
        xact.exp(x), xact.exp(x, out=y), xact.exp(large), xact.exp(swapped), F.leaky_relu(x, number)
        xact.sum(x, axis=axes), xact.sum(large), pair(x, y), xact.negative(y[1:], out=y[:-1])
        pair(x, x, out=(y, totals))
        with pytest.raises(ValueError, match="shape"):
            xact.exp(x, out=wrong)

    def counts(repeats):
        for _ in range(repeats):
            calls()
        gc.collect()
        watched = x, y, large, number, swapped, wrong, axes, x.dtype, buffers.capsule, np.ndarray, np.float64
        return [sys.getrefcount(value) for value in watched], sys.getrefcount(None), sys.getallocatedblocks()

    before, after = counts(50), counts(1000)
    assert after[0] == before[0]
    assert abs(after[1] - before[1]) < 500 and after[2] - before[2] < 500


def test_a_call_keeps_none_of_its_arrays():
    x, out = np.ones((3, 5, 7)), np.ones((3, 5, 7))
    watched = [weakref.ref(array) for array in (x, out, gate(x, x), gate(x, 2.0, out=out))]
    del x, out
    assert [reference() for reference in watched] == [None] * 4


def test_a_freed_buffer_is_reused_but_never_while_a_view_lives():
    x = np.ones(100_000)
    address = xact.negative(x).ctypes.data
    result = xact.negative(x)
    assert result.ctypes.data == address
    view = memoryview(result[5:10])
    del result
    assert xact.square(x).ctypes.data != address
    assert view.tolist() == [-1] * 5


def test_results_that_live_and_die_at_random_keep_their_values():
    rng, zeros, live = np.random.default_rng(0), np.zeros(200_000, np.int32), {}
    for value in range(1500):
        live[rng.integers(20)] = (
            value,
            xact.add(zeros[: rng.integers(60_000, 200_000)], value)[:: 1 + value % 2],
        )
        live.pop(rng.integers(20), None)
        if value % 20 == 0:
            assert all((array == value).all() for value, array in live.values())


@pytest.mark.parametrize("size", [0, 10, 90_000, 1_000_000])
def test_a_result_owns_its_memory_and_can_be_resized(size):
    xact.negative(np.ones(1_000_000))  # leaves a dirty buffer to grow into
    result = xact.negative(np.arange(100_000.0))
    assert result.flags.owndata and result.base is None
    result.resize(size, refcheck=False)
    expected = np.zeros(size)
    expected[:100_000] = -np.arange(min(size, 100_000))
    assert np.array_equal(result, expected)


def test_numpys_own_arrays_keep_numpys_allocator():
    xact.exp(np.ones(100_000))
    assert np._core.multiarray.get_handler_name() == "default_allocator"


def test_the_kernel_cache_is_bounded_and_frees_what_it_drops(monkeypatch):
    monkeypatch.setattr(compiler, "MAX_KERNELS", 3)
    monkeypatch.setattr(compiler, "_kernels", {})
    x, engines = np.ones(4), []
    in_use = xact.fuse(lambda x: x - 0.375)
    in_use(x)
    for constant in range(2, 10):
        assert (xact.fuse(lambda x, constant=constant: x * (constant + 0.5))(x) == constant + 0.5).all()
        engines.append(weakref.ref([*compiler._kernels.values()][-1].compiled._library.codegen))
    gc.collect()
    assert [engine() is not None for engine in engines] == [False] * 5 + [True] * 3
    assert (in_use(x) == 0.625).all()


def test_a_function_keeps_a_bounded_number_of_plans():
    total = xact.fuse(lambda x: xact.sum(x, axis=-1, keepdims=True))
    ones = np.ones(2 * site.MAX_PLANS)
    assert all(total(ones[:n]) == n for n in range(ones.size))
    (plans,) = (route._plans for route in total.function.routes.values())
    assert 0 < len(plans) <= site.MAX_PLANS


@pytest.mark.parametrize("shape", [(2**25, 2**25), (2**31, 2**28)])
def test_a_result_too_large_for_any_memory_is_an_error(shape):
    rows, columns = (np.broadcast_to(1.0, part) for part in ((shape[0], 1), shape[1:]))
    for _ in range(2):
        with pytest.raises(MemoryError):
            xact.add(rows, columns)
    assert np._core.multiarray.get_handler_name() == "default_allocator"
