"""Where positions are kept. Covey has no position class of its own, so they are looked for."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import layout_of
from covey.core.entities.store import Store
from covey.core.storage.census import Mask, class_counts, having
from covey.core.storage.slots import Int64s
from covey.inspector.members import pygame_fields, stored
from covey.inspector.search import slots_of
from covey.inspector.text import attempt, class_key

Floats = NDArray[np.float64]

AXES = (("x", "y"), ("column", "row"), ("col", "row"))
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
        mask[
            slots_of([id for id, held in store.properties.by_id.items() if self.field in held])
        ] = True
        return mask

    def read(self, store: Store, slots: Int64s) -> tuple[Floats, Floats]:
        """Return x and y for slots that hold this source: NaN where the value is no point."""
        if self.cls is not None and self.is_packed and len(slots):
            together = slots[-1] - slots[0] == len(slots) - 1
            records = store.records(self.cls, range(slots[0], slots[-1] + 1) if together else slots)
            x, y = (records[axis] for axis in _packed_axes(self.cls))
            return np.asarray(x, np.float64), np.asarray(y, np.float64)
        table = _points(self._values(store, store.ids_in(slots).tolist()))
        return table[:, 0], table[:, 1]

    def _values(self, store: Store, ids: list[int]) -> list[Any]:
        if self.cls is None:
            return [store.properties.by_id[id][self.field].value for id in ids]
        values = [store.component(id, self.cls) for id in ids]
        return [getattr(value, self.field, None) for value in values] if self.field else values


def sources(store: Store) -> list[Source]:
    """Return what could be a position, the likeliest first."""
    counts: dict[Source, int] = {}
    for cls, count in class_counts(store).items():
        if layout_of(cls) is not None:
            fields = [""] if _packed_axes(cls) else []
        else:
            example = store.component(store.id_in(int(having(store, (cls,)).argmax())), cls)
            fields = attempt(partial(_point_fields, example))[0] or []
        counts |= {Source(cls, field): count for field in fields}
    for held in islice(store.properties.by_id.values(), GLANCE):
        for name, prop in held.items():
            if LIKELY.search(name) and attempt(partial(_point, prop.value))[0]:
                counts[Source(None, name)] = counts.get(Source(None, name), 0) + 1

    def rank(source: Source) -> tuple[bool, bool, int, str]:
        name = source.name
        return bool(UNLIKELY.search(name)), not LIKELY.search(name), -counts[source], name

    return sorted(counts, key=rank)


def _packed_axes(cls: type) -> tuple[str, ...]:
    layout = layout_of(cls)
    assert layout is not None
    real = {field.name for field in layout.fields if field.is_real}
    return next((axes for axes in AXES if real.issuperset(axes)), ())


def _point_fields(component: object) -> list[str]:
    inner = [name for name, value in stored(component).items() if _is_place(name, value)]
    return [""] * (_point(component) is not None) + inner


def _is_place(name: str, value: object) -> bool:
    # Two numbers in a row could be anything, so those need a telling name.
    telling = not isinstance(value, tuple | list | np.ndarray) or LIKELY.search(name)
    return bool(telling and attempt(partial(_point, value))[0])


def _points(values: list[Any]) -> Floats:
    """Return an (n, 2) array, with NaN for a value that is no point."""
    if len(set(map(type, values))) == 1:
        # Working out how a value is read costs far more than reading it, so that is done once.
        table = attempt(lambda: np.array(list(map(_reader(values[0]), values)), np.float64))[0]
        if isinstance(table, np.ndarray) and table.shape == (len(values), 2):
            return table
    points = [attempt(partial(_point, value))[0] or NOWHERE for value in values]
    return np.array(points, np.float64).reshape(-1, 2)


def _point(value: Any) -> tuple[float, float] | None:
    x, y = _reader(value)(value)
    real = isinstance(x, numbers.Real) and isinstance(y, numbers.Real)
    return (float(x), float(y)) if real else None


def _reader(example: Any) -> Callable[[Any], tuple[Any, Any]]:
    """Return what takes the x and y of values like this one."""
    axes: tuple[str, ...] = ()
    if isinstance(example, tuple | list | np.ndarray):
        if len(example) in (2, 3):
            return itemgetter(0, 1)
    elif layout_of(type(example)):
        axes = _packed_axes(type(example))
    elif fields := pygame_fields(example):
        axes = ("centerx", "centery") if "w" in fields else ("x", "y") if "x" in fields else ()
    else:
        axes = next(filter(set(stored(example)).issuperset, AXES), ())
    return attrgetter(axes[0], axes[1]) if axes else lambda value: (None, None)
