"""The rest of a class in compiled code: fields, methods and properties.

Enums and named tuples get their methods and properties here too. Members come from the build
under way.
"""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_getattr_generic, typeof_impl

from covey.compiler import diagnostics
from covey.compiler.call_graph import Member, Refused
from covey.compiler.constants import PackedValue
from covey.compiler.jit import emit, fields, records
from covey.compiler.jit.calls import Deferred, Method, active
from covey.compiler.jit.constructors import Class, Constructor
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import RecordType
from covey.toolchain import templates
from covey.toolchain.lowering import lower_constant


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
            return fields.type_of(kind, name)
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
        return fields.load(context, builder, kind, value, name)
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
        fields.store(context, builder, kind, pointer, name, *given)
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
