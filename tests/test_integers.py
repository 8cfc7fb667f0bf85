"""Integer and bool semantics of the elementwise functions, against NumPy and Python's own integers."""

import operator

import numpy as np
import pytest

import xact

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
COMPARISONS = {
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor"]
BINARY = [
    "add",
    "multiply",
    "remainder",
    "floor_divide",
    "maximum",
    "minimum",
    *SHIFTS,
    *BITWISE,
    *COMPARISONS,
]
UNARY = [
    "abs",
    "square",
    "ceil",
    "floor",
    "trunc",
    "bitwise_invert",
    "logical_not",
    "isnan",
    "isinf",
    "isfinite",
]


def values(dtype):
    """Every 8-bit value. Otherwise the ends, shift counts, and values of every bit length."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.itemsize == 1:
        return np.arange(256).astype(dtype)
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    edges = [info.min, info.min + 1, info.max - 1, info.max, 0, 1, 2, 3, 7, 8, info.bits - 1, info.bits, 64]
    spread = rng.integers(info.min, info.max, 200, dtype) >> rng.integers(0, info.bits, 200, dtype)
    return np.concatenate([np.array(edges, dtype), np.array([-1, -2, -3]).astype(dtype), spread])


def check(xp, name, *args):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*args)
    result = xp.to_numpy(getattr(xact, name)(*map(xp.from_numpy, args)))
    np.testing.assert_array_equal(result, expected, strict=True, err_msg=name)


@pytest.mark.parametrize("dtype", [np.bool, np.int8, np.uint8, np.int64])
def test_every_library_gives_numpys_results(xp, dtype):
    x = values(dtype)
    for name in BINARY:
        check(xp, name, x[:, None], x)
    for name in UNARY if dtype == np.bool else [*UNARY, "sign", "negative", "positive", "round"]:
        check(xp, name, x)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("name", ["remainder", "floor_divide", *SHIFTS])
def test_division_and_shifts_at_every_width(name, dtype):
    x = values(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x[:, None], x)
    np.testing.assert_array_equal(getattr(xact, name)(x[:, None], x), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "bits"), [(np.int16, 15), (np.int32, 31), (np.uint32, 32), (np.int64, 52), (np.int64, 62)]
)
def test_a_quotient_just_short_of_a_whole_number_is_not_rounded_up(dtype, bits):
    divisor = np.random.default_rng(1).integers(2, 2 ** (bits // 2), 1000)
    count = (2**bits - 1) // divisor
    result = xact.floor_divide((count * divisor - 1).astype(dtype), divisor.astype(dtype))
    np.testing.assert_array_equal(result, count - 1)


@pytest.mark.parametrize("name", COMPARISONS)
def test_signed_and_uint64_compare_exactly(name):
    signed, unsigned = [-(2**63), -1, 0, 2**53 + 1, 2**63 - 1], [0, 2**53, 2**63 - 1, 2**63, 2**64 - 1]
    a, b, python = np.array(signed), np.array(unsigned, np.uint64), COMPARISONS[name]
    expected = [[python(s, u) for u in unsigned] for s in signed]
    assert getattr(xact, name)(a[:, None], b).tolist() == expected
    assert xact.fuse(lambda s, u: python(s, u))(a[:, None], b).tolist() == expected
    assert [getattr(xact, name)(s, b).tolist() for s in signed] == expected
    assert np.transpose([getattr(xact, name)(a, u) for u in unsigned]).tolist() == expected


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_pow_wraps(dtype):
    x, modulus = values(dtype), 2 ** (8 * dtype.itemsize)
    y = x[x >= 0][:128]
    expected = np.array([[pow(a, b, modulus) for b in y.tolist()] for a in x.tolist()], np.uint64)
    np.testing.assert_array_equal(xact.pow(x[:, None], y), expected.astype(dtype), strict=True)


def test_negative_powers_lose_their_fraction(xp):
    x, y = np.array([[-2], [-1], [0], [1], [2]]), np.array([-3, -2, 0, 3])
    expected = [[0, 0, 1, -8], [-1, 1, 1, -1], [0, 0, 1, 0], [1, 1, 1, 1], [0, 0, 1, 8]]
    assert xp.to_numpy(xact.pow(xp.from_numpy(x), xp.from_numpy(y))).tolist() == expected


@pytest.mark.parametrize(
    ("low", "high"), [(-1, 300), (None, 7), (7, None), (None, None), (9, 3), (-(2**70), 2**63)]
)
def test_clip_takes_bounds_outside_the_dtype(xp, low, high):
    x = values(np.uint8)
    expected = [min(max(v, 0 if low is None else low), 255 if high is None else high) for v in x.tolist()]
    result = xp.to_numpy(xact.clip(xp.from_numpy(x), low, high))
    np.testing.assert_array_equal(result, np.array(expected, np.uint8), strict=True)


def test_clip_keeps_the_dtype_beside_wider_bounds():
    x = np.array([-100, 0, 100], np.int8)
    result = xact.clip(x, np.array([-1000, 5, -1000]), np.array([1000, 1000, 50]))
    np.testing.assert_array_equal(result, np.array([-100, 5, 50], np.int8), strict=True)


def test_logical_functions_and_where_take_any_number_as_a_truth_value(xp):
    x = np.array([0.0, -0.0, np.nan, 1e-30, -2.0])
    check(xp, "logical_xor", x[:, None], x)
    check(xp, "logical_not", x.astype(complex))
    check(xp, "where", x, x, -x - 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xact.subtract(values(bool), values(bool)), "subtract: .* not bool"),
        (lambda: xact.bitwise_and(np.ones(2), 1), "bitwise_and: .* not float64"),
        (lambda: xact.clip(np.arange(3), 0.5), "clip: the bounds for int64 input must be integers"),
        (lambda: xact.logical_and(values(bool), None), "logical_and: .* not None"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(TypeError, match=message):
        call()
