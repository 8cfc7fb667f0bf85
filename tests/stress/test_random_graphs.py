"""Random fused functions, against the same calls made one by one, and on the other libraries."""

import operator
import os

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import xact
import xact.nn.functional as F

EXAMPLES = int(os.environ.get("XACT_TEST_EXAMPLES", 40))


def examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


def named(module, names):
    return {name: lambda a, b, name=name: getattr(module, name)(a) for name in names.split()}


ANY_STEP = {
    **named(
        xact, "exp expm1 log log1p sqrt rsqrt sin cos tan atan tanh asinh erf erfc floor abs sign square"
    ),
    **named(F, "relu gelu silu mish sigmoid softplus elu hardswish log_sigmoid softsign tanhshrink"),
    **{
        name: getattr(xact, name)
        for name in ["add", "subtract", "multiply", "divide", "maximum", "remainder", "pow", "hypot"]
    },
    "multiply-add": lambda a, b: xact.add(xact.multiply(a, b), b),  # must not contract
    "numbers": lambda a, b: xact.subtract(xact.multiply(a, 0.1), 3),
    "select": lambda a, b: xact.where(xact.less(a, b), a, xact.negative(b)),
    "leaky_relu": lambda a, b: F.leaky_relu(a, 0.3),
}

# Smooth and bounded, so that a last-digit difference stays small. Each has its float64 NumPy twin.
SMOOTH_STEP = {
    "add": (operator.add,) * 2,
    "mix": (lambda a, b: 0.3 * a - b / 2,) * 2,
    "gate": (lambda a, b: xact.sigmoid(a) * b, lambda a, b: special.expit(a) * b),
    "tanh": (lambda a, b: xact.tanh(a), lambda a, b: np.tanh(a)),
    "gelu": (lambda a, b: F.gelu(a), lambda a, b: a * special.ndtr(a)),
    "softplus": (lambda a, b: F.softplus(a), lambda a, b: np.logaddexp(a, 0)),
    "bell": (lambda a, b: xact.exp(-a * a), lambda a, b: np.exp(-a * a)),
    "maximum": (lambda a, b: xact.maximum(a, b), np.maximum),
    "softmax": (lambda a, b: F.softmax(a), lambda a, b: special.softmax(a, -1)),
    "centre": (
        lambda a, b: a - xact.mean(b, axis=-1, keepdims=True),
        lambda a, b: a - b.mean(-1, keepdims=True),
    ),
    "peak": (lambda a, b: xact.max(a, axis=-1, keepdims=True), lambda a, b: a.max(-1, keepdims=True)),
}


def graphs(steps):
    """Each step names a function and two earlier values."""
    earlier = st.integers(0, 4)
    return st.lists(st.tuples(st.sampled_from(list(steps)), earlier, earlier), min_size=2, max_size=7)


def evaluate(graph, steps, n_results, *values):
    values = list(values)
    for name, first, second in graph:
        values.append(steps[name](values[~(first % len(values))], values[~(second % len(values))]))
    return tuple(values[-n_results:])


def canonical_bits(array):
    return np.where(np.isnan(array), np.nan, array).tobytes()


@examples(EXAMPLES)
@given(graphs(ANY_STEP), st.integers(1, 2), st.sampled_from(["float32", "float64"]), st.integers(0, 99))
def test_a_fused_chain_has_the_bits_of_the_separate_calls(graph, n_results, dtype, seed):
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    edges = [
        0,
        -0.0,
        np.inf,
        -np.inf,
        np.nan,
        info.max,
        -info.max,
        info.smallest_subnormal,
        1,
        -1,
        -100,
        1e20,
    ]
    a, b, c = (
        np.where(rng.random(shape) < 0.1, rng.choice(edges, shape), rng.normal(0, 3, shape)).astype(dtype)
        for shape in ((37, 101), (101,), (37, 1))
    )
    fused = xact.fuse(lambda *values: evaluate(graph, ANY_STEP, n_results, *values))
    for got, expected in zip(fused(c, b, a), evaluate(graph, ANY_STEP, n_results, c, b, a), strict=True):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        assert canonical_bits(got) == canonical_bits(expected)


@examples(EXAMPLES // 3)
@given(graph=graphs(SMOOTH_STEP), n_results=st.integers(1, 2), length=st.sampled_from([3, 70]))
def test_fused_functions_with_rows_agree_with_numpy_on_every_library(xp, graph, n_results, length):
    ours, numpys = ({name: pair[side] for name, pair in SMOOTH_STEP.items()} for side in (0, 1))
    rng = np.random.default_rng(length)
    arrays = [rng.normal(size=shape) for shape in ((9, 1), (length,), (9, length))]
    results = xact.fuse(lambda *values: evaluate(graph, ours, n_results, *values))(
        *map(xp.from_numpy, arrays)
    )
    for got, expected in zip(results, evaluate(graph, numpys, n_results, *arrays), strict=True):
        np.testing.assert_allclose(xp.to_numpy(got), expected, rtol=1e-12, atol=1e-13, strict=True)
