"""Every case of tools/references, held to its record's bound. Warnings are errors throughout."""

import inspect

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from tools.references import CASES
from tools.references.samples import inputs
from tools.references.wide import HAS_LONG_DOUBLE
from tools.sweep.results import kernels, load
from xact.dtypes import FLOAT32, FLOAT64, FLOATS, HALVES
from xact.testing import assert_max_ulp

RESULTS = load()

# The table of docs/accuracy.md.
PROMISES = {
    0.5: "add subtract multiply divide square reciprocal sqrt remainder",
    0: "abs negative positive sign copysign real imag conj floor ceil trunc round clip maximum minimum",
    1: "exp log",
    2: "expm1 log1p log2 log10 logit rsqrt pow hypot erf sin cos tan asin acos atan atan2 "
    "sinh cosh tanh asinh acosh atanh",
    4: "erfc logaddexp relu relu6 leaky_relu thresholded_relu elu celu selu gelu silu swish mish sigmoid "
    "log_sigmoid softsign softplus hardtanh hardsigmoid hardswish hardshrink softshrink tanhshrink stanh",
}
# These select among their operands or multiply one by a function that has a case.
COMPOSITES = {"where", "swiglu", "geglu", "rrelu", "dropout"}


@pytest.fixture(
    scope="module",  # so that the tests of one kernel run together, while it is still cached
    params=[kernel for case in CASES.values() for kernel in kernels(case)],
    ids=lambda kernel: f"{kernel.case.label} {kernel.key}",
)
def kernel(request):
    return request.param


def test_bound_holds_on_samples_and_the_recorded_worst_input(kernel):
    if kernel.dtype == FLOAT64 and not HAS_LONG_DOUBLE:
        pytest.skip("long double is no wider than float64")
    recorded = kernel.recorded(RESULTS)
    with np.errstate(all="raise"):
        found = kernel.sample(2**14, recorded["input"] if recorded else ())
    assert found["error"] <= kernel.bound, found


def test_bits_do_not_depend_on_length_position_or_stride(kernel):
    rng = np.random.default_rng(0)
    pool = inputs(kernel.case, kernel.dtype, 2**14)
    picks = rng.integers(pool[0].size, size=1200)
    arrays = [array[picks] for array in pool]
    whole = kernel.case.call(*arrays, argnum=kernel.argnum)
    parts = [slice(start, start + size) for start, size in ((0, 1), (7, 3), (1, 17), (5, 63), (3, 1100))]
    parts += [slice(None, None, -1), slice(2, None, 3), rng.permutation(1200), 11]
    got = [np.ravel(kernel.case.call(*(a[part] for a in arrays), argnum=kernel.argnum)) for part in parts]
    assert_max_ulp(np.concatenate(got), np.concatenate([np.ravel(whole[part]) for part in parts]), 0)


@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
@pytest.mark.parametrize("label", [label for label, case in CASES.items() if case.operands == 1])
def test_whole_limits_are_met_exactly(label, dtype):
    case = CASES[label]
    x = np.array([0.0, -0.0, np.inf, -np.inf], dtype)
    true = case.reference(x.astype(FLOAT32))
    is_whole = np.rint(true) == true
    assert_max_ulp(case.call(x)[is_whole], true[is_whole], 0, signed_zeros=case.signed_zeros)


@pytest.fixture
def restore_threads():
    before = xact.get_num_threads()
    yield
    xact.set_num_threads(before)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("label", ["gelu", "softplus(beta=0.3)", "log", "sin", "pow", "remainder"])
def test_bits_do_not_depend_on_the_thread_count(label, dtype, restore_threads):
    case = CASES[label]
    arrays = [np.resize(array, 2**19 + 77) for array in inputs(case, dtype, 2**14)]
    results = []
    for n in (1, 2, 7):
        xact.set_num_threads(n)
        results.append(case.call(*arrays).tobytes())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    "case", [case for case in CASES.values() if not case.is_native], ids=lambda c: c.label
)
def test_record_promises_no_less_than_the_docs(case):
    (promise,) = (ulp for ulp, names in PROMISES.items() if case.name in names.split())
    assert case.record.ulp <= promise
    assert all(case.bound(half, argnum) <= 0.51 for half in HALVES for argnum in case.argnums)
    assert all(case.bound(FLOAT32, argnum) <= 8 for argnum in case.argnums)


def is_elementwise_on_floats(function):
    parameters = inspect.signature(function).parameters
    if "out" not in parameters or {"axis", "normalized_shape", "labels"} & set(parameters):
        return False
    required = sum(p.default is p.empty and p.kind is not p.VAR_KEYWORD for p in parameters.values())
    try:
        return function(*[np.ones(2, FLOAT32)] * required).dtype == FLOAT32
    except TypeError:  # it takes only integers or bools
        return False


def test_every_public_elementwise_float_function_has_a_case():
    public = {
        function
        for module in (xact, F)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_") and name not in COMPOSITES and is_elementwise_on_floats(function)
    }
    assert public == {case.function for case in CASES.values()}
