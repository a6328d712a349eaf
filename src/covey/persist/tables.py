"""The table of a packed class, and fitting saved records to the class as it is today."""

from __future__ import annotations

import itertools
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields import Field
from covey.ecs.components.fields.compound import DEEPEST, NestedField, TupleField
from covey.ecs.components.fields.numbers import renumbered
from covey.ecs.components.packed import Layout, layout_of
from covey.errors import DamageError, FormatError
from covey.persist.arrays import simple_dtype
from covey.persist.class_schema import ClassSchema, Upgrade, has_fields, migrates
from covey.persist.classes import TypeRegistry, name_of, schema_of
from covey.persist.files import memory_limit
from covey.persist.save_model import Column, Table

_CONVERT = "Convert it with @covey.persist.schema(version=..., migrate=...)."


class SavedField(NamedTuple):
    """One number, a tuple's numbers, or those of a nested class, which has a `table` of its own."""

    columns: list[Column]
    rows: NDArray[Any]
    """Records that have those columns."""
    is_tuple: bool = False
    table: Table | None = None

    def __str__(self) -> str:
        if self.table is not None:
            return f"a {self.table.name}"
        return f"a tuple of {len(self.columns)} numbers" if self.is_tuple else "one number"


def saved_fields(table: Table, rows: NDArray[Any]) -> dict[str, SavedField]:
    """Gather a table's columns, one for each number, into the fields that its class had."""
    found = {}
    for name, group in itertools.groupby(table.columns, _field_name):
        columns = list(group)
        names = [column.name for column in columns]
        if name in found or not name.isidentifier() or max(n.count(".") for n in names) > DEEPEST:
            raise DamageError("a packed field has no proper name")
        if names == [name]:
            found[name] = SavedField(columns, rows)
        elif names == [f"{name}[{place}]" for place in range(len(names))]:
            found[name] = SavedField(columns, rows, is_tuple=True)
        elif name in table.nested and all(each.startswith(f"{name}.") for each in names):
            found[name] = _nested(table, name, columns, rows)
        else:
            raise DamageError("the columns of a packed field do not add up")
    return found


def _field_name(column: Column) -> str:
    return column.name.partition(".")[0].partition("[")[0]


def _nested(outer: Table, name: str, columns: list[Column], rows: NDArray[Any]) -> SavedField:
    prefix = f"{name}."
    own = [Column(c.name.removeprefix(prefix), c.type, c.enum, c.members) for c in columns]
    deeper = {k.removeprefix(prefix): v for k, v in outer.nested.items() if k.startswith(prefix)}
    places: Any = rows.dtype.fields
    dtype = np.dtype(
        {
            "names": [column.name for column in own],
            "formats": [places[column.name][0] for column in columns],
            "offsets": [places[column.name][1] for column in columns],
            "itemsize": rows.itemsize,
        }
    )
    return SavedField(own, rows.view(dtype), table=Table(*outer.nested[name], own, deeper))


def saved_rows(table: Table, data: NDArray[np.uint8], count: int) -> NDArray[Any]:
    """Return a chunk's bytes as records."""
    for column in table.columns:
        if simple_dtype(column.type).kind not in "biufc":
            raise DamageError("a packed field is no number")
    if len({column.name for column in table.columns} - {""}) != len(table.columns):
        raise DamageError("a packed field has no proper name")
    dtype = table.dtype()
    if len(data) != count * dtype.itemsize:
        raise DamageError(f"the records of {table.name} do not fit its entities")
    return data.view(dtype) if len(data) else np.zeros(count, dtype)


def fitted(
    cls: type, table: Table, rows: NDArray[Any], registry: TypeRegistry
) -> NDArray[Any] | list[Any]:
    """Return records in the class's layout; or instances, if it is no longer packed."""
    if issubclass(cls, Enum) or not has_fields(cls):
        raise FormatError(f"Its {table.name} is another sort of class than today's.")
    layout, schema = layout_of(cls), ClassSchema(cls, registry.drops_fields)
    saved = saved_fields(table, rows)
    names = tuple(saved)
    upgrade = Upgrade(schema, table.version, list(names))
    if layout is not None and not migrates(cls, table.version):
        defaulted = upgrade.defaulted(names)
        if not upgrade.makers(names, defaulted):
            return _by_column(layout, table, rows, registry, defaulted, schema)
    needed = not migrates(cls, table.version)
    columns = [_values(field, layout, registry, needed=needed) for field in saved.values()]
    records = zip(*columns, strict=True) if columns else [()] * len(rows)
    made = [upgrade.fill(schema.blank(), dict(zip(names, r, strict=True))) for r in records]
    return made if layout is None else as_records(layout, made)


