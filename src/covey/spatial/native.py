"""Turns the index's kernels into C functions, each at its first use, and keeps them on disk.

They are C functions so that Python (through ctypes) and compiled systems (by address) share one
copy, and so that compiling a system never has to compile the search again.
"""

import ctypes
import functools
import hashlib
import marshal
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from covey.core.host import code_cache, environment
from covey.spatial import build, layout, search

_FLOAT, _INT, _TABLES, _PLACES, _INDEXES = "float", "int", "tables", "places", "indexes"
_PARAMETERS: dict[Callable[..., int], tuple[str, ...]] = {
    build.build: (_TABLES, _INT, _INT, _INT),
    search.within: (_TABLES, _FLOAT, _FLOAT, _FLOAT, _INT, _PLACES, _INT),
    search.expect: (_TABLES, _FLOAT, _FLOAT, _FLOAT, _INT, _INT),
    search.near_box: (_TABLES, _FLOAT, _FLOAT, _FLOAT, _FLOAT, _INT, _PLACES, _INT),
    search.pairs: (_TABLES, _FLOAT, _INDEXES, _PLACES, _PLACES, _INDEXES, _INT),
    search.nearest: (_TABLES, _FLOAT, _FLOAT, _FLOAT, _INT, _PLACES),
}

_libraries: list[Any] = []  # The machine code lives as long as these do.


@functools.cache
def function(kernel: Callable[..., int]) -> Callable[..., int]:
    """The kernel as a ctypes function. Call it only where `machine.compiling()` is true."""
    kinds: dict[str, Any] = {_FLOAT: ctypes.c_double, _INT: ctypes.c_int64}
    parameters = [kinds.get(kind, ctypes.c_void_p) for kind in _PARAMETERS[kernel]]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(address(kernel))


@functools.cache
def address(kernel: Callable[..., int]) -> int:
    """Where the kernel's machine code starts."""
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    with global_compiler_lock:
        codegen = cpu_target.target_context.codegen()
        name = f"{kernel.__name__}_{_fingerprint(codegen)}"
        if stored := code_cache.read(name):
            # Some Numba releases leave a call to their allocator in every library.
            rtsys.initialize(cpu_target.target_context)
            symbol, state = marshal.loads(stored)
            library = codegen.unserialize_library(state)
        else:
            symbol, library = _compile(kernel, name)
            code_cache.write(name, marshal.dumps((symbol, library.serialize_using_object_code())))
        _libraries.append(library)
        return int(library.get_pointer_to_function(symbol))


def load_for_near() -> None:
    """Fetch all that a `Near` calls now, so that no step has to wait for it."""
    if environment.compiling():
        for kernel in (build.build, search.within, search.nearest, search.expect):
            function(kernel)


def _compile(kernel: Any, name: str) -> tuple[str, Any]:
    import numba
    from numba import types
    from numba.core.ccallback import CFunc

    tables = [types.CPointer(getattr(types, element)) for element in layout.ELEMENTS]
    kinds = {
        _FLOAT: types.float64,
        _INT: types.int64,
        _TABLES: types.CPointer(types.NamedTuple(tables, layout.Tables)),
        _PLACES: types.CPointer(types.int32),
        _INDEXES: types.CPointer(types.intp),
    }
    parameters = tuple(kinds[kind] for kind in _PARAMETERS[kernel])
    entry = _clone(kernel, _namespace(numba), name)
    compiled: Any = CFunc(entry, (parameters, types.int64), {}, {"error_model": "numpy"})
    compiled.compile()
    return compiled.native_name, compiled._library


@functools.cache
def _namespace(numba: Any) -> dict[str, Any]:
    """The kernels' globals, with each function replaced by one that Numba compiles inline."""
    from covey.spatial import lanes

    names = {**vars(layout), **vars(build), **vars(search)}
    inline = numba.njit(
        error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    for name, value in names.items():
        if isinstance(value, FunctionType) and value.__module__.startswith(__package__):
            names[name] = inline(_clone(value, names, name))
    names["scan"], names["prefetch"] = lanes.scan, lanes.prefetch
    return names


def _clone(kernel: FunctionType, names: dict[str, Any], name: str) -> FunctionType:
    clone = FunctionType(kernel.__code__, names, name)
    clone.__qualname__ = name
    return clone


@functools.cache
def _fingerprint(codegen: Any) -> str:
    """A digest of all that the machine code depends on: our code, Numba and the processor."""
    import numba

    from covey.spatial import lanes

    facts: list[object] = [numba.__version__, codegen.magic_tuple(), layout.ELEMENTS]
    facts += [_PARAMETERS.values(), _describe(_compile.__code__)]
    for module in (layout, build, search, lanes):
        for name, value in vars(module).items():
            if isinstance(value, FunctionType) and value.__module__ == module.__name__:
                facts.append((name, _describe(value.__code__)))
            elif isinstance(value, int | float | bytes):
                facts.append((name, value))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def _describe(code: CodeType) -> object:
    constants = [_describe(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, constants
