"""A query as a table: a pandas `DataFrame`, or the HTML that a notebook shows for it or a world."""

from __future__ import annotations

import html
import importlib
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, Flag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Maybe, Selector, required_form
from covey.ecs.storage import census
from covey.ecs.storage.slots import SLOT_MASK, Int64s, Slots
from covey.errors import CoveyRuntimeError, CoveyTypeError, MissingExtraError
from covey.values.copying import Copier
from covey.values.fields import ClassFields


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
    _check_not_lent(store, selector)
    return _frame_of(ids, columns_of(store, selector, ids))


def _check_not_lent(store: Store, selector: Selector) -> None:
    if store.borrowed:
        raise CoveyRuntimeError(f"{selector}.frame() cannot run inside an arrays() block.")


class RawFrame(NamedTuple):
    """A copy of packed rows. Making a `DataFrame` in each step would cost twenty times as much."""

    selector: Selector
    ids: Int64s
    records: list[bytes]
    """Of each required class."""


def raw_frames(store: Store, selector: Selector) -> Callable[[], RawFrame]:
    """Return what copies the rows as they then are. Every term must be a packed class or an id."""
    classes, mask = selector.required(), b""
    places: Slots = range(0)

    def take() -> RawFrame:
        nonlocal mask, places
        _check_not_lent(store, selector)
        bits = store.bits(selector)
        if mask != bits.mask.tobytes():
            places, mask = bits.span(), bits.mask.tobytes()
        records = [store.records_at(cls, places).tobytes() for cls in classes]
        return RawFrame(selector, store.ids_at(places).copy(), records)

    return take


def joined(frames: Sequence[RawFrame]) -> Any:
    """Return one `DataFrame` of a query's raw frames, end to end."""
    ids, classes = np.concatenate([each.ids for each in frames]), frames[0].selector.required()
    columns: list[Column] = []
    for at, cls in enumerate(classes):
        if (layout := layout_of(cls)) and layout.fields:
            records = np.frombuffer(b"".join(each.records[at] for each in frames), layout.dtype)
            columns += _of_records(_label(cls, classes), layout, records, np.ones(len(ids), bool))
    return _frame_of(ids, columns)


def _frame_of(ids: Int64s, columns: Iterable[Column]) -> Any:
    pandas, copier = load_pandas(), Copier()
    data = {}
    for name, values, present, enum in columns:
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
        label = _label(cls, classes)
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
            found += _of_records(label, layout, records, present)
        if not found and isinstance(term, Maybe):
            yield Column(label, present, np.ones_like(present))
        yield from found


def _label(cls: type, among: Iterable[type]) -> str:
    has_namesake = any(other is not cls and other.__name__ == cls.__name__ for other in among)
    return f"{cls.__module__}.{cls.__qualname__}" if has_namesake else cls.__name__


def _of_records(
    label: str, layout: Layout, records: NDArray[Any], present: NDArray[np.bool_]
) -> Iterator[Column]:
    flat = layout.flattened(records)
    for name, field, _ in layout.leaves:
        yield Column(f"{label}.{name}", flat[name], present, field.enum)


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


MOST_ROWS = 10
LONGEST_CELL = 60


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table in which all text stays text: it is neither markup nor a formula."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>" * bool(body)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>{table}</div>'


def world_html(
    store: Store, resources: Iterable[type], tick: int, systems: list[tuple[str, str]]
) -> str:
    """`systems` has each one's name and stage."""
    counts = sorted((cls.__name__, count) for cls, count in census.class_counts(store).items())
    caption = f"World of {store.count:,} entit{'y' if store.count == 1 else 'ies'} at tick {tick:,}"
    parts = [_table(caption, ["component", "entities"], [(n, f"{c:,}") for n, c in counts])]
    if names := ", ".join(cls.__name__ for cls in resources):
        parts.append(_table(f"Resources: {names}", [], []))
    if systems:
        parts.append(_table("Systems, in running order", ["system", "stage"], systems))
    return "".join(parts)


def query_html(title: str, store: Store, selector: Selector, ids: Int64s) -> str:
    shown = ids[:MOST_ROWS]
    columns = {"id": list(map(str, shown.tolist()))}
    if any(names := [store.entity(id).name or "" for id in shown.tolist()]):
        columns["name"] = list(map(_shown, names))
    for name, values, present, enum in columns_of(store, selector, shown):
        items = values.tolist()
        cells = iter([name_of(enum(item)) if enum else _shown(item) for item in items])
        columns[name] = [next(cells) if there else "" for there in present]
    caption = f"{title}: {len(ids):,} row{'s' * (len(ids) != 1)}"
    if len(shown) < len(ids):
        caption += f", of which these are the first {len(shown)}"
    return _table(caption, list(columns), zip(*columns.values(), strict=True))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = value if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}..."
