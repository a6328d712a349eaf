"""Turns the kernel of a `Loop` into a C function, with `host.structs` as Numba's types."""

# ruff: noqa: E402

import ctypes
import functools
import importlib
import operator
import struct
import typing
from collections.abc import Callable, Container, Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from covey.host import structs
from covey.toolchain import cache, libraries, require
from covey.toolchain.templates import quick_scalars
from covey.values import bytecode

require("numba.core.imputils", "RefType.UNTRACKED iternext_impl")
require("numba.core.typeconv", "Conversion.safe")
require("numba.core.types:BoundFunction", "copy get_call_type get_impl_key")
require("numba.core.typing.templates", "AbstractTemplate AttributeTemplate infer_global")

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typeconv import Conversion
from numba.core.typing import templates

F = TypeVar("F", bound=Callable[..., Any])

_I32, _I64, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_IN_C: dict[Any, Any] = {types.int64: ctypes.c_int64, types.float64: ctypes.c_double}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_OPTIONS["pipeline_class"] = libraries.Compiler


def function(kernel: FunctionType, what: str, inline: bool) -> Any:
    """The kernel as a ctypes function, from the cache or else compiled now.

    Its `by_address` is `Loop.compiled`.
    """
    key, parameters = _key(kernel), _signature(kernel)
    assert parameters, f"{kernel.__name__} must say what each parameter is"

    @quick_scalars()
    def compile() -> cache.MachineCode:
        entry = _clone(kernel, key, inline)
        dispatcher = numba.njit(no_cfunc_wrapper=False, **_OPTIONS)(entry)
        return cache.MachineCode.compile(dispatcher, types.int64(*parameters))

    for linked in _loops_called(kernel):
        cache.define_symbol(_key(linked.kernel), linked.load())
    prototype = ctypes.PYFUNCTYPE if any(map(_holds_objects, parameters)) else ctypes.CFUNCTYPE
    in_c = [_IN_C.get(parameter, ctypes.c_void_p) for parameter in parameters]
    code = cache.fetch(key, what, compile)
    made: Any = prototype(ctypes.c_int64, *in_c)(code.address())
    made.by_address = code.function()
    return made


def _key(kernel: FunctionType) -> str:
    return f"{kernel.__name__}_{cache.key_for(kernel.__module__)[:32]}"


def _globals(plain: FunctionType) -> Iterator[tuple[list[str], Any]]:
    """Each global that it reads, with the dotted name by which it does."""
    for _, action, path in bytecode.uses(plain.__code__):
        if action == "read global" and path[0] in plain.__globals__:
            yield path, plain.__globals__[path[0]]


@functools.cache
def _loops_called(plain: FunctionType) -> tuple[Any, ...]:
    """The other loops that it calls, itself or through its helpers."""
    found: list[Any] = []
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
    jit = numba.njit(no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=inline, **_OPTIONS)
    twin = jit(_clone(plain, plain.__name__, inline))
    if parameters := _signature(plain):  # Or Numba compiles anew for each constant that is passed.
        twin.compile(parameters)
        twin.disable_compile()
    return twin


def _signature(plain: FunctionType) -> tuple[Any, ...] | None:
    """The parameters' types; None unless the annotations give them all."""
    hints = typing.get_type_hints(plain, include_extras=True)
    kinds = tuple(_type_of(hint) for name, hint in hints.items() if name != "return")
    return kinds if len(kinds) == plain.__code__.co_argcount and None not in kinds else None


# Types


class _Array(types.CPointer):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"array of {dtype}"


class _Struct(types.Type):  # type: ignore[misc]
    def __init__(self, cls: type[structs.Struct]) -> None:
        self.cls = cls
        self.fields = {name: _type_of(hint) for name, hint in cls.declared.items()}
        super().__init__(f"{cls.__module__}.{cls.__qualname__}")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        """A struct begins with the fields of its base class, so it serves as one."""
        is_base = isinstance(other, _Struct) and issubclass(self.cls, other.cls)
        return Conversion.safe if is_base else None


class _Method(types.BoundFunction):  # type: ignore[misc]
    """A struct's method, bound to it."""

    def __init__(self, this: _Struct, label: str) -> None:
        self.label, self.twin = label, types.Dispatcher(_twin(getattr(this.cls, label), True))
        super().__init__(type(label, (templates.AbstractTemplate,), {"key": label}), this)

    def copy(self, this: _Struct) -> "_Method":
        return _Method(this, self.label)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        plain = (self.this, *map(types.unliteral, args))
        return self.twin.get_call_type(context, plain, kws).as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self.twin.get_impl_key(signature)


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    """Points at where a loop over `Structs` keeps its next cell and its last."""


