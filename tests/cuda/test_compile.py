"""Every kernel becomes a cubin of the right kind. None of this needs a GPU."""

import importlib
import pkgutil
import re
import struct

import numpy as np
import pytest

import xact
import xact.nn.functional as F
from tests.cuda.workloads import ROWS, WORKLOADS, Workload, normal
from xact.backends.cuda import compiler, plan
from xact.backends.cuda.kernel import build
from xact.backends.cuda.planner import Array, Planner
from xact.backends.loops import Layout
from xact.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, HALVES
from xact.graph.expand import expand, kernel_formula
from xact.graph.op import Op

ARCHITECTURES = 80, 90


def steps_of(workload, skew=0):
    program, args = workload.program()
    arrays = {node.attr: args[node.attr] for node in program.inputs if node.op == "array"}
    arrays = {at: Array(Layout(x.shape, x.strides, x.itemsize), skew) for at, x in arrays.items()}
    return Planner(program, plan.stages_of(program), arrays, [None] * len(program.outputs)).steps


def compiled(step, architecture=90):
    return compiler.compile_kernel(build(step.stage, step.variant), architecture)


def on(function, shape, dtype=FLOAT32):
    """Only the layout matters, so the array has no memory."""
    dense = np.cumprod((1, *shape[:0:-1]))[::-1] * dtype.itemsize
    x = np.lib.stride_tricks.as_strided(np.zeros(1, f"u{dtype.itemsize}"), shape, dense).view(dtype)
    return Workload("", dtype, xact.fuse(function), lambda: [x])


def assert_sound(binary, architecture):
    assert binary.cubin[:4] == b"\x7fELF"
    assert f"for 'sm_{architecture}'" in binary.report
    assert " 0 bytes stack frame, 0 bytes spill stores" in binary.report
    assert not re.search(r"\.local\b|\bcall\b|\.ftz|\.approx|\.full", binary.ptx)
    # The assembler may contract a multiply and an add only if they name no rounding.
    assert not re.search(r"\b(add|sub|mul|mad)\.f(32|64)", binary.ptx)


@pytest.mark.parametrize("workload", WORKLOADS, ids=str)
def test_compiles_for_ampere_and_hopper(workload):
    (step,) = steps_of(workload)
    module = build(step.stage, step.variant)
    written_fmas = len(re.findall(r'call \w+ @"llvm\.fma', str(module)))
    for architecture in ARCHITECTURES:
        binary = compiler.compile_kernel(module, architecture)
        assert_sound(binary, architecture)
        assert binary.ptx.count("fma.rn") <= written_fmas
        assert re.search(r"ld\.global\.(v4\.b32|v2\.b64)", binary.ptx) or workload.name == "imag"  # all zeros
        if any(step.stage.varies(node) and node.dtype == workload.dtype for node in step.stage.outputs):
            assert re.search(r"st\.global\.(v4\.b32|v2\.b64)", binary.ptx)
        if workload.dtype in (*HALVES, FLOAT32):
            assert "f64" not in binary.ptx


def test_the_workloads_reach_every_operation():
    reached = set()

    def note(node):
        reached.add(node.op)
        return kernel_formula(node)

    for workload in WORKLOADS:
        expand(workload.program()[0].outputs, note)
    modules = [importlib.import_module(f"xact.ops.{m.name}") for m in pkgutil.iter_modules(xact.ops.__path__)]
    names = {module: getattr(module, "__all__", vars(module)) for module in modules}
    records = {
        getattr(module, name)
        for module in modules
        for name in names[module]
        if isinstance(getattr(module, name), Op)
    }
    assert len(records) > 100
    assert {op.name for op in records - reached if op.accepts != "c"} == set()


@pytest.mark.parametrize("dtype", [FLOAT32, FLOAT64, FLOAT16], ids=str)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_product_and_a_sum_round_separately(dtype, architecture):
    (step,) = steps_of(on(lambda x: x * x + x, (1024,), dtype))
    ptx = compiled(step, architecture).ptx
    assert "mul.rn.f" in ptx
    assert "add.rn.f" in ptx
    assert "fma" not in ptx


