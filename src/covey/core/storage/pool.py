"""The memory of one packed class in one world."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Columns, Layout
from covey.core.interrupts import surely
from covey.core.storage import single_records
from covey.core.storage.handles import Handles
from covey.core.storage.ids import Ids
from covey.core.storage.slots import WORD, Int64s, Slots, as_array, cells, grown, roomier

Records = tuple[Any, ...] | NDArray[Any] | Columns
"""One record for all the places, or a record for each: as a structured array or as columns."""


class Blocks:
    """Records in blocks of 64, behind a table with an entry for each word of 64 places.

    The record at a place is `data[table[place >> 6] * 64 + (place & 63)]`. Block 0 belongs to
    nobody, so a zero in the table is safe to follow. A record keeps its index when `data` grows.
    Which are in use is for the shapes to say: the rest hold leftovers. A tag takes no blocks.
    """

    __slots__ = ("blocks", "data", "table")

    def __init__(self, dtype: np.dtype[Any], places: int) -> None:
        self.blocks = 1
        self.table: NDArray[np.int32] = np.zeros(-(-places // WORD), np.int32)
        self.data: NDArray[Any] = np.zeros(WORD, dtype)

    def reserve(self, *groups: Slots) -> None:
        """Give these places their blocks: consecutive ones, in the order of the places."""
        if not self.data.itemsize:
            return
        lacking = []
        for places in groups:
            if isinstance(places, range):
                words = np.arange(places.start >> 6, -(-places.stop // WORD) if places else 0)
            else:
                words = places >> 6
            lacking.append(words[self.table[words] == 0])
        if any(map(len, lacking)):
            bare = np.sort(np.concatenate(lacking), kind="stable")  # Quick if nearly in order.
            bare = np.concatenate([bare[:1], bare[1:][bare[1:] != bare[:-1]]])
            self.table[bare] = self._take_blocks(len(bare)) + np.arange(len(bare))

    def locate(self, places: Slots) -> Int64s | slice:
        """Return what selects these places' records from `data`: a slice if they lie together."""
        if not len(places) or not self.data.itemsize:
            return slice(0, len(places))
        if isinstance(places, range):
            blocks = self.table[places.start >> 6 : (places[-1] >> 6) + 1]
            if (blocks[1:] - blocks[:-1] == 1).all():
                start = int(blocks[0]) << 6 | places.start & 63
                return slice(start, start + len(places))
        places = as_array(places)
        rows: Int64s = self.table.take(places >> 6).astype(np.int64) << 6 | places & 63
        return rows

    def flat(self) -> NDArray[Any] | None:
        """Return `data` indexed by place, if the blocks lie in the order of the words from 0."""
        count = self.blocks - 1
        in_order = count and np.array_equal(self.table[:count], np.arange(1, self.blocks))
        return self.data[WORD:] if in_order else None

    def get(self, where: Int64s | slice) -> NDArray[Any]:
        """Return the records that `locate` found: a view of a slice, otherwise a copy."""
        if not isinstance(where, slice):
            return self.data.take(where)
        return self.data[where] if self.data.itemsize else np.zeros(where.stop, self.data.dtype)

    def put(self, where: Int64s | slice, records: Records) -> None:
        """Replace the records that `locate` found."""
        if isinstance(records, Columns):
            for name, column in records.arrays.items():
                self.data[name][where] = column
        elif self.data.itemsize:
            if isinstance(records, tuple):
                record, records = records, np.zeros(1, self.data.dtype)
                records[0] = record
            opaque(self.data)[where] = opaque(records)

    def scatter(self, places: Slots, records: Records) -> None:
        """Write records at these places, reserving blocks as needed."""
        self.reserve(places)
        self.put(self.locate(places), records)

    def copy(self) -> Blocks:
        made = object.__new__(Blocks)
        made.blocks, made.table = self.blocks, self.table.copy()
        made.data = opaque(self.data[: self.blocks * WORD]).copy().view(self.data.dtype)
        return made

    def _take_blocks(self, count: int) -> int:
        first = self.blocks
        held = len(self.data) // WORD
        if first + count > held:
            larger = max(first + count, roomier(held, self.data.nbytes))
            surely(self._move, grown(self.data, larger * WORD))
        self.blocks += count
        return first

    def _move(self, data: NDArray[Any]) -> None:
        self.data = data


def opaque(records: NDArray[Any]) -> NDArray[Any]:
    """View records as bytes: NumPy copies a structured array field by field, far more slowly."""
    return records.view(np.dtype((np.void, records.itemsize)))


