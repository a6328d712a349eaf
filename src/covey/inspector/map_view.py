"""The map: a steady sample of the entities that have a position, their colours and links."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from enum import Enum
from typing import Any

import numpy as np

from covey.ecs.entities.store import Store
from covey.ecs.relations.table import LinkTable
from covey.ecs.storage.census import Mask, shapes_in
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import names
from covey.inspector import layers
from covey.inspector.listing import matching
from covey.inspector.messages import Map
from covey.inspector.positions import FLAT, Floats, Plane, Source, sources
from covey.inspector.text import FARTHEST, class_key, clip
from covey.spatial.space import Space
from covey.world import Internals

MOST_PACKED = 8000
MOST_CELLS = 40_000
"""Of packed positions on a grid, where a sample would look like empty cells."""
MOST_OBJECTS = 2000
"""Each of these is read in Python."""
MOST_RIVALS = 64
"""Kinds that each name in the legend is checked against."""


def survey(state: Internals, request: Map) -> dict[str, Any]:
    store, space = state.store, state.resources.values.get(Space)
    options, arrays = sources(store), layers.arrays(state)
    # Unasked, an array is shown if it is plainly the ground: as large as the Space, or alone.
    size = space.size if space else None
    fitting = [name for name, it in arrays.items() if it.shape == size or not options]
    ground = _chosen(request.background, arrays, fitting)
    menus = {"background": {"names": list(arrays), "shown": ground}}
    array = layers.background(ground, arrays[ground]) if ground else None
    if not options:
        return {"sources": [], "layers": menus, "array": array}
    source = next((option for option in options if option.key == request.source), options[0])
    holders = source.holders(store)
    across, along = map("xyz".index, request.plane)
    plane = (across, along) if source.deep else FLAT
    mask = holders & matching(store, request)
    # Queries take a position that is switched off as absent, and so does the map.
    off = mask & source.switched_off(store)
    mask ^= off
    total = int(np.count_nonzero(mask))
    most = (MOST_CELLS if source.whole else MOST_PACKED) if source.is_packed else MOST_OBJECTS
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
    traits = layers.traits(store)
    states = [name for name, its in traits.items() if issubclass(its[0].kind, Enum)]
    states.sort(key=lambda name: -len(traits[name]))
    colour = _chosen(request.colour, traits, states if source.whole else [])
    tables = {clip(table.cls.__name__): table for table in store.links.tables.values()}
    relation = _chosen(request.relation, tables, [])
    linked = [name for name, table in tables.items() if len(table) or name == relation]
    menus["colour"] = {"names": list(traits), "shown": colour}
    menus["relation"] = {"names": sorted(linked), "shown": relation}
    return {
        "sources": [{"key": option.key, "name": clip(option.name)} for option in options],
        "source": source.key,
        "deep": source.deep,
        "cells": source.whole,
        "sides": _sides(space, plane),
        "total": total,
        "off": int(np.count_nonzero(off)),
        "lost": len(sound) - len(slots),
        "ids": " ".join(map(str, store.ids_in(slots).tolist())),
        "x": x.tolist(),
        "y": y.tolist(),
        **_colours(store, slots, colour, traits.get(colour)),
        "layers": menus,
        "array": array,
        "lines": _lines(store, tables[relation], source, plane, slots) if relation else None,
        "bounds": (*_span(x), *_span(y)) if len(slots) else None,
        "selected": _selected(store, source, plane, holders, request.selected),
    }


def _chosen(asked: str | None, names: Collection[str], likely: list[str]) -> str:
    """Return the name of a layer to show, or ""."""
    name = next(iter(likely), "") if asked is None else asked
    return name if name in names else ""


def _colours(
    store: Store, slots: Int64s, name: str, traits: list[layers.Trait] | None
) -> dict[str, Any]:
    """Group the dots by a field's value, and those that lack the field by their kind."""
    groups, kinds = _groups(store, slots)
    legend, keys = _legend(kinds), [" ".join(sorted(map(class_key, kind))) for kind in kinds]
    if not traits:
        return {"groups": groups.tolist(), "legend": legend, "kinds": keys}
    by_value, values, scale = layers.colouring(store, slots, name, traits)
    lacking = by_value == layers.UNCOLOURED
    left, places = np.unique(groups[lacking], return_inverse=True)
    by_value[lacking] = len(values) + places
    return {
        "groups": by_value.tolist(),
        "legend": values + [legend[at] for at in left],
        "kinds": [f"{name} {value}" for value in values] + [keys[at] for at in left],
        "scale": scale,
    }


def _lines(
    store: Store, table: LinkTable, source: Source, plane: Plane, drawn: Int64s
) -> dict[str, Any]:
    """Return the links of the dots that are drawn, as the places of their ends, pair by pair."""
    lists = table.lists
    # A free row has both its ends in slot 0, which is nobody's.
    ends = lists.arrays.owner[: 2 * lists.size].astype(np.int64).reshape(-1, 2) >> 1
    placed, shown = source.holders(store) & ~source.switched_off(store), np.zeros(store.size, bool)
    shown[drawn] = True
    wanted = placed[ends].all(axis=1) & shown[ends].any(axis=1)
    rows = _sample(wanted, MOST_PACKED if source.is_packed else MOST_OBJECTS)
    slots, which = np.unique(ends[rows].ravel(), return_inverse=True)
    x, y = (axis[which] for axis in source.read(store, slots, plane))
    sound = _on_the_map(x, y).reshape(-1, 2).all(axis=1).repeat(2)
    return {"x": x[sound].tolist(), "y": y[sound].tolist(), "total": len(table)}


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


def _groups(store: Store, slots: Int64s) -> tuple[Int64s, list[tuple[type, ...]]]:
    """Sort dots into kinds by the components that are on. Return each dot's kind, and the kinds."""
    shapes, places = shapes_in(store, slots)
    classes = [
        tuple(sorted(set(shape.find(object)) - shape.off, key=lambda c: (c.__name__, id(c))))
        for shape in shapes
    ]
    kinds = {kind: place for place, kind in enumerate(dict.fromkeys(classes))}
    return np.array([kinds[kind] for kind in classes], int)[places], list(kinds)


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