@pytest.mark.parametrize("dtype", [FLOAT32, BFLOAT16], ids=str)
def test_misaligned_input_gets_the_scalar_variant(dtype):
    for function in F.silu, F.softmax:
        (step,) = steps_of(on(function, (8, 1024), dtype), skew=dtype.itemsize)
        binary = compiled(step)
        assert_sound(binary, 90)
        assert not re.search(r"global\.v", binary.ptx)


@pytest.mark.parametrize(
    ("name", "shape", "axis", "dtype", "n_launches"),
    [
        ("softmax", (10**6, 10), 1, FLOAT32, 1),
        ("softmax", (4096, 16384), 1, FLOAT32, 1),
        ("softmax", (4096, 32768), 1, BFLOAT16, 1),
        ("softmax", (4096, 8192), 1, FLOAT64, 1),
        ("softmax", (1024, 4096), 0, FLOAT32, 1),
        ("softmax", (4096, 50257), 1, FLOAT32, 5),
        ("var", (8192, 4096), 0, FLOAT32, 4),
        ("argmax", (64, 32, 56 * 56), (0, 2), FLOAT32, 4),
        ("sum", (2**33,), 0, FLOAT16, 3),
    ],
    ids=str,
)
def test_rows_stay_in_registers_and_longer_ones_are_split(name, shape, axis, dtype, n_launches):
    steps = steps_of(on(lambda x: ROWS[name](x, axis), shape, dtype))
    assert len(steps) == n_launches
    for step in steps:
        assert 0 < step.blocks < 2**31
        assert_sound(compiled(step), 90)


@pytest.mark.parametrize("architecture", [75, 89, 100, 120])
def test_other_architectures_assemble(architecture):
    (step,) = steps_of(on(F.softmax, (8, 1024), BFLOAT16))
    assert_sound(compiled(step, architecture), architecture)


def test_a_refusal_by_the_assembler_is_raised_with_its_reason():
    with pytest.raises(RuntimeError, match=r"(?s)refused a kernel for sm_90.*nonsense"):
        compiler.assemble(".version 7.8\n.target sm_90\n.address_size 64\nnonsense;", 90)


class _Recorder:
    """A device that keeps the cubin as the kernel."""

    architecture = 90

    def load(self, cubin, entry):
        return cubin, entry


def parameters_of(cubin, entry):
    """(offset, size) of each parameter, from the records in the cubin that the driver reads."""
    (table,), (size, count, names_at) = (
        struct.unpack_from("<Q", cubin, 40),
        struct.unpack_from("<3H", cubin, 58),
    )
    sections = [struct.unpack_from("<I20xQQ", cubin, table + at * size) for at in range(count)]
    names = cubin[sections[names_at][1] :]
    ((_, start, length),) = [s for s in sections if names[s[0] :].startswith(f".nv.info.{entry}\0".encode())]
    found = re.findall(rb"(?s)\x04\x17\x0c\x00(.{12})", cubin[start : start + length])
    return [(offset, flags >> 18) for offset, flags in (struct.unpack("<6xHI", record) for record in found)]


@pytest.mark.parametrize(
    "workload",
    [
        Workload(
            "numbers", FLOAT32, xact.fuse(lambda x, a, n: x * a + n), lambda: [normal((4, 6))[:, :5], 0.5, 3]
        ),
        on(lambda x: F.softmax(x, 1), (3, 5000, 7)),
    ],
    ids=["numbers", "split rows"],
)
def test_the_launchers_words_fill_the_compiled_signature(workload, monkeypatch):
    monkeypatch.setattr(plan, "_kernels", {})
    program, _ = workload.program()
    positions = {
        shared: own.attr for shared, own in zip(plan.stages_of(program).inputs, program.inputs, strict=True)
    }
    for step in steps_of(workload):
        launch = plan._Launch(step, positions, _Recorder())
        assert parameters_of(*launch._kernel) == [(0, 8 * len(launch._template) - launch._kernel_words_at)]
