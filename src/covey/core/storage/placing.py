"""Giving places to the entities of a grouped world, as they are spawned and gain components."""

from __future__ import annotations

import numpy as np

from covey.core.storage.edges import Edge
from covey.core.storage.places import Places
from covey.core.storage.pool import Pool
from covey.core.storage.shapes import NOBODY, Shape
from covey.core.storage.slots import WORD, Slots, as_ints, roomier
from covey.core.storage.tables import Tables


def settle(store: Tables, slot: int, shape: Shape) -> int:
    """Give a slot that is about to be spawned into a place, unless it has one, and return it."""
    places = store.places
    if places is not None and places.slot_at[places.place_at[slot]] != slot:
        place = _free_place(store, places, shape)
        places.place_at[slot] = place
        places.slot_at[place] = slot
    return store.place_of(slot)


def settle_many(store: Tables, slots: Slots, shape: Shape) -> Slots:
    """Do the same for many slots, and return their places."""
    places = store.places
    if places is None:
        return slots
    if len(slots) < 4 * WORD:
        for slot in as_ints(slots):
            settle(store, slot, shape)
        return places.of(slots)
    fresh = _extend(store, places, shape, -(-len(slots) // WORD))
    places.assign(slots, fresh[: len(slots)])
    places.offer(fresh[len(slots) :], shape.number)
    return fresh[: len(slots)]


def for_adding(store: Tables, slot: int, edge: Edge) -> int:
    """Return the place of an entity that is about to gain a packed component, moved if need be."""
    places = store.places
    if places is None:
        return slot
    if should_move(places, slot, edge.target):
        move(store, places, slot, edge.shape)
    place: int = places.place_at[slot]
    return place


def should_move(places: Places, slot: int, target: int) -> bool:
    """Return whether an entity that gains a packed component is to move to its new shape's home.

    It does if that is the larger: the component then makes its kind, and is no passing status.
    """
    if target >= len(places.words_of):
        return False
    larger: bool = (
        places.words_at[target] > places.words_at[places.home_at[places.place_at[slot] >> 6]]
    )
    return larger


def move(store: Tables, places: Places, slot: int, home: Shape) -> None:
    """Move a living entity's records to a free place of a shape."""
    shape, old, new = store.shape_in(slot), places.place_at[slot], _free_place(store, places, home)
    pools = _pools(store, shape)
    for pool in pools:
        row = pool.room_at(new)
        pool.data[row] = pool.data[pool.row(slot)]
    views = store.placed_bitsets(shape)

    def commit() -> None:
        places.place_at[slot], places.slot_at[new] = new, slot
        for pool in pools:
            pool.handles.reaim_one(store.id_at[slot])
        places.vacate(old, slot)

    try:
        for view in views:
            view.move(old, new)
        commit()
    except BaseException:
        store.repair()
        commit()
        raise


def make_room(store: Tables, slot: int, old: Shape, new: Shape, slots: int) -> None:
    """Allocate all that machine code needs to spawn into, or add to, the slots from this one on."""
    store.reserve(slot + slots)
    places, place = store.places, slot
    if places is not None:
        if len(places.first_free) < len(store.shapes.table):
            store.moves += 1
            places.cover(shapes=len(store.shapes.table))
        stays = old.number != NOBODY and not should_move(places, slot, new.number)
        place, slots = places.place_at[slot] if stays else _next_free(store, places, new), 1
    elif old.number == NOBODY and len(store.ids) <= store.LARGE // 2:
        place, slots = 0, len(store.ids)  # It is small: all its blocks cost less than many returns.
    for pool in _pools(store, new):
        if slots >= WORD:
            pool.reserve(range(place, place + slots))
        else:
            pool.room_at(place)


def _pools(store: Tables, shape: Shape) -> list[Pool]:
    return [store.pool(cls) for cls in shape.recorded]


def _free_place(store: Tables, places: Places, shape: Shape) -> int:
    _next_free(store, places, shape)
    return places.take(shape.number)


def _next_free(store: Tables, places: Places, shape: Shape) -> int:
    if shape.number >= len(places.first_free) or not places.first_at[shape.number]:
        owned = places.words_at[shape.number] if shape.number < len(places.words_of) else 0
        places.offer(_extend(store, places, shape, 1 + owned // 16), shape.number)
    place: int = places.first_at[shape.number]
    return place


def _extend(store: Tables, places: Places, shape: Shape, words: int) -> range:
    """Give a shape more words, whose records lie together in each of its pools."""
    fresh = range(places.size, places.size + words * WORD)
    held = len(places.slot_of)
    if fresh.stop > held or shape.number >= len(places.first_free):
        if fresh.stop > held:
            held = max(fresh.stop, roomier(held // WORD, 4 * held) * WORD)
        store.moves += 1
        store.cover_places(held)
        places.cover(places=held, shapes=len(store.shapes.table))
    for pool in _pools(store, shape):
        pool.reserve(fresh)
    places.home_of[fresh.start >> 6 : fresh.stop >> 6] = np.int32(shape.number)
    places.words_at[shape.number] += words
    places.size = fresh.stop
    return fresh
