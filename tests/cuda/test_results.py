"""CUDA kernels give the CPU's bits: in the simulator everywhere, and on a GPU where there is one."""

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from tests.cuda.workloads import ROWS, WORKLOADS, assert_same_bits, normal
from xact.backends.cuda import planner
from xact.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64

VIEWS = {
    "dense": lambda x: x,
    "skewed": lambda x: x.reshape(-1)[1:-6],
    "sliced": lambda x: x[:, 1:, :16],
    "misaligned slice": lambda x: x[..., 1:17],
    "stepped": lambda x: x[::2, :, ::3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "transposed": lambda x: x.swapaxes(0, 2),
    "rotated": lambda x: x.swapaxes(0, 1).swapaxes(1, 2),
    "one element": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}


def check(device, function, *args, view=VIEWS["dense"]):
    """The first argument is seen through `view`."""
    moved = [device.from_numpy(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    expected, found = function(view(args[0]), *args[1:]), function(view(moved[0]), *moved[1:])
    pairs = zip(found, expected, strict=True) if isinstance(expected, tuple) else [(found, expected)]
    for result, reference in pairs:
        assert_same_bits(device.to_numpy(result), reference)


@pytest.mark.parametrize("workload", WORKLOADS, ids=str)
def test_every_operation(device, workload):
    if device.name == "torch_cuda" and workload.name == "reductions" and workload.dtype.kind == "u":
        pytest.skip("torch's sums of unsigned integers are signed")
    check(device, workload.fused, *workload.arguments())


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT16], ids=str)
def test_layouts(device, name, dtype):
    if name == "reversed" and device.name == "torch_cuda":
        pytest.skip("torch has no negative strides")
    x, view = normal((5, 7, 40), dtype), VIEWS[name]
    check(device, xact.exp, x, view=view)
    if dtype == FLOAT32 and view(x).ndim == 3:
        for axis in 0, 1, 2, (0, 2), None:
            check(device, lambda x, axis=axis: xact.sum(x, axis=axis), x, view=view)
        if view(x).size:
            check(device, xact.argmax, x, view=view)
            check(device, lambda x: F.softmax(x, 1), x, view=view)


@pytest.mark.parametrize(
    "shapes",
    [((6, 32), (32,)), ((6, 32), (6, 1)), ((6, 1), (1, 33)), ((2, 3, 4, 8), (3, 1, 1)), ((9,), ())],
    ids=str,
)
def test_broadcasting_and_mixed_types(device, shapes):
    x, y = normal(shapes[0], FLOAT16), normal(shapes[1], FLOAT32, 1)
    check(device, xact.multiply, x.astype(FLOAT32), y)
    if y.ndim:
        check(device, xact.less, x, y)


@pytest.mark.parametrize("size", [1, 3, 4, 1023, 2048, 2052, 4099])
def test_sizes_around_a_block(device, size):
    check(device, xact.exp, normal(size))


def test_a_large_odd_size_has_a_scalar_tail(device, monkeypatch):
    monkeypatch.setattr(planner, "_TAIL_FROM", 1000)
    check(device, xact.fuse(lambda x, y: x * y), normal(4103, BFLOAT16), normal(4103, BFLOAT16, 1))


@pytest.mark.parametrize("size", [1, 2, 3, 10, 33, 128, 516, 1537, 5000, 16384, 20000, 32768, 33001])
def test_row_lengths(device, size):
    check(device, F.softmax, normal((max(2, 3000 // size), size)))


@pytest.mark.parametrize("shape", [(2, 300), (17, 33), (100, 3), (600, 40), (3000, 9), (2, 70, 5)], ids=str)
def test_interleaved_rows(device, shape):
    check(device, lambda x: F.softmax(x, -2), normal(shape))
    check(device, lambda x: xact.sum(x, axis=-2), normal(shape, FLOAT64))


@pytest.mark.parametrize("name", ["sum", "var", "argmax", "any", "logsumexp", "log_softmax"])
def test_rows_that_span_blocks(device, name):
    check(device, ROWS[name], normal((2, 36000)))


def test_partial_results_that_span_blocks(device):
    check(device, lambda x: xact.sum(x, axis=0), normal((140_000, 17), FLOAT16))


def test_long_rows_with_outputs_of_both_kinds(device):
    @xact.fuse
    def centred(x, shift):
        mean = xact.mean(x + shift, axis=1, keepdims=True)
        return x - mean, mean

    check(device, centred, normal((2, 40000)), normal((2, 1)))


def test_outputs_of_different_shapes(device):
    check(device, xact.fuse(lambda x, b: (x + b, b * b)), normal((3, 8)), normal(8))


def test_special_rows(device):
    x = normal((6, 600))
    x[0, 5], x[1, 599], x[2], x[3, ::2], x[4, :300] = np.nan, np.inf, -np.inf, -np.inf, np.nan
    for name in "softmax", "max", "argmin", "sum":
        check(device, ROWS[name], x)
    check(device, lambda x, mask: F.softmax(x, where=mask), x, normal(600) > 0)


@pytest.mark.parametrize("dtype", [FLOAT16, BFLOAT16], ids=str)
def test_a_half_nan_keeps_its_sign(device, dtype):
    x = device.from_numpy(np.array([0x7FFF, 0xFFFF], np.uint16).view(dtype))
    assert device.to_numpy(xact.signbit(x)).tolist() == [False, True]


def test_gradients_are_summed_over_broadcast_axes(device):
    def gradients(x, w, b, dy):
        return xact.vjp(lambda x, w, b: F.layer_norm(x, 48, w, b), x, w, b)[1](dy)

    check(device, gradients, *(normal(shape, seed=at) for at, shape in enumerate([(9, 48), 48, 48, (9, 48)])))


@pytest.mark.parametrize("number", [0.1, -0.0, 1e300, 1e-42, np.nan, 7, -(2**40)])
def test_python_numbers(device, number):
    for dtype in FLOAT16, FLOAT32, FLOAT64:
        check(device, xact.multiply, normal(64, dtype), number)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.s_[:], np.s_[:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[:40], np.s_[40:]),
        (np.s_[:, :48], np.s_[:, 40:88]),
    ],
    ids=["in place", "down", "up", "apart", "interleaved"],
)
@pytest.mark.parametrize("function", [xact.exp, F.softmax], ids=["exp", "softmax"])
def test_writes_as_if_the_input_had_been_copied(device, function, source, target):
    expected = normal((80, 96))
    for _ in range(2):  # cold, then warm
        x = device.from_numpy(expected)
        out = x[target]
        assert function(x[source], out=out) is out
        expected[target] = function(expected[source].copy())
        assert_same_bits(device.to_numpy(x), expected)
        expected = normal((80, 96), seed=1)


def test_a_warm_plan_notices_a_new_overlap(device):
    expected = normal(12000)
    x = device.from_numpy(expected)
    for start in 8000, 4, 3996:
        xact.negative(x[:4000], out=x[start : start + 4000])
        expected[start : start + 4000] = -expected[:4000]
        assert_same_bits(device.to_numpy(x), expected)


def test_writing_to_the_transpose_or_to_a_broadcast_input(device):
    expected = normal((64, 64))
    x = device.from_numpy(expected)
    xact.add(x, x[0], out=x)
    xact.negative(x, out=x.T)
    assert_same_bits(device.to_numpy(x), -(expected + expected[0]).T)


def test_a_target_of_another_type_or_layout(device):
    x, expected = normal((6, 20)), np.ones((6, 4), FLOAT64)
    moved, target = device.from_numpy(x), device.from_numpy(expected)
    xact.sum(moved, axis=1, out=target[:, 1])
    expected[:, 1] = xact.sum(x, axis=1)
    assert_same_bits(device.to_numpy(target), expected)
    xact.sum(moved[:, 1:], axis=1, out=moved[:, 0])
    assert_same_bits(device.to_numpy(moved)[:, 0], xact.sum(x[:, 1:], axis=1))


def test_several_targets(device):
    swap = xact.fuse(lambda a, b: (a + b, a - b))
    x, y = normal(3000), normal(3000, seed=1)
    a, b = device.from_numpy(x), device.from_numpy(y)
    swap(a, b, out=(b, a))
    assert_same_bits(device.to_numpy(a), x - y)
    assert_same_bits(device.to_numpy(b), x + y)
    with pytest.raises(ValueError, match="share memory"):
        swap(a, b, out=(a, a))


def _random_view(rng, shape):
    """The shape of a base array, and the function that takes a view of `shape` from it."""
    order = rng.permutation(len(shape)) if rng.random() < 0.4 else range(len(shape))
    cuts = [(int(rng.choice([0, 0, 0, 1, 4])), int(rng.choice([1, 1, 1, 2]))) for _ in shape]
    base = [start + step * shape[axis] for axis, (start, step) in zip(order, cuts, strict=True)]
    index = tuple(slice(start, None, step) for start, step in cuts)
    return base, lambda x: xact.permute_dims(x[index], tuple(np.argsort(order).tolist()))


@pytest.mark.parametrize("seed", range(25))
def test_random_shapes_layouts_and_axes(device, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 3, 4, 8, 17], rng.integers(1, 5)).tolist()
    shape[rng.integers(len(shape))] = int(rng.integers(1, 10 ** rng.uniform(1, 5) / np.prod(shape) + 2)) * 4
    axis = tuple(at for at in range(len(shape)) if rng.random() < 0.5)
    other = [size if rng.random() < 0.6 else 1 for size in shape][rng.integers(len(shape)) :]
    dtype, (base, view) = [FLOAT16, FLOAT32, FLOAT64][seed % 3], _random_view(rng, shape)

    @xact.fuse
    def statistics(x, y):
        top = xact.max(x * y, axis=axis, keepdims=True)
        return (x * y - top, top) if seed % 2 else xact.argmin(abs(x * y - top / 2), axis=axis)

    x, y = normal(base, dtype, seed), normal(other, dtype, seed + 1)
    check(device, statistics, x, y, view=view)
    check(device, lambda x: xact.sum(x, axis=axis), x, view=view)
