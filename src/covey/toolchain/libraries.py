"""How much LLVM does for each function.

Numba optimises every function three times and makes machine code of it, and then does all that
again in each caller. Here a helper gets only the first pass, which prunes its reference counts
(without it, a loop over an array's rows took 1.6 times as long), and its caller the other two.
"""

# ruff: noqa: E402

from types import SimpleNamespace
from typing import Any

from covey.toolchain import require

require("numba.core.compiler:Compiler", "compile_extra")
require("numba.core.dispatcher:Dispatcher", "_make_finalizer _reset_overloads")
require(
    "numba.core.codegen:JITCodeLibrary",
    """codegen enable_object_caching get_pointer_to_function _optimize_functions
    _optimize_final_module _finalize_final_module""",
)

from llvmlite.binding import newpassmanagers
from numba.core import codegen, compiler

# llvmlite lists the bases of its pass managers in an order that hides their destructor.
for _manager in newpassmanagers.ModulePassManager, newpassmanagers.FunctionPassManager:
    _manager._dispose = getattr(newpassmanagers, "NewPassManager", _manager)._dispose


class _Helper(codegen.JITCodeLibrary):  # type: ignore[misc]
    """IR for other functions to link in. It never runs as it stands."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)
    """`MachineCode.compile` gives each helper its environment, in the caller's copy."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Entry(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function that is called from outside, with its helpers."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class Compiler(compiler.Compiler):  # type: ignore[misc]
    """A `pipeline_class`. It takes a function with no wrapper, for Python or C, for a helper."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        is_helper = state.flags.no_cpython_wrapper and state.flags.no_cfunc_wrapper
        kind = _Helper if is_helper else _Entry
        state.library = kind(state.targetctx.codegen(), function.__qualname__)
        require(state.library, "_finalized _codegen._data_layout")
        state.library.enable_object_caching()
        return super().compile_extra(function)


def discard(dispatchers: list[Any]) -> None:
    """Drop all that they have compiled. Their callers have linked in what they need."""
    for dispatcher in dispatchers:
        dispatcher._make_finalizer()()
        dispatcher._reset_overloads()
