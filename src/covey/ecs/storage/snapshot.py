"""A store's whole contents: copying them out, and putting others in their place with no hook."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.classes import Owned
from covey.ecs.components.packed import layout_of
from covey.ecs.storage.atomic import Step
from covey.ecs.storage.homes import Homes
from covey.ecs.storage.pool import Blocks
from covey.ecs.storage.shapes import NOBODY, Shape
from covey.ecs.storage.slots import WORD, Int64s, Slots, as_index, consecutive
from covey.ecs.storage.tables import Tables

ObjectComponents = dict[int, dict[Any, Any]]
"""Object components, as `Tables.object_components` holds them."""


_Changed = tuple[dict[Shape, list[int]], dict[Shape, list[int]]]
"""Some slots by the shape that they lose, and by the one that they get."""
_MOST_CHANGED = 256


class BySlot(NamedTuple):
    """A class's records as a file has them: one for each of some slots."""

    slots: Slots
    data: NDArray[Any]


class Places(NamedTuple):
    """Where the entities of a world with homes lie."""

    place_of: NDArray[np.int32]
    slot_of: NDArray[np.int32]
    """The same array as `place_of`, if a file says that each place is its slot."""
    homes: Homes

    def of(self, slots: Slots) -> Slots:
        if self.place_of is self.slot_of:
            return slots
        return consecutive(self.place_of[as_index(slots)])


@dataclass
class StoreSnapshot:
    """Every entity and component. `prepare` copies the arrays, and takes the objects themselves."""

    ids: Int64s
    """By slot, up to the last ever used."""
    count: int
    free: bytes
    shape_of: NDArray[Any]
    shapes: list[Shape]
    """By the numbers in `shape_of`. They need not be any store's own."""
    pools: dict[type, Blocks | BySlot]
    object_components: ObjectComponents
    places: Places | None = None
    """None if each place is its slot, and there are no homes."""


def copy_out(store: Tables) -> StoreSnapshot:
    """Return the contents, with the store's own objects and a copy of everything else."""
    shape_of = store.shape_of[: store.size]
    ids, places = store.ids[: store.size], None
    if (homes := store.homes) is None:
        ids = ids.copy()
    else:
        arrays = ids, store.place_of[: store.size], store.slot_of
        ids, place_of, slot_of = copies = homes.copies() or [each.copy() for each in arrays]
        homes.note_copies(copies)
        places = Places(place_of, slot_of, homes.copy())
    return StoreSnapshot(
        ids=ids,
        count=store.count,
        free=store.free.tobytes(),
        shape_of=shape_of.astype(np.uint8 if len(store.shapes.table) <= 256 else np.int32),
        shapes=store.shapes.table[:],
        pools={cls: pool.copy() for cls, pool in store.pools.items() if pool.blocks > 1},
        object_components=store.object_components,
        places=places,
    )


def prepare(store: Tables, contents: StoreSnapshot) -> Step:
    """Allocate for other contents, changing nothing; return the step that puts them in."""
    size = len(contents.ids)
    store.reserve(size)
    numbers = [_number_here(store, shape) for shape in contents.shapes]
    shape_of = contents.shape_of
    if numbers != list(range(len(numbers))):
        shape_of = np.array(numbers, np.int32).take(shape_of, mode="clip")
    places = contents.places
    homes = places and places.homes.copy()
    if places and homes:
        store.cover_places(max(len(places.slot_of), len(homes.taken) * WORD))
        homes.cover(len(store.slot_of) // WORD)
        homes.note_copies((contents.ids, places.place_of, places.slot_of))
    elif store.homes is not None:
        store.cover_places(len(store.ids))
        unmoved = np.arange(len(store.slot_of), dtype=np.int32)
        places = Places(unmoved[: len(store.place_of)], unmoved, store.homes)
    refills = _prepare_pools(store, contents)
    free, used = array("q", contents.free), store.size
    changed = _changed_slots(store, contents.ids, shape_of) if places is None else None
    are_in = store.homes and any(each is contents.ids for each in store.homes.copies())

    def commit() -> None:
        if changed is None:
            store.repair()
        if not are_in:
            store.ids[:size] = contents.ids
        store.ids[size:used] = 0
        store.shape_of[:size] = shape_of
        store.shape_of[size:used] = NOBODY
        store.size, store.count = size, contents.count
        store.free = store.freed = free
        store.homes = homes
        if places is not None and not are_in:
            store.place_of[: len(places.place_of)] = places.place_of
            store.slot_of[: len(places.slot_of)] = places.slot_of
        for pool in store.pools.values():
            pool.handles.release_all()
        for refill in refills:
            refill()
        store.object_components.clear()
        store.object_components.update(contents.object_components)
        if changed is not None:
            _update_views(store, changed)
        store.has_side_data.clear()
        store.linked.fill(0)

    return commit


def _changed_slots(store: Tables, ids: Int64s, shape_of: NDArray[Any]) -> _Changed | None:
    """Return the slots that get another entity or shape; None if the views are better dropped."""
    size = len(ids)
    span = max(size, store.size)
    if span > store.SMALL:
        return None
    old, new = store.shape_of[:span], np.zeros(span, np.int32)
    new[:size] = shape_of
    differs = old != new
    differs[:size] |= store.ids[:size] != ids
    slots = differs.nonzero()[0]
    if len(slots) > _MOST_CHANGED:
        return None
    changed: _Changed = {}, {}
    for by_shape, numbers in zip(changed, (old, new), strict=True):
        for slot, number in zip(slots.tolist(), numbers[slots].tolist(), strict=True):
            if number != NOBODY:
                by_shape.setdefault(store.shapes.table[number], []).append(slot)
    return changed


def _update_views(store: Tables, changed: _Changed) -> None:
    """Keep the views, and so the edges. If this is cut short, `repair` leaves it none to update."""
    views = list(store.views.by_key.values())
    for view in views:
        view.renew()
    for entering, by_shape in enumerate(changed):
        for shape, slots in by_shape.items():
            for view in store.views.concerned(shape.classes):
                if shape.pick(view.selector) is not None:
                    for slot in slots:
                        view.enter(slot) if entering else view.exit(slot)


def _prepare_pools(store: Tables, contents: StoreSnapshot) -> list[Step]:
    steps, extent = list[Step](), len(store.slot_of)
    for cls in {**store.pools, **contents.pools}:
        pool, held = store.pool(cls), contents.pools.get(cls)
        if not isinstance(held, BySlot):
            steps.append(pool.prepare(held, extent, copy=True))
            continue
        places = held.slots if contents.places is None else contents.places.of(held.slots)
        step = pool.prepare_run(places, held.data) if isinstance(places, range) else None
        if step is None:
            blocks = Blocks(held.data.dtype, extent)
            blocks.scatter(places, held.data)
            step = pool.prepare(blocks, extent, copy=False)
        steps.append(step)
    return steps


def _number_here(store: Tables, shape: Shape) -> int:
    table = store.shapes.table
    if shape.number == NOBODY or (shape.number < len(table) and table[shape.number] is shape):
        return shape.number
    for cls in shape.classes:
        if issubclass(cls, Owned):
            store.life_cycle(cls)
        elif layout_of(cls):
            store.pool(cls)
    return store.shapes.intern(shape.classes, shape.off).number
