"""Compiler pipelines that compile a kernel's callees only as far as linking requires.

By itself numba wraps every function for Python and for C, optimises it together with all that it
calls, and emits machine code for the result. So a sampler five calls deep is optimised six times.
Here a *callee* stops at LLVM IR, and the kernel that Python calls is optimised
once, as a whole. That takes half the time. A callee cannot `print`. A kernel's wrapper for Python
only unpacks the arguments, and is not optimised at all.
"""

from types import SimpleNamespace
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _CalleeLibrary(JITCodeLibrary):
    # With no machine code, there is nowhere to store the function's environment object.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _CalleeCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _CalleeLibrary(target.codegen(), "callee"), *others)


class _KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)


class _KernelCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        library = _KernelLibrary(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


KERNEL_OPTIONS: dict[str, Any] = {"pipeline_class": _KernelCompiler}
CALLEE_OPTIONS = {
    "pipeline_class": _CalleeCompiler,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def redirect_calls(kernel: Any, options: dict[str, Any]) -> None:
    """Make compiled code that calls `kernel`, which has these `options`, call a callee instead."""
    callee = numba.njit(**options | CALLEE_OPTIONS)(kernel.py_func)
    template, overload = callee.get_call_template, callee.get_overload

    def get_nonliteral_template(arguments: Any, keywords: Any) -> Any:
        # Otherwise each constant argument, such as 1 or True, would have a compilation of its own.
        return template(tuple(map(numba.types.unliteral, arguments)), keywords)

    kernel.get_call_template, kernel.get_overload = get_nonliteral_template, overload
