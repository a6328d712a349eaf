"""Turns the index's kernels into C functions, each when it is needed, and keeps them on disk.

They are C functions so that Python (through ctypes) and compiled systems (by address) share one
copy, and so that compiling a system never has to compile the search again.
"""

import ctypes
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from covey.spatial import build, cell_lists, kd_tree, layout, search
from covey.toolchain.loops import Loop

_FLOAT, _INT, _TABLES, _PLACES, _INDEXES = "float", "int", "tables", "places", "indexes"
_LISTS, _QUERY = "lists", "query"
_PARAMETERS: dict[Callable[..., int], tuple[str, ...]] = {
    build.build: (_TABLES, _INT, _INT, _INT),
    search.expect: (_TABLES, _FLOAT, _FLOAT, _FLOAT, _INT, _INT),
    search.near_box: (_TABLES, _INT, _FLOAT, _FLOAT, _FLOAT, _FLOAT, _INT, _PLACES, _INT),
    build.split: (_TABLES, _INT),
    search.find: (_TABLES, _QUERY, _PLACES),
    search.find_flat: (_TABLES, _QUERY, _PLACES),
    search.closest: (_TABLES, _QUERY, _INT, _PLACES),
    search.closest_flat: (_TABLES, _QUERY, _INT, _PLACES),
    search.pairs: (_TABLES, _QUERY, _PLACES, _PLACES, _INDEXES, _INT),
    search.pairs_flat: (_TABLES, _QUERY, _PLACES, _PLACES, _INDEXES, _INT),
    cell_lists.link: (_LISTS, _INT, _FLOAT),
    cell_lists.follow: (_LISTS, _INT),
    cell_lists.occupant: (_LISTS, _FLOAT, _FLOAT, _FLOAT),
    cell_lists.find_live: (_LISTS, _QUERY, _INT, _PLACES),
    cell_lists.find_close: (_LISTS, _INT, _INT, _INT, _INT, _PLACES),
    cell_lists.closest_live: (_LISTS, _QUERY, _INT, _PLACES),
}


@functools.cache
def loop(kernel: Callable[..., int]) -> Loop:
    """The kernel as Python calls it: as it stands until it is hot."""
    made = Loop(kernel)
    made.load = functools.partial(_function, kernel)
    return made


@functools.cache
def address(kernel: Callable[..., int]) -> int:
    """Where the kernel's machine code starts. Call it only where `environment.compiling()`."""
    loop(kernel).machine_code()  # Python may as well use it too.
    return _address(kernel)


def _function(kernel: Callable[..., int]) -> Callable[..., int]:
    kinds: dict[str, Any] = {_FLOAT: ctypes.c_double, _INT: ctypes.c_int64}
    parameters = [kinds.get(kind, ctypes.c_void_p) for kind in _PARAMETERS[kernel]]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(_address(kernel))


def _address(kernel: Callable[..., int]) -> int:
    from covey.toolchain import cache

    def compile() -> cache.MachineCode:
        return cache.MachineCode.compile(*_dispatcher(kernel, name))

    name = f"{kernel.__name__}_{cache.key_for(('spatial/*.py',))[:24]}"
    return cache.fetch(name, "the neighbour search", compile).address()


def _dispatcher(kernel: Any, name: str) -> tuple[Any, Any]:
    """The kernel as a Numba function of this name, and its signature."""
    import numba
    from numba import types

    def header(elements: Any) -> Any:
        pointers = [types.CPointer(getattr(types, element)) for element in elements]
        return types.CPointer(types.NamedTuple(pointers, type(elements)))

    kinds = {
        _FLOAT: types.float64,
        _INT: types.int64,
        _TABLES: header(layout.ELEMENTS),
        _LISTS: header(cell_lists.ELEMENTS),
        _QUERY: types.CPointer(types.float64),
        _PLACES: types.CPointer(types.int32),
        _INDEXES: types.CPointer(types.intp),
    }
    parameters = tuple(kinds[kind] for kind in _PARAMETERS[kernel])
    jit = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=False)
    return jit(_clone(kernel, name)), types.int64(*parameters)


@functools.cache
def _inlined(helper: FunctionType) -> Any:
    import numba

    from covey.spatial import lanes

    if helper in (search.scan, search.prefetch, cell_lists.gather, kd_tree.add):
        return getattr(lanes, helper.__name__)
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    inline = numba.njit(error_model="numpy", forceinline=True, **options)
    return inline(_clone(helper, helper.__name__))


def _clone(kernel: FunctionType, name: str) -> FunctionType:
    """A copy whose helpers are ones that Numba compiles inline."""
    names = dict(kernel.__globals__)
    for used in kernel.__code__.co_names:
        if isinstance(names.get(used), FunctionType):
            names[used] = _inlined(names[used])
    clone = FunctionType(kernel.__code__, names, name)
    clone.__qualname__ = name
    return clone
