"""Where things lie, for machine code. The compiler's `jit.addressing` reads what this gives.

Every address holds until `store.moves` changes.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.storage.bits import Bits
from covey.core.storage.ledger import PERIOD
from covey.core.storage.pool import opaque
from covey.core.storage.shapes import Selection
from covey.core.storage.slots import WORD, Int64s
from covey.core.storage.slots import address as address
from covey.core.storage.tables import Tables

TABLE, DATA, PLACE_OF = range(3)
POOL_WIDTH = 3
"""The number of cells that say where a class's records are. PLACE_OF is 0 if at their slots."""
WORDS, MASK, IDS, SLOTS, PLACES, LAST_SPOT, UNDO = range(7)
ROWS_WIDTH = 7
"""The number of cells that open every header, before those of the parameters: see `Rows`."""


def of_pool(store: Tables, cls: type) -> tuple[int, ...]:
    """The `POOL_WIDTH` cells of a packed class."""
    pool = store.pool(cls)
    return address(pool.table), address(pool.data), of_places(store)


def arrays_of(store: Tables, cls: type) -> tuple[Any, Any, Any, Any]:
    """For a loop that may run as Python: the ids, and the arrays behind `of_pool`."""
    pool, places = store.pool(cls), store.places
    return store.ids, pool.table, pool.data, None if places is None else places.place_of


def of_places(store: Tables) -> int:
    """The address of each slot's place, as an int32; 0 if that is the slot itself."""
    return 0 if store.places is None else address(store.places.place_of)


def of_coming_ids(store: Tables) -> tuple[int, int, int]:
    """The free list's address and length, and the first unused slot. They hold until any change."""
    return *store.free.buffer_info(), store.size


def of_mask(store: Tables, selector: Selection) -> int:
    """The address of a bit for each slot, set where the entity matches."""
    return address(store.bits(selector).mask)


def of_placed_mask(store: Tables, selector: Selection) -> int:
    """The same with a bit for each place."""
    return address(store.placed_bits(selector).mask)


def of_ids(store: Tables) -> int:
    """The address of each slot's id."""
    return address(store.ids)


def slot_count(store: Tables) -> int:
    return len(store.ids)


class Rows:
    """The rows that a system runs over, and the cells that say where they are.

    The loop walks the bits of MASK, in the words that WORDS lists. A bit's number is a *spot*, and
    the int32 arrays SLOTS and PLACES give its slot and its place; where one is 0, that is the spot.
    """

    def __init__(self, store: Tables, selector: Selection, *, any_order: bool) -> None:
        self._store, places = store, store.places
        self.reordered = any_order and places is not None
        """Whether their order is one that must leave no trace."""
        self.bits: Bits = store.placed_bits(selector) if any_order else store.bits(selector)
        self.words, self.mask = self.bits.words(), self.bits.mask
        self._any_order = any_order
        self._slots = places.slot_of if places and any_order else None
        self._places = places.place_of if places and not any_order else None
        self.note_below = sys.maxsize if store.size >= store.LARGE else 0
        """The count of rows below which a run is worth noting."""
        if self.note_below and any_order and places is None:
            self.note_below = len(self.words) * WORD * 7 // 8

    def cells(self) -> list[int]:
        arrays = self.words, self.mask, self._store.ids, self._slots, self._places
        last = 0 if self._places is None else len(self._places) - 1
        return [*(0 if each is None else address(each) for each in arrays), last, 0]

    def note_run(self, rows: int) -> int:
        """Tell the store of a run, so that it can choose a layout. Return how many to leave out."""
        store, span = self._store, len(self.words) * WORD
        if self.reordered:
            store.ledger.in_any_order(rows, store.size, span)
        elif self._any_order:
            store.ledger.in_any_order(rows, span, 0)
        else:
            store.ledger.in_slot_order(rows, span)
        store.unreviewed = True
        return PERIOD - 1 if self.reordered else 0

    def put_back(self, cls: type, turns: Int64s, saved: NDArray[Any]) -> None:
        """Restore some rows' records. A turn is 64 times the index in `words`, plus the bit."""
        spots = self.words[turns >> 6] << 6 | turns & 63
        pool = self._store.pool(cls)
        places = spots if self._places is None else self._places[spots].astype(np.int64)
        pool.put(pool.locate(places), opaque(saved).take(turns))


class OneRow(Rows):
    """What a system that runs once runs over: a row with the id 0, and no components."""

    def __init__(self) -> None:
        self.reordered, self.note_below = False, 0
        self.words, self.mask = np.zeros(1, np.int64), np.ones(1, np.uint64)

    def cells(self) -> list[int]:
        zero = address(self.words)
        return [zero, address(self.mask), zero, 0, 0, 0, 0]


class ListedRows(Rows):
    """Rows in an order that is given for each run. Write it in `slots`, and then call `ready`."""

    def __init__(self, store: Tables, room: int) -> None:
        self._store, self.room = store, room + -room % WORD + WORD
        self.reordered, self.note_below = False, 0
        self.slots = np.zeros(self.room, np.int32)
        self._slots, self.address = self.slots, address(self.slots)
        self._places = self._own_places = np.zeros(self.room, np.int32)
        self.words = np.arange(self.room // WORD)
        self.mask = np.full(self.room // WORD, _ALL, np.uint64)
        self._masks, self._last = self.mask.data, 0

    def cells(self) -> list[int]:
        self._places = self.slots if self._store.places is None else self._own_places
        return super().cells()

    def ready(self, count: int) -> int:
        """Return how many words the first `count` of `slots` take."""
        if (places := self._store.places) is not None:
            places.place_of.take(self.slots[:count], out=self._own_places[:count], mode="clip")
        self._masks[self._last] = _ALL
        self._last = count >> 6
        self._masks[self._last] = (1 << (count & 63)) - 1
        return self._last + 1


_ALL = (1 << 64) - 1
