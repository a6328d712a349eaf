"""A packed class as a Numba type: a pointer to one record, with its fields read as Python does."""

from __future__ import annotations

import functools
import operator
from enum import Flag
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types
from numba.extending import lower_cast, models, register_model

from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import BYTES, F64, I8, I64, fault_if, magnitude, present, spoken
from covey.compiler.jit.integers import WIDE, Wide
from covey.compiler.jit.problems import refuse
from covey.ecs.components.fields.compound import NestedField, TupleField
from covey.ecs.components.fields.numbers import IntField
from covey.ecs.components.packed import Layout, layout_of
from covey.toolchain.templates import SAFE_CONVERSION


class FlagMember(types.IntEnumMember):  # type: ignore[misc]
    """Numba lets only an `IntEnum` stand for an int, and takes a flag's constant for a bare one."""

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        conversion = typingctx.can_convert(self.dtype, other)
        return conversion and max(conversion, SAFE_CONVERSION)


register_model(FlagMember)(models.EnumModel)


def member_type(cls: type) -> Any:
    """The type of a member of an `IntEnum` or an `IntFlag`."""
    return (FlagMember if issubclass(cls, Flag) else types.IntEnumMember)(cls, types.int64)


class RecordType(types.Type):  # type: ignore[misc]
    """A record in someone else's memory. `readonly` is the reason to give for refusing a write."""

    def __init__(self, layout: Layout, index: int, key: str, readonly: str = "") -> None:
        self.layout, self.index, self.build_key, self.readonly = layout, index, key, readonly
        self.fields = {field.name: field for field in layout.fields}
        self.places = layout.places()
        flavour = f"{type(self).__name__}{len(readonly)}"
        super().__init__(f"{layout.cls.__name__}#{key}_{index}_{flavour}")

    @property
    def key(self) -> object:
        return self.name, self.layout.cls, self.readonly

    def unify(self, context: Any, other: Any) -> RecordType | None:
        if not isinstance(other, RecordType) or other.layout.cls is not self.layout.cls:
            return None
        kind = next(k for k in (HeapValue, Value, RecordType) if k in (type(self), type(other)))
        return kind(self.layout, self.index, self.build_key, max(self.readonly, other.readonly))


class Value(RecordType):
    """A value built in compiled code and passed as a copy, so that it can live in registers.

    That equals Python's sharing only while nobody writes to it. If somebody does, `must_share`
    ends the build, and the next attempt makes that class's values `HeapValue`.
    """


class HeapValue(RecordType):
    """A value built in compiled code, on the heap and reference-counted."""


def must_share(kind: RecordType) -> Exception:
    """A part is held as its holder is, so all the classes that nesting joins go to the heap."""
    layouts = filter(None, map(layout_of, active().graph.classes))
    pairs = [{layout.cls, field.hint} for layout in layouts for field in layout.nested]
    on_heap = active().findings
    on_heap.add(kind.layout.cls)
    while joined := [pair for pair in pairs if len(pair & on_heap) == 1]:
        on_heap.update(*joined)
    return refuse(f"{kind.layout.cls.__name__} is written to after it is built.")


def words_of(kind: RecordType) -> Any:
    """The LLVM type of room for one record."""
    return ir.ArrayType(I64, max((kind.layout.dtype.itemsize + 7) // 8, 1))


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: RecordType) -> None:
        super().__init__(manager, kind, BYTES)


@register_model(Value)
class _ValueModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Value) -> None:
        super().__init__(manager, kind, words_of(kind))


@register_model(HeapValue)
class _HeapValueModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: HeapValue) -> None:
        members = [("meminfo", types.MemInfoPointer(types.voidptr)), ("pointer", types.voidptr)]
        super().__init__(manager, kind, members)


def pointer_of(builder: Any, kind: RecordType, value: Any) -> Any:
    if isinstance(kind, Value):
        return builder.bitcast(cgutils.alloca_once_value(builder, value), BYTES)
    return builder.extract_value(value, 1) if isinstance(kind, HeapValue) else value


def heap_value(
    context: Any, builder: Any, kind: HeapValue, pointer: Any, meminfo: Any = None
) -> Any:
    value = cgutils.create_struct_proxy(kind)(context, builder)
    value.pointer = pointer
    if meminfo is not None:
        value.meminfo = meminfo
    return value._getvalue()


@lower_cast(RecordType, RecordType)  # type: ignore[untyped-decorator]
def _cast(context: Any, builder: Any, source: RecordType, target: RecordType, value: Any) -> Any:
    if isinstance(target, Value) != isinstance(source, Value):
        raise must_share(target)  # A copy of a row's record would miss later writes to the row.
    if isinstance(target, HeapValue) and not isinstance(source, HeapValue):
        return heap_value(context, builder, target, value)
    return value


def is_uint64(kind: RecordType, name: str) -> bool:
    return name in kind.places and kind.places[name][0].dtype == np.uint64


