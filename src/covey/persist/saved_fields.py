"""A table's columns, one for each number, gathered back into the fields that its class had."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.core.components.fields.compound import DEEPEST
from covey.core.errors import DamageError
from covey.persist.save_model import Column, Table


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
    """Return each field by its name, in order."""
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
