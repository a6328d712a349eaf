"""Looking over all the entities with NumPy, for saves, checks and tools. It leaves no index."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.shapes import NOBODY, Shape
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.ecs.storage.tables import Tables

Mask = NDArray[np.bool_]
"""One flag for each slot up to `store.size`."""


class Runs(NamedTuple):
    """The slots, as stretches of one shape. Neighbours mostly share theirs, so there are few."""

    numbers: NDArray[np.int32]
    lengths: Int64s
    shapes: list[Shape]
    """By number. That of a free slot is `NOBODY`."""


def runs(store: Tables) -> Runs:
    shape_of = store.shape_of[: store.size]
    starts = np.concatenate([[0], np.flatnonzero(shape_of[1:] != shape_of[:-1]) + 1])
    return Runs(shape_of[starts], np.diff(starts, append=store.size), store.shapes.table)


def class_counts(store: Tables, only_off: bool = False) -> dict[type, int]:
    """Return how many entities have each class, switched on or off; or have it switched off."""
    numbers, lengths, shapes = runs(store)
    counts: dict[type, int] = {}
    for shape, count in zip(shapes, np.bincount(numbers, lengths).tolist(), strict=False):
        for cls in (shape.off if only_off else shape.find(object)) if count else ():
            counts[cls] = counts.get(cls, 0) + int(count)
    return counts


def occupied(store: Tables) -> Mask:
    mask: Mask = store.shape_of[: store.size] != NOBODY
    return mask


def having(store: Tables, classes: Collection[type], only_off: bool = False) -> Mask:
    """Return which slots have any of these exact classes, switched on or off; or switched off."""
    held = enumerate(shape.off if only_off else shape.classes for shape in store.shapes.table)
    wanted = [number for number, own in held if any(cls in classes for cls in own)]
    shape_of = store.shape_of[: store.size]
    if len(wanted) > 8:
        return np.isin(shape_of, wanted, kind="table")
    mask = np.zeros(store.size, bool)
    for number in wanted:
        mask |= shape_of == number
    return mask


def shapes_in(store: Tables, slots: Int64s) -> tuple[list[Shape], Int64s]:
    """Return the shapes that these slots have, and for each slot which of them."""
    numbers, which = np.unique(store.shape_of[slots], return_inverse=True)
    return [store.shapes.table[number] for number in numbers.tolist()], which


def homes(store: Tables) -> tuple[list[Any], int, int] | None:
    """Return the kinds, the cursor and the idle steps of `Homes`, if the world has them."""
    it = store.homes
    return None if it is None else ([*it.kinds], it.cursor, it.idle)


def placing(store: Tables) -> tuple[NDArray[Any], ...]:
    """Return what a file holds of a world with homes: the slots' places, and the blocks' homes.

    A free slot's place is 0, and there are no places if each is its slot.
    """
    if store.homes is None:
        return ()
    places, living = store.place_of[: store.size], occupied(store)
    moved = ((places != np.arange(store.size, dtype=np.int32)) & living).any()
    home_of = store.homes.home_of
    used = home_of[: home_of.nonzero()[0].max(initial=0) + 1]
    return (places * living if moved else places[:0]).astype("<u4"), used.astype("<u2")


def free_ids(store: Tables) -> Int64s:
    """Return the ids that wait for a spawn, the next one last."""
    return np.array(store.free, np.int64)


def broken_rule(store: Tables) -> str:
    """Say what is wrong with the tables, or return "". Costs a few NumPy passes over the slots.

    Changes are atomic, so only a second interrupt during the mending of a first can break one.
    """
    ids, shape_of = store.ids[1 : store.size], store.shape_of[1 : store.size]
    alive = ids != 0
    if np.count_nonzero(alive) != store.count or not np.array_equal(alive, shape_of != 0):
        return "its entities and their components do not add up"
    free = np.array(store.free, np.int64) & SLOT_MASK
    if len(free) and (free.max() >= store.size or store.ids[free].any()):
        return "a free slot is in use"
    if len(free) and np.bincount(free).max() > 1:
        return "a slot is free twice"
    if store.homes is not None:
        found = store.slot_of.take(store.place_of[1 : store.size], mode="clip")
        if (alive & (found != np.arange(1, store.size, dtype=np.int32))).any():
            return "two entities lie in one place"
    shapes, shape_at = store.shapes.table, store.shape_at
    for id, parts in store.object_components.items():
        if not store.alive(id) or len(parts) != 1 + shapes[shape_at[id & SLOT_MASK]].object_count:
            return f"Entity {id} and its components disagree"
    for table in store.side_tables:
        if not all(map(store.alive, table.ids())):
            return f"its {table.section} refer to a dead entity"
    return ""