def field_type(kind: RecordType, name: str) -> Any:
    """The type of a number once read: widened, as Python would see it."""
    field = kind.places[name][0]
    if field.enum is not None:
        return member_type(field.enum)
    if field.dtype == np.float16:
        raise refuse(
            f"{field.label} is a {field.dtype}, which compiled code cannot "
            "use. Make it a float or a numpy.float32."
        )
    if is_uint64(kind, name):
        return WIDE
    wide = {bool: types.boolean, int: types.int64, float: types.float64, complex: types.complex128}
    return wide[field.value_type]


def _slot(context: Any, builder: Any, kind: RecordType, pointer: Any, name: str) -> tuple[Any, Any]:
    """The field's stored type and its address."""
    field, offset = kind.places[name]
    stored = from_dtype(field.dtype)
    address = builder.gep(pointer, [I64(offset)], inbounds=True)
    return stored, builder.bitcast(address, context.get_data_type(stored).as_pointer())


def _tag(builder: Any, access: Any, kind: RecordType, name: str) -> None:
    """Tell LLVM that different fields never overlap, which lets it vectorise without checks."""
    if kind.places[name][0].value_type is not complex:
        node = builder.module.add_metadata
        field = node([f"{kind.index}.{name}", node(["covey"]), I64(0)])
        access.set_metadata("tbaa", node([field, field, I64(0)]))


def load(context: Any, builder: Any, kind: RecordType, pointer: Any, name: str) -> Any:
    wanted = field_type(kind, name)
    stored, address = _slot(context, builder, kind, pointer, name)
    data = builder.load(address)
    _tag(builder, data, kind, name)
    value = context.data_model_manager[stored].from_data(builder, data)
    return context.cast(builder, value, stored, getattr(wanted, "dtype", wanted))


def check_store(kind: RecordType, name: str, given: Any) -> None:
    """Refuse a value whose type can never be right for the field."""
    wanted, given = field_type(kind, name), types.unliteral(present(given))
    label = f"{kind.layout.cls.__name__}.{name}"
    accepted: tuple[Any, ...] = (types.Integer, types.Boolean, types.IntEnumMember, Wide)
    if isinstance(wanted, types.Float | types.Complex):
        accepted += (types.Float, type(wanted))
    elif isinstance(given, types.Float) and wanted in (types.int64, WIDE):
        raise refuse(
            f"{label} is an integer field, and this stores a float in it. "
            "Use int(...), round(...) or //, or make the field a float."
        )
    strangers = given != wanted and all(isinstance(t, types.EnumMember) for t in (given, wanted))
    if strangers or not isinstance(given, accepted):
        raise refuse(f"{label} holds {spoken(wanted)}, not {spoken(given)}. Store one of those.")


def fitted(context: Any, builder: Any, kind: RecordType, name: str, given: Any, value: Any) -> Any:
    """A number as it is stored, raising as Python does if it does not fit."""
    field, wanted, plain = kind.places[name][0], field_type(kind, name), present(given)
    value = context.cast(builder, value, given, plain)
    number = plain.dtype if isinstance(plain, types.EnumMember) else plain
    if wanted == WIDE and number in (WIDE, types.uint64):
        return context.cast(builder, value, number, types.uint64)
    if number == types.uint64:
        number, value = WIDE, context.cast(builder, value, number, WIDE)
    wide = wanted if isinstance(wanted, types.Float | types.Complex) else types.int64
    value = context.cast(builder, value, number, wide)
    if plain != wanted or wanted in (types.int64, types.float64):
        unfit = _unfit(builder, field, value)
        if unfit is not None:
            fault_if(context, builder, unfit, value, "unfit", kind.index, name)
    stored = from_dtype(field.dtype)
    value = context.cast(builder, value, wide, stored)
    return context.data_model_manager[stored].as_data(builder, value)


def put(context: Any, builder: Any, kind: RecordType, pointer: Any, name: str, data: Any) -> None:
    """Write a number that was `fitted`."""
    address = _slot(context, builder, kind, pointer, name)[1]
    _tag(builder, builder.store(data, address), kind, name)


def _unfit(builder: Any, field: Any, value: Any) -> Any:
    """The condition under which `value` does not fit the field; None if it always does."""
    dtype = field.dtype
    if field.enum is not None:
        return is_no_member(builder, field.enum, value)
    if dtype == np.float32:
        narrow = builder.fpext(builder.fptrunc(value, ir.FloatType()), F64)
        return builder.and_(_infinite(builder, narrow), builder.not_(_infinite(builder, value)))
    if dtype == np.uint64:
        return builder.icmp_signed("<", value, I64(0))
    if not isinstance(field, IntField) or dtype.itemsize == 8:
        return None
    above_low = builder.sub(value, I64(field.low))
    return builder.icmp_unsigned(">", above_low, I64(field.high - field.low))


def all_flags(enum: Any) -> int:
    return functools.reduce(operator.or_, map(int, enum.__members__.values()), 0)


