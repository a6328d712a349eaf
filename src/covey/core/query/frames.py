"""A query's rows as named columns, and `query.frame()`, which hands them to pandas."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from enum import Enum, Flag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.entities.store import Store
from covey.core.errors import CoveyRuntimeError, CoveyTypeError, MissingExtraError
from covey.core.query.selector import Maybe, Selector, required_form
from covey.core.reflect.copying import Copier
from covey.core.reflect.fields import ClassFields
from covey.core.storage import census
from covey.core.storage.slots import SLOT_MASK, Int64s


class Column(NamedTuple):
    name: str
    values: NDArray[Any]
    """One for each row that is `present`."""
    present: NDArray[np.bool_]
    enum: type[Enum] | None = None
    """Whose numbers the values are."""


def load_pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ModuleNotFoundError:
        raise MissingExtraError("frame()", "pandas") from None


def frame(store: Store, selector: Selector, ids: Int64s) -> Any:
    pandas, copier = load_pandas(), Copier()
    if store.borrowed:
        raise CoveyRuntimeError(f"{selector}.frame() cannot run inside an arrays() block.")
    data = {}
    for name, values, present, enum in columns_of(store, selector, ids):
        if enum is not None:
            numbers, codes = np.unique(values, return_inverse=True)
            held = [name_of(enum(number)) for number in numbers.tolist()]
            labels = list(dict.fromkeys([*map(name_of, enum), *held]))
            places = np.array([labels.index(label) for label in held], int)
            column = pandas.Categorical.from_codes(places[codes], labels)
        elif values.dtype == object:
            column = pandas.Series([_copied(copier, value) for value in values]).array
        else:
            column = values
        if not present.all():
            # Nullable, since as floats the ids and the large ints would lose digits.
            column = pandas.array(np.asarray(column)) if column.dtype.kind in "biu" else column
            rows = np.where(present, np.cumsum(present) - 1, -1)
            column = pandas.api.extensions.take(column, rows, allow_fill=True)
        data[name] = column
    return pandas.DataFrame(data, pandas.Index(ids, "int64", name="id"))


def name_of(member: Enum) -> str:
    """Return a member's name as `columns` takes it: for flags, joined by bars."""
    return member.name or ("" if isinstance(member, Flag) and not member else str(member.value))


def columns_of(store: Store, selector: Selector, ids: Int64s) -> Iterator[Column]:
    """Give each field of each term, for these entities, which match."""
    slots = ids & SLOT_MASK
    shapes, which = census.shapes_in(store, slots)
    classes = {*selector.required(), *(t.cls for t in selector.terms if isinstance(t, Maybe))}
    for term in dict.fromkeys(selector.terms):
        cls = required_form(term)
        if not isinstance(cls, type) or cls not in classes:
            continue
        namesakes = sum(other.__name__ == cls.__name__ for other in classes) > 1
        label = f"{cls.__module__}.{cls.__qualname__}" if namesakes else cls.__name__
        actual: list[Any] = [shape.active(cls) for shape in shapes]
        present = np.array([each is not None for each in actual], bool)[which]
        found: list[Column] = []
        if (layout := layout_of(cls)) is None:
            pairs = zip(ids[present].tolist(), which[present].tolist(), strict=True)
            components = [store.component(id, actual[shape]) for id, shape in pairs]
            found += _of_objects(label, cls, components, present)
        elif layout.fields:
            held = slots[present]
            records = store.records(cls, held) if len(held) else np.zeros(0, layout.dtype)
            records = layout.flattened(records)
            for name, field, _ in layout.leaves:
                found.append(Column(f"{label}.{name}", records[name], present, field.enum))
        if not found and isinstance(term, Maybe):
            yield Column(label, present, np.ones_like(present))
        yield from found


def _of_objects(
    label: str, cls: type, components: list[Any], present: NDArray[np.bool_]
) -> Iterator[Column]:
    kinds = [ClassFields(kind) for kind in dict.fromkeys([cls, *map(type, components)])]
    names = dict.fromkeys(name for kind in kinds for name in (*kind.fields, *kind.attributes.slots))
    for component in components:
        names.update(getattr(component, "__dict__", ()))
    for name in names:
        if not name.startswith("_") and not any(name in kind.transient for kind in kinds):
            values = [getattr(component, name, None) for component in components]
            has = np.array([value is not None for value in values], bool)
            filled = present.copy()
            filled[present] = has
            cells = np.fromiter(map(_cell, values), object, len(values))
            yield Column(f"{label}.{name}", cells[has], filled)


def _cell(value: object) -> object:
    if isinstance(value, Enum):
        return name_of(value)
    return value.id if isinstance(value, Entity) else value


def _copied(copier: Copier, value: object) -> object:
    try:
        return copier.copy(value)
    except CoveyTypeError:  # Such as a surface or an open file, which is no data to work on.
        return value
