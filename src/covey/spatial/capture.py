"""`Neighbourhood.capture` as one call of machine code: for ten rows, NumPy's calls are the cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import Layout
from covey.core.entities.store import Store
from covey.core.host.structs import (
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
from covey.core.storage.addresses import Records, aim_at_entities, records_of
from covey.core.storage.bits import Bits
from covey.core.storage.slots import SLOT_MASK
from covey.spatial import build
from covey.spatial.layout import Tables
from covey.spatial.metric import loop
from covey.spatial.space import Geometry
from covey.toolchain.loops import Loop

_DTYPES = list(map(np.dtype, NUMBER_FORMATS))
_BUILD, _SPLIT = loop(build.build), loop(build.split)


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


def loop_for(position: Layout, geometry: Geometry) -> Loop | None:
    """It takes a `Capture` and the arguments of `build.build`, and returns as that does.

    None if machine code cannot read such a position.
    """
    if any(position.dtype[name] not in _DTYPES for name in geometry.axes):
        return None
    return loop(capture_flat if geometry.flat else capture)


def capture_flat(job: Capture, count: int, grid_room: int, cell_room: int) -> int:
    _list_points(job, count)
    return _copy_in_order(job, _BUILD(job.tables, count, grid_room, cell_room))


def capture(job: Capture, count: int, grid_room: int, cell_room: int) -> int:
    _list_points(job, count)
    _SPLIT(job.tables, count)
    return _copy_in_order(job, _BUILD(job.tables, count, grid_room, cell_room))


def _list_points(job: Capture, count: int) -> None:
    """Give the index the id and the position of each entity that matches."""
    tables, word, bits = job.tables, -1, 0
    x, y = job.axes[0], job.axes[1]
    for number in range(count):
        while not bits:
            word += 1
            bits = job.matches.mask_at[word]
        place = word << 6 | lowest(bits)
        bits &= bits - 1
        position = job.positions.at(place)
        tables.ids[number] = job.ids[job.slot_of[place]]
        tables.given[2 * number], tables.given[2 * number + 1] = x.read(position), y.read(position)
        if job.deep:
            tables.given_depths[number] = job.axes[2].read(position)


def _copy_in_order(job: Capture, kept: int) -> int:
    tables = job.tables
    for at in range(kept):
        number = tables.order[at]
        tables.points[2 * at] = tables.given[2 * number]
        tables.points[2 * at + 1] = tables.given[2 * number + 1]
        if job.deep:
            tables.depths[at] = tables.given_depths[number]
    for copied in job.classes:
        size = copied.records.size
        for at in range(kept if size else 0):
            place = job.place_of[tables.ids[tables.order[at]] & SLOT_MASK]
            copy(copied.copies[at * size :], copied.records.at(place), size)
    return kept
