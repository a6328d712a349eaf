"""Giving each new entity its place: the row of the pools and bitsets in which it lies.

In a small world, and in one that has no packed fields, a place is its slot. Any other is divided
into `homes`, so that a system for one kind reads dense memory. Loops go by place, so places are
state: nothing here may depend on a timing, on which queries exist or on what is compiled.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import isqrt

import numpy as np

from covey.ecs.storage.atomic import finish
from covey.ecs.storage.edges import Op
from covey.ecs.storage.homes import MOST, NONE, SHARED, Homes
from covey.ecs.storage.shapes import NO_KIND, NOBODY, Shape
from covey.ecs.storage.slots import SLOT_MASK, WORD, Int64s, Slots, as_array, assign, roomier
from covey.ecs.storage.tables import Tables


def begin(store: Tables, count: int, shapes: Iterable[Shape]) -> None:
    """Give the world homes, if it needs them for a spawn of `count` entities of these shapes."""
    size = store.size + max(count - len(store.free), 0)
    if store.homes is None and size > store.small and any(shape.recorded for shape in shapes):
        divide(store)


def divide(store: Tables) -> None:
    """Give homes to a world whose places are its slots. Nothing moves."""
    shapes, taken = store.shapes.table, store.occupancy()
    rows = store.shape_of.reshape(-1, WORD)
    numbers = rows.max(axis=1)
    kind_of = np.array([shape.kind.whole for shape in shapes], np.uint32)
    alike = ((kind_of[rows] == kind_of[numbers][:, None]) | (rows == NOBODY)).all(axis=1)
    homes = Homes([NO_KIND, NO_KIND], np.where(numbers == NOBODY, NONE, SHARED), taken[: len(rows)])
    blocks = np.flatnonzero(alike & (numbers != NOBODY))
    for block, number in zip(blocks.tolist(), numbers[blocks].tolist(), strict=True):
        home = homes.number(shapes[number].kind)
        homes.home_at[block] = home
    homes.cover(len(taken))
    store.forget_edges()
    store.moves += 1
    store.homes = homes


def choose(store: Tables, slot: int, shape: Shape) -> int:
    """Aim a free slot at the place that a spawn is to take, and return it. It is still free."""
    homes = store.homes
    if homes is None:
        begin(store, 1, (shape,))
        return slot if store.homes is None else choose(store, slot, shape)
    place = homes.free_place(homes.numbers.get(shape.kind) or home_for(store, homes, shape))
    if not place:
        place = homes.free_place(make_room(store, homes, shape, 1))
    store.place_at[slot] = place
    store.slot_at[place] = slot
    return place


def rehome(store: Tables, id: int, classes: tuple[type, ...]) -> None:
    """Move a reserved entity that is still empty to the home of the classes that it is to get.

    Otherwise each would be a stray, and a world that reserves in every step is never mended.
    """
    homes, slot = store.homes, id & SLOT_MASK
    if homes is None or not store.alive(id) or store.shape_in(slot).classes:
        return
    shape = store.edge(NOBODY, Op.ADD, classes).shape
    if not shape.recorded:
        return
    old, new = store.place_at[slot], homes.free_place(home_for(store, homes, shape))
    new = new or homes.free_place(make_room(store, homes, shape, 1))
    views = store.edge(NOBODY, Op.ADD, ()).entered

    def move() -> None:
        store.place_at[slot], store.slot_at[new] = new, slot
        homes.vacate(old)
        homes.occupy(new)

    try:
        for view in views:
            view.exit(old)
        move()
        for view in views:
            view.enter(new)
    except BaseException as error:
        finish(store, error, move)


def take(store: Tables, slots: Slots, shape: Shape) -> Slots:
    """Give free slots the places that they would get one by one, and return those.

    Call `begin` first. If the spawn then fails, call `store.recount()`.
    """
    homes = store.homes
    if homes is None:
        return slots
    if len(slots) < 16:
        places = np.empty(len(slots), np.int64)
        for index, slot in enumerate(as_array(slots).tolist()):
            places[index] = place = choose(store, slot, shape)
            homes.occupy(place)
        return places
    found = homes.free_places(make_room(store, homes, shape, len(slots)), len(slots))
    assign(store.place_of, slots, found)
    assign(store.slot_of, found, slots)
    homes.occupy_many(found)
    return found


def home_for(store: Tables, homes: Homes, shape: Shape) -> int:
    if shape.kind not in homes.numbers and len(homes.kinds) < MOST:
        store.moves += 1
    return homes.number(shape.kind)


def make_room(store: Tables, homes: Homes, shape: Shape, count: int) -> int:
    """See that a shape's home has `count` free places, and return that home."""
    home = home_for(store, homes, shape)
    own = homes.taken[homes.home_of == home]
    lacking = count - int(np.bitwise_count(~own).sum()) + (homes.home_at[0] == NONE)
    if lacking > (homes.home_at[0] == NONE):
        # A home grows to a square number of blocks. Each run costs a loop a miss of the cache, and
        # half of the last is empty: this keeps both to the root of its size.
        wanted = (isqrt(len(own) + (lacking - 1) // WORD) + 1) ** 2 - len(own)
        _release_if_wasted(store, homes, home)
        blocks = unused_blocks(store, homes, wanted)
        for cls in shape.recorded:
            store.pool(cls).reserve_words(blocks)
        homes.home_of[blocks] = home
        homes.reopen(blocks)
    return home


def blocks_ahead(homes: Homes, used: int) -> int:
    """Return the most of these blocks that `make_room` may have made for coming spawns."""
    return 2 * isqrt(used * (len(homes.kinds) - 2)) + len(homes.kinds)


def unused_blocks(store: Tables, homes: Homes, count: int) -> Int64s:
    """Return the lowest blocks that have no home, extending the world if they are too few."""
    blocks = np.flatnonzero(homes.home_of == NONE)
    if len(blocks) < count:
        held = len(homes.home_of)
        store.cover_places(max(held + count - len(blocks), roomier(held, held << 8)) * WORD)
        blocks = np.flatnonzero(homes.home_of == NONE)
    return blocks[:count]


def _release_if_wasted(store: Tables, homes: Homes, home: int) -> None:
    """Take back other kinds' empty blocks, as a world that is never stepped is never mended."""
    used = homes.home_of != NONE
    empty = np.flatnonzero(used & (homes.taken == 0) & (homes.home_of != home))
    count = int(np.count_nonzero(used))
    if len(empty) > max(count // 4, blocks_ahead(homes, count)):
        release(store, homes, empty)


def release(store: Tables, homes: Homes, empty: Int64s) -> None:
    for pool in store.pools.values():
        pool.release_words(empty)
    homes.home_of[empty] = NONE
