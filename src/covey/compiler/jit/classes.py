"""The user's classes in compiled code: calling one, and its fields, methods and properties.

That is for packed classes, enums and named tuples. Members come from the build under way.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import typeof
from numba.core import cgutils, types
from numba.extending import lower_builtin, lower_getattr_generic, typeof_impl

from covey.compiler import diagnostics
from covey.compiler.call_graph import Member, Refused
from covey.compiler.constants import PackedValue
from covey.compiler.jit import emit, handles, records
from covey.compiler.jit.calls import Deferred, Method, Native, active
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import HeapValue, RecordType
from covey.toolchain import templates
from covey.toolchain.lowering import impl_ret_borrowed, lower_constant
from covey.values.hints import declared_signature


class Constructor(Native):
    """One of the user's classes, as a value."""

    def __init__(self, cls: Any, tag: str) -> None:
        self.instance_class = cls
        super().__init__(f"class {cls.__name__}#{tag}")

    @property
    def key(self) -> object:
        return self.name, self.instance_class


@lower_builtin(operator.is_, Constructor, Constructor)  # type: ignore[untyped-decorator]
def _same_class(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.bool_t(sig.args[0].instance_class is sig.args[1].instance_class)


def _arguments(cls: type, names: Iterable[str], args: Any, kws: Any) -> dict[str, Any]:
    try:
        return dict(declared_signature(cls).bind(*args, **kws).arguments)
    except TypeError as error:
        has = ", ".join(names) or "none"
        raise refuse(f"{cls.__name__}(...): {error}. Its fields are: {has}.") from None


class Class(Constructor):
    """A packed class as a value: called to make a record, or handed to `Commands.remove`."""

    def __init__(self, record: records.RecordType) -> None:
        self.record = record
        super().__init__(record.layout.cls, str(record).partition("#")[2])

    def result(self, args: Any, kws: Any) -> Any:
        for name, given in self._bind(args, kws).items():
            records.check_field(self.record, name, given)
        return self.record

    def _bind(self, args: Any, kws: Any) -> dict[str, Any]:
        cls = self.record.layout.cls
        given = _arguments(cls, self.record.fields, args, kws)
        if set(given) - set(self.record.fields) or (cls, "__init__") in active().graph.members:
            raise refuse(
                f"{cls.__name__} has its own __init__, which compiled code cannot run. "
                "Use __post_init__ or a static method."
            )
        return given

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        kind, cls = self.record, self.record.layout.cls
        words = records.words_of(kind)
        if isinstance(kind, HeapValue):
            meminfo = context.nrt.meminfo_alloc(builder, emit.I64(8 * words.count))
            room = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), words.as_pointer())
        else:
            room = cgutils.alloca_once(builder, words)
        builder.store(words(None), room)  # Padding is part of a checksum.
        pointer = builder.bitcast(room, emit.BYTES)
        given, defaults = self._bind(args, kws), kind.layout.constant_defaults()
        for spec in kind.layout.declared:
            if spec.name in given:
                records.store_field(context, builder, kind, pointer, spec.name, *given[spec.name])
            elif spec.name in defaults:
                records.store_constant(builder, kind, pointer, spec.name, defaults[spec.name])
            elif spec.factory is not None:
                raise refuse(
                    f"compiled code cannot call the default_factory of "
                    f"{cls.__name__}.{spec.name}. Pass {spec.name}=... here."
                )
        if isinstance(kind, HeapValue):
            value = records.heap_value(context, builder, kind, pointer, meminfo)
        else:
            value = builder.load(room)
        if (after := active().member(cls, "__post_init__")) is not None:
            emit.call(context, builder, active().function(after.unit), [kind], [value])
        return value


class EnumClass(Constructor):
    """`Mood(1)` finds the member with that value."""

    def result(self, args: Any, kws: Any) -> Any:
        cls = self.instance_class
        if len(args) != 1 or kws or not issubclass(cls, int):
            raise refuse(f"only an IntEnum can be called, with one int. Write {cls.__name__}.NAME.")
        handles.integer(args[0], f"the value of a {cls.__name__}")
        return records.member_type(cls)

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        cls = self.instance_class
        value = context.cast(builder, args[0][1], args[0][0], types.int64)
        unknown = records.is_no_member(builder, cls, value)
        emit.fault_if(context, builder, unknown, value, "member", active().graph.classes.index(cls))
        return value


class TupleClass(Constructor):
    """Numba's own version knows no defaults."""

    def _items(self, args: Any, kws: Any) -> list[Any]:
        """The fields in order: each a (type, value) pair if given, else a list of its default."""
        cls = self.instance_class
        given = _arguments(cls, cls._fields, args, kws)
        return [given.get(name) or [cls._field_defaults[name]] for name in cls._fields]

    def _type(self, items: list[Any]) -> Any:
        kinds = [typeof(item[0]) if isinstance(item, list) else item[0] for item in items]
        return types.BaseTuple.from_types(list(map(types.unliteral, kinds)), self.instance_class)

    def result(self, args: Any, kws: Any) -> Any:
        named = {name: (kind, None) for name, kind in kws.items()}
        return self._type(self._items([(kind, None) for kind in args], named))

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        items = self._items(args, kws)
        kind = self._type(items)
        values = [
            context.get_constant_generic(builder, wanted, item[0])
            if isinstance(item, list)
            else context.cast(builder, item[1], item[0], wanted)
            for item, wanted in zip(items, kind, strict=True)
        ]
        return impl_ret_borrowed(context, builder, kind, context.make_tuple(builder, kind, values))


