"""numba's compiler, made to optimise each piece of code once: in the kernel that Python calls."""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only what takes the tuples of arrays apart, which shrinks the code to a fraction."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_aggressive_dce_pass()
        passes.run(module, self._codegen._pass_builder())


class _StepLibrary(_Library):
    """numba would optimise a step and make machine code of it, and again for each caller up the chain."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to hand an environment to

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        # A private step is dropped once it is inlined, and is not handed the arrays that it never reads.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = binding.Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class KernelCompiler(Compiler):
    library: type = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class StepCompiler(KernelCompiler):
    library = _StepLibrary