def _values(
    field: SavedField, layout: Layout | None, registry: TypeRegistry, *, needed: bool
) -> list[Any]:
    """Return a field's value in each row. A `migrate` gets dicts for a class that has gone."""
    if (table := field.table) is None:
        columns = []
        for column in field.columns:
            numbers = field.rows[column.name]
            if (enum := _enum_of(column, layout, registry, needed=needed)) is not None:
                columns.append([*map(enum, renumbered(numbers, column.members, enum).tolist())])
            else:
                columns.append(numbers.tolist())
        return list(zip(*columns, strict=True)) if field.is_tuple else columns[0]
    held = (each.hint for each in (layout.nested if layout else ()))
    cls = next((each for each in held if name_of(each) == table.name), None)
    if (cls := cls or (registry.get if needed else registry.find)(table.name)) is None:
        parts = saved_fields(table, field.rows)
        columns = [_values(part, layout, registry, needed=False) for part in parts.values()]
        return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]
    made, inner = fitted(cls, table, field.rows, registry), layout_of(cls)
    if isinstance(made, list) or inner is None:
        return list(made)
    return list(map(inner.value, made.tolist()))


def _enum_of(
    column: Column, layout: Layout | None, registry: TypeRegistry, *, needed: bool
) -> type[Enum] | None:
    """Return today's class of a column's enum. A `migrate` gets numbers for one that has gone."""
    if column.enum is None:
        return None
    leaves = layout.leaves if layout else ()
    enums = {leaf.name: leaf.field.enum for leaf in leaves if leaf.field.enum}
    found: type | None = next((e for e in enums.values() if name_of(e) == column.enum), None)
    found = found or (registry.get if needed else registry.find)(column.enum)
    if found is None and (heir := enums.get(column.name)):
        found = heir if column.members.keys() & heir.__members__.keys() else None
    return found if found is not None and issubclass(found, Enum) else None


def as_records(layout: Layout, values: list[Any]) -> NDArray[Any]:
    return np.array(list(map(layout.record, values)), layout.dtype)


def _by_column(
    layout: Layout,
    table: Table,
    rows: NDArray[Any],
    registry: TypeRegistry,
    defaulted: list[str],
    schema: ClassSchema,
) -> NDArray[Any]:
    today = table_of(layout.cls)
    if (table.columns, table.nested) == (today.columns, today.nested):
        records = rows.astype(layout.flat, copy=False)
        return records if layout.flat is layout.dtype else records.view(layout.dtype)
    saved, records = saved_fields(table, rows), np.zeros(len(rows), layout.dtype)
    for field in layout.fields:
        if field.name in defaulted:
            records[field.name] = field.to_stored(schema.default(field.name, None))
            continue
        old = saved[field.name]
        if isinstance(field, NestedField) and old.table and old.table.name == name_of(field.hint):
            records[field.name] = fitted(field.hint, old.table, old.rows, registry)
            continue
        numbers = field.items if isinstance(field, TupleField) else [field]
        same = [each.name for each in numbers] == [column.name for column in old.columns]
        if not same or old.table or isinstance(field, NestedField):
            raise FormatError(
                f"Its {field.label} is {old}, and today's is {field.holds}. {_CONVERT}"
            )
        for number, column in zip(numbers, old.columns, strict=True):
            values = number.from_saved(rows[column.name], column.members)
            try:
                layout.flattened(records)[number.name] = number.fit_column(values)
            except (TypeError, ValueError) as error:
                raise FormatError(f"{error} {_CONVERT}") from None
    return records


def table_of(cls: type) -> Table:
    layout = layout_of(cls)
    assert layout is not None
    columns = [column_of(leaf.name, leaf.field) for leaf in layout.leaves]
    nested = {}
    for field in layout.nested:
        inner = table_of(field.hint)
        nested[field.name] = inner.name, inner.version
        nested |= {f"{field.name}.{path}": each for path, each in inner.nested.items()}
    return Table(name_of(cls), schema_of(cls).version, columns, nested)


def column_of(name: str, field: Field) -> Column:
    column = Column(name, field.dtype.newbyteorder("<").str)
    if field.enum is not None:
        column.enum = name_of(field.enum)
        column.members = {member.name: int(member.value) for member in field.enum}
    return column


def as_saved(cls: type, table: Table, records: NDArray[Any]) -> NDArray[Any]:
    """Return a class's records as its table has them."""
    layout = layout_of(cls)
    assert layout is not None
    return layout.flattened(records).astype(table.dtype(), copy=False)


def bytes_each(cls: type) -> int:
    """Return about how much memory a value of this class takes once it is loaded."""
    layout = layout_of(cls)
    return 400 if layout is None else max(layout.dtype.itemsize, 1)


def check_size(size: int) -> None:
    if size > memory_limit():
        raise FormatError(f"It would unpack to {size:,} bytes, which is beyond the limit.")
