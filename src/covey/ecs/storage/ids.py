"""Which ids are alive, and which come next: the part of the tables that all the others lean on."""

from __future__ import annotations

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.homes import Homes
from covey.ecs.storage.slots import (
    MAX_SLOTS,
    SLOT_MASK,
    WORD,
    Int64s,
    Slots,
    Words,
    as_array,
    as_index,
    cells,
    consecutive,
    grown,
    pack,
    roomier,
)
from covey.errors import CoveyValueError, DeadEntityError
from covey.host.interrupts import uninterrupted

Ends = tuple[int, int] | Int64s
"""The ids at the ends of one link, or of many."""


class Ids:
    """An id, a shape's number and a place for each slot, and the free list."""

    # Slots for what every change reads: with this many attributes, a dict's lookups are slower.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "count",
        "free",
        "freed",
        "homes",
        "id_at",
        "ids",
        "linked_at",
        "moves",
        "place_at",
        "shape_at",
        "size",
        "slot_at",
        "small",
    )

    SMALL = 8192
    """Up to this many slots a place is its slot: such a world fits the cache however it lies."""

    def __init__(self) -> None:
        self.ids: Int64s = np.zeros(WORD, np.int64)
        """By slot: the id of the entity that lives there, or 0. Its length never shrinks."""
        self.ids[0] = -1  # So that id 0 is not found alive in slot 0.
        self.shape_of: NDArray[np.int32] = np.zeros(WORD, np.int32)
        self.id_at, self.shape_at = cells(self.ids), cells(self.shape_of)
        self.place_of = np.arange(WORD, dtype=np.int32)
        """By slot. That of a free slot means nothing in a world with `homes`."""
        self.slot_of = np.arange(WORD, dtype=np.int32)
        """By place, and likewise. Each pool's table and each bitset covers as many places."""
        self.place_at, self.slot_at = cells(self.place_of), cells(self.slot_of)
        self.linked: NDArray[np.uint8] = np.zeros(0, np.uint8)
        """By slot: 1 if the entity may be an end of a link. Empty until the world's first link."""
        self.linked_at = cells(self.linked)
        self.homes: Homes | None = None
        """None while each place is its slot."""
        self.small = self.SMALL
        self.size = 1
        """Slots from here up have never been used."""
        self.count = 0
        self.free = array("q")
        """The next id of each free slot. Spawning takes from the end."""
        self.freed = self.free
        """Where despawning puts those ids: `free` itself, except inside `deferring_free`."""
        self.moves = 0
        """Changes whenever an array that compiled code points into is moved or outdated."""
        self.walks: set[object] = set()
        """A token for each loop that is walking a bitset."""

    def alive(self, id: int) -> bool:
        slot = id & SLOT_MASK
        return slot < self.size and self.id_at[slot] == id

    def living(self, ids: Int64s) -> NDArray[np.bool_]:
        """Return, for each id, whether it is alive."""
        alive: NDArray[np.bool_] = self.ids.take(ids & SLOT_MASK, mode="clip") == ids
        return alive & (ids > 0)

    def is_linked(self, id: int) -> bool:
        return bool(self.linked_at and self.linked_at[id & SLOT_MASK])

    def linked_among(self, ids: Int64s) -> Int64s:
        """Return those of these living ids that `is_linked`."""
        return ids[self.linked.take(ids & SLOT_MASK) != 0] if self.linked_at else ids[:0]

    def allow_links(self) -> None:
        """Make room for `note_linked`."""
        if not self.linked_at:
            self.moves += 1
            self._point_at_linked(len(self.ids))

    def note_linked(self, ids: Ends) -> None:
        if isinstance(ids, tuple):
            self.linked_at[ids[0] & SLOT_MASK] = self.linked_at[ids[1] & SLOT_MASK] = 1
        else:
            self.linked[ids & SLOT_MASK] = 1

    def _point_at_linked(self, length: int) -> None:
        self.linked, self.linked_at = (flags := grown(self.linked, length)), cells(flags)

    def id_in(self, slot: int) -> int:
        id: int = self.id_at[slot]
        return id

    def ids_in(self, slots: Slots) -> Int64s:
        """Return the ids in these slots: for a range, a view that is not to be written or kept."""
        return self.ids[as_index(slots)]

    def divide_beyond(self, slots: int) -> None:
        """Set the size from which a world that has no homes gets them."""
        self.small, self.moves = slots, self.moves + 1

    def has_homes(self) -> bool:
        return self.homes is not None

    def id_of(self, place: int) -> int:
        id: int = self.id_at[self.slot_at[place]]
        return id

    def ids_at(self, places: Slots) -> Int64s:
        """Return the ids at these places: perhaps a view, which is not to be written or kept."""
        index = as_index(places)
        return self.ids[index] if self.homes is None else self.ids.take(self.slot_of[index])

    def slots_at(self, places: Int64s) -> Int64s:
        return places if self.homes is None else self.slot_of.take(places).astype(np.int64)

    def places_of(self, slots: Slots) -> Slots:
        """Return the places of these slots: a range if they follow each other."""
        return slots if self.homes is None else consecutive(self.place_of[as_index(slots)])

    def occupancy(self) -> Words:
        """Return a bit for each place, set where an entity lies and at place 0. Costs a pass."""
        flags = np.zeros(len(self.slot_of), bool)
        flags[self.place_of[self.ids != 0]] = True
        return pack(flags)

    def recount(self) -> None:
        """Work out again what follows from the ids, after a change was cut short."""
        self.count = int(np.count_nonzero(self.ids)) - 1
        if self.homes is not None:
            self.moves += 1
            self.homes.taken[:] = self.occupancy()
            self.homes.births += 1
            self.homes.cover(0)

    def label(self, id: int) -> str:
        """Return what a message calls an entity."""
        return f"Entity {id}"

    def check_alive(self, id: int) -> None:
        slot = id & SLOT_MASK
        if slot >= self.size or self.id_at[slot] != id:
            raise DeadEntityError(
                f"Entity {id} is dead. Test entity.alive first if it may have been despawned."
            )

    def room(self) -> int:
        """Return how many more entities there can be."""
        return MAX_SLOTS - self.size + len(self.free)

    def coming_id(self, skip: int = 0) -> int:
        """Return the id that a spawn will give after `skip` others, if nothing dies meanwhile."""
        spare = len(self.free)
        return self.free[~skip] if skip < spare else self.size + skip - spare

    def coming_ids(self, count: int, *, in_slot_order: bool = False) -> Slots:
        """Return the same for the next `count` spawns: a range if no slot is reused."""
        reused = min(count, len(self.free))
        fresh = range(self.size, self.size + count - reused)
        if not reused:
            return fresh
        ids = np.frombuffer(self.free[-reused:], np.int64)[::-1]
        if in_slot_order:
            ids = ids[np.argsort(ids & SLOT_MASK, kind="stable")]
        return np.concatenate([ids, as_array(fresh)])

    def claim(self, count: int) -> Callable[[], None]:
        """Make room for the coming ids; return what takes them, which may be called twice."""
        kept = max(len(self.free) - count, 0)
        size, alive = self.size + count - len(self.free) + kept, self.count + count
        self.reserve(size)

        def take() -> None:
            del self.free[kept:]
            self.size, self.count = size, alive

        return take

    def reserve(self, size: int) -> None:
        """Make room for `size` slots."""
        capacity = len(self.ids)
        if size <= capacity:
            return
        if size > MAX_SLOTS:
            raise CoveyValueError(f"A world holds at most {MAX_SLOTS - 1:,} entities.")
        capacity = min(-(-max(size, roomier(capacity, 8 * capacity)) // WORD) * WORD, MAX_SLOTS)
        ids, shape_of = grown(self.ids, capacity), grown(self.shape_of, capacity)
        place_of = self._extended(self.place_of, capacity)
        larger = ids, shape_of, place_of, cells(ids), cells(shape_of), cells(place_of)
        if self.homes is None:
            self.cover_places(capacity)
        self.moves += 1
        if self.linked_at:
            self._point_at_linked(capacity)
        self.ids, self.shape_of, self.place_of, self.id_at, self.shape_at, self.place_at = larger

    def cover_places(self, count: int) -> None:
        """Make room for `count` places."""
        if count > len(self.slot_of):
            uninterrupted(self._cover_places, self._extended(self.slot_of, count))

    def _cover_places(self, slot_of: NDArray[np.int32]) -> None:
        self.moves += 1
        self._cover(len(slot_of))
        self.slot_of, self.slot_at = slot_of, cells(slot_of)
        if self.homes is not None:
            self.homes.cover(len(slot_of) // WORD)

    def _extended(self, numbers: NDArray[np.int32], length: int) -> NDArray[np.int32]:
        longer = grown(numbers, length)
        if self.homes is None:
            longer[len(numbers) :] = np.arange(len(numbers), length, dtype=np.int32)
        return longer

    def deferring_free(self, work: Callable[[], object]) -> None:
        """Call `work`, keeping the slots that it frees out of use until it ends.

        They are then freed in order, so that later ids do not depend on the order of the despawns,
        and a batch can be applied one by one or all at once with the same result.
        """
        if self.freed is not self.free:
            work()
            return
        kept = None
        try:
            self.freed = array("q")
            work()
            kept = len(self.free)
            self._end_deferring(kept)
        except BaseException:
            self._end_deferring(len(self.free) if kept is None else kept)
            raise

    def _end_deferring(self, kept: int) -> None:
        freed = self.freed
        if freed is self.free:
            return
        if len(freed) < 2:
            ordered = freed
        elif len(freed) < 16:
            ordered = array("q", sorted(freed, key=SLOT_MASK.__and__, reverse=True))
        else:
            ids = np.frombuffer(freed, np.int64)
            by_slot = ids.astype(np.int32).argsort()  # No two are equal, so any sort is stable.
            ordered = array("q", ids.take(by_slot[::-1]).tobytes())
        self.free[kept:] = ordered
        self.freed = self.free

    def _cover(self, places: int) -> None:
        """Extend whatever else is indexed by place."""
