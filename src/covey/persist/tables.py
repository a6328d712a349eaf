"""The table of a packed class, and fitting saved records to the class as it is today."""

from __future__ import annotations

from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.fields import Field
from covey.core.components.fields.enums import renumbered
from covey.core.components.packed import Layout, layout_of
from covey.core.errors import DamageError, FormatError
from covey.persist.arrays import simple_dtype
from covey.persist.chunks import memory_limit
from covey.persist.class_schema import ClassSchema, has_fields
from covey.persist.classes import name_of, schema_of
from covey.persist.save_model import Column, Table
from covey.persist.type_registry import TypeRegistry
from covey.persist.upgrading import Upgrade, migrates


def saved_rows(table: Table, data: NDArray[np.uint8], count: int) -> NDArray[Any]:
    """Return a chunk's bytes as records."""
    for column in table.columns:
        if simple_dtype(column.type).kind not in "biufc" or not column.name.isidentifier():
            raise DamageError("a packed field is no number")
    dtype = table.dtype()
    if len(data) != count * dtype.itemsize:
        raise DamageError(f"the records of {table.name} do not fit its entities")
    return data.view(dtype) if len(data) else np.zeros(count, dtype)


def fitted(
    cls: type, table: Table, rows: NDArray[Any], known: TypeRegistry
) -> NDArray[Any] | list[Any]:
    """Return records in the class's layout; or instances, if it is no longer packed."""
    if issubclass(cls, Enum) or not has_fields(cls):
        raise FormatError(f"Its {table.name} is another sort of class than today's.")
    layout, schema = layout_of(cls), ClassSchema(cls)
    names = tuple(column.name for column in table.columns)
    upgrade = Upgrade(schema, table.version, list(names))
    if layout is not None and not migrates(cls, table.version):
        defaulted = upgrade.defaulted(names)
        if not upgrade.makers(names, defaulted):
            return _by_column(layout, table, rows, defaulted, schema)
    columns = []
    for column in table.columns:
        enum = _enum_of(column, layout, known, needed=not migrates(cls, table.version))
        values = rows[column.name]
        if enum is not None:
            columns.append(list(map(enum, renumbered(values, column.members, enum).tolist())))
        else:
            columns.append(values.tolist())
    records = zip(*columns, strict=True) if columns else [()] * len(rows)
    made = [upgrade.fill(schema.blank(), dict(zip(names, r, strict=True))) for r in records]
    return made if layout is None else as_records(layout, made)


def _enum_of(
    column: Column, layout: Layout | None, known: TypeRegistry, *, needed: bool
) -> type[Enum] | None:
    """Return today's class of a column's enum. A `migrate` gets numbers for one that has gone."""
    if column.enum is None:
        return None
    enums = {field.name: field.enum for field in layout.fields if field.enum} if layout else {}
    found: type | None = next((e for e in enums.values() if name_of(e) == column.enum), None)
    found = found or (known.get if needed else known.find)(column.enum)
    if found is None and (heir := enums.get(column.name)):
        found = heir if column.members.keys() & heir.__members__.keys() else None
    return found if found is not None and issubclass(found, Enum) else None


def as_records(layout: Layout, values: list[Any]) -> NDArray[Any]:
    return np.array(list(map(layout.record, values)), layout.dtype)


def _by_column(
    layout: Layout, table: Table, rows: NDArray[Any], defaulted: list[str], schema: ClassSchema
) -> NDArray[Any]:
    if table.columns == list(map(column_of, layout.fields)):
        return rows.astype(layout.dtype, copy=False)
    saved = {column.name: column for column in table.columns}
    records = np.zeros(len(rows), layout.dtype)
    for field in layout.fields:
        if field.name in defaulted:
            records[field.name] = field.fit(schema.default(field.name, None))
            continue
        values = field.from_saved(rows[field.name], saved[field.name].members)
        try:
            records[field.name] = field.fit_column(values)
        except (TypeError, ValueError) as error:
            raise FormatError(
                f"{error} Convert it with @covey.persist.schema(version=..., migrate=...)."
            ) from None
    return records


def table_of(cls: type) -> Table:
    layout = layout_of(cls)
    assert layout is not None
    return Table(name_of(cls), schema_of(cls).version, list(map(column_of, layout.fields)))


def column_of(field: Field) -> Column:
    column = Column(field.name, field.dtype.newbyteorder("<").str)
    if field.enum is not None:
        column.enum = name_of(field.enum)
        column.members = {member.name: int(member.value) for member in field.enum}
    return column


def bytes_each(cls: type) -> int:
    """Return about how much memory a value of this class takes once it is loaded."""
    layout = layout_of(cls)
    return 400 if layout is None else max(layout.dtype.itemsize, 1)


def check_size(size: int) -> None:
    if size > memory_limit():
        raise FormatError(f"It would unpack to {size:,} bytes, which is beyond the limit.")
