"""Machine code that reads and writes one field of a handle: a C getter and setter for each dtype.

Importing this imports LLVM. The code does the common case alone, and calls the field's Python
property for any other, so every error and every conversion but the plainest is the property's.
It calls CPython's stable ABI, and holds each pointer as a 64-bit integer.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from llvmlite import binding, ir

from covey.host.memory import CLASS_OFFSET

CELLS = ("first", "stride", "count", "whole_offset", "row_offset", "read", "write", "delete")
"""The 64-bit cells behind a descriptor's closure: the column; where a part's handle keeps that of
its component, or 0; where that one keeps its row; and the property's three functions."""

_I32, _I64, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()


def compile_for(dtype: np.dtype[Any]) -> tuple[int, int]:
    """Return the addresses of the getter and the setter. They last as long as the process."""
    module = ir.Module()
    _write_getter(module, dtype)
    _write_setter(module, dtype)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.check_jit_execution()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        opt=1, jit=True
    )
    context = binding.create_context()  # Numba may be using the global one on another thread.
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module), context), machine)
    engine.finalize_object()
    # Never freed: a finaliser may use a handle while the interpreter shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((engine, context)))
    return engine.get_function_address("get"), engine.get_function_address("set")


class _Accessor:
    """A function being written. Its first argument is the handle, and its last the closure."""

    def __init__(self, module: Any, name: str, result: Any, arguments: int) -> None:
        function = ir.Function(module, ir.FunctionType(result, [_I64] * arguments), name)
        self.args = function.args
        self.b = ir.IRBuilder(function.append_basic_block())
        self.otherwise = function.append_basic_block()
        """Where the Python property takes over."""
        self._overflow = self.b.alloca(_I32)

    def load(self, address: Any, offset: Any = None, kind: Any = _I64) -> Any:
        address = address if offset is None else self.b.add(address, offset)
        return self.b.load(self.b.inttoptr(address, kind.as_pointer()), align=1)

    def cell(self, name: str) -> Any:
        return self.load(self.args[-1], _I64(8 * CELLS.index(name)))

    def call(self, name: str, result: Any, *args: Any, fixed: int | None = None) -> Any:
        """Call CPython. `fixed` is the number of named parameters of a variadic function."""
        kind = ir.FunctionType(result, [arg.type for arg in args[:fixed]], fixed is not None)
        address = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
        return self.b.call(self.b.inttoptr(_I64(address), kind.as_pointer()), args)

    def call_python(self, function: Any, *args: Any) -> Any:
        return self.call("PyObject_CallFunctionObjArgs", _I64, function, *args, _I64(0), fixed=1)

    def require(self, condition: Any) -> None:
        rest = self.b.append_basic_block()
        self.b.cbranch(condition, rest, self.otherwise)
        self.b.position_at_end(rest)

    def require_object(self, pointer: Any) -> None:
        self.require(self.b.icmp_unsigned("!=", pointer, _I64(0)))

    def is_(self, pointer: Any, value: object) -> Any:
        return self.b.icmp_unsigned("==", pointer, _I64(id(value)))

    def is_a(self, pointer: Any, cls: type) -> Any:
        return self.is_(self.load(pointer, _I64(CLASS_OFFSET)), cls)

    def integer(self, pointer: Any) -> Any:
        """The value of what must be an exact int of 64 bits."""
        self.require(self.is_a(pointer, int))
        number = self.call("PyLong_AsLongLongAndOverflow", _I64, pointer, self._overflow)
        self.require(self.b.icmp_signed("==", self.b.load(self._overflow), _I32(0)))
        return number

    def place(self, kind: Any) -> Any:
        """The pointer to the field, if the handle has a row and that is within the column."""
        handle, offset = self.args[0], self.cell("whole_offset")
        is_part = self.b.icmp_unsigned("!=", offset, _I64(0))
        whole = self.b.select(is_part, self.load(handle, offset), handle)
        self.require_object(whole)
        held = self.load(whole, self.cell("row_offset"))
        self.require_object(held)
        row = self.integer(held)
        self.require(self.b.icmp_unsigned("<", row, self.cell("count")))
        address = self.b.add(self.cell("first"), self.b.mul(row, self.cell("stride")))
        return self.b.inttoptr(address, kind.as_pointer())


def _stored(dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f":
        return _DOUBLE if dtype.itemsize == 8 else ir.FloatType()
    return ir.IntType(8 * dtype.itemsize)


def _write_getter(module: Any, dtype: np.dtype[Any]) -> None:
    f = _Accessor(module, "get", _I64, 2)
    b = f.b
    value = b.load(f.place(_stored(dtype)))
    if dtype.kind == "f":
        b.ret(f.call("PyFloat_FromDouble", _I64, b.fpext(value, _DOUBLE)))
    elif dtype.kind == "i":
        b.ret(f.call("PyLong_FromLongLong", _I64, b.sext(value, _I64)))
    else:
        maker = "PyBool_FromLong" if dtype.kind == "b" else "PyLong_FromUnsignedLongLong"
        b.ret(f.call(maker, _I64, b.zext(value, _I64)))
    b.position_at_end(f.otherwise)
    b.ret(f.call_python(f.cell("read"), f.args[0]))


def _write_setter(module: Any, dtype: np.dtype[Any]) -> None:
    f = _Accessor(module, "set", _I32, 3)
    b, (handle, value, _), kind = f.b, f.args, _stored(dtype)

    def store(item: Any) -> None:
        b.store(item, place)
        b.ret(_I32(0))

    f.require_object(value)
    place = f.place(kind)
    if dtype.kind == "b":
        f.require(b.or_(f.is_(value, True), f.is_(value, False)))
        store(b.zext(f.is_(value, True), kind))
    elif dtype.kind != "f":
        number, limits = f.integer(value), np.iinfo(dtype)
        f.require(b.icmp_signed(">=", number, _I64(limits.min)))
        f.require(b.icmp_signed("<=", number, _I64(min(limits.max, 2**63 - 1))))
        store(b.trunc(number, kind))
    elif dtype.itemsize == 8:
        with b.if_then(f.is_a(value, float), likely=True):
            store(f.call("PyFloat_AsDouble", _DOUBLE, value))
        store(b.sitofp(f.integer(value), _DOUBLE))
    else:
        f.require(f.is_a(value, float))
        number, most = f.call("PyFloat_AsDouble", _DOUBLE, value), float(np.finfo(dtype).max)
        f.require(b.fcmp_ordered("<=", number, _DOUBLE(most)))
        f.require(b.fcmp_ordered(">=", number, _DOUBLE(-most)))
        store(b.fptrunc(number, kind))
    b.position_at_end(f.otherwise)
    # For `del` the value is null, which ends the arguments after the handle.
    deletes = b.icmp_unsigned("==", value, _I64(0))
    result = f.call_python(b.select(deletes, f.cell("delete"), f.cell("write")), handle, value)
    f.call("Py_DecRef", ir.VoidType(), result)
    b.ret(b.sext(b.icmp_unsigned("==", result, _I64(0)), _I32))
