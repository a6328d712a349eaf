"""The map: a steady sample of the entities that have a position."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from covey.core.entities.store import Store
from covey.core.errors import names
from covey.core.storage.census import Mask, having, shapes_in
from covey.core.storage.slots import SLOT_MASK, Int64s
from covey.inspector.messages import Map
from covey.inspector.search import matching
from covey.inspector.sources import FLAT, Floats, Plane, Source, sources
from covey.inspector.text import class_key, clip
from covey.spatial.space import Space
from covey.world import Internals

MOST_PACKED = 8000
MOST_OBJECTS = 2000
"""Each of these is read in Python."""
MOST_RIVALS = 64
"""Kinds that each name in the legend is checked against."""
FARTHEST = 1e100
"""Beyond this, as with NaN and the infinities, the page's arithmetic would fail."""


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
