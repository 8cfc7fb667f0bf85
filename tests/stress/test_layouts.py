"""Random shapes, strides, byte orders, alignments and overlaps, against NumPy on copies of the inputs.

Each layout runs several times, so that the plan that the first call leaves meets other placements.
"""

import os
import platform
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from scipy import special

import xact
import xact.nn.functional as F
from tests.stress import arena
from tests.stress.arena import pick

EXAMPLES = int(os.environ.get("XACT_TEST_EXAMPLES", 60))
"""Raise it for a longer hunt."""


def check(rng, function, reference, inputs, *, rtol=0):
    """`inputs` are (shape, dtype) pairs. Arrays overlap only if the result is exact for any bytes."""
    layouts = [arena.random_layout(rng, shape, dtype, may_repeat=True) for shape, dtype in inputs]

    def expect(arrays):
        with np.errstate(all="ignore"):
            results = reference(*(array.astype(array.dtype.newbyteorder("=")) for array in arrays))
        return results if isinstance(results, tuple) else (results,)

    def target(model):
        twins = [layout for layout in layouts if (layout.shape, layout.dtype) == (model.shape, model.dtype)]
        if twins and 0 not in twins[0].strides and rng.random() < 0.5:
            return twins[0]
        return arena.random_layout(rng, model.shape, model.dtype)

    targets = [target(model) for model in expect([np.ones(shape, dtype) for shape, dtype in inputs])]
    for placement in ["fresh", "fresh", "apart", "apart", *["together"] * (0 if rtol else 3)]:
        places = arena.apart(rng, layouts + targets)
        if placement == "together":
            shared = [*range(len(layouts)), len(layouts) + rng.integers(len(targets))]
            for at, place in zip(
                shared, arena.together(rng, [(layouts + targets)[at] for at in shared]), strict=True
            ):
                places[at] = place
        views = [layout.at(*place) for layout, place in zip(layouts + targets, places, strict=True)]
        arrays, outs = views[: len(layouts)], views[len(layouts) :]
        for array in arrays:
            array[...] = rng.integers(-8 * (array.dtype.kind != "u"), 9, array.shape)
        expected, before = expect(arrays), {id(memory): memory.copy() for memory, _ in places}
        context = f"{placement}: {layouts} -> {targets}"

        results = function(
            *arrays, out=None if placement == "fresh" else tuple(outs) if outs[1:] else outs[0]
        )
        results = results if isinstance(results, tuple) else (results,)
        for result, true, out in zip(results, expected, outs, strict=True):
            assert result is out or placement == "fresh", context
            assert (result.shape, result.dtype.newbyteorder("=")) == (true.shape, true.dtype), context
            with np.errstate(all="ignore"):
                wide = [a.astype(np.float32) if a.dtype.kind == "V" else a for a in (result, true)]
                same = (wide[0] == wide[1]) | ((wide[0] != wide[0]) & (wide[1] != wide[1]))
            assert np.all(np.isclose(*wide, rtol, rtol) if rtol else same), context
        if placement != "fresh":
            for out, layout, (memory, start) in zip(outs, targets, places[len(layouts) :], strict=True):
                layout.at(before[id(memory)], start)[...] = out
        for memory, _ in places:
            assert np.array_equal(memory, before[id(memory)]), f"a stray write, {context}"


ELEMENTWISE = {
    "negative": (xact.negative, np.negative, ["f4"]),
    "abs float16": (xact.abs, np.abs, ["f2"]),
    "abs bfloat16": (xact.abs, np.abs, [ml_dtypes.bfloat16]),
    "subtract": (xact.subtract, np.subtract, ["f8", "f8"]),
    "mixed types": (xact.add, np.add, ["i2", "f4"]),
    "bytes": (xact.bitwise_xor, np.bitwise_xor, ["u1", "u1"]),
    "less": (xact.less, np.less, ["f4", "f4"]),
    "a number": (lambda x, out: xact.multiply(x, 3, out=out), lambda x: x * 3, ["i4"]),
    "three inputs": (xact.fuse(lambda a, b, c: a * b - c), lambda a, b, c: a * b - c, ["f4"] * 3),
    "two outputs": (xact.fuse(lambda a, b: (a + b, a - b)), lambda a, b: (a + b, a - b), ["f4", "f4"]),
    "two shapes": (xact.fuse(lambda a, b: (a * b, -b)), lambda a, b: (a * b, -b), ["i8", "i8"]),
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name):
    function, reference, dtypes = ELEMENTWISE[name]
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(EXAMPLES):
        shape = arena.random_shape(rng)
        shapes = [shape if rng.random() < 0.7 else arena.broadcast_part(rng, shape) for _ in dtypes]
        check(rng, function, reference, list(zip(shapes, dtypes, strict=True)))


def centred(xp, x, y, axis):
    return x - xp.max(x, axis=axis, keepdims=True) + y


def with_totals(xp, x, y, axis):
    return x * y, xp.sum(x, axis=axis, keepdims=True)


def softmax_in_float64(x, axis):
    return special.softmax(x.astype(np.float64), axis).astype(x.dtype)


def random_axes(rng, ndim):
    return tuple(int(axis) for axis in rng.permutation(ndim)[: rng.integers(1, ndim + 1)])