class Pool(Blocks):
    """A world's own blocks of one class, with their handles. These methods take slots."""

    __slots__ = (
        "_form",
        "_store",
        "bytes",
        "handles",
        "layout",
        "read_value",
        "table_at",
        "write_value",
    )

    def __init__(self, store: Ids, layout: Layout) -> None:
        super().__init__(layout.dtype, store.extent())
        self._store = store
        self.layout = layout
        self.table_at = cells(self.table)
        self.handles = Handles(store, layout, self.row)
        self._form = single_records.struct_of(layout)
        self.write_value, self.read_value = single_records.functions_for(layout)
        self._aim(self.data)

    def cover(self, extent: int) -> None:
        """Extend the table over this many places."""
        table = grown(self.table, extent // WORD)
        if table is not self.table:
            self._store.moves += 1
            self.table, self.table_at = table, cells(table)

    def row(self, slot: int) -> int:
        """Return the index in `data` of a slot's record."""
        places = self._store.places
        place = slot if places is None else places.place_at[slot]
        row: int = self.table_at[place >> 6] << 6 | place & 63
        return row

    def room_at(self, place: int) -> int:
        """Return the index in `data` of the record at a place, giving it a block if need be."""
        if not self.table_at[place >> 6] and self.layout.fields:
            self.table_at[place >> 6] = self._take_blocks(1)
        row: int = self.table_at[place >> 6] << 6 | place & 63
        return row

    def write(self, slot: int, record: tuple[Any, ...]) -> None:
        self.write_at(self._store.place_of(slot), record)

    def write_at(self, place: int, record: tuple[Any, ...]) -> None:
        if record:
            block = self.table_at[place >> 6]
            row = block << 6 | place & 63 if block else self.room_at(place)
            if self._form is None:
                self.data[row] = record
            else:
                self._form.pack_into(self.bytes, row * self.data.itemsize, *record)

    def record_at(self, place: int) -> tuple[Any, ...]:
        row = self.table_at[place >> 6] << 6 | place & 63
        return self.data.item(row) if self.layout.fields else ()

    def value(self, slot: int) -> Any:
        """Return a free-standing copy of a slot's record."""
        return self.read_value(self, self._store.place_of(slot))

    def prepare(self, other: Blocks | None, extent: int, *, copy: bool) -> Callable[[], None]:
        """Allocate for other contents, or none; return what puts them in, and allocates nothing.

        Without `copy`, the other's memory becomes the pool's. The handles are the caller's to mend.
        """
        if other is None and self.blocks == 1:
            self.cover(extent)
            return lambda: None
        other = other or Blocks(self.data.dtype, 0)
        self.cover(max(extent, len(other.table) * WORD))
        source = data = other.data
        if copy:
            fits = len(source) <= len(self.data)
            data = self.data if fits else grown(source[:0], len(source))

        unmoved = data is self.data and self.table.tobytes() == other.table.tobytes()

        def commit() -> None:
            self.table[: len(other.table)] = other.table
            self.table[len(other.table) :] = 0
            if copy and source.nbytes:
                data.view(np.uint8)[: source.nbytes] = source.view(np.uint8)
            self.blocks = other.blocks
            if not unmoved:
                self._move(data)

        return commit

    def prepare_run(self, places: range, records: NDArray[Any]) -> Callable[[], None] | None:
        """Do the same for the records of these places alone, if they suit the memory in hand.

        Writing to fresh memory takes twice as long.
        """
        words = np.arange(places.start >> 6, -(-places.stop // WORD))
        needed = (1 + len(words)) * WORD
        if not (records.nbytes and needed <= len(self.data) <= 2 * needed):
            return None
        self.cover(self._store.extent())
        blocks, start = 1 + np.arange(len(words)), WORD + places.start % WORD

        def commit() -> None:
            self.table[:] = 0
            self.table[words] = blocks
            self.put(slice(start, start + len(places)), records)
            self.blocks = 1 + len(words)
            self._move(self.data)

        return commit

    def _move(self, data: NDArray[Any]) -> None:
        if len(data) > len(self.data) and self._store.size >= self._store.LARGE:
            self._store.unreviewed = self._store.swollen = True
        self._aim(data)
        self._store.moves += 1

    def _aim(self, data: NDArray[Any]) -> None:
        self.bytes: Any = cells(data.view(np.uint8)) if self._form else None
        self.data = data
        self.handles.follow(data)
