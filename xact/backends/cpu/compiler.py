"""Programs to machine code, with a bounded cache."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from xact.backends.cpu.elementwise import emit_elementwise
from xact.backends.cpu.jit import Compiled
from xact.backends.cpu.kernel import Frame
from xact.backends.cpu.rows import RowKernel, RowVariant
from xact.backends.cpu.staging import Staging, staging_module
from xact.backends.cpu.target import Target, host_target
from xact.backends.lock import compiling
from xact.backends.passes import Passes
from xact.graph.program import Program

MAX_KERNELS = 512


class Kernel(NamedTuple):
    compiled: Compiled
    picoseconds: int
    n_passes: int
    n_reductions: int
    wrapped: Compiled | None = None

    @property
    def address(self) -> int:
        return self.compiled.address["kernel"]


_kernels: dict[Hashable, Kernel] = {}


def build(program: Program, variant: RowVariant | None, target: Target) -> tuple[Frame, Passes | None]:
    """The kernel's IR, for any target."""
    frame = Frame(program, target, n_extra_operands=int(bool(variant and variant.split)))
    if variant is None:
        emit_elementwise(frame)
        return frame, None
    passes = Passes(frame.outputs, program.axes)
    RowKernel(frame, passes, variant).emit()
    return frame, passes


def kernel_for(program: Program, variant: RowVariant | None = None) -> Kernel:
    """A kernel that leaves the cache is freed with the last plan that uses it."""
    key = program.structure, variant
    kernel = _kernels.get(key)
    if kernel is None:
        with compiling():
            kernel = _kernels.get(key) or _compile(program, variant)
            _kernels[key] = kernel
            if len(_kernels) > MAX_KERNELS:
                del _kernels[next(iter(_kernels))]
    return kernel


def _compile(program: Program, variant: RowVariant | None) -> Kernel:
    frame, passes = build(program, variant, host_target())
    counts = (passes.count, len(passes.all_reductions)) if passes else (0, 0)
    return Kernel(Compiled(frame.module), frame.picoseconds(), *counts)


@lru_cache(maxsize=MAX_KERNELS // 4)
def staged(kernel: Kernel, staging: Staging) -> Kernel:
    wrapper = Compiled(staging_module(kernel.address, staging, host_target()))
    return kernel._replace(compiled=wrapper, wrapped=kernel.compiled)
