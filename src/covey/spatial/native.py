"""Turns the index's kernels into C functions, each at its first use, and keeps them on disk.

They are C functions so that Python (through ctypes) and compiled systems (by address) share one
copy, and so that compiling a system never has to compile the search again.
"""

import ctypes
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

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


@functools.cache
def function(kernel: Callable[..., int]) -> Callable[..., int]:
    """The kernel as a ctypes function. Call it only where `environment.compiling()` is true."""
    kinds: dict[str, Any] = {_FLOAT: ctypes.c_double, _INT: ctypes.c_int64}
    parameters = [kinds.get(kind, ctypes.c_void_p) for kind in _PARAMETERS[kernel]]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(address(kernel))


@functools.cache
def address(kernel: Callable[..., int]) -> int:
    """Where the kernel's machine code starts."""
    from covey.toolchain import cache

    def compile() -> cache.MachineCode:
        return cache.MachineCode.compile(*_dispatcher(kernel, name))

    name = f"{kernel.__name__}_{cache.key_for(('spatial/*.py',))[:24]}"
    return cache.fetch(name, "the neighbour search", compile).address()


def _dispatcher(kernel: Any, name: str) -> tuple[Any, Any]:
    """The kernel as a Numba function of this name, and its signature."""
    import numba
    from numba import types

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
    jit = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=False)
    return jit(entry), types.int64(*parameters)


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
