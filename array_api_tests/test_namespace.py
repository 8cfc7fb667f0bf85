"""Names, signatures, dtypes and inspection."""

import inspect
import itertools
import pickle
import tomllib
from pathlib import Path

import array_api_strict as strict
import ml_dtypes
import numpy as np
import pytest

import xact
from array_api_tests import calls, test_elementwise, test_reductions
from array_api_tests.oracle import lookup
from array_api_tests.strategies import EVERY, FLOATS, INTEGERS

STANDARD = [
    f"{prefix}{name}"
    for prefix, module in {"": strict, "linalg.": strict.linalg, "fft.": strict.fft}.items()
    for name in module.__all__
    if inspect.isroutine(getattr(module, name)) and "array_api_strict" not in name and name[0] != "_"
] + ["linalg.eig", "linalg.eigvals"]  # not in its __all__
NAMES = [dtype.name for dtype in EVERY]
KINDS = [
    "bool",
    "signed integer",
    "unsigned integer",
    "integral",
    "real floating",
    "complex floating",
    "numeric",
]


def test_every_function_is_there_and_compared():
    assert sum("." not in name for name in STANDARD) == 135
    assert {name for name in STANDARD if "." not in name} <= set(xact.__all__)
    in_tables = {
        *calls.EXACT,
        *calls.ROUNDED,
        *calls.CREATING,
        *test_elementwise.DOMAINS,
        *test_reductions.DOMAINS,
    }
    by_name = {"where", "clip", "empty", "empty_like", "from_dlpack", "broadcast_shapes"}
    by_name |= {"can_cast", "finfo", "iinfo", "isdtype", "result_type"}
    by_name |= {f"linalg.{name}" for name in ("eig", "eigvals", "eigh", "qr", "svd")}
    assert in_tables | by_name == set(STANDARD)


@pytest.mark.parametrize("name", STANDARD)
def test_signature_and_docstring(name):
    ours = inspect.signature(lookup(xact, name)).parameters
    for at, theirs in enumerate(inspect.signature(lookup(strict, name)).parameters.values()):
        if theirs.kind is theirs.KEYWORD_ONLY:
            assert theirs.name in ours
        else:
            assert list(ours.values())[at].kind is not theirs.KEYWORD_ONLY
        if theirs.name in ours and isinstance(theirs.default, int | float | str):
            assert ours[theirs.name].default == theirs.default
    assert lookup(xact, name).__doc__
    assert pickle.loads(pickle.dumps(lookup(xact, name))) is lookup(xact, name)


def test_versions_and_constants():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert (xact.__version__, xact.__array_api_version__) == (project["version"], "2025.12")
    np.testing.assert_equal(
        [xact.e, xact.pi, xact.inf, xact.nan, xact.newaxis], [np.e, np.pi, np.inf, np.nan, None]
    )


@pytest.mark.parametrize("name", [*NAMES, "float16", "bfloat16"])
def test_dtypes_serve_every_library(xp, name):
    dtype, x = getattr(xact, name), xp.from_numpy(np.ones(3, name))
    assert [other for other in NAMES if getattr(xact, other) == x.dtype] == [name] * (name in NAMES)
    if xp.name != "array_api_strict":  # its dtypes refuse to equal anything foreign
        assert [other for other in NAMES if x.dtype == getattr(xact, other)] == [name] * (name in NAMES)
        assert x.dtype == dtype and not x.dtype != dtype  # noqa: SIM202
    assert np.zeros(3, dtype=dtype).dtype == np.dtype(name)
    assert pickle.loads(pickle.dumps(dtype)) in {dtype}
    for made in (
        xact.empty(3, dtype=dtype, like=x),
        xact.empty_like(x),
        xact.astype(xact.ones(3, dtype=xact.bool, like=x), dtype),
    ):
        assert (xp.to_numpy(made).dtype, tuple(made.shape)) == (np.dtype(name), (3,))
    assert getattr(xact.namespace(x), name) == x.dtype


