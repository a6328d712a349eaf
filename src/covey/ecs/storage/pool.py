"""The memory of one packed class in one world."""

from __future__ import annotations

import struct
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.layout import Source
from covey.ecs.components.packed import Columns, Layout
from covey.ecs.storage.handles import Handles
from covey.ecs.storage.ids import Ids
from covey.ecs.storage.slots import (
    WORD,
    Int64s,
    Move,
    Slots,
    Words,
    as_array,
    as_index,
    cells,
    grown,
    roomier,
    span,
)
from covey.host.interrupts import uninterrupted

Records = tuple[Any, ...] | NDArray[Any] | Columns
"""One record for all the places, or a record for each: as a structured array or as columns."""
Where = slice | Int64s | list[slice | Int64s]
"""What selects some records from a pool's `data`: one run, any rows, or several of those."""

_NO_BLOCKS: Int64s = np.zeros(0, np.int64)
_SLIGHT_WASTE = 1 << 14


class Blocks:
    """Records in blocks of 64, behind a table with an entry for each word of 64 places.

    The record at a place is `data[table[place >> 6] * 64 + (place & 63)]`. Block 0 belongs to
    nobody, so a zero in the table is safe to follow. A record keeps its index when `data` grows.
    Which are in use is for the shapes to say: the rest hold leftovers. A tag takes no blocks.
    """

    __slots__ = ("blocks", "data", "spare", "table")

    def __init__(self, dtype: np.dtype[Any], places: int) -> None:
        self.blocks = 1
        self.spare = _NO_BLOCKS
        """Those below `blocks` that no word has, in order."""
        self.table: NDArray[np.int32] = np.zeros(-(-places // WORD), np.int32)
        self.data: NDArray[Any] = np.zeros(WORD, dtype)

    def reserve(self, places: Slots) -> None:
        """Give these places their blocks."""
        if isinstance(places, range):
            self.reserve_words(
                np.arange(places.start >> 6, -(-places.stop // WORD) if places else 0)
            )
        elif self.data.itemsize and not self.table.take(words := places >> 6).all():
            wanted = np.zeros(len(self.table), bool)
            wanted[words] = True
            self.reserve_words(wanted.nonzero()[0])

    def reserve_words(self, words: Int64s) -> None:
        """Give distinct words their blocks: the lowest that are spare, in the same order."""
        if self.data.itemsize and len(bare := words[self.table[words] == 0]):
            self._make_spare(len(bare))
            blocks, self.spare = self.spare[: len(bare)], self.spare[len(bare) :]
            self.table[bare] = blocks

    def release_words(self, words: Int64s) -> None:
        """Take back the blocks of words in which nothing lies."""
        spare = self._spare_with(self.table[words])
        self.table[words] = 0
        self.spare = spare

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

    def locate_bits(self, words: Int64s, masks: Words) -> Where:
        """Do the same for the bits that are set in these words, with no index for long runs."""
        if not len(words) or not self.data.itemsize:
            return slice(0, int(np.bitwise_count(masks).sum()))
        blocks = self.table[words].astype(np.int64)
        joined = (blocks[1:] - blocks[:-1] == 1) & (masks[:-1] >> 63 & masks[1:] == 1)
        cuts = [0, *((~joined).nonzero()[0] + 1).tolist(), len(words)]
        if len(cuts) > 8 + len(words) // 32:
            return self.locate(span(words, masks))
        pieces = [as_index(span(blocks[a:b], masks[a:b])) for a, b in pairwise(cuts)]
        return pieces if len(pieces) > 1 else pieces[0]

    def get(self, where: Where) -> NDArray[Any]:
        """Return the records that `locate` found: a view of a slice, otherwise a copy."""
        if isinstance(where, list):
            return np.concatenate([opaque(self.get(each)) for each in where]).view(self.data.dtype)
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
        made.blocks, made.spare, made.table = self.blocks, self.spare, self.table.copy()
        made.data = opaque(self.data[: self.blocks * WORD]).copy().view(self.data.dtype)
        return made

    def _make_spare(self, count: int) -> None:
        first, stop = self.blocks, self.blocks + count - len(self.spare)
        if stop > first:
            if stop > (held := len(self.data) // WORD):
                larger = max(stop, roomier(held, self.data.nbytes))
                uninterrupted(self._move, grown(self.data, larger * WORD))
            self.blocks, self.spare = stop, np.concatenate([self.spare, np.arange(first, stop)])

    def _spare_with(self, blocks: NDArray[np.int32]) -> Int64s:
        return np.sort(np.concatenate([self.spare, blocks[blocks != 0]]), kind="stable")

    def _move(self, data: NDArray[Any]) -> None:
        self.data = data


def opaque(records: NDArray[Any]) -> NDArray[Any]:
    """View records as bytes: NumPy copies a structured array field by field, far more slowly."""
    # Not `np.dtype((np.void, size))`, in which NumPy runs Python code and drops its Ctrl-C.
    return records.view(f"V{records.itemsize}")


class Pool(Blocks):
    """A world's own blocks of one class, with their handles."""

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
        super().__init__(layout.dtype, len(store.slot_of))
        self._store = store
        self.layout = layout
        self.table_at = cells(self.table)
        self.handles = Handles(store, layout, self.row)
        self._form = struct_of(layout)
        self.write_value, self.read_value = functions_for(layout)
        self._aim(self.data)

    def cover(self, extent: int) -> None:
        """Extend the table over this many places."""
        table = grown(self.table, extent // WORD)
        if table is not self.table:
            self._store.moves += 1
            self.table, self.table_at = table, cells(table)

    def row(self, slot: int) -> int:
        """Return the index in `data` of a slot's record."""
        place = self._store.place_at[slot]
        row: int = self.table_at[place >> 6] << 6 | place & 63
        return row

    def room_at(self, place: int) -> int:
        """Return the index in `data` of the record at a place, giving it a block if need be."""
        if not self.table_at[place >> 6] and self.layout.fields:
            self.reserve_words(np.array([place >> 6]))
        row: int = self.table_at[place >> 6] << 6 | place & 63
        return row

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
        return self.read_value(self, self._store.place_at[slot])

    def prepare_move(self, move: Move, which: Int64s) -> Callable[[], None]:
        """Allocate for a move in which these entities have this class; return what makes it."""
        old, landing = move.old.take(which), move.landing.take(which)
        records, freed = self.get(self.locate(old)), self.table.take(move.emptied)
        blocks, word = self.table.take(move.words).astype(np.int64), landing >> 6
        blocks[move.refilled] = 0
        bare = (np.bincount(word, minlength=len(blocks)) * (blocks == 0)).nonzero()[0]
        self._make_spare(len(bare) - int(np.count_nonzero(freed)))
        spare = self._spare_with(freed)
        blocks[bare] = spare[: len(bare)]
        rows = blocks.take(word) << 6 | landing & 63

        def commit() -> None:
            self.table[move.emptied], self.table[move.words] = 0, blocks
            self.spare = spare[len(bare) :]
            opaque(self.data).put(rows, opaque(records))

        return commit

    def repack(self) -> None:
        """Give memory back if most of it is spare. Costs a copy of the blocks that are in use."""
        size, used = WORD * self.data.itemsize, self.blocks - len(self.spare)
        if self.data.nbytes > 2 * used * size + _SLIGHT_WASTE:
            words = self.table.nonzero()[0]
            data = grown(self.data[:0], (1 + len(words)) * WORD)
            blocks = self.data.view(f"V{size}")
            blocks.take(self.table[words], out=data.view(f"V{size}")[1:], mode="clip")

            def commit() -> None:
                self.table[words] = np.arange(1, 1 + len(words))
                self.blocks, self.spare = 1 + len(words), _NO_BLOCKS
                self._move(data)
                self.handles.reaim(self.handles.by_id)

            uninterrupted(commit)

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
            self.blocks, self.spare = other.blocks, other.spare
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
        self.cover(len(self._store.slot_of))
        blocks, start = 1 + np.arange(len(words)), WORD + places.start % WORD

        def commit() -> None:
            self.table[:] = 0
            self.table[words] = blocks
            self.put(slice(start, start + len(places)), records)
            self.blocks, self.spare = 1 + len(words), _NO_BLOCKS
            self._move(self.data)

        return commit

    def _move(self, data: NDArray[Any]) -> None:
        self._aim(data)
        self._store.moves += 1

    def _aim(self, data: NDArray[Any]) -> None:
        self.bytes: Any = cells(data.view(np.uint8)) if self._form else None
        self.data = data
        self.handles.follow(data)


Writer = Callable[[Any, int, Any], None]
"""Takes a pool, a place, and a value or a handle."""
Reader = Callable[[Any, int], Any]
"""Takes a pool and a place, and returns a free-standing value."""

_STRUCT_CODES = frozenset("?bBhHiIlLqQefd")


def struct_of(layout: Layout) -> struct.Struct | None:
    """Return the form of a record, if it has fields and each is one number."""
    codes = "".join(field.dtype.char for field in layout.fields)
    return struct.Struct(codes) if codes and _STRUCT_CODES.issuperset(codes) else None


def functions_for(layout: Layout) -> tuple[Writer, Reader]:
    functions: tuple[Writer, Reader] = layout.transfers or _written_for(layout)
    layout.transfers = functions
    return functions


def _written_for(layout: Layout) -> tuple[Writer, Reader]:
    form, source = struct_of(layout), Source()
    if form is None:
        return (
            lambda pool, place, value: pool.write_at(place, layout.record(value)),
            lambda pool, place: layout.value(pool.record_at(place)),
        )
    size = layout.dtype.itemsize
    fields = "".join(f"value.{field.name}, " for field in layout.fields)
    writing = [
        "if block := pool.table_at[place >> 6]:",
        f"    at = (block << 6 | place & 63) * {size}",
        f"    {source.name(form.pack_into)}(pool.bytes, at, {fields})",
        "else:",
        f"    pool.write_at(place, ({fields}))",
    ]
    reading = [
        f"at = (pool.table_at[place >> 6] << 6 | place & 63) * {size}",
        f"record = {source.name(form.unpack_from)}(pool.bytes, at)",
        f"value = {source.name(object.__new__)}({source.name(layout.cls)})",
        *source.filling(layout.cls, layout.fields, in_place=False),
        "return value",
    ]
    return (
        source.function("write", "pool, place, value", writing),
        source.function("read", "pool, place", reading),
    )
