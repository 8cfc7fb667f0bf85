"""Calls that between them reach every operation, with their derivatives."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import xact
import xact.nn.functional as F
from tools.references import CASES
from tools.references.samples import inputs
from xact import ops
from xact.dispatch.backward import backward_of
from xact.dispatch.libraries import library_of
from xact.dispatch.tracer import apply
from xact.dtypes import BOOL, FLOAT32, FLOAT64, FLOATS
from xact.nn.functional import kernels

INTEGERS = [np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")]


class Workload(NamedTuple):
    name: str
    dtype: np.dtype
    fused: Callable
    arguments: Callable[[], list]
    """Host arrays whose rows are multiples of 16 bytes, then Python numbers."""

    def __str__(self):
        return f"{self.name}-{self.dtype}"

    def program(self):
        args = self.arguments()
        return self.fused.function.traced(library_of(args), ((), *args)).program, ((), *args)


def normal(shape, dtype=FLOAT32, seed=0):
    return np.random.default_rng(seed).normal(0, 2, shape).astype(dtype)


def assert_same_bits(found, expected):
    """Any NaN equals any other."""
    expected = np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    with np.errstate(invalid="ignore"):
        compared = (found == found) | (expected == expected)
    bits = f"u{found.itemsize}"
    np.testing.assert_array_equal(found[compared].view(bits), expected[compared].view(bits))


def _samples(case, dtype):
    numbers = {**case.defaults, **case.params}.values()
    arrays = [array[: array.size // 16 * 16] for array in inputs(case, dtype, 2**11)]
    return arrays + [value for value in numbers if type(value) is float]


def _with_derivatives(case, *args):
    """Parameters are arguments, as they are in a direct call."""
    arrays, numbers = args[: case.operands], iter(args[case.operands :])
    params = {**case.defaults, **case.params}
    case = case.using(**{key: next(numbers) if type(v) is float else v for key, v in params.items()})
    return tuple(case.call(*arrays, argnum=argnum) for argnum in case.argnums)


def _integers(dtype):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 4096), np.uint8).view(dtype)
    return [a, b >> (np.arange(b.size) % (8 * dtype.itemsize)).astype(dtype)]


def _of_integers(a, b):
    arithmetic = a + b, a - b, a * b, a // b, a % b, a**b, -a, abs(a), xact.sign(a), xact.square(a)
    return *arithmetic, a << b, a >> b, a & b, a | b, a ^ b, ~a, xact.maximum(a, b), xact.minimum(a, b)


def _comparisons(a, b):
    return (
        a < b,
        a <= b,
        a == b,
        a != b,
        xact.greater(a, b),
        xact.greater_equal(a, b),
        xact.where(a > 0, a, b),
    )


def _classes(a, b):
    return xact.isnan(a), xact.isinf(a), xact.isfinite(a), xact.signbit(a), xact.positive(b)


def _logic(a, b):
    return xact.logical_and(a, b), xact.logical_or(a, b), xact.logical_xor(a, b), xact.logical_not(a)


def _with_noise(x, noise):
    gates = kernels.glu(x, noise), kernels.swiglu(x, noise), kernels.prelu(x, noise)
    return *gates, kernels.dropout(x, noise, 0.25, 4 / 3), kernels.rrelu(x, noise, 0.1, 0.3)


def _elementwise():
    def workload(name, dtype, function, arguments):
        return Workload(name, dtype, xact.fuse(function), arguments)

    # Cases that differ only in numbers share a kernel. Halves differ from float32 only in loads and stores.
    kinds = {
        (c.name, *(v for v in c.params.values() if type(v) is not float), "threshold" in c.params): c
        for c in CASES.values()
    }
    for case in kinds.values():
        for dtype in FLOATS if case.name in ("silu", "multiply", "nextafter") else (FLOAT32, FLOAT64):
            yield workload(
                case.label, dtype, partial(_with_derivatives, case), partial(_samples, case, dtype)
            )
    for dtype in FLOATS:
        pairs = partial(_samples, CASES["add"], dtype)
        yield workload("predicates", dtype, lambda a, b: _comparisons(a, b) + _classes(a, b), pairs)
    for dtype in INTEGERS:
        yield workload("integers", dtype, _of_integers, partial(_integers, dtype))
        yield workload("comparisons", dtype, _comparisons, partial(_integers, dtype))
    yield workload("logic", BOOL, _logic, lambda: list(normal((2, 512)) > 0))
    yield workload("noise", FLOAT32, _with_noise, lambda: [normal(512), _uniform(512)])
    for dtype in FLOAT32, FLOAT64:
        decimals = lambda x: (xact.round(x, decimals=2), xact.round(x, decimals=-1))  # noqa: E731
        yield workload("decimals", dtype, decimals, partial(_samples, CASES["round"], dtype))


def _uniform(shape):
    return np.random.default_rng(1).random(shape, np.float32)


def _reduction(name):
    return lambda x, axis=-1: getattr(xact, name)(x, axis=axis, keepdims=True)


ROWS = {
    **{name: _reduction(name) for name in ("sum", "prod", "max", "min", "mean", "var", "std", "logsumexp")},
    **{name: _reduction(name) for name in ("argmax", "argmin", "any", "all", "count_nonzero")},
    "softmax": F.softmax,
    "log_softmax": F.log_softmax,
}


def _gradient(function):
    def pull(x, *others):
        return backward.function.run(None, (), x, *others)

    backward = backward_of(xact.fuse(function).function, (1,), (0,))
    return pull


def _rows():
    n = 1024

    def arrays(dtype, *shapes):
        return lambda: [normal(shape, dtype, seed) for seed, shape in enumerate(shapes)]

    row, column, matrix = (n,), (3, 1), (3, n)
    others = {
        "layer_norm": (lambda x, w, b: F.layer_norm(x, n, w, b), (matrix, row, row)),
        "rms_norm": (lambda x, w: F.rms_norm(x, n, w), (matrix, row)),
    }
    for name, (function, shapes) in ({name: (f, (matrix,)) for name, f in ROWS.items()} | others).items():
        for dtype in FLOATS if name in ("sum", "softmax", "layer_norm") else (FLOAT32,):
            yield Workload(name, dtype, xact.fuse(function), arrays(dtype, *shapes))
        if name in ("prod", "max", "std", "logsumexp", "softmax", "log_softmax", *others):
            dy = matrix if "softmax" in name or name in others else column
            yield Workload(
                f"{name} gradient", FLOAT32, xact.fuse(_gradient(function)), arrays(FLOAT32, *shapes, dy)
            )
    for dtype in np.dtype(np.int8), np.dtype(np.uint16), np.dtype(np.int64):
        reductions = xact.fuse(lambda x: tuple(ROWS[name](x) for name in ("sum", "max", "argmin", "all")))
        yield Workload("reductions", dtype, reductions, lambda dtype=dtype: [_integers(dtype)[0][:512]])
    gumbel = xact.fuse(lambda x, noise: kernels.gumbel_softmax(x, noise, 0.5, True, -1))
    yield Workload("gumbel_softmax", FLOAT32, gumbel, lambda: [normal(matrix), _uniform(matrix)])
    loss = xact.fuse(lambda x, labels: apply(ops.cross_entropy, x, labels, axis=-1))
    yield Workload("cross_entropy", FLOAT32, loss, lambda: [normal(matrix), np.array([[0], [700], [n - 1]])])


WORKLOADS = [*_elementwise(), *_rows()]