def test_reductions_take_our_dtypes(xp):
    total = xact.sum(xp.from_numpy(np.float32([2**24, 1])), dtype=xact.float64)
    assert xp.to_numpy(total).tolist() == 2**24 + 1


def test_promotion():
    for a, b in itertools.product(NAMES, repeat=2):
        ours = getattr(xact, a), getattr(xact, b)
        assert xact.result_type(*ours) is getattr(xact, np.result_type(a, b).name)
        assert xact.can_cast(*ours) == np.can_cast(a, b)
    assert xact.result_type(xact.float32, 1, 2.0, 1j) is xact.complex64
    assert xact.result_type(xact.bfloat16, xact.float16) is xact.float32
    with pytest.raises(ValueError, match="at least one array or dtype"):
        xact.result_type(1, 2.0)


def test_promotion_is_the_librarys_own(xp):
    a, b = xp.from_numpy(np.ones(2, np.uint8)), xp.from_numpy(np.ones(2, np.int8))
    assert xact.result_type(a, xact.int8) == xact.result_type(a.dtype, b, 1) == (a + b).dtype
    assert xact.can_cast(a, xact.int16) and not xact.can_cast(a, xact.int8)
    assert not xact.can_cast(xp.from_numpy(np.ones(2)), xact.float32)
    if xp.name != "array_api_strict":
        a, b = xp.from_numpy(np.ones(2, np.int32)), xp.from_numpy(np.ones(2, np.float32))
        assert xact.result_type(a, b) == (a + b).dtype


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)
def test_limits(xp, dtype):
    info, fields = ("finfo", "eps smallest_normal") if dtype in FLOATS else ("iinfo", "")
    expected, x = getattr(strict, info)(getattr(strict, dtype.name)), xp.from_numpy(np.ones(1, dtype))
    for given in x, x.dtype, getattr(xact, dtype.name):
        actual = getattr(xact, info)(given)
        for field in f"bits min max {fields}".split():
            assert repr(getattr(actual, field)) == repr(getattr(expected, field))
        assert xact.isdtype(actual.dtype, expected.dtype)


def test_kinds():
    for name, kind in itertools.product(NAMES, KINDS):
        assert xact.isdtype(getattr(xact, name), kind) == strict.isdtype(getattr(strict, name), kind)
    assert xact.isdtype(ml_dtypes.bfloat16, ("integral", "real floating"))
    assert (xact.finfo(xact.bfloat16).eps, xact.finfo(xact.float16).max) == (2**-7, 65504)
    with pytest.raises(ValueError, match="isdtype: 'float' is not a kind"):
        xact.isdtype(xact.float32, "float")
    with pytest.raises(ValueError, match="finfo: expected a floating-point dtype, not int8"):
        xact.finfo(xact.int8)


def test_inspection():
    info = xact.__array_namespace_info__()
    assert info.devices() == (info.default_device(),) == (xact.zeros(1).device,)
    assert info.capabilities()["data-dependent shapes"]
    assert info.default_dtypes()["real floating"] == xact.asarray(1.0).dtype
    assert info.default_dtypes()["indexing"] == xact.argsort(xact.zeros(1)).dtype
    for kind in KINDS:
        assert info.dtypes(kind=kind).keys() == strict.__array_namespace_info__().dtypes(kind=kind).keys()


def test_broadcast_shapes():
    shapes = [(), (1,), (3,), (0,), (2, 1), (2, 3), (4, 1, 1)]
    for pair in itertools.product(shapes, repeat=2):
        if {shape[-1:] for shape in pair} == {(0,), (3,)}:
            with pytest.raises(ValueError, match="do not broadcast"):
                xact.broadcast_shapes(*pair)
        else:
            assert xact.broadcast_shapes(*pair) == np.broadcast_shapes(*pair)
    assert xact.broadcast_shapes((None, 1), (3,)) == (None, 3)
    assert xact.broadcast_shapes() == ()
