"""Streams, threads, graphs and very large arrays. These need a real GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from tests.conftest import LIBRARIES
from tests.cuda.workloads import assert_same_bits, normal


@pytest.fixture(params=["cupy", "torch_cuda"])
def real(request):
    return LIBRARIES[request.param](request.param)


def new_stream(real):
    """A stream that does not wait for the default one, and the context that makes it current."""
    if real.name == "cupy":
        real.cupy.cuda.Device().synchronize()
        stream = real.cupy.cuda.Stream(non_blocking=True)
        return stream, stream
    real.torch.cuda.synchronize()
    stream = real.torch.cuda.Stream()
    return stream, real.torch.cuda.stream(stream)


def test_calls_queue_on_the_current_stream_without_waiting(real):
    x, busy = real.from_numpy(normal(4096)), real.ones(2**28, dtype=real.float32, device=real.device)
    y = real.empty_like(x)  # a pool that has to grow may wait for the GPU
    stream, current = new_stream(real)
    with current:
        for rounds in 1, 300:  # the first compiles
            stream.synchronize()
            for _ in range(rounds):
                busy += 1
            x += 1
            xact.exp(x, out=y)
        assert not (stream.done if real.name == "cupy" else stream.query())
        stream.synchronize()
    assert_same_bits(real.to_numpy(y), xact.exp(normal(4096) + 1 + 1))


def test_threads_call_cold_and_warm_on_their_own_streams(real):
    scaled = xact.fuse(lambda x, a: F.softmax(x * a + 0.125))

    def work(seed):
        x = normal((8, 2048), seed=seed)
        moved = real.from_numpy(x)
        stream, current = new_stream(real)
        with current:
            results = [scaled(moved, float(seed + at)) for at in range(20)]
        stream.synchronize()
        for at, result in enumerate(results):
            assert_same_bits(real.to_numpy(result), scaled(x, float(seed + at)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(16)))


def test_a_thread_that_has_never_used_cuda(real):
    x = real.from_numpy(normal(64))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(xact.negative, x, out=x).result()
    assert_same_bits(real.to_numpy(x), -normal(64))


def test_warm_calls_can_be_captured_and_replayed(real):
    def model(x):
        return F.softmax(F.gelu(xact.multiply(x, 0.5)))  # rows long enough to need scratch memory

    x, fresh = real.from_numpy(normal((4, 50257))), normal((4, 50257), seed=1)
    update = real.from_numpy(fresh)
    stream, current = new_stream(real)
    with current:
        model(x)
        stream.synchronize()
        if real.name == "cupy":
            stream.begin_capture()
            y = model(x)
            replay = stream.end_capture().launch
        else:
            graph = real.torch.cuda.CUDAGraph()
            with real.torch.cuda.graph(graph, stream=stream):
                y = model(x)
            replay = graph.replay
        x[...] = update
        replay()
        stream.synchronize()
    assert_same_bits(real.to_numpy(y), model(fresh))


def test_more_than_2_to_the_32_elements(real):
    x = real.zeros(2**32 + 3, dtype=real.int8, device=real.device)
    x[-1] = 5
    assert real.to_numpy(xact.negative(x)[-2:]).tolist() == [0, -5]
    assert int(xact.sum(x)) == 5
    assert int(xact.argmax(x)) == 2**32 + 2


def test_a_large_array_of_odd_size(real):
    x = normal(2**24 + 3, np.float16)
    for function in F.gelu, F.softmax, xact.sum:
        assert_same_bits(real.to_numpy(function(real.from_numpy(x))), function(x))