def is_no_member(builder: Any, enum: Any, value: Any) -> Any:
    if issubclass(enum, Flag):  # Any combination of its bits is a member.
        return builder.icmp_signed("!=", builder.and_(value, I64(~all_flags(enum))), I64(0))
    unknown = cgutils.true_bit
    for member in enum:
        unknown = builder.and_(unknown, builder.icmp_signed("!=", value, I64(int(member))))
    return unknown


def _infinite(builder: Any, value: Any) -> Any:
    return builder.fcmp_ordered("==", magnitude(builder, value), F64(float("inf")))


def address_in(builder: Any, kind: RecordType, data: Any, index: Any) -> Any:
    """A pointer to record `index` of the array at the address `data`."""
    offset = builder.mul(index, I64(kind.layout.dtype.itemsize), flags=["nsw"])
    return builder.gep(builder.inttoptr(data, I8.as_pointer()), [offset])


def type_of_field(kind: RecordType, name: str) -> Any:
    """The type of a field once read. A nested record is held as its holder is, read-only or not."""
    field = kind.fields[name]
    if isinstance(field, NestedField):
        layout = layout_of(field.hint)
        assert layout is not None
        index = active().graph.classes.index(layout.cls)
        return type(kind)(layout, index, kind.build_key, kind.readonly)
    if isinstance(field, TupleField):
        return types.BaseTuple.from_types([field_type(kind, i.name) for i in field.items])
    return field_type(kind, name)


def load_field(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    """Read a field of a record. The caller owns a reference to the result."""
    field, pointer = kind.fields[name], pointer_of(builder, kind, value)
    if isinstance(field, TupleField):
        items = [load(context, builder, kind, pointer, item.name) for item in field.items]
        return context.make_tuple(builder, type_of_field(kind, name), items)
    if not isinstance(field, NestedField):
        return load(context, builder, kind, pointer, name)
    part, place = type_of_field(kind, name), _address_of(builder, kind, pointer, name)
    if isinstance(part, HeapValue):  # It keeps its holder alive.
        context.nrt.incref(builder, kind, value)
        return heap_value(context, builder, part, place, builder.extract_value(value, 0))
    if isinstance(part, Value):
        room = cgutils.alloca_once_value(builder, words_of(part)(None))
        _copy(builder, builder.bitcast(room, BYTES), place, field.dtype)
        return builder.load(room)
    return place


def check_field(kind: RecordType, name: str, given: Any) -> None:
    """Refuse a value whose type can never be right for the field."""
    field, plain = kind.fields[name], present(given)
    if not field.parts:
        check_store(kind, name, given)
    elif isinstance(field, TupleField) and isinstance(plain, types.BaseTuple):
        if len(plain) != len(field.items):
            raise refuse(f"{field.label} holds {field.holds}, and this tuple has {len(plain)}.")
        for item, item_given in zip(field.items, plain, strict=True):
            check_store(kind, item.name, item_given)
    elif not (isinstance(plain, RecordType) and plain.layout.cls is field.hint):
        raise refuse(f"{field.label} holds {field.holds}, not {spoken(given)}. Store one of those.")


def store_field(
    context: Any, builder: Any, kind: RecordType, pointer: Any, name: str, given: Any, value: Any
) -> None:
    """Write a field whole, or raise as Python does and leave all of it as it was."""
    check_field(kind, name, given)
    field, plain = kind.fields[name], present(given)
    value = context.cast(builder, value, given, plain)
    if isinstance(field, NestedField):
        source = pointer_of(builder, plain, value)
        _copy(builder, _address_of(builder, kind, pointer, name), source, field.dtype)
        return
    items = [(name, plain, value)]
    if isinstance(field, TupleField):
        names = [item.name for item in field.items]
        items = list(zip(names, plain, cgutils.unpack_tuple(builder, value), strict=True))
    stored = [fitted(context, builder, kind, *item) for item in items]
    for (number, _, _), data in zip(items, stored, strict=True):
        put(context, builder, kind, pointer, number, data)


def store_constant(builder: Any, kind: RecordType, pointer: Any, name: str, item: Any) -> None:
    """Write a field from the item that NumPy takes for it."""
    content = np.zeros(1, kind.fields[name].dtype)
    content[0] = item
    data = cgutils.global_constant(builder, ".default", cgutils.make_bytearray(content.tobytes()))
    place = _address_of(builder, kind, pointer, name)
    _copy(builder, place, builder.bitcast(data, BYTES), kind.fields[name].dtype)


def _address_of(builder: Any, kind: RecordType, pointer: Any, name: str) -> Any:
    return builder.gep(pointer, [I64(kind.places[name][1])], inbounds=True)


def _copy(builder: Any, target: Any, source: Any, dtype: np.dtype[Any]) -> None:
    cgutils.raw_memmove(builder, target, source, I64(dtype.itemsize), 1)
