"""IR to a cubin: LLVM's NVPTX target writes PTX, and nvJitLink assembles it. Neither needs a GPU."""

import functools
from typing import NamedTuple

from cuda.bindings import nvjitlink
from llvmlite import binding, ir

from xact.backends.lock import compiling

_TRIPLE = "nvptx64-nvidia-cuda"
_NEWEST_PTX = 90  # PTX for one architecture assembles for all later ones


class Binary(NamedTuple):
    cubin: bytes
    ptx: str
    report: str
    """What the assembler says of registers, stack and shared memory."""


def compile_kernel(module: ir.Module, architecture: int) -> Binary:
    """`architecture` is the compute capability times ten, so 90 for sm_90."""
    return assemble(to_ptx(module, architecture), architecture)


@functools.cache
def _machine(architecture: int) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(_TRIPLE).create_target_machine(cpu=f"sm_{architecture}", opt=2)


def to_ptx(module: ir.Module, architecture: int) -> str:
    """Without fast-math flags LLVM writes mul.rn and add.rn, which the assembler may not contract."""
    with compiling():
        machine = _machine(min(architecture, _NEWEST_PTX))
        module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
        with binding.parse_assembly(str(module)) as parsed:
            parsed.verify()
            passes = binding.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
            passes.add_simplify_cfg_pass()
            passes.run(
                parsed, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
            )
            return machine.emit_assembly(parsed)


def assemble(ptx: str, architecture: int) -> Binary:
    options, source = [f"-arch=sm_{architecture}", "-verbose", "-no-cache"], ptx.encode() + b"\0"
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, source, len(source), "xact")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        report = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_info_log(linker, report)
    except nvjitlink.nvJitLinkError as error:
        log = bytearray(nvjitlink.get_error_log_size(linker))
        nvjitlink.get_error_log(linker, log)
        raise RuntimeError(f"nvJitLink refused a kernel for sm_{architecture}: {_text(log)}") from error
    finally:
        nvjitlink.destroy(linker)
    return Binary(bytes(cubin), ptx, _text(report))


def _text(log: bytearray) -> str:
    return log.rstrip(b"\0").decode()