class _Structs(types.SimpleIterableType):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"list of {item}", _Cursor(f"cursor over {item}", item))


class _Container(types.Type):  # type: ignore[misc]
    """A Python object."""


extending.register_model(_Method)(lambda manager, method: manager[method.this])
extending.register_model(_Array)(extending.models.PointerModel)
for _kind in _Struct, _Cursor, _Structs, _Container:
    extending.register_model(_kind)(extending.models.OpaqueModel)
extending.lower_cast(_Struct, _Struct)(lambda context, builder, kind, base, value: value)


@extending.unbox(_Array)  # type: ignore[untyped-decorator]
@extending.unbox(_Struct)  # type: ignore[untyped-decorator]
def _from_address(kind: Any, number: Any, c: Any) -> Any:
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(number), c.context.get_value_type(kind))
    return extending.NativeValue(pointer, is_error=c.pyapi.c_api_error())


def _type_of(hint: Any) -> Any:
    """The type that an annotation stands for; None if it leaves that to Numba."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if element := structs.element_of(hint):
        return _Array(types.int64 if element == "uint64" else getattr(types, element))
    if origin is typing.Annotated:  # A number, and the name of its type in machine code.
        return getattr(types, parts[1])
    if origin is structs.Structs:
        return _Structs(_type_of(parts[0]))
    if origin is Container:
        return _Container("container")
    if origin is tuple:
        items = list(map(_type_of, parts))
        return None if None in items else types.BaseTuple.from_types(items)
    if type(None) in parts:  # A struct that may be absent.
        return kind if isinstance(kind := _type_of(parts[0]), _Struct) else None
    if isinstance(hint, type) and issubclass(hint, structs.Struct):
        return _Struct(hint)
    return _NUMBERS.get(hint)


def _holds_objects(kind: Any) -> bool:
    """Whether a kernel that is given this needs the interpreter's lock."""
    if isinstance(kind, _Struct):
        return any(map(_holds_objects, kind.fields.values()))
    return _holds_objects(kind.item) if isinstance(kind, _Structs) else isinstance(kind, _Container)


# Operations


def _cell(builder: Any, cells: Any, index: Any, content: Any) -> Any:
    return builder.bitcast(
        builder.gep(builder.bitcast(cells, _I64.as_pointer()), [index]), content.as_pointer()
    )


def _field(context: Any, builder: Any, kind: _Struct, value: Any, name: str) -> Any:
    index = _I64(list(kind.fields).index(name))
    return _cell(builder, value, index, context.get_value_type(kind.fields[name]))


@extending.infer_getattr
class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _Struct

    def generic_resolve(self, kind: _Struct, name: str) -> Any:
        is_method = isinstance(getattr(kind.cls, name, None), FunctionType)
        return _Method(kind, name) if is_method else kind.fields.get(name)


@extending.lower_getattr_generic(_Struct)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: _Struct, value: Any, name: str) -> Any:
    loaded = builder.load(_field(context, builder, kind, value, name))
    if not isinstance(kind.fields[name], types.Number):  # Only Python changes it.
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@extending.lower_setattr_generic(_Struct)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    assert isinstance(kind.fields[name], types.Number), f"only Python may set {name}"
    value = context.cast(builder, args[1], given, kind.fields[name])
    builder.store(value, _field(context, builder, kind, args[0], name))


def _operation(function: Any, *takes: Any, gives: Any) -> Callable[[F], F]:
    """Make `lower(builder, *values)` what `function` does with these classes of type.

    `gives` is the result's type, or a function of the first argument's. Integers arrive as int64.
    """

    def generic(self: Any, args: Any, kws: Any) -> Any:
        if len(args) != len(takes) or not all(map(isinstance, args, takes)):
            return None
        result = gives if isinstance(gives, types.Type) else gives(args[0])
        return result(*[types.int64 if isinstance(a, types.Integer) else a for a in args])

    def register(lower: F) -> F:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = lower(builder, *args)
            return context.get_dummy_value() if value is None else value

        rule = type(lower.__name__, (templates.AbstractTemplate,), {"generic": generic})
        templates.infer_global(function)(rule)
        extending.lower_builtin(function, *takes)(emit)
        return lower

    return register


@_operation(bool, _Array, gives=types.boolean)
@_operation(bool, _Struct, gives=types.boolean)
def _is_there(builder: Any, pointer: Any) -> Any:
    return cgutils.is_not_null(builder, pointer)


@_operation(operator.not_, _Array, gives=types.boolean)
@_operation(operator.not_, _Struct, gives=types.boolean)
def _is_absent(builder: Any, pointer: Any) -> Any:
    return cgutils.is_null(builder, pointer)


