"""Fields that have parts: another packed class, or a tuple of numbers."""

from __future__ import annotations

import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields.base import Field
from covey.errors import CoveyTypeError, CoveyValueError

LAYOUT = "__covey_layout__"
"""The attribute in which a packed class keeps its `Layout`."""
DEEPEST = 30
"""Levels of packed classes within one another."""


class Inner(Protocol):
    """What a field needs of the `Layout` of the class that it holds."""

    cls: type
    dtype: np.dtype[Any]
    fields: tuple[Field, ...]
    record: Callable[[object], tuple[Any, ...]]
    fill: Callable[[object, tuple[Any, ...]], None]

    def value(self, record: tuple[Any, ...]) -> Any: ...
    def columns(self, given: Mapping[str, Any]) -> dict[str, NDArray[Any]]: ...


class NestedField(Field):
    """A packed class's fields, inside the record. A value is always copied in, never shared."""

    def __init__(self, label: str, layout: Inner) -> None:
        super().__init__(label, layout.cls)
        name = layout.cls.__name__
        self.layout, self.dtype, self.value_type = layout, layout.dtype, layout.cls
        self.holds, self.from_stored = f"a {name}", layout.value
        self.parts = tuple(zip(layout.fields, offsets(layout.dtype), strict=True))
        if not layout.fields:
            raise CoveyTypeError(f"{label} is a {name}, a tag that holds nothing. Use a bool.")
        self.depth: int = 1 + max(getattr(field, "depth", 0) for field in layout.fields)
        if self.depth > DEEPEST:
            raise CoveyTypeError(f"{label} nests packed classes more than {DEEPEST} deep.")

    def fit(self, value: Any) -> Any:
        return self.layout.value(self.to_stored(value))

    def to_stored(self, value: Any) -> Any:
        if not isinstance(value, self.hint):
            raise self._misfit(CoveyTypeError, value)
        return self.layout.record(value)

    def from_table(self, values: Any) -> NDArray[Any]:
        """Take one value, a list of them, columns by name, or a row of numbers for each entity."""
        if names := getattr(getattr(values, "dtype", None), "names", None):
            return self._joined(self.layout.columns({name: values[name] for name in names}))
        if hasattr(values, "columns") or isinstance(values, Mapping):
            return self._joined(self.layout.columns(dict(values)))
        if isinstance(values, self.hint):
            return np.array(self.to_stored(values), self.dtype)
        if not isinstance(values, Sequence | np.ndarray):
            raise self._misfit(CoveyTypeError, values)
        if getattr(values, "ndim", 1) == 1 and all(isinstance(v, self.hint) for v in values):
            return np.array(list(map(self.to_stored, values)), self.dtype)
        columns = _transposed(self, values, one_for_all=False)
        given = {field.name: each for field, each in zip(self.layout.fields, columns, strict=True)}
        return self._joined(self.layout.columns(given))

    def _joined(self, columns: dict[str, NDArray[Any]]) -> NDArray[Any]:
        shapes = {field.rows_of(columns[field.name]) for field in self.layout.fields} - {()}
        if len(shapes) > 1:
            found = " and ".join(sorted(str(shape[0]) for shape in shapes))
            raise CoveyValueError(
                f"The columns for {self.label} have {found} values. Give one for each entity."
            )
        joined = np.zeros(next(iter(shapes), ()), self.dtype)
        for name, column in columns.items():
            joined[name] = column
        return joined


class TupleField(Field):
    """So many numbers: a sub-array if they are of one type, or else a record of `f0`, `f1`..."""

    value_type = tuple

    def __init__(self, label: str, bare: Any, items: Sequence[Field]) -> None:
        super().__init__(label, bare)
        self.items, self.holds = items, f"a tuple of {len(items)} numbers"
        first = items[0].dtype
        if all(item.dtype == first for item in items):
            self.dtype = np.dtype((first, (len(items),)))
            places = [first.itemsize * place for place in range(len(items))]
        else:
            self.dtype = np.dtype([("", item.dtype) for item in items], align=True)
            places = offsets(self.dtype)
        self.parts = tuple(zip(items, places, strict=True))
        self.from_stored = self.fit if any(item.from_stored for item in items) else _as_tuple

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return bare is tuple or typing.get_origin(bare) is tuple

    def fit(self, value: Any) -> Any:
        if type(value) is not tuple:
            if isinstance(value, str | bytes | Mapping) or not hasattr(value, "__getitem__"):
                raise self._misfit(CoveyTypeError, value)
            try:
                value = tuple(value) if len(value) == len(self.items) else value
            except TypeError:
                raise self._misfit(CoveyTypeError, value) from None
        if len(value) != len(self.items):
            raise self._misfit(CoveyValueError, value)
        return tuple([item.fit(each) for item, each in zip(self.items, value, strict=True)])

    def from_table(self, values: Any) -> NDArray[Any]:
        """Take one tuple, or a row for each entity."""
        names = getattr(getattr(values, "dtype", None), "names", None)
        if names and names == self.dtype.names:
            columns = [values[name] for name in names]
        else:
            columns = _transposed(self, values, one_for_all=True)
        fitted = [item.from_table(each) for item, each in zip(self.items, columns, strict=True)]
        if self.dtype.shape:
            return np.stack(fitted, axis=-1)
        return np.asarray(np.rec.fromarrays(fitted, dtype=self.dtype), self.dtype)

    def as_hinted(self, value: Any) -> Any:
        return tuple(item.as_hinted(each) for item, each in zip(self.items, value, strict=True))

    def _cells(self, column: NDArray[Any]) -> Any:
        return _Rows(column)


def offsets(dtype: np.dtype[Any]) -> list[int]:
    """Return where each field of a record begins."""
    fields: Any = dtype.fields
    return [fields[name][1] for name in dtype.names or ()]


def _as_tuple(stored: Any) -> tuple[Any, ...]:
    return tuple(stored.tolist() if type(stored) is np.ndarray else stored)


def _transposed(field: Field, values: Any, *, one_for_all: bool) -> list[Any]:
    """Return the column of each part of a field, from rows that each have a number for all."""
    width = len(field.parts)
    # As objects, or a list that mixes floats and large ints would lose digits.
    rows = values if isinstance(values, np.ndarray) else np.array(values, object)
    if rows.shape == (0,):
        rows = rows.reshape(0, width)
    is_one = one_for_all and rows.ndim == 1 and not any(map(np.ndim, rows))
    if rows.shape[-1:] != (width,) or not (is_one or rows.ndim == 2):
        raise CoveyValueError(
            f"The column for {field.label} has the shape {rows.shape}, and the field holds "
            f"{field.holds}. Give one for all, or a row of {width} numbers for each entity."
        )
    columns = [rows[..., place] for place in range(width)]
    return columns if rows is values else [column.tolist() for column in columns]


class _Rows:
    """A column of tuples."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def __getitem__(self, row: int) -> Any:
        return self._array[row + 0].tolist()  # The sum refuses None, which NumPy would take.

    def __setitem__(self, row: int, value: tuple[Any, ...]) -> None:
        self._array[row] = value
