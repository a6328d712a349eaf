"""Which ids are alive, and which come next: the part of the tables that all the others lean on."""

from __future__ import annotations

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError, DeadEntityError
from covey.core.storage.places import Places
from covey.core.storage.slots import (
    MAX_SLOTS,
    SLOT_MASK,
    WORD,
    Int64s,
    Slots,
    as_array,
    as_index,
    cells,
    grown,
    roomier,
)


class Ids:
    """An id and a shape's number for each slot, and the free list."""

    # Slots for what every change reads: with this many attributes, a dict's lookups are slower.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "count",
        "free",
        "freed",
        "id_at",
        "ids",
        "moves",
        "places",
        "review_below",
        "shape_at",
        "size",
        "swollen",
        "unreviewed",
    )

    LARGE = 8192
    """Slots below which a world is never regrouped: it fits the cache however it lies."""

    def __init__(self) -> None:
        self.ids: Int64s = np.zeros(WORD, np.int64)
        """By slot: the id of the entity that lives there, or 0. Its length never shrinks."""
        self.ids[0] = -1  # So that id 0 is not found alive in slot 0.
        self.shape_of: NDArray[np.int32] = np.zeros(WORD, np.int32)
        self.id_at, self.shape_at = cells(self.ids), cells(self.shape_of)
        self.size = 1
        """Slots from here up have never been used."""
        self.count = 0
        self.free = array("q")
        """The next id of each free slot. Spawning takes from the end."""
        self.freed = self.free
        """Where despawning puts those ids: `free` itself, except inside `deferring_free`."""
        self.moves = 0
        """Changes whenever an array that compiled code points into is moved or outdated."""
        self.places: Places | None = None
        """None while each entity's records lie at its slot."""
        self.unreviewed = False
        """Whether something has happened that `regrouping.review` should look at."""
        self.swollen = False
        """Whether a pool has grown since, which cannot wait for the next step."""
        self.review_below = 0
        """The count below which it should look in any case."""
        self.walks: set[object] = set()
        """A token for each loop that is walking a bitset."""

    def alive(self, id: int) -> bool:
        slot = id & SLOT_MASK
        return slot < self.size and self.id_at[slot] == id

    def living(self, ids: Int64s) -> NDArray[np.bool_]:
        """Return, for each id, whether it is alive."""
        alive: NDArray[np.bool_] = self.ids.take(ids & SLOT_MASK, mode="clip") == ids
        return alive & (ids > 0)

    def id_in(self, slot: int) -> int:
        id: int = self.id_at[slot]
        return id

    def ids_in(self, slots: Slots) -> Int64s:
        """Return the ids in these slots: for a range, a view that is not to be written or kept."""
        return self.ids[as_index(slots)]

    def place_of(self, slot: int) -> int:
        place: int = slot if self.places is None else self.places.place_at[slot]
        return place

    def places_of(self, slots: Slots) -> Slots:
        return slots if self.places is None else self.places.of(slots)

    def extent(self) -> int:
        """Return how many places a pool's table covers: no fewer than there are slots."""
        return max(len(self.ids), 0 if self.places is None else len(self.places.slot_of))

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
        larger = ids, shape_of, cells(ids), cells(shape_of)
        self.moves += 1
        self._cover(capacity)
        if self.places is not None:
            self.places.cover(slots=capacity)
        self.ids, self.shape_of, self.id_at, self.shape_at = larger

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
        if len(freed) < 16:
            ordered = array("q", sorted(freed, key=SLOT_MASK.__and__, reverse=True))
        else:
            ids = np.frombuffer(freed, np.int64)
            by_slot = ids.astype(np.int32).argsort()  # No two are equal, so any sort is stable.
            ordered = array("q", ids.take(by_slot[::-1]).tobytes())
        self.free[kept:] = ordered
        self.freed = self.free

    def _cover(self, capacity: int) -> None:
        """Extend whatever else is indexed by slot. Being too long does it no harm."""