@pytest.mark.parametrize(("name", "dtype"), [("sum", "i8"), ("max", "f4"), ("min", "u1"), ("any", "i2")])
def test_reductions(name, dtype):
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(EXAMPLES):
        shape = arena.random_shape(rng, 1, least_size=name in ("max", "min"))
        options = {
            "axis": pick(rng, [None, *[random_axes(rng, len(shape))] * 3]),
            "keepdims": rng.random() < 0.5,
        }
        check(
            rng,
            lambda x, out, options=options: getattr(xact, name)(x, out=out, **options),
            lambda x, options=options: getattr(np, name)(x, **options),
            [(shape, dtype)],
        )


ALONG_ONE_AXIS = {
    "argmax": (xact.argmax, np.argmax, "i4", 0),
    "float sum": (xact.sum, np.sum, "f4", 1e-9),  # sums of small integers are exact
    "var": (xact.var, np.var, "f8", 1e-9),
    "softmax": (F.softmax, softmax_in_float64, "f4", 2e-6),
}


@pytest.mark.parametrize("name", ALONG_ONE_AXIS)
def test_along_one_axis(name):
    function, reference, dtype, rtol = ALONG_ONE_AXIS[name]
    rng = np.random.default_rng(list(name.encode()))
    for _ in range(EXAMPLES):
        shape = arena.random_shape(rng, 1, least_size=1)
        axis = int(rng.integers(-len(shape), len(shape)))
        check(
            rng,
            lambda x, out, axis=axis: function(x, axis=axis, out=out),
            lambda x, axis=axis: reference(x, axis=axis),
            [(shape, dtype)],
            rtol=rtol,
        )


@pytest.mark.parametrize("formula", [centred, with_totals])
def test_fused_rows(formula):
    rng = np.random.default_rng(list(formula.__name__.encode()))
    fused = xact.fuse(lambda x, y, axis: formula(xact, x, y, axis))
    for _ in range(EXAMPLES):
        shape = arena.random_shape(rng, 1, least_size=1)
        axis = int(rng.integers(-len(shape), 0))
        per_row = tuple(1 if at == axis else size for at, size in enumerate(shape, -len(shape)))
        check(
            rng,
            lambda x, y, out, axis=axis: fused(x, y, axis, out=out),
            lambda x, y, axis=axis: formula(np, x, y, axis),
            [(shape, "i8"), (pick(rng, [shape, per_row, arena.broadcast_part(rng, shape)]), "i8")],
        )


def test_a_rows_result_may_replace_an_input_that_the_other_result_needs():
    """With few long rows, threads share each row."""
    fused = xact.fuse(lambda x, y: with_totals(xact, x, y, -1))
    x, y = np.ones((2, 1_000_000)), np.full((2, 1), 3.0)
    product, _ = fused(x, y, out=(np.empty_like(x), y))
    assert (product == 3).all() and (y == 1_000_000).all()


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_every_tail_length_at_a_guard_page(dtype):
    source, target = arena.guarded(4096).view(dtype), arena.guarded(4096).view(dtype)
    source[:] = np.arange(source.size) % 11
    for n in range(1, 300):
        for part in (np.s_[:n], np.s_[-n:], np.s_[: -n - 1 : -1], np.s_[n - 1 :: -1]):
            x = source[part]
            assert np.array_equal(xact.square(x, out=target[part]), x * x)
            assert xact.max(x) == x.max()
        if n % 3 == 0:
            for x in (source[:n].reshape(3, -1), source[-n:].reshape(-1, 3), source[-n:].reshape(3, -1)):
                assert np.array_equal(xact.max(x, axis=0), x.max(axis=0))


def test_the_guard_pages_catch_an_overread():
    script = "from tests.stress.arena import *; ctypes.string_at(guarded(1)[-1:].ctypes.data, 2)"
    assert subprocess.run([sys.executable, "-c", script], cwd=__file__.rsplit("tests", 1)[0]).returncode < 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma,+f16c"), ("x86-64", "")])
def test_guard_pages_with_narrower_vectors(cpu, features):
    """These targets load a vector's tail in other ways."""
    if features and not np._core._multiarray_umath.__cpu_features__["AVX2"]:
        pytest.skip("this processor has no AVX2")
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_every_tail_length_at_a_guard_page"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1025, 2), (700, 3), (515, 10), (257, 23), (131, 67), (65, 333)])
def test_operands_that_are_transposed_in_blocks(shape, dtype):
    x, y = np.random.default_rng(0).integers(0, 10, (2, *shape)).astype(dtype)
    turned = np.asfortranarray(y)
    np.testing.assert_array_equal(xact.add(x, turned), x + y)
    np.testing.assert_array_equal(xact.add(x[::-1], y[0]), x[::-1] + y[0])
    for axis in (0, 1):
        np.testing.assert_array_equal(xact.argmax(x, axis=axis), x.argmax(axis))
        below = xact.fuse(lambda x, y, axis: xact.max(x, axis=axis, keepdims=True) - x + y)
        np.testing.assert_array_equal(below(x, turned, axis), x.max(axis, keepdims=True) - x + y)
    # A target inside a frame that must stay as it is.
    frame = np.full((shape[1] + 2, shape[0] + 2), 99, dtype)
    expected = frame.copy()
    expected[1:-1, 1:-1] = (x * y).T
    xact.multiply(x, y, out=frame[1:-1, 1:-1].T)
    np.testing.assert_array_equal(frame, expected)
    np.testing.assert_array_equal(xact.add(x, turned, out=turned), x + y)
