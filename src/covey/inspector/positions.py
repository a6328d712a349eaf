"""Where entities are. Covey has no position class of its own, so positions are looked for."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields import Field
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.store import Store
from covey.ecs.storage.census import Mask, class_counts, having, runs
from covey.ecs.storage.slots import Int64s, consecutive
from covey.inspector.listing import slots_of
from covey.inspector.members import pygame_fields, stored
from covey.inspector.text import attempt, class_key

Floats = NDArray[np.float64]

Plane = tuple[int, int]
"""Two of a point's axes, by number."""

FLAT = (0, 1)
AXES = (("x", "y", "z"), ("x", "y"), ("column", "row"), ("col", "row"))
LIKELY = re.compile(r"pos|transform|locat|place|body|cell|tile|cent(er|re)|rect", re.IGNORECASE)
UNLIKELY = re.compile(r"vel|accel|heading|direction|force|size|scale|speed", re.IGNORECASE)
NOWHERE = (math.nan, math.nan)
GLANCE = 1000
"""Entities whose properties are looked through for a position."""


@dataclass(frozen=True)
class Source:
    """A component that is a point, or its `field` that is; with no class, a property."""

    cls: type | None
    field: str = ""
    """In a packed class it may be a dotted path."""
    deep: bool = False
    """Whether it has a third axis."""
    whole: bool = False
    """Whether its numbers are whole by their type, as on a grid."""

    @property
    def key(self) -> str:
        return f"{class_key(self.cls) if self.cls else 'property'} {self.field}"

    @property
    def name(self) -> str:
        if self.cls is None:
            return f"{self.field} (property)"
        return f"{self.cls.__name__}.{self.field}" if self.field else self.cls.__name__

    @property
    def is_packed(self) -> bool:
        return layout_of(self.cls) is not None

    def holders(self, store: Store) -> Mask:
        if self.cls is not None:
            return having(store, (self.cls,))
        mask = np.zeros(store.size, bool)
        ids = [id for id, held in store.properties.by_id.items() if self.field in held]
        mask[slots_of(ids)] = True
        return mask

    def switched_off(self, store: Store) -> Mask:
        return having(store, [self.cls] if self.cls else [], only_off=True)

    def read(self, store: Store, slots: Int64s, plane: Plane) -> tuple[Floats, Floats]:
        """Return two axes for slots that hold this source: NaN where the value is no point."""
        if self.cls is not None and (layout := layout_of(self.cls)) and len(slots):
            records = store.records(self.cls, consecutive(slots))
            for name in filter(None, self.field.split(".")):
                records = records[name]
            axes = dict(_packed_points(layout.fields))[self.field]
            x, y = (records[axes[at]] if records.dtype.names else records[:, at] for at in plane)
            return np.asarray(x, np.float64), np.asarray(y, np.float64)
        table = _points(self._values(store, store.ids_in(slots).tolist()), plane)
        return table[:, 0], table[:, 1]

    def _values(self, store: Store, ids: list[int]) -> list[Any]:
        if self.cls is None:
            return [store.properties.by_id[id][self.field].value for id in ids]
        values = [store.component(id, self.cls) for id in ids]
        return [getattr(value, self.field, None) for value in values] if self.field else values


@dataclass(frozen=True)
class Several(Source):
    """Classes that each carry their own position, such as `Wolf` and `Sheep`, on one map."""

    parts: tuple[Source, ...] = ()

    @property
    def key(self) -> str:
        return "several"

    @property
    def name(self) -> str:
        return " + ".join(part.name for part in self.parts)

    @property
    def is_packed(self) -> bool:
        return all(part.is_packed for part in self.parts)

    def holders(self, store: Store) -> Mask:
        return having(store, [part.cls for part in self.parts if part.cls])

    def switched_off(self, store: Store) -> Mask:
        return having(store, [part.cls for part in self.parts if part.cls], only_off=True)

    def read(self, store: Store, slots: Int64s, plane: Plane) -> tuple[Floats, Floats]:
        x, y = np.empty((2, len(slots)))
        for part in self.parts:
            own = part.holders(store)[slots]
            x[own], y[own] = part.read(store, slots[own], plane)
        return x, y


def sources(store: Store) -> list[Source]:
    """Return what could be a position, the likeliest first."""
    counts: dict[Source, int] = {}
    firsts = first_slots(store)
    for cls, count in class_counts(store).items():
        if layout := layout_of(cls):
            found = [
                Source(cls, path, len(axes) == 3, _holds_whole(layout.dtype, path, axes))
                for path, axes in _packed_points(layout.fields)
            ]
        else:
            example = store.component(store.id_in(firsts[cls]), cls)
            fields = attempt(partial(_point_fields, example))[0] or {}
            found = [_source_like(value, cls, field) for field, value in fields.items()]
        counts |= dict.fromkeys(found, count)
    by_name: dict[str, Source] = {}
    for held in islice(store.properties.by_id.values(), GLANCE):
        for name, prop in held.items():
            if LIKELY.search(name) and attempt(partial(_point, prop.value))[0]:
                source = by_name.setdefault(name, _source_like(prop.value, None, name))
                counts[source] = counts.get(source, 0) + 1

    def rank(source: Source) -> tuple[bool, bool, int, str]:
        name = source.name
        return bool(UNLIKELY.search(name)), not LIKELY.search(name), -counts[source], name

    ranked = sorted(counts, key=rank)
    return _several(store, ranked) + ranked


