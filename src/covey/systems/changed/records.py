"""What a system last saw of one packed class."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import Layout
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Selector
from covey.ecs.storage import addresses
from covey.ecs.storage.pool import opaque
from covey.ecs.storage.slots import SLOT_MASK, WORD, Int64s, Move, Words, as_array, flags_of, pack
from covey.systems.changed.scan import LEAF_WIDTH, Scan, keep, scan
from covey.toolchain.loops import Loop

_scan, _keep = Loop(scan), Loop(keep)
_PYTHON_SECONDS = 1e-6
"""For one row, roughly, in one run."""


class KeptRecords:
    """A copy of the record and the id at each place that matched."""

    def __init__(self, store: Store, layout: Layout, rows: Selector) -> None:
        self._store, self._cls, self._rows = store, layout.cls, rows
        self._dtype = layout.dtype
        self._it = Scan()
        leaves = np.array(list(_leaves(layout.dtype, 0)), np.int64)
        self._it.update(leaves=leaves, in_line=_rows_by_line(layout.dtype.itemsize))
        self._leaf_count = leaves.size // LEAF_WIDTH
        self._moves = -1
        self._loaded: tuple[Int64s, Any] | None = None
        """What `fill` was given, until the places that go with it are in."""
        store.add_follower(self)

    def differing(self) -> Int64s:
        """Return the places whose rows are new or differ, in order, until the next call."""
        it = self._it
        if self._moves != self._store.moves:
            self._point()
        if self._bits.count > len(it.found):
            self._make_room(self._bits.count)
        count = _scan(it, len(it.mask), self._dtype.itemsize, self._leaf_count)
        return it.array("found")[:count]

    def keep(self, places: Int64s) -> None:
        """Copy these rows, among which are all that differ, and forget those that have left."""
        if self._moves != self._store.moves:
            self._point()
        it = self._it
        if count := len(places):
            if count > len(it.found):
                self._make_room(count)
            it.array("found")[:count] = places
            _keep(it, count, self._dtype.itemsize)
        it.kept_mask[: len(it.mask)] = it.mask
        it.kept_births[: len(it.births)] = it.births

    def contents(self) -> tuple[Int64s, NDArray[Any]]:
        """Return the ids that are kept, in slot order, and their records."""
        self._lay_out()
        store, size = self._store, self._dtype.itemsize
        places: Any = flags_of(self._it.array("kept_mask")).nonzero()[0]
        ids = self._it.array("kept_ids").take(places)
        if store.has_homes():  # A dead entity has no place.
            kept = np.zeros(len(store.place_of), bool)
            kept[ids[store.living(ids)] & SLOT_MASK] = True
            ids, places = store.ids_in(kept.nonzero()[0]), store.place_of[kept]
        records = self._kept().take(places).view(self._dtype) if size else None
        return ids, np.zeros(len(ids), self._dtype) if records is None else records

    def fill(self, ids: Int64s, records: Any) -> None:
        """Take what `contents` gave, into a copy that is empty."""
        self._loaded = ids, records

    def prepare_move(self, move: Move) -> Callable[[], None]:
        self._lay_out()
        self._cover()
        mask = self._it.array("kept_mask")
        held = move.held(mask)
        arrived, staying = move.arrivals(False if held is None else held), ~move.arrivals()
        columns = [self._it.array("kept_ids"), *([self._kept()] if self._dtype.itemsize else [])]
        moving = [(column, column.take(move.old)) for column in columns]

        def commit() -> None:
            mask[move.emptied] = 0
            mask[move.words] = mask[move.words] & staying | arrived
            for column, values in moving:
                column[move.new] = values

        return commit

    def _lay_out(self) -> None:
        if self._loaded is None:
            return
        (ids, records), store = self._loaded, self._store
        which = store.living(ids) if store.has_homes() else slice(None)
        places = as_array(store.places_of(ids[which] & SLOT_MASK))
        self._cover()
        if self._dtype.itemsize:
            self._kept()[places] = opaque(records)[which]
        self._it.array("kept_ids")[places] = ids[which]
        flags = np.zeros(len(self._it.kept_ids), bool)
        flags[places] = True
        self._it.put("kept_mask", pack(flags))
        self._loaded = None

    def _make_room(self, rows: int) -> None:
        self._it.put("found", np.empty(2 * rows, np.int64))
        for loop in (_scan, _keep):
            loop.expect(rows * _PYTHON_SECONDS)

    def _kept(self) -> NDArray[Any]:
        """As opaque bytes: NumPy copies a structured array field by field, far more slowly."""
        return self._it.array("kept").view(np.uint8).view(f"V{self._dtype.itemsize}")

    def _cover(self) -> None:
        places = len(self._store.slot_of)
        self._it.reserve(places // WORD, "kept_births", "kept_mask")
        self._it.reserve(places // 8 * self._dtype.itemsize, "kept")
        self._it.reserve(places, "kept_ids")

    def _point(self) -> None:
        it, store = self._it, self._store
        self._lay_out()
        self._bits = bits = store.bits(self._rows)
        ids, table, data, births = addresses.arrays_of(store, self._cls)
        self._cover()
        it.put("summary", bits.summary)
        it.put("mask", bits.mask)
        it.put("ids", ids)
        it.put("slot_of", store.slot_of)
        it.put("births", ids[:0] if births is None else births)
        it.put("table", table)
        for name in ("data", "data_bytes"):
            it.put(name, data.view(np.uint8) if data.nbytes else ids)
        it.put("kept_bytes", it.array("kept"))
        self._moves = store.moves


def _rows_by_line(size: int) -> Words:
    ends = ((start // size, (start + 63) // size) for start in range(0, 64 * size, 64))
    return np.array([(2 << last) - (1 << first) for first, last in ends], np.uint64)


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