@_operation(operator.getitem, _Array, types.SliceType, gives=lambda array: array)
def _rest(builder: Any, array: Any, part: Any) -> Any:
    return builder.gep(array, [builder.extract_value(part, 0)])


@_operation(operator.getitem, _Structs, types.Integer, gives=lambda items: items.item)
def _item(builder: Any, items: Any, index: Any) -> Any:
    return builder.load(_cell(builder, items, builder.add(index, _I64(1)), items.type))


@extending.lower_builtin("getiter", _Structs)  # type: ignore[untyped-decorator]
def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    count = builder.load(start := builder.bitcast(args[0], _I64.as_pointer()))
    cursor = cgutils.alloca_once(builder, start.type, 2)
    builder.store(start, cursor)
    builder.store(builder.gep(start, [count]), builder.gep(cursor, [_I64(1)]))
    return builder.bitcast(cursor, args[0].type)


@extending.lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    cursor = builder.bitcast(args[0], _I64.as_pointer().as_pointer())
    done = builder.load(cursor)
    goes_on = builder.icmp_unsigned("!=", done, builder.load(builder.gep(cursor, [_I64(1)])))
    result.set_valid(goes_on)
    with builder.if_then(goes_on):
        builder.store(builder.gep(done, [_I64(1)]), cursor)
        result.yield_(builder.load(_cell(builder, done, _I64(1), args[0].type)))


@_operation(operator.contains, _Container, types.Integer, gives=types.boolean)
def _contains(builder: Any, container: Any, number: Any) -> Any:
    """A failure to ask counts as yes, and is raised when the kernel returns."""

    def call(name: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    found = cgutils.alloca_once_value(builder, _I32(0))
    with builder.if_then(cgutils.is_not_null(builder, call("PyObject_Size", _I64, container))):
        builder.store(_I32(1), found)
        key = call("PyLong_FromLongLong", container.type, number)
        with builder.if_then(cgutils.is_not_null(builder, key)):
            builder.store(call("PySequence_Contains", _I32, container, key), found)
            call("Py_DecRef", ir.VoidType(), key)
    return cgutils.is_not_null(builder, builder.load(found))


@_operation(structs.as_bytes, _Array, gives=_Array(types.uint8))
def _as_bytes(builder: Any, array: Any) -> Any:
    return builder.bitcast(array, cgutils.voidptr_t)


@_operation(structs.copy, _Array, _Array, types.Integer, gives=types.none)
def _copy(builder: Any, target: Any, source: Any, size: Any) -> None:
    """Up to 64 bytes take two moves that may overlap: a call of `memcpy` took 5 ns."""
    done = builder.append_basic_block()
    with builder.if_then(builder.icmp_signed(">", size, _I64(64)), likely=False):
        cgutils.raw_memcpy(builder, target, source, size, 1)
        builder.branch(done)
    for width in map(_I64, (32, 16, 8, 4, 2, 1)):
        with builder.if_then(builder.icmp_signed(">=", size, width)):
            for start in _I64(0), builder.sub(size, width):
                ends = (builder.gep(array, [start]) for array in (target, source))
                cgutils.raw_memcpy(builder, *ends, width, 1)
            builder.branch(done)
    builder.branch(done)
    builder.position_at_end(done)


@_operation(structs.prefetch, _Array, gives=types.none)
def _prefetch(builder: Any, array: Any) -> None:
    arguments = [builder.bitcast(array, cgutils.voidptr_t), _I32(1), _I32(3), _I32(1)]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments
    )


@_operation(structs.lowest, types.Integer, gives=types.int64)
def _lowest(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


@_operation(structs.number_in, _Array, types.Integer, gives=types.float64)
def _number_in(builder: Any, data: Any, format: Any) -> Any:
    number = cgutils.alloca_once_value(builder, _DOUBLE(0))
    done = builder.append_basic_block()
    choice = builder.switch(format, done)
    # So that the first is tested for before any jump through a table, which is as slow as a call.
    choice.set_weights([1, 1000] + [1] * (len(structs.NUMBER_FORMATS) - 1))
    for index, letter in enumerate(structs.NUMBER_FORMATS):
        choice.add_case(_I64(index), case := builder.append_basic_block())
        builder.position_at_end(case)
        whole = ir.IntType(8 * struct.calcsize(letter))
        stored = {"d": _DOUBLE, "f": ir.FloatType()}.get(letter, whole)
        value = builder.load(builder.bitcast(data, stored.as_pointer()), align=1)
        signed = builder.sitofp if letter.islower() else builder.uitofp
        builder.store((signed if stored is whole else builder.fpext)(value, _DOUBLE), number)
        builder.branch(done)
    builder.position_at_end(done)
    return builder.load(number)
