"""The map: a steady sample of the entities that have a position.

Covey has no position class of its own, so positions are looked for.
"""

from __future__ import annotations

import math
import numbers
import re
from collections import Counter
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
from covey.ecs.storage.census import Mask, class_counts, having, runs, shapes_in
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import names
from covey.inspector.listing import matching, slots_of
from covey.inspector.members import pygame_fields, stored
from covey.inspector.messages import Map
from covey.inspector.text import attempt, class_key, clip
from covey.spatial.space import Space
from covey.world import Internals

MOST_PACKED = 8000
MOST_OBJECTS = 2000
"""Each of these is read in Python."""
MOST_RIVALS = 64
"""Kinds that each name in the legend is checked against."""
FARTHEST = 1e100
"""Beyond this, as with NaN and the infinities, the page's arithmetic would fail."""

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


def survey(state: Internals, request: Map) -> dict[str, Any]:
    store = state.store
    options = sources(store)
    if not options:
        return {"sources": []}
    source = next((option for option in options if option.key == request.source), options[0])
    holders = source.holders(store)
    across, along = map("xyz".index, request.plane)
    plane = (across, along) if source.deep else FLAT
    mask = holders & matching(store, request)
    # Queries take a position that is switched off as absent, and so does the map.
    off = mask & having(store, [source.cls] if source.cls else [], only_off=True)
    mask ^= off
    total = int(np.count_nonzero(mask))
    most = MOST_PACKED if source.is_packed else MOST_OBJECTS
    if request.box is not None and source.is_packed and total > most:
        # Sampled after cropping, so that zooming in uncovers every entity.
        slots = np.flatnonzero(mask)
        x, y = source.read(store, slots, plane)
        left, top, right, bottom = request.box
        mask[slots] = (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    slots = _sample(mask, most)
    x, y = source.read(store, slots, plane)
    sound = _on_the_map(x, y)
    slots, x, y = slots[sound], x[sound], y[sound]
    groups, kinds = _groups(store, slots)
    return {
        "sources": [{"key": option.key, "name": clip(option.name)} for option in options],
        "source": source.key,
        "deep": source.deep,
        "sides": _sides(state.resources.values.get(Space), plane),
        "total": total,
        "off": int(np.count_nonzero(off)),
        "lost": len(sound) - len(slots),
        "ids": " ".join(map(str, store.ids_in(slots).tolist())),
        "x": x.tolist(),
        "y": y.tolist(),
        "groups": groups,
        "legend": _legend(kinds),
        "kinds": [" ".join(sorted(map(class_key, kind))) for kind in kinds],
        "bounds": (*_span(x), *_span(y)) if len(slots) else None,
        "selected": _selected(store, source, plane, holders, request.selected),
    }


def _sides(space: Space | None, plane: Plane) -> list[float | None] | None:
    """Return the length of the world along both axes; None for an axis with no edge."""
    if space is None or plane[1] >= len(space.size):
        return None
    return [space.size[axis] if space.size[axis] < FARTHEST else None for axis in plane]


def _on_the_map(x: Floats, y: Floats) -> Mask:
    return (np.abs(x) < FARTHEST) & (np.abs(y) < FARTHEST)


def _sample(mask: Mask, most: int) -> Int64s:
    """Return about `most` of the slots, each chosen by its own number, so dots do not flicker."""
    count = int(np.count_nonzero(mask))
    if count <= most:
        return np.flatnonzero(mask)
    # One slot from each stretch, at a scrambled place: a plain stride would draw stripes on a grid.
    stride = -(-count // most)
    stretches = np.arange(-(-len(mask) // stride), dtype=np.uint64)
    mixed = stretches * np.uint64(0x9E3779B97F4A7C15)
    scrambled = (mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9) >> 32
    slots = (stretches * stride + scrambled % stride).astype(np.int64)
    slots = slots[slots < len(mask)]
    return slots[mask[slots]]


def _span(values: Floats) -> tuple[float, float]:
    """Return the least and the greatest, but for a few far outliers."""
    low, high = np.quantile(values, (0.01, 0.99), method="nearest").tolist()
    reach = high - low or np.inf
    near = values[(values >= low - reach) & (values <= high + reach)]
    return float(near.min()), float(near.max())


def _groups(store: Store, slots: Int64s) -> tuple[list[int], list[tuple[type, ...]]]:
    """Sort dots into kinds by the components that are on. Return each dot's kind, and the kinds."""
    shapes, places = shapes_in(store, slots)
    classes = [
        tuple(sorted(set(shape.find(object)) - shape.off, key=lambda c: (c.__name__, id(c))))
        for shape in shapes
    ]
    kinds = {kind: place for place, kind in enumerate(dict.fromkeys(classes))}
    return np.array([kinds[kind] for kind in classes], int)[places].tolist(), list(kinds)


def _legend(kinds: list[tuple[type, ...]]) -> list[str]:
    """Name each kind by its rarest classes: as many as no other kind has all of."""
    spread = Counter(cls for kind in kinds for cls in kind)
    legend = []
    for kind in kinds:
        rivals = [other for other in kinds[:MOST_RIVALS] if other != kind]
        telling: list[type] = []
        for cls in sorted(kind, key=spread.__getitem__):
            left = [other for other in rivals if cls in other]
            if len(left) < len(rivals) or not telling:
                telling.append(cls)
            rivals = left
        # A rival that is left has all of this kind's classes, and more.
        extra = {next(cls.__name__ for cls in other if cls not in kind) for other in rivals}
        name = names(telling) + (f", no {min(extra)}" if len(extra) == 1 else "")
        legend.append(clip("plain " * (len(extra) > 1) + name) if kind else "no components")
    return legend


def _selected(
    store: Store, source: Source, plane: Plane, holders: Mask, id: str | None
) -> list[float] | None:
    if id is None or not store.alive(int(id)) or not holders[int(id) & SLOT_MASK]:
        return None
    x, y = source.read(store, np.array([int(id) & SLOT_MASK]), plane)
    return [float(x[0]), float(y[0])] if _on_the_map(x, y)[0] else None


@dataclass(frozen=True)
class Source:
    """A component that is a point, or its `field` that is; with no class, a property."""

    cls: type | None
    field: str = ""
    """In a packed class it may be a dotted path."""
    deep: bool = False
    """Whether it has a third axis."""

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

    def read(self, store: Store, slots: Int64s, plane: Plane) -> tuple[Floats, Floats]:
        """Return two axes for slots that hold this source: NaN where the value is no point."""
        if self.cls is not None and (layout := layout_of(self.cls)) and len(slots):
            together = slots[-1] - slots[0] == len(slots) - 1
            records = store.records(self.cls, range(slots[0], slots[-1] + 1) if together else slots)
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


def sources(store: Store) -> list[Source]:
    """Return what could be a position, the likeliest first."""
    counts: dict[Source, int] = {}
    firsts = _first_slots(store)
    for cls, count in class_counts(store).items():
        if layout := layout_of(cls):
            fields = {path: len(axes) == 3 for path, axes in _packed_points(layout.fields)}
        else:
            example = store.component(store.id_in(firsts[cls]), cls)
            fields = attempt(partial(_point_fields, example))[0] or {}
        counts |= {Source(cls, field, deep): count for field, deep in fields.items()}
    by_name: dict[str, Source] = {}
    for held in islice(store.properties.by_id.values(), GLANCE):
        for name, prop in held.items():
            if LIKELY.search(name) and attempt(partial(_point, prop.value))[0]:
                source = by_name.setdefault(name, Source(None, name, _is_deep(prop.value)))
                counts[source] = counts.get(source, 0) + 1

    def rank(source: Source) -> tuple[bool, bool, int, str]:
        name = source.name
        return bool(UNLIKELY.search(name)), not LIKELY.search(name), -counts[source], name

    return sorted(counts, key=rank)


def _first_slots(store: Store) -> dict[type, int]:
    """Return the lowest slot that has each class, in one pass however many classes there are."""
    numbers, lengths, shapes = runs(store)
    starts = np.full(len(shapes), store.size)
    np.minimum.at(starts, numbers, np.cumsum(lengths) - lengths)
    last_first = np.argsort(-starts).tolist()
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


def _point_fields(component: object) -> dict[str, bool]:
    """Return the fields that are points, "" for the whole, and whether each has a third axis."""
    found = {"": component} if _point(component) else {}
    found |= {name: value for name, value in stored(component).items() if _is_place(name, value)}
    return {name: _is_deep(value) for name, value in found.items()}


def _is_deep(value: object) -> bool:
    return bool(attempt(partial(_point, value, (0, 2)))[0])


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
