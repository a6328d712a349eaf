"""The memory of one packed class in one world."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Columns, Layout
from covey.core.storage.handles import Handles
from covey.core.storage.slots import WORD, Int64s, Slots, as_array, cells, grown

if TYPE_CHECKING:
    from covey.core.entities.store import Store

Records = tuple[Any, ...] | NDArray[Any] | Columns
"""One record for all the slots, or a record for each: as a structured array or as columns."""


class Pool:
    """Records in blocks of 64, behind a table with an entry for each word of 64 slots.

    The record of a slot is `data[table[slot >> 6] * 64 + (slot & 63)]`. Block 0 belongs to nobody,
    so a zero in the table is safe to follow. A record keeps its index when `data` grows. Which
    records are in use is for the shapes to say: the rest hold leftovers. A tag takes no blocks.
    """

    __slots__ = ("_store", "_table_at", "blocks", "data", "handles", "layout", "table")

    def __init__(self, store: Store, layout: Layout) -> None:
        self._store = store
        self.layout = layout
        self.blocks = 1
        self.table: NDArray[np.int32] = np.zeros(len(store.ids) // WORD, np.int32)
        self._table_at = cells(self.table)
        self.data: NDArray[Any] = np.zeros(WORD, layout.dtype)
        self.handles = Handles(store, self)

    def cover(self, capacity: int) -> None:
        """Extend the table over `capacity` slots."""
        self.table = grown(self.table, capacity // WORD)
        self._table_at = cells(self.table)

    def row(self, slot: int) -> int:
        """Return the index in `data` of a slot's record."""
        row: int = self._table_at[slot >> 6] << 6 | slot & 63
        return row

    def write(self, slot: int, record: tuple[Any, ...]) -> None:
        if record:
            block = self._table_at[slot >> 6]
            if not block:
                block = self._table_at[slot >> 6] = self._take_blocks(1)
            self.data[block << 6 | slot & 63] = record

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

    def adopt(self, table: NDArray[np.int32], blocks: NDArray[Any]) -> None:
        """Replace the contents with a copy of another `table` and of its `data` in use."""
        self.handles.release_all()
        self.table[: len(table)] = table
        self.table[len(table) :] = 0
        self.blocks = len(blocks) // WORD
        if len(blocks) > len(self.data):
            self._move(grown(self.data[:0], len(blocks)))
        if self.layout.fields:
            self.data.view(np.uint8)[: blocks.nbytes] = blocks.view(np.uint8)

    def clear(self) -> None:
        """Forget every record, keeping the memory."""
        self.adopt(self.table[:0], self.data[:WORD])

    def _take_blocks(self, count: int) -> int:
        first = self.blocks
        held = len(self.data) // WORD
        if first + count > held:
            self._move(grown(self.data, max(first + count, held + held // 2 + 1) * WORD))
        self.blocks += count
        return first

    def _move(self, data: NDArray[Any]) -> None:
        self.data = data
        self.handles.follow(data)
        self._store.moves += 1
