"""A `Near` in a compiled system: captures the neighbours before each run."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler import threads
from covey.core.components.packed import layout_of
from covey.core.host.environment import thread_count
from covey.core.storage import addresses
from covey.core.storage.bits import Bits
from covey.spatial import build, capture, search
from covey.spatial.index import room_for
from covey.spatial.metric import loop
from covey.spatial.neighbourhood import READ_ONLY, Neighbourhood
from covey.spatial.space import Geometry, Space
from covey.systems.parameters.base import Parameter
from covey.systems.parameters.metric import Metric
from covey.systems.parameters.near_cells import LAST_PLACE
from covey.systems.parameters.space import (
    SpaceBinding,
    geometry_for,
    has_depth,
    is_whole,
    position_of,
    refuse_stray,
)

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop

_OUTGROWS_CACHE = 20_000
"""With fewer neighbours than this, one call of machine code captures them. With more, NumPy does,
on several threads if the system is parallel, and searches look ahead."""


class SearchBinding(SpaceBinding):
    """What the bindings of `Near` and `LiveNear` share."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter, parameter.classes)
        self._parameter, self._store = parameter, parameter.context.store
        self._selector = parameter.selector
        self._names: set[str] = set()

    def _adopt(self, space: Space | None) -> Metric:
        self._geometry = geometry = geometry_for(self._parameter, space)
        wraps = min(geometry.periods) < math.inf
        return Metric(geometry.axes, wraps, is_whole(position_of(self._parameter), geometry))

    def is_known(self) -> bool:
        return Space in self._resources.values or not has_depth(position_of(self._parameter))

    def _cells_around(self, index: int, own: list[int], copies: Sequence[int]) -> list[int]:
        """All of `near_cells`, given those from BUILD up to the classes'."""
        store = self._store
        cells = [index, addresses.of_mask(store, self._selector), addresses.of_ids(store), *own]
        for cls, records in zip(self.classes, copies, strict=True):
            cells += records, *addresses.of_pool(store, cls)
        return cells


class NearBinding(SearchBinding):
    """Its one cell is the address of those named in `near_cells`."""

    width = 1
    every_run = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self._share = _share if parameter.context.parallel else None
        self._layouts = tuple(filter(None, map(layout_of, self.classes)))
        self._bits: Bits

    def _adopt(self, space: Space | None) -> Metric:
        metric = super()._adopt(space)
        self._neighbourhood = Neighbourhood(self._store, self._selector, self._geometry)
        self.index = self._neighbourhood.index
        """What the last call of `cells` captured."""
        self._bounded = min(self._geometry.limits) < math.inf
        self._moves = -1
        self._room = range(0)
        """The counts that machine code can capture with the cells as they are."""
        self._functions: list[int] = []
        return metric

    def prepare(self, names: set[str]) -> None:
        self._names, self._moves, geometry = names, -1, self._geometry
        position, self._capture = self._layouts[0], None
        if kernel := capture.loop_for(position, geometry):
            self._job = capture.Capture(self.index.tables, position, geometry)
            self._capture = kernel.compiled()
        self._functions = functions_for(names, geometry)
        if self._store.bits(self._selector).count >= _OUTGROWS_CACHE and not geometry.deep:
            loop(search.expect).address()

    def cells(self) -> Sequence[int]:
        self._capture_now()
        if self._bounded:
            refuse_stray(self._parameter, self.index.stray)
        return (self._address,)

    def _capture_now(self) -> None:
        store = self._store
        if self._moves != store.moves or self._bits.count not in self._room:
            if not self._functions:
                self.prepare(self._names)
            self._moves, self._bits = -1, store.bits(self._selector)
            count = self._bits.count
            if count >= _OUTGROWS_CACHE or not self._capture:
                self._room = range(0)
                self._neighbourhood.capture(self._share, lasting=False)
                look_ahead = count >= _OUTGROWS_CACHE and not self._geometry.deep
                self._point(self._neighbourhood.records, look_ahead)
                return
            if count not in self._room:
                self._room, room = range(0), self.index.reserve(count)
                self._copies = [np.empty(room.stop, layout.dtype) for layout in self._layouts]
                self._room = range(room.start, min(room.stop, _OUTGROWS_CACHE))
            self._job.point(store, self._bits, self.classes, self._copies)
            self._point(self._copies, False)
            self._moves = store.moves
        assert self._capture
        count = self._bits.count
        self.index.count = self._capture(self._job.address, count, *room_for(count))

    def _point(self, copies: Sequence[np.ndarray], look_ahead: bool) -> None:
        ahead = [0, 0]
        if look_ahead:
            ahead = [loop(search.expect).address(), addresses.place_count(self._store) - 1]
        records = list(map(addresses.address, copies))
        cells = self._cells_around(
            self.index.tables.address, [*self._functions, *ahead, 0, 0, 0], records
        )
        self._cells = np.array(cells, np.int64)
        self._address = addresses.address(self._cells)

    def crowd(self) -> tuple[Any, Any] | None:
        if self._room or not self.index.count:  # Few enough to stay in the cache.
            return None
        self._cells[LAST_PLACE] = 0  # Looking ahead goes by place.
        places, order = self._neighbourhood.places, self.index.order
        if isinstance(places, range):
            return self._selector, np.add(order, places.start, dtype=np.int64)
        return self._selector, places.take(order)

    def argument(self, loop: Loop, at: int) -> str:
        from covey.systems.parameters.jit.near import NearType

        records = [loop.build.record(cls, READ_ONLY) for cls in self.classes]
        return loop.handle(self.name, NearType(records, self._variant), f"load(header, {at})")


def functions_for(names: set[str], geometry: Geometry) -> list[int]:
    """The cells from BUILD to WITHIN. Only what a system with these names can call is loaded."""
    flat = geometry.flat
    wanted: list[tuple[Callable[..., int], bool]] = [
        (build.build, True),
        (search.find, "around" in names or ("within" in names and not flat)),
        (search.closest_flat if flat else search.closest, "nearest" in names),
        (build.split, not flat),
        (search.find_flat, "within" in names and flat),
    ]
    return [loop(kernel).address() if called else 0 for kernel, called in wanted]


def _share(work: Callable[[int], None], jobs: int) -> None:
    threads.spread(work, jobs, min(thread_count(), jobs))
