"""The instructions behind the functions of `compiler.calls` that only machine code can run."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.compiler.jit.emit import I64, KERNEL, VOID, call_at, external


def _as_number(builder: Any, value: Any) -> Any:
    return builder.ptrtoint(value, I64) if isinstance(value.type, ir.PointerType) else value


@intrinsic  # type: ignore[untyped-decorator]
def address_in(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: _as_number(builder, args[0])


@intrinsic  # type: ignore[untyped-decorator]
def call_loop(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [_as_number(builder, each) for each in cgutils.unpack_tuple(builder, args[1])]
        return call_at(builder, args[0], *values)

    return types.int64(types.int64, types.unliteral(arguments)), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_kernel(typing: Any, address: Any, thread: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, values = context.call_conv, cgutils.unpack_tuple(builder, args[2])
        kind = convention.get_function_type(KERNEL.return_type, KERNEL.args)
        kernel = builder.inttoptr(args[0], kind.as_pointer())
        status, _ = convention.call_function(builder, kernel, types.none, KERNEL.args, values)
        with builder.if_then(status.is_error, likely=False):
            external(builder, "PyEval_RestoreThread", VOID, [args[1]])
            # Raised here, as a loop's own wrapper has no allocator to free the error's values.
            with_allocator = type(convention)(context.subtarget(enable_nrt=True))
            with_allocator.raise_error(builder, context.get_python_api(builder), status)
            convention.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.Tuple(KERNEL.args)), emit


@intrinsic  # type: ignore[untyped-decorator]
def release_gil(typing: Any) -> Any:
    return types.int64(), lambda _, builder, *__: external(builder, "PyEval_SaveThread", I64, [])


@intrinsic  # type: ignore[untyped-decorator]
def take_gil(typing: Any, thread: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        external(builder, "PyEval_RestoreThread", VOID, args)
        return context.get_dummy_value()

    return types.none(types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def nanoseconds(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if sys.version_info >= (3, 13):
            reading = cgutils.alloca_once(builder, I64)
            external(builder, "PyTime_PerfCounterRaw", ir.IntType(32), [reading])
            return builder.load(reading)
        return external(builder, "_PyTime_GetPerfCounter", I64, [])

    return types.int64(), emit
