"""Small pieces of LLVM IR that the other modules share: memory by address, calls, failures."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types

from covey.compiler import faults
from covey.compiler.jit import problems

I8, I32, I64, F64 = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
I128, BYTES, VOID = ir.IntType(128), I8.as_pointer(), ir.VoidType()
KERNEL = types.none(*[types.int64] * 4, types.float64, types.int64)
"""The signature of every system's kernel."""


def element(builder: Any, address: Any, index: Any, kind: Any = I64) -> Any:
    """A pointer to item `index` of the array of `kind` at `address`."""
    index = I64(index) if isinstance(index, int) else index
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index], inbounds=True)


def fixed(builder: Any, address: Any, index: Any, kind: Any = I64) -> Any:
    """Load from memory that cannot change while a kernel runs, so the load can leave loops."""
    value = builder.load(element(builder, address, index, kind))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def through(builder: Any, table: Any, index: Any) -> Any:
    """Item `index` of the int32 array at `table`."""
    return builder.sext(fixed(builder, table, index, I32), I64)


@contextlib.contextmanager
def while_nonzero(builder: Any, pointer: Any) -> Iterator[Any]:
    """Repeat what is emitted within until the int at `pointer` is 0. Gives that int."""
    test, body, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    value = builder.load(pointer)
    builder.cbranch(cgutils.is_null(builder, value), done, body)
    builder.position_at_end(body)
    yield value
    builder.branch(test)
    builder.position_at_end(done)


def external(builder: Any, name: str, result: Any, args: Sequence[Any], *attributes: str) -> Any:
    """Call a C function by name."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    for attribute in ("nounwind", *attributes):
        function.attributes.add(attribute)
    return builder.call(function, args)


def call_at(builder: Any, address: Any, *args: Any) -> Any:
    """Call a `Loop`'s machine code by its address."""
    kind = ir.FunctionType(I64, [arg.type for arg in args])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), args)


def note(builder: Any, unit: int, number: Any) -> Any:
    return external(builder, faults.SYMBOL, I64, [I64(unit), number], "cold")


def raise_if(context: Any, builder: Any, condition: Any, error: type, text: str) -> None:
    with builder.if_then(condition, likely=False):
        context.call_conv.return_user_exc(builder, error, (text,))


def fault_if(context: Any, builder: Any, condition: Any, value: Any, *what: object) -> None:
    """Leave with a `Fault`, from which Python builds the error that plain code would raise."""
    with builder.if_then(condition, likely=False):
        note(builder, faults.VALUE, builder.bitcast(value, I64))
        context.call_conv.return_user_exc(builder, faults.Fault, what)


def signature_of(typing: Any, dispatcher: Any, args: Sequence[Any], kws: Any = ()) -> Any:
    """Compile a helper for these argument types, and give its signature."""
    return types.Dispatcher(dispatcher).get_call_type(typing, tuple(args), dict(kws))


@functools.cache
def inlined(function: Callable[..., Any]) -> Any:
    """One of Covey's own functions, which runs as it stands in Python, as a helper to `call`."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", forceinline=True, **options)(function)


def call(context: Any, builder: Any, dispatcher: Any, kinds: Sequence[Any], args: Any) -> Any:
    signature = signature_of(context.typing_context, dispatcher, kinds)
    values = [
        context.cast(builder, *triple) for triple in zip(args, kinds, signature.args, strict=True)
    ]
    return context.get_function(types.Dispatcher(dispatcher), signature)(builder, values)


def apply(context: Any, builder: Any, op: Any, operands: Sequence[Any]) -> tuple[Any, Any]:
    """Call an operator or a built-in. The operands and the result are (type, value)."""
    function = context.typing_context.resolve_value_type(op)
    signature = function.get_call_type(context.typing_context, tuple(k for k, _ in operands), {})
    pairs = zip(operands, signature.args, strict=True)
    values = [context.cast(builder, value, kind, wanted) for (kind, value), wanted in pairs]
    return signature.return_type, context.get_function(function, signature)(builder, values)


def magnitude(builder: Any, value: Any) -> Any:
    return builder.call(builder.module.declare_intrinsic("llvm.fabs", [F64]), [value])


def present(kind: Any) -> Any:
    """`T` for the type `T | None`."""
    return kind.type if isinstance(kind, types.Optional) else kind


def spoken(kind: Any) -> str:
    """A Numba type, in the user's words."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Optional):
        return f"{spoken(kind.type)} or None"
    if isinstance(kind, types.EnumMember):
        return f"a {kind.instance_class.__name__}"
    for base, word in (
        (types.Float, "a float"),
        (types.Integer, "an int"),
        (types.Boolean, "a bool"),
        (types.NoneType, "None"),
        (types.UnicodeType, "a str"),
        (types.BaseTuple, "a tuple"),
        (types.List, "a list"),
        (types.Array, "an array"),
        (types.BoundFunction, "a method that was not called"),
        (types.Dispatcher, "a function that was not called"),
    ):
        if isinstance(kind, base):
            return word
    return problems.about_type(kind)
