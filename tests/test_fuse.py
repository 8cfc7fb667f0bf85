import pickle
import tracemalloc

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from xact.backends.cpu import compiler

rng = np.random.default_rng(2)


def chain(x, b):
    return xact.tanh(xact.add(xact.multiply(x, b), 1)) * xact.exp(-x * x)


@xact.fuse
def gate(a, b):
    return F.silu(a) * b


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_chain_has_the_bits_of_the_separate_calls(dtype):
    x, b = rng.normal(size=(50, 70)).astype(dtype), rng.normal(size=70).astype(dtype)
    np.testing.assert_array_equal(xact.fuse(chain)(x, b), chain(x, b), strict=True)
    np.testing.assert_array_equal(gate(x[:, :35], b=x[:, 35:]), F.silu(x[:, :35]) * x[:, 35:], strict=True)


def test_halves_round_once():
    x = rng.normal(size=999).astype(np.float16)
    expected = chain(x.astype(np.float32), 0.1).astype(np.float16)
    np.testing.assert_array_equal(xact.fuse(chain)(x, 0.1), expected, strict=True)


def test_numbers_are_run_time_operands_and_weak():
    traces = []

    @xact.fuse
    def scaled(x, a, b):
        traces.append(1)
        return x * (a / b)

    x = np.arange(5, dtype=np.float32)
    scaled(x, 1.0, 2)
    kernels = set(compiler._kernels)
    for a, b in ((3.0, 7), (0.1, 10**12)):
        np.testing.assert_array_equal(scaled(x, a, b), x * (a / b), strict=True)
    assert (len(traces), set(compiler._kernels)) == (1, kernels)


def test_axes_bools_and_strings_are_static():
    f = xact.fuse(lambda x, axis, log, how: (F.log_softmax if log else F.softmax)(F.gelu(x, how), axis=axis))
    x = rng.normal(size=(4, 5))
    for _ in range(2):
        np.testing.assert_array_equal(f(x, 0, True, "tanh"), F.log_softmax(F.gelu(x, "tanh"), 0))
        np.testing.assert_array_equal(f(x, 1, True, "tanh"), F.log_softmax(F.gelu(x, "tanh"), 1))
        np.testing.assert_array_equal(f(x, np.int64(0), False, "none"), F.softmax(F.gelu(x), 0))


def test_tuples_of_any_shapes_and_their_targets():
    f = xact.fuse(lambda x, b: (x + b, b * 2, xact.sum(x, axis=-1, keepdims=True), x > 0, 1.5))
    x, b = rng.normal(size=(4, 5)), rng.normal(size=5)
    expected = x + b, b * 2, x.sum(-1, keepdims=True), x > 0, np.full(x.shape, 1.5)
    outs = (x.copy(), b.copy(), *map(np.empty_like, expected[2:]))
    for results in (f(x, b), f(outs[0], outs[1], out=outs)):
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, wanted, strict=True)
    assert all(result is out for result, out in zip(results, outs, strict=True))


def test_results_may_swap_their_inputs():
    a, b = np.arange(500.0), -np.arange(500.0)
    xact.fuse(lambda a, b: (b, a))(a, b, out=(a, b))
    assert (a[-1], b[-1]) == (-499, 499)


def test_a_reduction_of_a_broadcast_operand_counts_it_once():
    f = xact.fuse(lambda x, b: x / xact.sum(x, axis=-1, keepdims=True) + xact.sum(b, axis=-1, keepdims=True))
    x = rng.random((6, 40))
    for b in (rng.random((6, 1)), rng.random(40), rng.random((3, 1, 40))):
        np.testing.assert_allclose(f(x, b), x / x.sum(-1, keepdims=True) + b.sum(-1, keepdims=True))


def test_nesting_with_rows():
    x, w = rng.normal(size=(8, 100)), rng.normal(size=100)
    f = xact.fuse(lambda x, w: F.softmax(gate(F.layer_norm(x, 100, w), x)))
    np.testing.assert_array_equal(f(x, w), F.softmax(gate(F.layer_norm(x, 100, w), x)))


def test_pickling():
    x = rng.normal(size=9)
    for f in (gate, xact.fuse(chain), xact.derivative(gate, 1)):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(f))(x, x), f(x, x))


def test_a_call_allocates_only_its_result():
    x, f = np.ones((500, 1000)), xact.fuse(lambda x, b: F.softmax(chain(x, b)))
    f(x, x[0])
    tracemalloc.start()
    f(x, x[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.nbytes <= peak < x.nbytes + 10_000


def many_steps(x):
    for _ in range(10**9):
        x = x + 1


CAPTURED = np.ones((3, 3))


@pytest.mark.parametrize(
    ("f", "error", "advice"),
    [
        (lambda x: x if x > 0 else -x, TypeError, "xact.where"),
        (lambda x: CAPTURED * x, TypeError, "pass it as an argument"),
        (lambda x: F.layer_norm(x, 3, CAPTURED[0]), TypeError, "pass it as an argument"),
        (lambda x: np.exp(x), TypeError, "xact.exp"),
        (lambda x: x[0], TypeError, "slice the array outside"),
        (lambda x: x @ x, TypeError, "call it outside"),
        (lambda x: xact.reshape(x, (9,)), TypeError, "outside"),
        (lambda x: x / x.shape[0], TypeError, "pass the size"),
        (lambda x: x - xact.max(x, axis=1), ValueError, "keepdims=True"),
        (lambda x: F.softmax(F.softmax(x, 0), 1), ValueError, "same axes"),
        (lambda x: F.relu_(x), TypeError, "pure"),
        (lambda x: None, TypeError, "must return"),
        (many_steps, ValueError, "at most 2000 operations"),
    ],
)
def test_misuse_says_what_to_write(f, error, advice):
    with pytest.raises(error, match=advice):
        xact.fuse(f)(np.ones((3, 3)))