@dataclasses.dataclass(frozen=True)
class Typed:
    """A global of a cloned function that has one of Covey's own Numba types."""

    kind: Any
    value: PackedValue | None = None


@typeof_impl.register(Typed)  # type: ignore[untyped-decorator]
def _typeof(typed: Typed, context: Any) -> Any:
    return typed.kind


@lower_constant(RecordType)  # type: ignore[untyped-decorator]
def _constant(context: Any, builder: Any, kind: RecordType, typed: Typed) -> Any:
    assert typed.value is not None
    record = np.zeros(1, kind.layout.dtype)  # Padding is part of a checksum.
    record[0] = typed.value.values
    content = record.tobytes()
    data = cgutils.global_constant(builder, ".record", cgutils.make_bytearray(content + b"\0"))
    data.align = 16
    return builder.bitcast(data, emit.BYTES)


def class_of(kind: Any) -> Any:
    """The user's class behind a Numba type, or None."""
    if isinstance(kind, RecordType):
        return kind.layout.cls
    return getattr(kind, "instance_class", None)


def _member_type(typing: Any, kind: Any, name: str) -> Any:
    build, cls = active(), class_of(kind)
    member = build.member(cls, name)
    if isinstance(member, Refused):
        raise refuse(member.reason)
    if not isinstance(member, Member):
        known = (cls, name) in build.graph.members
        found = typing.resolve_value_type(build.value(member)) if known else None
        return found.kind if isinstance(found, Deferred) else found
    function = build.function(member.unit)
    on_class = isinstance(kind, Constructor)
    if member.kind == "classmethod":
        if not on_class:
            raise refuse(f"{name} is a class method. Call it as {cls.__name__}.{name}(...).")
        return Method(kind, name, function)
    if member.kind == "staticmethod" or on_class:
        return types.Dispatcher(function)
    if member.kind == "property":
        return emit.signature_of(typing, function, [kind]).return_type
    return Method(kind, name, function)


def lower_member(context: Any, builder: Any, kind: Any, value: Any, name: str) -> Any:
    """Read an attribute that is a property, a static method or a class constant."""
    build = active()
    member = build.member(class_of(kind), name)
    if isinstance(member, Member) and member.kind == "property":
        return emit.call(context, builder, build.function(member.unit), [kind], [value])
    if isinstance(member, Member):
        return context.get_dummy_value()
    constant = build.value(member)
    wanted = context.typing_context.resolve_value_type(constant)
    if isinstance(wanted, Deferred):
        return wanted.read(context, builder)
    return context.get_constant_generic(builder, wanted, constant)


def _unknown(kind: Any, name: str) -> Exception:
    cls = class_of(kind)
    held = list(kind.fields if isinstance(kind, RecordType) else getattr(cls, "__members__", ()))
    known = [*held, *(other for other in vars(cls) if not other.startswith("_"))]
    what = "field" if isinstance(kind, RecordType) else "member"
    has = f" (it has {', '.join(held)})" if held else ""
    return refuse(
        diagnostics.about_unknown(f'{cls.__name__} has no {what} "{name}"{has}', name, known)
    )


@templates.infer_getattr
class _RecordAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        if name in kind.fields:
            return records.type_of_field(kind, name)
        if name == "__class__":
            return active().class_value(class_of(kind)).kind
        found = _member_type(self.context, kind, name)
        if found is None and not name.startswith("__"):
            raise _unknown(kind, name)
        return found


@templates.infer_getattr
class _ClassAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Constructor

    def generic_resolve(self, kind: Constructor, name: str) -> Any:
        found = _member_type(self.context, kind, name)
        if found is None and isinstance(kind, Class) and name in kind.record.fields:
            label = class_of(kind).__name__
            raise refuse(
                f"{label}.{name} reads the class, not an entity's component. "
                f"Take a parameter of type {label}, and read .{name} from that."
            )
        if found is None and not name.startswith("__"):
            raise _unknown(kind, name)
        return found


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def read(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    if name in kind.fields:
        return records.load_field(context, builder, kind, value, name)
    if name == "__class__":
        return context.get_dummy_value()
    return lower_member(context, builder, kind, value, name)


def write(context: Any, builder: Any, kind: RecordType, value: Any, name: str, given: Any) -> None:
    """Assign `given`, a (type, value) pair, to a field or a property."""
    cls = kind.layout.cls
    if name in kind.fields:
        if kind.readonly:
            raise refuse(f"{cls.__name__}.{name} cannot be written here: {kind.readonly}")
        if isinstance(kind, records.Value):
            raise records.must_share(kind)
        pointer = records.pointer_of(builder, kind, value)
        records.store_field(context, builder, kind, pointer, name, *given)
        return
    member = active().member(cls, name)
    if not isinstance(member, Member) or member.setter is None:
        raise refuse(f"{cls.__name__}.{name} is not a field and has no setter. Assign to a field.")
    setter = active().function(member.setter)
    emit.call(context, builder, setter, [kind, given[0]], [value, given[1]])


class _OtherAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    def generic_resolve(self, kind: Any, name: str) -> Any:
        return _member_type(self.context, kind, name)


for _kind in (types.EnumMember, types.BaseNamedTuple):
    templates.infer_getattr(type("_Attributes", (_OtherAttributes,), {"key": _kind}))
