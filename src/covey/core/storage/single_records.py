"""Writes, for one packed class, the functions that copy a value into a pool and out of it.

They run at each spawn, add and remove. With `struct`, and a name for each field, they take about a
third of the time that NumPy does.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from covey.core.components.layout import Source
from covey.core.components.packed import Layout

Writer = Callable[[Any, int, Any], None]
"""Takes a pool, a place, and a value or a handle."""
Reader = Callable[[Any, int], Any]
"""Takes a pool and a place, and returns a free-standing value."""

_STRUCT_CODES = frozenset("?bBhHiIlLqQefd")


def struct_of(layout: Layout) -> struct.Struct | None:
    """Return the form of a record, if it has fields and each is one number."""
    codes = "".join(field.dtype.char for field in layout.fields)
    return struct.Struct(codes) if codes and _STRUCT_CODES.issuperset(codes) else None


def functions_for(layout: Layout) -> tuple[Writer, Reader]:
    functions: tuple[Writer, Reader] = layout.transfers or _written_for(layout)
    layout.transfers = functions
    return functions


def _written_for(layout: Layout) -> tuple[Writer, Reader]:
    form, source = struct_of(layout), Source()
    if form is None:
        return (
            lambda pool, place, value: pool.write_at(place, layout.record(value)),
            lambda pool, place: layout.value(pool.record_at(place)),
        )
    size = layout.dtype.itemsize
    fields = "".join(f"value.{field.name}, " for field in layout.fields)
    writing = [
        "if block := pool.table_at[place >> 6]:",
        f"    at = (block << 6 | place & 63) * {size}",
        f"    {source.name(form.pack_into)}(pool.bytes, at, {fields})",
        "else:",
        f"    pool.write_at(place, ({fields}))",
    ]
    reading = [
        f"at = (pool.table_at[place >> 6] << 6 | place & 63) * {size}",
        f"record = {source.name(form.unpack_from)}(pool.bytes, at)",
        f"value = {source.name(object.__new__)}({source.name(layout.cls)})",
        *source.filling(layout.cls, layout.fields, in_place=False),
        "return value",
    ]
    return (
        source.function("write", "pool, place, value", writing),
        source.function("read", "pool, place", reading),
    )
