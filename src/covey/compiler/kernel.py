"""Gets a system's machine code: from this process, from the disk, or by compiling it."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from covey.compiler import command_buffer, faults
from covey.compiler.bindings import Binding
from covey.compiler.call_graph import CallGraph
from covey.core.host import code_cache


class Kernel(NamedTuple):
    run: Callable[[int, int, int, int, float, int], None]
    """Takes the header's address, a range of its word list, a lane, `dt` and the random key."""
    command_kinds: list[command_buffer.CommandKind]
    keep: object
    """What the machine code needs to stay alive."""


_kernels: dict[str, Kernel] = {}


def code_to_show() -> str:
    """What `COVEY_SHOW_CODE` asks to have printed; empty for nothing."""
    wanted = os.environ.get("COVEY_SHOW_CODE", "")
    return "" if wanted == "0" else wanted


def kernel_for(
    system: str, graph: CallGraph, bindings: list[Binding], bound: list[str], parallel: bool
) -> Kernel:
    """Numba must be importable. Raises `CompileError` if the code cannot be compiled."""
    asked = [binding.identity(graph.classes) for binding in bindings]
    key = hashlib.sha256(repr((_toolchain(), graph.facts, asked, parallel)).encode()).hexdigest()
    kernel = None if code_to_show() else _kernels.get(key) or _load(key)
    if kernel is None:
        from numba.core.serialize import dumps

        from covey.compiler.jit.build import build_kernel

        build, result = build_kernel(system, graph, bindings, bound, parallel, key)
        kernel = Kernel(result.entry_point, build.command_kinds, (build, result))
        if not result.library.has_dynamic_globals:  # Such as the address of a very large array.
            code_cache.write(
                key, dumps((build.command_kinds, _imports(result.library), result._reduce()))
            )
    return _kernels.setdefault(key, kernel)


def _imports(library: Any) -> list[str]:
    """The symbols that the machine code expects to find when it is loaded."""
    module = library._final_module
    named = (*module.functions, *module.global_variables)
    return [s.name for s in named if s.is_declaration and not s.name.startswith("llvm.")]


def _is_defined(symbol: str) -> bool:
    from llvmlite import binding

    engine = _context().codegen()._engine
    return bool(binding.address_of_symbol(symbol) or engine.is_symbol_defined(symbol))


def _load(key: str) -> Kernel | None:
    if (content := code_cache.read(key)) is None:
        return None
    from numba.core.compiler import CompileResult
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.runtime import rtsys

    # Numba's own loader always imports all its implementations, which doubles the start-up time.
    # They are needed only where one defines a symbol, as hashing does.
    with global_compiler_lock:
        rtsys.initialize(_context())
        try:
            command_kinds, imports, reduced = pickle.loads(content)
            if not all(map(_is_defined, imports)):
                _context().refresh()
            result = CompileResult._rebuild(_context(), *reduced)
        except Exception:  # Whatever is wrong with the entry, compiling again mends it.
            return None
    return Kernel(result.entry_point, command_kinds, result)


@functools.cache
def _context() -> Any:
    """Numba's target, with the functions that Covey's machine code calls by name."""
    from llvmlite import binding
    from numba.core.registry import cpu_target

    for name, function in (
        (faults.SYMBOL, faults.note),
        (command_buffer.REALLOC, ctypes.pythonapi.PyMem_RawRealloc),
    ):
        binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    return cpu_target.target_context


@functools.cache
def _toolchain() -> str:
    """All that shapes machine code apart from the system: versions, the CPU, this compiler."""
    import llvmlite
    import numba

    package = Path(__file__).parent.parent
    sources = [*package.glob("compiler/**/*.py"), *package.glob("spatial/*.py")]
    sources += package.glob("core/rng.py")
    digest = hashlib.sha256()
    for path in sorted(sources):
        digest.update(path.read_bytes())
    if not sources:  # A frozen program: its executable holds the compiler.
        status = os.stat(sys.executable)
        digest.update(repr((sys.executable, status.st_size, status.st_mtime_ns)).encode())
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    return repr((digest.hexdigest(), settings, versions, _context().codegen().magic_tuple()))
