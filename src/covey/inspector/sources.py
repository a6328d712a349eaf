"""Where positions are kept. Covey has no position class of its own, so they are looked for."""

from __future__ import annotations

import math
import numbers
import re
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.packed import layout_of
from covey.core.slots import Int64s
from covey.core.store import Store
from covey.inspector.members import pygame_fields, stored
from covey.inspector.search import Mask, class_counts, having, slots_of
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
        mask[slots_of([id for id, held in store.properties.items() if self.field in held])] = True
        return mask

    def read(self, store: Store, slots: Int64s) -> tuple[Floats, Floats]:
        """Return x and y for slots that hold this source: NaN where the value is no point."""
        if self.cls is not None and self.is_packed and len(slots):
            pool = store.pools[self.cls]
            together = slots[-1] - slots[0] == len(slots) - 1
            where = pool.locate(range(slots[0], slots[-1] + 1) if together else slots)
            x, y = (pool.data[axis][where] for axis in _packed_axes(self.cls))
            return np.asarray(x, np.float64), np.asarray(y, np.float64)
        points = [attempt(partial(self._point, store, id))[0] for id in store.ids[slots].tolist()]
        table = np.array([point or NOWHERE for point in points], np.float64).reshape(-1, 2)
        return table[:, 0], table[:, 1]

    def _point(self, store: Store, id: int) -> tuple[float, float] | None:
        if self.cls is None:
            return _point(store.properties[id][self.field].value)
        value = store.parts[id][self.cls]
        return _point(object.__getattribute__(value, self.field) if self.field else value)


def sources(store: Store) -> list[Source]:
    """Return what could be a position, the likeliest first."""
    counts: dict[Source, int] = {}
    for cls, count in class_counts(store).items():
        if layout_of(cls) is not None:
            fields = [""] if _packed_axes(cls) else []
        else:
            example = store.parts[int(store.ids[having(store, (cls,)).argmax()])][cls]
            fields = attempt(partial(_point_fields, example))[0] or []
        counts |= {Source(cls, field): count for field in fields}
    for held in islice(store.properties.values(), GLANCE):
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
    real = {field.name for field in layout.fields if field.dtype.kind in "iuf"}
    return next((axes for axes in AXES if real.issuperset(axes)), ())


def _point_fields(component: object) -> list[str]:
    inner = [name for name, value in stored(component).items() if _is_place(name, value)]
    return [""] * (_point(component) is not None) + inner


def _is_place(name: str, value: object) -> bool:
    # Two numbers in a row could be anything, so those need a telling name.
    telling = not isinstance(value, tuple | list | np.ndarray) or LIKELY.search(name)
    return bool(telling and attempt(partial(_point, value))[0])


def _point(value: Any) -> tuple[float, float] | None:
    if isinstance(value, tuple | list | np.ndarray):
        x, y = value[:2] if len(value) in (2, 3) else (None, None)
    elif layout_of(type(value)):
        x, y = [getattr(value, axis) for axis in _packed_axes(type(value))] or (None, None)
    elif fields := pygame_fields(value):
        x, y = value.center if "w" in fields else value[:2] if "x" in fields else (None, None)
    else:
        held = stored(value)
        x, y = next(((held[a], held[b]) for a, b in AXES if a in held and b in held), (None, None))
    if type(x) is float and type(y) is float:
        return x, y
    return (
        (float(x), float(y))
        if isinstance(x, numbers.Real) and isinstance(y, numbers.Real)
        else None
    )
