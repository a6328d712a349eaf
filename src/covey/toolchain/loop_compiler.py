"""Turns the kernel of a `Loop` into a C function."""

# ruff: noqa: E402

import ctypes
import typing
from collections.abc import Callable
from types import FunctionType
from typing import Any

from covey.toolchain import cache, require
from covey.toolchain.arrays import elements

require("numba.core.typing.templates", "AttributeTemplate")

import numba
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_IN_C: dict[Any, Any] = {types.int64: ctypes.c_int64, types.float64: ctypes.c_double}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "_nrt": False}
_twins: dict[FunctionType, Any] = {}


class _Header(types.Type):  # type: ignore[misc]
    """An `Arrays` in machine code: one pointer, so that passing it on costs nothing."""

    def __init__(self, name: str, arrays: dict[str, str]) -> None:
        self.arrays = arrays
        super().__init__(name)


extending.register_model(_Header)(extending.models.OpaqueModel)


@extending.infer_getattr
class _HeaderAttributes(AttributeTemplate):  # type: ignore[misc]
    key = _Header

    def generic_resolve(self, header: _Header, name: str) -> Any:
        element = header.arrays.get(name)
        return element and types.CPointer(getattr(types, element))


@extending.lower_getattr_generic(_Header)  # type: ignore[untyped-decorator]
def _load_array(context: Any, builder: Any, header: _Header, value: Any, name: str) -> Any:
    pointer = context.get_value_type(types.CPointer(getattr(types, header.arrays[name])))
    cell = ir.Constant(ir.IntType(64), list(header.arrays).index(name))
    array = builder.load(builder.gep(builder.bitcast(value, pointer.as_pointer()), [cell]))
    array.set_metadata("invariant.load", builder.module.add_metadata([]))
    return array


def function(kernel: Any) -> Callable[..., int]:
    """The kernel as a ctypes function, from the cache or else compiled now."""
    key, parameters = _key(kernel), _signature(kernel)

    def compile() -> cache.MachineCode:
        entry = _clone(kernel, f"{kernel.__name__}_{key[:24]}")
        dispatcher = numba.njit(no_cfunc_wrapper=False, **_OPTIONS)(entry)
        return cache.MachineCode.compile(dispatcher, types.int64(*parameters))

    address = cache.fetch(key, _path(kernel), compile).address()
    in_c = [_IN_C.get(parameter, ctypes.c_void_p) for parameter in parameters]
    return ctypes.CFUNCTYPE(ctypes.c_int64, *in_c)(address)


def _path(named: Any) -> str:
    return f"{named.__module__}.{named.__qualname__}"


def _key(kernel: Callable[..., int]) -> str:
    package = kernel.__module__.split(".")[1:-1]
    return cache.key_for(("/".join([*package, "*.py"]),), _path(kernel))


def _clone(plain: FunctionType, name: str) -> FunctionType:
    """A copy that calls the compiled twin of each function that the original calls."""
    names = dict(plain.__globals__)
    for used in plain.__code__.co_names:
        if isinstance(callee := names.get(used), FunctionType):
            if callee not in _twins:
                twin = _clone(callee, callee.__name__)
                jit = numba.njit([_signature(callee)], no_cfunc_wrapper=True, **_OPTIONS)
                _twins[callee] = jit(twin)
            names[used] = _twins[callee]
    clone = FunctionType(plain.__code__, names, name)
    clone.__qualname__ = name
    return clone


def _signature(plain: FunctionType) -> tuple[Any, ...]:
    """The annotated types. Left to itself, Numba compiles anew for each constant that is passed."""
    hints = typing.get_type_hints(plain, include_extras=True)
    return tuple(_type(hint) for name, hint in hints.items() if name != "return")


def _type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        return types.CPointer(getattr(types, hint.__metadata__[0]))
    return _NUMBERS.get(hint) or _Header(_path(hint), elements(hint))
