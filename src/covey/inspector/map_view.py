"""The map: a steady sample of the entities that have a position."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from covey.core.entities.store import Store
from covey.core.errors import names
from covey.core.storage.census import Mask, shapes_in
from covey.core.storage.slots import SLOT_MASK, Int64s
from covey.inspector.messages import Map
from covey.inspector.search import matching
from covey.inspector.sources import Floats, Source, sources
from covey.inspector.text import clip

MOST_PACKED = 8000
MOST_OBJECTS = 2000
"""Each of these is read in Python."""
FARTHEST = 1e100
"""Beyond this, as with NaN and the infinities, the page's arithmetic would fail."""


def survey(store: Store, request: Map) -> dict[str, Any]:
    options = sources(store)
    if not options:
        return {"sources": []}
    source = next((option for option in options if option.key == request.source), options[0])
    holders = source.holders(store)
    mask = holders & matching(store, request)
    total = int(np.count_nonzero(mask))
    most = MOST_PACKED if source.is_packed else MOST_OBJECTS
    if request.box is not None and source.is_packed and total > most:
        # Sampled after cropping, so that zooming in uncovers every entity.
        slots = np.flatnonzero(mask)
        x, y = source.read(store, slots)
        left, top, right, bottom = request.box
        mask[slots] = (x >= left) & (x <= right) & (y >= top) & (y <= bottom)
    slots = _sample(mask, most)
    x, y = source.read(store, slots)
    sound = _on_the_map(x, y)
    slots, x, y = slots[sound], x[sound], y[sound]
    groups, legend = _groups(store, slots)
    return {
        "sources": [{"key": option.key, "name": clip(option.name)} for option in options],
        "source": source.key,
        "total": total,
        "lost": len(sound) - len(slots),
        "ids": " ".join(map(str, store.ids_in(slots).tolist())),
        "x": x.tolist(),
        "y": y.tolist(),
        "groups": groups,
        "legend": legend,
        "bounds": (*_span(x), *_span(y)) if len(slots) else None,
        "selected": _selected(store, source, holders, request.selected),
    }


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


def _groups(store: Store, slots: Int64s) -> tuple[list[int], list[str]]:
    """Sort dots into kinds by their components. Return each dot's kind, and the kinds' names."""
    shapes, places = shapes_in(store, slots)
    classes = [shape.find(object) for shape in shapes]
    kinds = {kind: place for place, kind in enumerate(dict.fromkeys(classes))}
    return np.array([kinds[kind] for kind in classes], int)[places].tolist(), _legend(list(kinds))


def _legend(kinds: list[tuple[type, ...]]) -> list[str]:
    """Name each kind by its rarest classes, and in full where that would not tell two apart."""
    spread = Counter(cls for kind in kinds for cls in kind)
    brief = []
    for kind in kinds:
        least = min((spread[cls] for cls in kind), default=0)
        brief.append(names(cls for cls in kind if spread[cls] == least))
    uses = Counter(brief)
    return [
        clip(name if uses[name] == 1 else names(kind)) or "no components"
        for name, kind in zip(brief, kinds, strict=True)
    ]


def _selected(store: Store, source: Source, holders: Mask, id: str | None) -> list[float] | None:
    if id is None or not store.alive(int(id)) or not holders[int(id) & SLOT_MASK]:
        return None
    x, y = source.read(store, np.array([int(id) & SLOT_MASK]))
    return [float(x[0]), float(y[0])] if _on_the_map(x, y)[0] else None
