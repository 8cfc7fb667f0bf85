"""The same bits from AVX-512, AVX2 and baseline x86-64 code, and code for AArch64.

Run as a module, this file prints a digest of each workload's results for the CPU that Numba is set to.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding

import xact
import xact.nn.functional as F
from tools.references import CASES
from tools.references.samples import inputs
from xact.backends.cpu.compiler import build
from xact.backends.cpu.rows import RowVariant
from xact.backends.cpu.runtime import runtime_module
from xact.backends.cpu.target import Target, host_target
from xact.dispatch.libraries import library_of
from xact.dtypes import FLOAT32, FLOAT64, FLOATS, HALVES, kind

X86 = {
    "haswell": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse3,+ssse3,+sse4.1,+sse4.2",
    "x86-64": "+sse2",
}
ARM = Target("aarch64-unknown-linux-gnu", frozenset({"neon"}))
INTEGERS = [np.dtype(name) for name in ("int8", "uint8", "int16", "int32", "uint32", "int64", "uint64")]


def with_derivatives(case, *arrays):
    return tuple(case.call(*arrays, argnum=argnum) for argnum in case.argnums)


def of_integers(a, b):
    return a + b, a * b, a // b, a % b, a << b, a >> b, a < b, abs(a), xact.maximum(a, b), a / b


def predicates(a, b):
    return a < b, a == b, xact.isnan(a), xact.isinf(a), xact.signbit(a), xact.where(a > 0, a, b)


def elementwise():
    """(name, function, arguments). Halves differ from float32 only in their loads and stores."""
    for case in CASES.values():
        if not case.params or case.name in ("gelu", "clip") or case.label == "softplus(beta=0.3)":
            for dtype in FLOATS if case.name in ("silu", "multiply", "nextafter") else (FLOAT32, FLOAT64):
                yield f"{case.label} {dtype}", partial(with_derivatives, case), inputs(case, dtype, 2**12)
    for dtype in FLOATS:
        yield f"predicates {dtype}", predicates, inputs(CASES["add"], dtype, 2**12)
    for dtype in INTEGERS:
        a, b = np.random.default_rng(0).integers(0, 256, (2, 8000), np.uint8).view(dtype)
        yield (
            f"integers {dtype}",
            of_integers,
            [a, b >> (np.arange(b.size) % (8 * dtype.itemsize)).astype(dtype)],
        )


ROWS = {
    "softmax": lambda x, axis: F.softmax(x, axis=axis),
    "logsumexp": lambda x, axis: xact.logsumexp(x, axis=axis, keepdims=True),
    "var": lambda x, axis: xact.var(x, axis=axis, keepdims=True),
    "argmax": lambda x, axis: xact.argmax(x, axis=axis, keepdims=True),
    "any": lambda x, axis: xact.any(x > 3, axis=axis, keepdims=True),
}


def digest(array):
    with np.errstate(invalid="ignore"):
        canonical = (
            np.where(np.isnan(array), array.dtype.type("nan"), array) if kind(array.dtype) == "f" else array
        )
    return hashlib.sha256(canonical.tobytes()).hexdigest()[:16]


def digests():
    found = {}
    for name, function, arrays in elementwise():
        fused = xact.fuse(function)
        parts = slice(None), slice(None, None, -3), slice(5, 26)
        found[name] = [digest(y) for part in parts for y in fused(*(array[part] for array in arrays))]
    large = np.resize(inputs(CASES["silu"], FLOAT32, 2**12)[0], 2**23 + 5)  # its stores bypass the cache
    return found | {"large": [digest(F.silu(large))]}


def row_results():
    """Sums may be grouped by the vector width, so these are compared by value."""
    short, long = (np.random.default_rng(0).normal(size=shape) for shape in ((37, 131), (1, 200_003)))
    return {
        f"{name} {dtype} {x.shape} {axis}": function(x.astype(dtype), axis)
        .ravel()[-300:]
        .astype(float)
        .tolist()
        for name, function in ROWS.items()
        for dtype in (FLOAT32, FLOAT64)
        for x, axis in ((short, 0), (short, 1), (long, 1))
    }


@cache
def on_host():
    return digests(), row_results()


@pytest.mark.parametrize("cpu", X86)
def test_other_x86_targets_give_the_hosts_bits(cpu):
    features = {name[1:] for name in X86[cpu].split(",")}
    if not host_target().is_x86 or not features <= host_target().features:
        pytest.skip(f"this CPU cannot run {cpu} code")
    process = subprocess.run(
        [sys.executable, "-W", "error", "-m", "tests.test_targets"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": X86[cpu], "XACT_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    register_bytes, theirs, their_rows = json.loads(process.stdout)
    ours, our_rows = on_host()
    assert register_bytes == (32 if "avx2" in features else 16)
    assert [name for name in ours if theirs[name] != ours[name]] == []
    for name, values in our_rows.items():
        np.testing.assert_allclose(
            their_rows[name], values, 2e-6 if "float32" in name else 4e-15, err_msg=name
        )


@cache
def arm_machine():
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        return binding.Target.from_triple(ARM.triple).create_target_machine(features="+neon", opt=1)
    except RuntimeError:
        pytest.skip("this llvmlite has no AArch64 target")


def arm_assembly(module):
    module.triple, module.data_layout = ARM.triple, str(arm_machine().target_data)
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    assert "llvm.x86" not in str(module)
    return arm_machine().emit_assembly(parsed)


def program_of(function, *args):
    return xact.fuse(function).function.traced(library_of(args), ((), *args)).program


def test_elementwise_kernels_compile_to_self_contained_neon():
    for name, function, arrays in elementwise():
        assembly = arm_assembly(build(program_of(function, *arrays), None, ARM)[0].module)
        called = re.findall(r"\tbl\t(\S+)", assembly)
        assert all(f"\n{label}:" in assembly for label in called), f"{name} calls a library routine"


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, FLOAT32) for name in ROWS), ("var", FLOAT64), ("softmax", HALVES[0])],
    ids=str,
)
def test_row_kernels_compile_for_aarch64(name, dtype):
    program = program_of(lambda x: ROWS[name](x, -1), np.zeros((2, 2), dtype))
    for across in (False, True):
        for stash, gathered, split in ((0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 0, 1)):
            variant = RowVariant(across=across, stash=bool(stash), gathered=bool(gathered), split=bool(split))
            assert "kernel:" in arm_assembly(build(program, variant, ARM)[0].module)


def test_runtime_compiles_for_aarch64():
    assert "run_loop:" in arm_assembly(runtime_module(ARM))


@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64], ids=str)
def test_kernels_compile_for_avx512_on_any_x86_host(dtype):
    if not host_target().is_x86:
        pytest.skip("not an x86-64 host")
    target = Target(
        host_target().triple, frozenset({"avx2", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl"})
    )
    machine = binding.Target.from_triple(target.triple).create_target_machine(cpu="skylake-avx512", opt=1)
    x, along = np.zeros((2, 2), dtype), RowVariant(across=False, stash=True, gathered=False, split=False)
    for function, variant in (
        (lambda x: F.gelu(x) + xact.tanh(x) ** x, None),
        (lambda x: F.log_softmax(x), along),
        (lambda x: F.softmax(x), along._replace(across=True)),
    ):
        module = build(program_of(function, x), variant, target)[0].module
        assert "%zmm" in machine.emit_assembly(binding.parse_assembly(str(module)))


if __name__ == "__main__":
    print(json.dumps([host_target().register_bytes, digests(), row_results()]))
