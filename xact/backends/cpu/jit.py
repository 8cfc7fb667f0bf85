"""Machine code from IR, through Numba's JIT code generator."""

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

from xact.backends.lock import compiling


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Our loops arrive vectorised and unrolled. Numba's full pipeline would only clone them, slowly."""

    def _optimize_functions(self, module: object) -> None:
        pass

    def _optimize_final_module(self) -> None:
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_loop_rotate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class Compiled:
    """A module's machine code, which is freed with this object."""

    def __init__(self, module: ir.Module) -> None:
        with compiling(), global_compiler_lock:
            codegen = JITCPUCodegen(module.name)
            module.triple, module.data_layout = codegen.magic_tuple()[0], str(codegen.target_data)
            self._library = _Library(codegen, module.name)
            self._library.add_ir_module(module)
            self._library.finalize()
            defined = (function.name for function in module.functions if not function.is_declaration)
            self.address: dict[str, int] = {
                name: self._library.get_pointer_to_function(name) for name in defined
            }

    def assembly(self) -> str:
        with compiling(), global_compiler_lock:
            return self._library.get_asm_str()
