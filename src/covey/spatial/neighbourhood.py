"""What a `Near` searches: a copy of the matching entities' components, in the index's order.

`Neighbourhood` makes it with NumPy. `Capture` makes it in one call of machine code, since for ten
rows NumPy's calls are the cost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import Layout
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Maybe, Selector, required_form
from covey.ecs.storage.addresses import Records, aim_at_entities, records_of
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.pool import opaque
from covey.ecs.storage.slots import SLOT_MASK, as_array
from covey.host.structs import (
    NUMBER_FORMATS,
    Bytes,
    Int32s,
    Ints,
    Struct,
    Structs,
    copy,
    lowest,
    number_in,
)
from covey.spatial import scanning
from covey.spatial.grids import Tables
from covey.spatial.index import Index
from covey.spatial.kd_tree import STRAY
from covey.spatial.metric import loop
from covey.spatial.scanning import SPLIT, arrange
from covey.spatial.space import Geometry
from covey.toolchain.loops import Loop

READ_ONLY = (
    "a Near gives neighbours as they were when the system began. "
    "Write to the system's own row, or use Commands or a LiveNear."
)

_POINT = np.dtype([("x", np.float64), ("y", np.float64)], align=True)
_PART = 30_000
"""Records that are worth handing to another thread to copy."""

Share = Callable[[Callable[[int], None], int], None]
"""Calls a function with each number below a count, on any threads, and waits for them all."""


class Neighbourhood:
    """The entities with these packed classes, the first of which has `x` and `y`."""

    def __init__(self, store: Store, selector: Selector, geometry: Geometry) -> None:
        self._store = store
        self.classes: tuple[Any, ...] = tuple(map(required_form, selector.terms))
        self.selector = selector
        self._buffers: dict[int, NDArray[Any]] = {}
        self.index = Index(geometry)
        self.records: list[NDArray[Any]] = []
        """For each class, the record at each of the index's places. See `holders`."""

    def capture(self, share: Share | None = None) -> None:
        """Copy and index what matches now, into the memory of the last capture.

        `share` spreads the copying over threads. The capture is good only until an entity is
        spawned or despawned, which saves copying the ids.
        """
        self._gather(lambda array: array)
        self.arrange(share)

    def hold(self) -> None:
        """Copy what matches now, for good. The index can `scan` it; to search more, `arrange`."""
        self._gather(_own_copy)
        self.index.hold(self._points, self._ids)

    def _gather(self, keep: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        store, geometry = self._store, self.index.geometry
        self.places = places = store.bits(self.selector).span()
        self._ids = keep(store.ids_at(places))
        self._sources = [keep(store.records_at(cls, places)) for cls in self.classes]
        first = self._sources[0]
        self._is_point = first.dtype == _POINT and geometry.flat
        if self._is_point:
            self._points = first.view(np.float64).reshape(-1, 2)
        else:
            self._points = np.stack([first[name] for name in geometry.axes], 1, dtype=np.float64)

    def arrange(self, share: Share | None = None) -> None:
        """Index what it holds, and put `records` in that order."""
        index, sources, is_point = self.index, self._sources, self._is_point
        copies = [(index.sort(self._points, self._ids), index.points)]
        del self._points, self._sources  # They may be views of a pool that is later replaced.
        # A search has just read the index's points, so a loop finds those very bytes in the cache.
        self.records = [index.points.reshape(-1).view(_POINT)] if is_point else []
        for number, source in list(enumerate(sources))[is_point:]:
            self.records.append(self._buffer(number, source.dtype))
            if source.itemsize:
                # As opaque bytes: NumPy holds the GIL while it copies a structured array.
                copies.append((opaque(source), opaque(self.records[-1])))

        order = index.order
        parts = len(order) // _PART + 1 if share else 1

        def copy(job: int) -> None:
            (source, target), part = copies[job // parts], job % parts
            span = slice(len(order) * part // parts, len(order) * (part + 1) // parts)
            # With the default mode, NumPy would go through a temporary copy.
            source.take(order[span], axis=0, out=target[span], mode="clip")

        if share and parts > 1:
            share(copy, len(copies) * parts)
        else:
            for job in range(len(copies)):
                copy(job)

    def holders(self) -> list[NDArray[np.bool_] | None]:
        """For each optional class, which of the given points have it. Others' records are junk."""
        return [
            self._store.bits(Selector((term.cls,))).holds(as_array(self.places))
            if isinstance(term, Maybe)
            else None
            for term in self.selector.terms
        ]

    def _buffer(self, number: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        count, buffer = self.index.count, self._buffers.get(number)
        if buffer is None or not len(buffer) // 4 <= count <= len(buffer):
            buffer = self._buffers[number] = np.empty(count + count // 4, dtype)
        return buffer[:count]


def _own_copy(array: NDArray[Any]) -> NDArray[Any]:
    return opaque(array).copy().view(array.dtype) if array.itemsize else array


_DTYPES = list(map(np.dtype, NUMBER_FORMATS))


class _Axis(Struct):
    """Where a position keeps one coordinate."""

    offset: int
    format: int

    def read(self, position: Bytes) -> float:
        return number_in(position[self.offset :], self.format)


class _Copied(Struct):
    records: Records
    copies: Bytes


class Capture(Struct):
    """What is captured, and where to. It holds until `store.moves` changes."""

    tables: Tables
    matches: Bits
    ids: Ints
    slot_of: Int32s
    place_of: Int32s
    positions: Records
    axes: Structs[_Axis]
    deep: int
    classes: Structs[_Copied]
    least: int
    """There is room for counts from this, up to but not including `most`."""
    most: int

    def __init__(self, tables: Tables, position: Layout, geometry: Geometry) -> None:
        fields: Any = position.dtype.fields
        axes = [(fields[name][1], _DTYPES.index(fields[name][0])) for name in geometry.axes]
        super().__init__(
            tables=tables,
            axes=Structs(_Axis(offset=offset, format=format) for offset, format in axes),
            deep=geometry.deep,
        )

    def point(
        self, store: Store, matches: Bits, classes: Sequence[type], copies: Sequence[NDArray[Any]]
    ) -> None:
        copied = Structs(_Copied(records=records_of(store, cls)) for cls in classes)
        for each, array in zip(copied, copies, strict=True):
            each.aim(copies=array)
        aim_at_entities(self, store)
        self.update(matches=matches, positions=copied[0].records, classes=copied)


def loop_for(position: Layout, geometry: Geometry, scans: bool) -> Loop | None:
    """It takes a `Capture`, and returns 0 if that has no room or a point is a stray.

    With `scans`, the rest is left to `scanning`. None if machine code cannot read such a position.
    """
    if any(position.dtype[name] not in _DTYPES for name in geometry.axes):
        return None
    return loop(hold if scans else capture_flat if geometry.flat else capture)


def hold(job: Capture) -> int:
    if not _list_points(job):
        return 0
    scanning.hold(job.tables, job.matches.count)
    return int(job.tables.tally[STRAY] == 0)


def capture_flat(job: Capture) -> int:
    return _copy_in_order(job) if _list_points(job) else 0


def capture(job: Capture) -> int:
    if not _list_points(job):
        return 0
    SPLIT(job.tables, job.matches.count)
    return _copy_in_order(job)


def _list_points(job: Capture) -> bool:
    """Give the index the id and the position of each entity that matches, if it has room."""
    count = job.matches.count
    if not job.least <= count < job.most:
        return False
    # Read once: for all that LLVM knows, each store in the loop could change the structs.
    given, ids, depths = job.tables.given, job.tables.ids, job.tables.given_depths
    own_ids, slot_of, size, deep = job.ids, job.slot_of, job.positions.size, job.deep
    x_at, x_format = job.axes[0].offset, job.axes[0].format
    y_at, y_format = job.axes[1].offset, job.axes[1].format
    number = word = 0
    while number < count:
        bits = job.matches.mask_at[word]
        block = job.positions.at(word << 6)
        while bits:
            row = lowest(bits)
            bits &= bits - 1
            position = block[row * size :]
            ids[number] = own_ids[slot_of[word << 6 | row]]
            given[2 * number] = number_in(position[x_at:], x_format)
            given[2 * number + 1] = number_in(position[y_at:], y_format)
            if deep:
                depths[number] = job.axes[2].read(position)
            number += 1
        word += 1
    return True


def _copy_in_order(job: Capture) -> int:
    tables = job.tables
    kept = arrange(tables, job.matches.count)
    for copied in job.classes:
        size = copied.records.size
        for at in range(kept if size else 0):
            place = job.place_of[tables.ids[tables.order[at]] & SLOT_MASK]
            copy(copied.copies[at * size :], copied.records.at(place), size)
    return int(tables.tally[STRAY] == 0)
