"""Gets a system's machine code: from this process, from the disk, or by compiling it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

from covey.compiler import command_buffer, faults, outside
from covey.compiler.bindings import Binding
from covey.compiler.call_graph import CallGraph
from covey.core.host.environment import code_to_show

SOURCES = (
    "compiler/**/*.py",
    "systems/parameters/**/*.py",
    "core/storage/addresses.py",
    "core/storage/bits.py",
    "core/storage/slots.py",
    "spatial/*.py",
    "core/rng.py",
    "core/distributions.py",
    "core/logarithms.py",
    "core/reflect/bytecode.py",
)
"""The files of Covey's own that shape a system's machine code."""
_OWN_SOURCES = (
    "compiler/jit/own_kernels.py",
    "compiler/jit/emit.py",
    "compiler/shuffling.py",
    "core/storage/batch_kernel.py",
    "core/storage/bits.py",
    "core/storage/slots.py",
)


class Kernel(NamedTuple):
    run: Callable[[int, int, int, int, float, int], None]
    """Takes the header's address, a range of its word list, a buffer, `dt` and the random key."""
    command_kinds: list[command_buffer.CommandKind]


def kernel_for(
    system: str, graph: CallGraph, bindings: list[Binding], bound: list[str], parallel: bool
) -> Kernel:
    """Numba must be importable. Raises `CompileError` if the code cannot be compiled."""
    from covey.toolchain import cache

    def compile() -> cache.MachineCode:
        from covey.compiler.jit.build import build_kernel

        return build_kernel(system, graph, bindings, bound, parallel, key)

    cache.define_symbol(faults.SYMBOL, faults.note)
    cache.define_symbol(outside.SYMBOL, outside.thread_key())
    cache.define_symbol(command_buffer.REALLOC, ctypes.pythonapi.PyMem_RawRealloc)
    asked = [binding.identity(graph.classes) for binding in bindings]
    key = cache.key_for(SOURCES, graph.facts, asked, parallel)
    code = cache.fetch(key, f'system "{system}"', compile, fresh=bool(code_to_show()))
    return Kernel(code.function(), code.notes)


def own_kernel(function: Any, what: str) -> Callable[..., int]:
    """One of Covey's own functions of int64s, as machine code: see `jit.own_kernels`."""
    from covey.toolchain import cache

    def compile() -> cache.MachineCode:
        from covey.compiler.jit import own_kernels

        return own_kernels.build(function, key[:20])

    key = cache.key_for(_OWN_SOURCES, function.__name__)
    run: Callable[..., int] = cache.fetch(key, what, compile).function()
    return run
