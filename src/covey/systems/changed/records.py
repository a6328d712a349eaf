"""What a system last saw of one packed class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Layout
from covey.core.entities.store import Store
from covey.core.query.selector import Selector
from covey.core.storage import addresses
from covey.core.storage.pool import opaque
from covey.core.storage.slots import SLOT_MASK, WORD, Int64s
from covey.systems.changed.scan import LEAF_WIDTH, Scan, keep, scan
from covey.toolchain.loops import Loop

_scan, _keep = Loop(scan), Loop(keep)
_PYTHON_SECONDS = 1e-6
"""For one row, roughly, in one run."""


class KeptRecords:
    """A copy of the record and the id in each slot that matched."""

    def __init__(self, store: Store, layout: Layout, rows: Selector) -> None:
        self._store, self._cls, self._rows = store, layout.cls, rows
        self._dtype = layout.dtype
        self._it = Scan()
        leaves = np.array(list(_leaves(layout.dtype, 0)), np.int64)
        self._it.put("leaves", leaves)
        self._leaf_count = leaves.size // LEAF_WIDTH
        self._moves = -1

    def differing(self) -> Int64s:
        """Return the slots whose rows are new or differ, in order, until the next call."""
        it = self._it
        if self._moves != self._store.moves:
            self._point()
        if self._bits.count > len(it.found):
            self._make_room(self._bits.count)
        count = _scan(it, len(it.words), self._dtype.itemsize, self._leaf_count, self._placed)
        return it.array("found")[:count]

    def keep(self, slots: Int64s) -> None:
        """Copy these rows, among which are all that differ, and forget those that have left."""
        if self._moves != self._store.moves:
            self._point()
        it = self._it
        if count := len(slots):
            if count > len(it.found):
                self._make_room(count)
            it.array("found")[:count] = slots
            _keep(it, count, self._dtype.itemsize, self._placed)
        it.kept_mask[: len(it.mask)] = it.mask

    def contents(self) -> tuple[Int64s, NDArray[Any]]:
        """Return the ids that are kept, in slot order, and their records."""
        bits = np.unpackbits(self._it.array("kept_mask"), bitorder="little")
        slots = np.flatnonzero(bits.view(bool))
        if not self._dtype.itemsize:
            return self._it.array("kept_ids")[slots], np.zeros(len(slots), self._dtype)
        return self._it.array("kept_ids")[slots], self._kept().take(slots).view(self._dtype)

    def fill(self, ids: Int64s, records: Any) -> None:
        """Take what `contents` gave, into a copy that is empty."""
        slots = ids & SLOT_MASK
        self._cover(int(slots.max(initial=0)) // WORD * WORD + WORD)
        if self._dtype.itemsize:
            self._kept()[slots] = opaque(records)
        self._it.array("kept_ids")[slots] = ids
        flags = np.zeros(len(self._it.kept_ids), bool)
        flags[slots] = True
        self._it.put("kept_mask", np.packbits(flags, bitorder="little"))

    def _make_room(self, rows: int) -> None:
        self._it.put("found", np.empty(2 * rows, np.int64))
        for loop in (_scan, _keep):
            loop.expect(rows * _PYTHON_SECONDS)

    def _kept(self) -> NDArray[Any]:
        """As opaque bytes: NumPy copies a structured array field by field, far more slowly."""
        return self._it.array("kept").view(np.uint8).view((np.void, self._dtype.itemsize))

    def _cover(self, slots: int) -> None:
        self._it.reserve(slots // 8, "kept_mask")
        self._it.reserve(slots // 8 * self._dtype.itemsize, "kept")
        self._it.reserve(slots, "kept_ids")

    def _point(self) -> None:
        it, store = self._it, self._store
        self._bits = bits = store.bits(self._rows)
        ids, table, data, place_of = addresses.arrays_of(store, self._cls)
        self._cover(max(len(ids), len(bits.mask) * WORD))
        self._placed = int(place_of is not None)
        it.put("words", bits.words())
        it.put("mask", bits.mask)
        it.put("ids", ids)
        it.put("table", table)
        it.put("place_of", table if place_of is None else place_of)
        for name in ("data", "data_bytes"):
            it.put(name, data.view(np.uint8) if data.nbytes else ids)
        it.put("kept_bytes", it.array("kept"))
        self._moves = store.moves


def _leaves(dtype: np.dtype[Any], offset: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield the `LEAF_WIDTH` cells of each number in a record. None lies across two units."""
    if dtype.fields is not None:
        for inner, start, *_ in dtype.fields.values():
            yield from _leaves(inner, offset + start)
    elif dtype.subdtype is not None or dtype.kind == "c":
        part = dtype.base if dtype.subdtype else np.dtype(f"f{dtype.itemsize // 2}")
        for start in range(0, dtype.itemsize, part.itemsize):
            yield from _leaves(part, offset + start)
    else:
        width = 8 * dtype.itemsize
        bits = (1 << width) - 1 if width < 64 else -1
        if dtype.kind == "f":
            infinity = int(np.array(np.inf, dtype).view(f"i{dtype.itemsize}"))
            yield offset, bits, (1 << width - 1) - 1, infinity
        else:
            yield offset, bits, 0, 0
