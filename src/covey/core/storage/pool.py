"""The memory of one packed class in one world."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Columns, Layout
from covey.core.interrupts import surely
from covey.core.storage.handles import Handles
from covey.core.storage.ids import Ids
from covey.core.storage.slots import WORD, Int64s, Slots, as_array, cells, grown

Records = tuple[Any, ...] | NDArray[Any] | Columns
"""One record for all the slots, or a record for each: as a structured array or as columns."""


class Blocks(NamedTuple):
    """A pool's records as the pool itself keeps them."""

    table: NDArray[np.int32]
    data: NDArray[Any]


class BySlot(NamedTuple):
    """A pool's records, one for each of some slots."""

    slots: Slots
    data: NDArray[Any]


class Pool:
    """Records in blocks of 64, behind a table with an entry for each word of 64 slots.

    The record of a slot is `data[table[slot >> 6] * 64 + (slot & 63)]`. Block 0 belongs to nobody,
    so a zero in the table is safe to follow. A record keeps its index when `data` grows. Which
    records are in use is for the shapes to say: the rest hold leftovers. A tag takes no blocks.
    """

    __slots__ = ("_store", "_table_at", "blocks", "data", "handles", "layout", "table")

    def __init__(self, store: Ids, layout: Layout) -> None:
        self._store = store
        self.layout = layout
        self.blocks = 1
        self.table: NDArray[np.int32] = np.zeros(len(store.ids) // WORD, np.int32)
        self._table_at = cells(self.table)
        self.data: NDArray[Any] = np.zeros(WORD, layout.dtype)
        self.handles = Handles(store, layout, self.row)
        self.handles.follow(self.data)

    def cover(self, capacity: int) -> None:
        """Extend the table over `capacity` slots."""
        table = grown(self.table, capacity // WORD)
        self.table, self._table_at = table, cells(table)

    def row(self, slot: int) -> int:
        """Return the index in `data` of a slot's record."""
        row: int = self._table_at[slot >> 6] << 6 | slot & 63
        return row

    def reserve_one(self, slot: int) -> None:
        if not self._table_at[slot >> 6] and self.layout.fields:
            self._table_at[slot >> 6] = self._take_blocks(1)

    def write(self, slot: int, record: tuple[Any, ...]) -> None:
        """Replace the record of a slot that was reserved."""
        if record:
            self.data[self._table_at[slot >> 6] << 6 | slot & 63] = record

    def value(self, slot: int) -> Any:
        """Return a free-standing copy of a slot's record."""
        return self.layout.value(self.data.item(self.row(slot)) if self.layout.fields else ())

    def reserve(self, slots: Slots) -> None:
        """Give these slots their blocks: consecutive ones, in slot order."""
        if not self.layout.fields or not len(slots):
            return
        if isinstance(slots, range):
            words = np.arange(slots.start >> 6, (slots[-1] >> 6) + 1)
            bare = words[self.table[words] == 0]
        else:
            words = slots >> 6
            bare = np.unique(words[self.table[words] == 0])
        if len(bare):
            self.table[bare] = self._take_blocks(len(bare)) + np.arange(len(bare))

    def locate(self, slots: Slots) -> Int64s | slice:
        """Return what selects these slots' records from `data`: a slice if they lie together."""
        if not len(slots) or not self.layout.fields:
            return slice(0, len(slots))
        if isinstance(slots, range):
            blocks = self.table[slots.start >> 6 : (slots[-1] >> 6) + 1]
            if (blocks[1:] - blocks[:-1] == 1).all():
                start = self.row(slots.start)
                return slice(start, start + len(slots))
        slots = as_array(slots)
        rows: Int64s = self.table.take(slots >> 6).astype(np.int64) << 6 | slots & 63
        return rows

    def gather(self, slots: Slots) -> NDArray[Any]:
        """Return these slots' records: a view where they lie together, otherwise a copy."""
        return self.get(self.locate(slots))

    def get(self, where: Int64s | slice) -> NDArray[Any]:
        """Return the records that `locate` found."""
        if not isinstance(where, slice):
            return self.data.take(where)
        return self.data[where] if self.layout.fields else np.zeros(where.stop, self.layout.dtype)

    def scatter(self, slots: Slots, records: Records) -> None:
        """Write records into these slots, reserving blocks as needed."""
        if self.layout.fields:
            self.reserve(slots)
            self.put(self.locate(slots), records)

    def put(self, where: Int64s | slice, records: Records) -> None:
        """Replace the records that `locate` found."""
        if isinstance(records, Columns):
            for name, column in records.arrays.items():
                self.data[name][where] = column
            return
        # As opaque bytes: NumPy copies a structured array field by field, several times slower.
        opaque = np.dtype((np.void, self.layout.dtype.itemsize))
        if isinstance(records, tuple):
            record, records = records, np.zeros(1, self.layout.dtype)
            records[0] = record
        self.data.view(opaque)[where] = records.view(opaque)

    def copy_out(self) -> Blocks:
        # As bytes: NumPy copies a structured array field by field, several times slower.
        data = self.data[: self.blocks * WORD].view(np.uint8).copy().view(self.data.dtype)
        return Blocks(self.table[: -(-self._store.size // WORD)].copy(), data)

    def prepare(self, contents: Blocks | BySlot | None) -> Callable[[], None]:
        """Allocate for other contents, or none; return what puts them in, and allocates nothing."""
        source, data = self.data[:0], self.data
        if isinstance(contents, BySlot):
            other = Pool(self._store, self.layout)
            other.scatter(*contents)
            table, data, blocks = other.table, other.data, other.blocks
        elif contents is None:
            table, blocks = self.table[:0], 1
        else:
            table, source = contents
            blocks = len(source) // WORD
            data = data if len(source) <= len(data) else grown(data[:0], len(source))

        def commit() -> None:
            self.handles.release_all()
            self.table[: len(table)] = table
            self.table[len(table) :] = 0
            if source.nbytes:
                data.view(np.uint8)[: source.nbytes] = source.view(np.uint8)
            self.blocks = blocks
            self._move(data)

        return commit

    def _take_blocks(self, count: int) -> int:
        first = self.blocks
        held = len(self.data) // WORD
        if first + count > held:
            surely(self._move, grown(self.data, max(first + count, held + held // 2 + 1) * WORD))
        self.blocks += count
        return first

    def _move(self, data: NDArray[Any]) -> None:
        self.data = data
        self.handles.follow(data)
        self._store.moves += 1
