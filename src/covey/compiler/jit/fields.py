"""Any field of a record in compiled code: a number, a tuple of them, or a nested record."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.core import cgutils, types

from covey.compiler.jit import records
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import BYTES, I64, present, spoken
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import Made, RecordType, Value
from covey.core.components.fields.compound import NestedField, TupleField
from covey.core.components.packed import layout_of


def type_of(kind: RecordType, name: str) -> Any:
    """The type of a field once read. A nested record is held as its holder is, read-only or not."""
    field = kind.fields[name]
    if isinstance(field, NestedField):
        layout = layout_of(field.hint)
        assert layout is not None
        index = active().graph.classes.index(layout.cls)
        return type(kind)(layout, index, kind.build_key, kind.readonly)
    if isinstance(field, TupleField):
        return types.BaseTuple.from_types([records.field_type(kind, i.name) for i in field.items])
    return records.field_type(kind, name)


def load(context: Any, builder: Any, kind: RecordType, value: Any, name: str) -> Any:
    """Read a field of a record. The caller owns a reference to the result."""
    field, pointer = kind.fields[name], records.pointer_of(builder, kind, value)
    if isinstance(field, TupleField):
        items = [records.load(context, builder, kind, pointer, item.name) for item in field.items]
        return context.make_tuple(builder, type_of(kind, name), items)
    if not isinstance(field, NestedField):
        return records.load(context, builder, kind, pointer, name)
    part, place = type_of(kind, name), _place(builder, kind, pointer, name)
    if isinstance(part, Made):  # It keeps its holder alive.
        context.nrt.incref(builder, kind, value)
        return records.made(context, builder, part, place, builder.extract_value(value, 0))
    if isinstance(part, Value):
        room = cgutils.alloca_once_value(builder, records.words_of(part)(None))
        _copy(builder, builder.bitcast(room, BYTES), place, field.dtype)
        return builder.load(room)
    return place


def check_store(kind: RecordType, name: str, given: Any) -> None:
    """Refuse a value whose type can never be right for the field."""
    field, plain = kind.fields[name], present(given)
    if not field.parts:
        records.check_store(kind, name, given)
    elif isinstance(field, TupleField) and isinstance(plain, types.BaseTuple):
        if len(plain) != len(field.items):
            raise refuse(f"{field.label} holds {field.holds}, and this tuple has {len(plain)}.")
        for item, item_given in zip(field.items, plain, strict=True):
            records.check_store(kind, item.name, item_given)
    elif not (isinstance(plain, RecordType) and plain.layout.cls is field.hint):
        raise refuse(f"{field.label} holds {field.holds}, not {spoken(given)}. Store one of those.")


def store(
    context: Any, builder: Any, kind: RecordType, pointer: Any, name: str, given: Any, value: Any
) -> None:
    """Write a field whole, or raise as Python does and leave all of it as it was."""
    check_store(kind, name, given)
    field, plain = kind.fields[name], present(given)
    value = context.cast(builder, value, given, plain)
    if isinstance(field, NestedField):
        source = records.pointer_of(builder, plain, value)
        _copy(builder, _place(builder, kind, pointer, name), source, field.dtype)
        return
    items = [(name, plain, value)]
    if isinstance(field, TupleField):
        names = [item.name for item in field.items]
        items = list(zip(names, plain, cgutils.unpack_tuple(builder, value), strict=True))
    fitted = [records.fitted(context, builder, kind, *item) for item in items]
    for (number, _, _), data in zip(items, fitted, strict=True):
        records.put(context, builder, kind, pointer, number, data)


def store_constant(builder: Any, kind: RecordType, pointer: Any, name: str, item: Any) -> None:
    """Write a field from the item that NumPy takes for it."""
    content = np.zeros(1, kind.fields[name].dtype)
    content[0] = item
    data = cgutils.global_constant(builder, ".default", cgutils.make_bytearray(content.tobytes()))
    place = _place(builder, kind, pointer, name)
    _copy(builder, place, builder.bitcast(data, BYTES), kind.fields[name].dtype)


def _place(builder: Any, kind: RecordType, pointer: Any, name: str) -> Any:
    return builder.gep(pointer, [I64(kind.places[name][1])], inbounds=True)


def _copy(builder: Any, target: Any, source: Any, dtype: np.dtype[Any]) -> None:
    cgutils.raw_memmove(builder, target, source, I64(dtype.itemsize), 1)
