"""Compiles the functions of Covey's own that work on memory by address, through `host.memory`."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from covey.compiler.jit import emit
from covey.compiler.jit.emit import BYTES, I8, I32, I64
from covey.toolchain.cache import MachineCode


def _primitive(result: Any, count: int, lower: Callable[..., Any]) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        made = lower(builder, *args)
        return context.get_dummy_value() if result is types.none else made

    typed = result(*[types.int64] * count), code
    takes = {1: lambda _, a: typed, 2: lambda _, a, b: typed, 3: lambda _, a, b, c: typed}
    return intrinsic(takes[count])


def _getter(kind: Any) -> Any:
    def lower(builder: Any, address: Any, index: Any) -> Any:
        return builder.sext(builder.load(emit.element(builder, address, index, kind)), I64)

    return _primitive(types.int64, 2, lower)


def _putter(kind: Any) -> Any:
    def lower(builder: Any, address: Any, index: Any, value: Any) -> None:
        builder.store(builder.trunc(value, kind), emit.element(builder, address, index, kind))

    return _primitive(types.none, 3, lower)


def _copy(builder: Any, target: Any, source: Any, size: Any) -> None:
    cgutils.raw_memcpy(builder, *(builder.inttoptr(a, BYTES) for a in (target, source)), size, 1)


def _holds(builder: Any, address: Any, number: Any) -> Any:
    """These kernels keep the interpreter's lock. A failure to ask counts as yes."""
    container, found = builder.inttoptr(address, BYTES), cgutils.alloca_once_value(builder, I32(0))
    size = emit.external(builder, "PyObject_Size", I64, [container])
    with builder.if_then(builder.icmp_signed("!=", size, I64(0))):
        builder.store(I32(1), found)
        key = emit.external(builder, "PyLong_FromLongLong", BYTES, [number])
        with builder.if_then(cgutils.is_not_null(builder, key)):
            asked = emit.external(builder, "PySequence_Contains", I32, [container, key])
            builder.store(asked, found)
            emit.external(builder, "Py_DecRef", emit.VOID, [key])
    return builder.icmp_signed("!=", builder.load(found), I32(0))


_PRIMITIVES = {
    "get": _getter(I64),
    "get32": _getter(I32),
    "get8": _getter(I8),
    "put": _putter(I64),
    "put32": _putter(I32),
    "copy": _primitive(types.none, 3, _copy),
    "holds": _primitive(types.boolean, 2, _holds),
    "lowest": _primitive(types.int64, 1, lambda b, bits: b.cttz(bits, cgutils.true_bit)),
}


def build(function: Any, key: str) -> MachineCode:
    """Compile a function of int64s, with the others of its module. `key` goes into each name."""
    scope = function.__globals__ | _PRIMITIVES | {"__name__": "covey.compiler"}
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    for name, value in scope.items():
        if isinstance(value, FunctionType) and value.__module__ == function.__module__:
            clone = FunctionType(value.__code__, scope, name)
            clone.__qualname__ = f"{name}_{key}"
            inner = value is not function
            scope[name] = numba.njit(forceinline=inner, no_cpython_wrapper=inner, **options)(clone)
    signature = types.int64(*[types.int64] * function.__code__.co_argcount)
    return MachineCode.compile(scope[function.__name__], signature)