def _several(store: Store, ranked: list[Source]) -> list[Source]:
    """If no class is named like a position, join the points that are never on one entity."""
    if len(ranked) < 2 or LIKELY.search(ranked[0].name):
        return []
    parts, taken = [], np.zeros(store.size, bool)
    for source in ranked:
        if source.field or UNLIKELY.search(source.name) or source.deep != ranked[0].deep:
            continue
        if not (taken & (own := source.holders(store))).any():
            parts.append(source)
            taken |= own
    parts.sort(key=attrgetter("name"))
    whole = all(part.whole for part in parts)
    return [Several(None, "", ranked[0].deep, whole, tuple(parts))] if len(parts) > 1 else []


def first_slots(store: Store) -> dict[type, int]:
    """Return the lowest slot that has each class, in one pass however many classes there are."""
    numbers, lengths, shapes = runs(store)
    starts = np.full(len(shapes), store.size)
    np.minimum.at(starts, numbers, np.cumsum(lengths) - lengths)
    last_first = [number for number in np.argsort(-starts).tolist() if starts[number] < store.size]
    return {
        cls: int(starts[number]) for number in last_first for cls in shapes[number].find(object)
    }


def _packed_axes(fields: Iterable[Field]) -> tuple[str, ...]:
    real = {field.name for field in fields if field.is_real}
    return next((axes for axes in AXES if real.issuperset(axes)), ())


def _packed_points(
    fields: Iterable[Field], path: str = ""
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the path and the axes of each point among these fields, at any depth."""
    if axes := _packed_axes(fields):
        yield path, axes
    for field in fields:
        parts, inner = [part for part, _ in field.parts], f"{path}.{field.name}".lstrip(".")
        if layout_of(field.value_type):
            yield from _packed_points(parts, inner)
        elif len(parts) in (2, 3) and LIKELY.search(field.name) and all(p.is_real for p in parts):
            yield inner, field.dtype.names or AXES[0][: len(parts)]


def _holds_whole(dtype: np.dtype[Any], path: str, axes: tuple[str, ...]) -> bool:
    for name in filter(None, path.split(".")):
        dtype = dtype[name]
    return all((dtype[axis] if dtype.names else dtype.base).kind in "iu" for axis in axes)


def _point_fields(component: object) -> dict[str, object]:
    """Return the fields that are points, with "" for the whole."""
    found = {"": component} if _point(component) else {}
    found |= {name: value for name, value in stored(component).items() if _is_place(name, value)}
    return found


def _source_like(example: object, cls: type | None, field: str) -> Source:
    deep = bool(attempt(partial(_point, example, (0, 2)))[0])
    whole = all(isinstance(it, numbers.Integral) for it in _reader(example, FLAT)(example))
    return Source(cls, field, deep, whole and not pygame_fields(example))


def _is_place(name: str, value: object) -> bool:
    # Two numbers in a row could be anything, so those need a telling name.
    telling = not isinstance(value, tuple | list | np.ndarray) or LIKELY.search(name)
    return bool(telling and attempt(partial(_point, value))[0])


def _points(values: list[Any], plane: Plane) -> Floats:
    """Return an (n, 2) array, with NaN for a value that is no point."""
    if len(set(map(type, values))) == 1:
        # Working out how a value is read costs far more than reading it, so that is done once.
        table = attempt(lambda: np.array(list(map(_reader(values[0], plane), values)), float))[0]
        if isinstance(table, np.ndarray) and table.shape == (len(values), 2):
            return table
    points = [attempt(partial(_point, value, plane))[0] or NOWHERE for value in values]
    return np.array(points, np.float64).reshape(-1, 2)


def _point(value: Any, plane: Plane = FLAT) -> tuple[float, float] | None:
    x, y = _reader(value, plane)(value)
    real = isinstance(x, numbers.Real) and isinstance(y, numbers.Real)
    return (float(x), float(y)) if real else None


def _reader(example: Any, plane: Plane) -> Callable[[Any], tuple[Any, Any]]:
    """Return what takes two axes of values like this one."""
    axes: tuple[str, ...] = ()
    across, along = plane
    if isinstance(example, tuple | list | np.ndarray):
        if along < len(example) <= 3:
            return itemgetter(across, along)
    elif layout := layout_of(type(example)):
        axes = _packed_axes(layout.fields)
    elif fields := pygame_fields(example):
        axes = ("centerx", "centery") if "w" in fields else tuple(fields) if "x" in fields else ()
    else:
        axes = next(filter(set(stored(example)).issuperset, AXES), ())
    if along < len(axes):
        return attrgetter(axes[across], axes[along])
    return lambda value: (None, None)
