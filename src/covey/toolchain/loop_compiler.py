"""Turns the kernel of a `Loop` into a C function."""

import ctypes
import functools
import importlib
import typing
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba import types

from covey.core.host import structs
from covey.core.reflect import bytecode
from covey.toolchain import cache
from covey.toolchain.struct_types import holds_objects, type_of

_IN_C: dict[Any, Any] = {types.int64: ctypes.c_int64, types.float64: ctypes.c_double}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "_nrt": False}


def function(kernel: FunctionType, what: str, inline: bool) -> Any:
    """The kernel as a ctypes function, from the cache or else compiled now."""
    key, parameters = _key(kernel), _signature(kernel)
    assert parameters, f"{kernel.__name__} must say what each parameter is"

    def compile() -> cache.MachineCode:
        entry = _clone(kernel, key, inline)
        dispatcher = numba.njit(no_cfunc_wrapper=False, **_OPTIONS)(entry)
        return cache.MachineCode.compile(dispatcher, types.int64(*parameters))

    for linked in _loops_called(kernel):
        cache.define_symbol(_key(linked.kernel), linked.load())
    prototype = ctypes.PYFUNCTYPE if any(map(holds_objects, parameters)) else ctypes.CFUNCTYPE
    in_c = [_IN_C.get(parameter, ctypes.c_void_p) for parameter in parameters]
    return prototype(ctypes.c_int64, *in_c)(cache.fetch(key, what, compile).address())


def _key(kernel: FunctionType) -> str:
    package = "/".join([*kernel.__module__.split(".")[1:-1], "*.py"])
    sources = package, "core/host/structs.py", "math.py"
    return f"{kernel.__name__}_{cache.key_for(sources, kernel.__module__)[:32]}"


def _globals(plain: FunctionType) -> Iterator[tuple[list[str], Any]]:
    """Each global that it reads, with the dotted name by which it does."""
    for _, action, path in bytecode.uses(plain.__code__):
        if action == "read global" and path[0] in plain.__globals__:
            yield path, plain.__globals__[path[0]]


@functools.cache
def _loops_called(plain: FunctionType) -> tuple[Any, ...]:
    """The other loops that it calls, itself or through its helpers."""
    found = []
    for _, used in _globals(plain):
        if isinstance(used, FunctionType):
            found += _loops_called(used)
        elif _is_loop(used):
            found.append(used)
    return tuple(dict.fromkeys(found))


def _is_loop(value: object) -> bool:
    return isinstance(getattr(value, "kernel", None), FunctionType)


def _clone(plain: FunctionType, name: str, inline: bool) -> FunctionType:
    """A copy that calls the compiled twin of whatever the original calls."""
    scope: dict[str, Any] = {"__name__": plain.__module__}
    for (label, *members), used in _globals(plain):
        if isinstance(used, ModuleType) and used.__name__.startswith("covey."):
            module = scope.setdefault(label, ModuleType(used.__name__))
            setattr(module, members[0], _stand_in(getattr(used, members[0]), inline))
        else:
            scope[label] = _stand_in(used, inline)
    clone = FunctionType(plain.__code__, scope, name, plain.__defaults__)
    clone.__qualname__ = name
    return clone


def _stand_in(value: Any, inline: bool) -> Any:
    if _is_loop(value):
        signature = types.int64(*_signature(value.kernel) or ())
        return types.ExternalFunction(_key(value.kernel), signature)
    return _twin(value, inline) if isinstance(value, FunctionType) else value


@functools.cache
def _twin(plain: FunctionType, inline: bool) -> Any:
    if plain.__module__ == structs.__name__:
        return plain
    if home := vars(plain).get("intrinsic_in"):
        return getattr(importlib.import_module(home), plain.__name__)
    jit = numba.njit(no_cfunc_wrapper=True, forceinline=inline, **_OPTIONS)
    twin = jit(_clone(plain, plain.__name__, inline))
    if parameters := _signature(plain):  # Or Numba compiles anew for each constant that is passed.
        twin.compile(parameters)
        twin.disable_compile()
    return twin


def _signature(plain: FunctionType) -> tuple[Any, ...] | None:
    """The parameters' types; None unless the annotations give them all."""
    hints = typing.get_type_hints(plain, include_extras=True)
    kinds = tuple(type_of(hint) for name, hint in hints.items() if name != "return")
    return kinds if len(kinds) == plain.__code__.co_argcount and None not in kinds else None
