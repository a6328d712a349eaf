"""Where things lie, for machine code. The compiler's `jit.addressing` reads what this gives.

Every address holds until `store.moves` changes.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.pool import Pool
from covey.ecs.storage.shapes import Selection
from covey.ecs.storage.slots import FULL, WORD, Words
from covey.ecs.storage.slots import address as address
from covey.ecs.storage.tables import Tables
from covey.host.structs import BitWords, Bytes, Int32s, Struct

TABLE, DATA, PLACE_OF, SLOT_OF = range(4)
POOL_WIDTH = 4
"""The number of cells that lead from a slot or a place to a class's record."""
SUMMARY, MASK, IDS, SLOTS, LISTED, LAST_LISTED = range(6)
ROWS_WIDTH = 6
"""The number of cells that open every header, before those of the parameters.

A loop walks the bits of MASK, in the words that SUMMARY marks. A bit's number is the row's place,
unless LISTED is not 0: it is then an index in that array of places.
"""


class Records(Struct):
    """A pool, for the machine code of Covey's own loops."""

    table: Int32s
    data: Bytes
    size: int
    handles: Container[int]
    """The ids that have one."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(size=pool.data.itemsize)
        self.pool = pool
        self.follow()

    def follow(self) -> None:
        """Call it when `store.moves` has changed."""
        self.aim(table=self.pool.table, data=self.pool.data)
        if self.handles is not self.pool.handles.by_id:
            self.put("handles", self.pool.handles.by_id)

    def has_room(self, place: int) -> bool:
        return bool(self.table[place >> 6])

    def at(self, place: int) -> Bytes:
        row = self.table[place >> 6] << 6 | place & 63
        return self.data[row * self.size :]


def records_of(store: Tables, cls: type) -> Records:
    return Records(store.pool(cls))


def aim_at_entities(job: Struct, store: Tables) -> None:
    """Fill in its arrays `ids`, `place_of` and `slot_of`."""
    job.aim(ids=store.ids, place_of=store.place_of, slot_of=store.slot_of)


def of_pool(store: Tables, cls: type) -> tuple[int, ...]:
    """The `POOL_WIDTH` cells of a packed class."""
    pool = store.pool(cls)
    return tuple(map(address, (pool.table, pool.data, store.place_of, store.slot_of)))


def arrays_of(store: Tables, cls: type) -> tuple[Any, Any, Any, Any]:
    """For a loop that may run as Python: the ids, a pool's table and data, and `Homes.births`."""
    pool = store.pool(cls)
    return store.ids, pool.table, pool.data, store.homes and store.homes.births


def of_coming_ids(store: Tables) -> tuple[int, int, int]:
    """The free list's address and length, and the first unused slot. They hold until any change."""
    return *store.free.buffer_info(), store.size


def of_mask(store: Tables, selector: Selection) -> int:
    """The address of a bit for each place, set where the entity matches."""
    return address(store.bits(selector).mask)


def of_ids(store: Tables) -> int:
    """The address of each slot's id."""
    return address(store.ids)


def id_array(store: Tables) -> Any:
    """Each slot's id, for a loop that may run as Python."""
    return store.ids


def slot_count(store: Tables) -> int:
    return len(store.ids)


def place_count(store: Tables) -> int:
    return len(store.slot_of)


def of_rows(store: Tables, summary: Words, mask: Words, listed: NDArray[Any] | None) -> list[int]:
    """The `ROWS_WIDTH` cells."""
    places = (0, 0) if listed is None else (address(listed), len(listed) - 1)
    arrays: list[NDArray[Any]] = [summary, mask, store.ids, store.slot_of]
    return [*map(address, arrays), *places]


_ONE, _ZERO = np.ones(1, np.uint64), np.zeros(1, np.int64)
ONE_ROW = (address(_ONE), address(_ONE), address(_ZERO), address(_ZERO), 0, 0)
"""The same for a system that runs once: a row with the id 0, and no components."""


class ListedRows(Struct):
    """Rows in an order that is given for each run. Write it in `places`, and then call `ready`."""

    room: int
    place_at: Int32s
    mask_at: BitWords
    last: int

    def __init__(self, room: int) -> None:
        room += -room % WORD + WORD
        self.places = np.zeros(room, np.int32)
        self._mask = np.full(room // WORD, FULL, np.uint64)
        self._summary = np.full(len(self._mask) // WORD + 1, FULL, np.uint64)
        super().__init__(room=room, place_at=self.places, mask_at=self._mask)

    def cells(self, store: Tables) -> list[int]:
        return of_rows(store, self._summary, self._mask, self.places)

    def suits(self, count: int, most: int) -> bool:
        """Return whether it has room for `count` rows, and not far more than the `most`."""
        return count < self.room <= 8 * most + 1024

    def ready(self, count: int) -> int:
        """Return how many words the first `count` of `places` take."""
        self.mask_at[self.last] = FULL
        self.last = count >> 6
        self.mask_at[self.last] = (1 << (count & 63)) - 1
        return self.last + 1
