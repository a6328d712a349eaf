"""The neighbour index as a Python object: it owns the memory and calls the kernels."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError
from covey.spatial import build, metric, search
from covey.spatial.layout import RECORD, Tables
from covey.spatial.metric import BATCH, LANES
from covey.spatial.searchable import Batch, Searchable, pointer, query_for
from covey.spatial.space import PLANE, Geometry

MOST_POINTS = 500_000_000
"""Places and cells are numbered in 32 bits."""

_NO_IDS = np.empty(0, np.int64)


class Index(Searchable):
    """Points sorted for searching. Searches change nothing, so threads may share an index.

    A point's *place* is its number in the sorted order, which depends on the points alone.
    """

    def __init__(self, geometry: Geometry = PLANE) -> None:
        super().__init__(geometry, Tables())
        self.count = 0
        """How many points there are, leaving out those with a NaN."""
        self.ids = _NO_IDS
        """The id of each given point; index them with `order`."""
        self._capacity = -1
        self._flat = geometry.flat

    def fill(self, points: NDArray[Any], ids: NDArray[np.int64] | None = None) -> None:
        """Index a copy of an array of points, in place of the last. Ids count from 1 by default."""
        ids = np.arange(1, len(points) + 1) if ids is None else ids
        self.sort(points, ids).take(self.order, axis=0, out=self.points, mode="clip")

    def sort(self, points: NDArray[Any], ids: NDArray[np.int64]) -> NDArray[np.float64]:
        """The first half of `fill`: work out `order`, and return x and y as folded float64s.

        Before any search, copy them to `points` in that order. `ids` is kept, not copied.
        """
        count = len(points)
        if count > MOST_POINTS:
            raise CoveyValueError(f"{count:,} points are too many: the most is {MOST_POINTS:,}.")
        self._make_room(count)
        self._points = count
        tables = self.tables
        if self._flat:
            given: NDArray[np.float64] = np.require(points, np.float64, ["C", "A", "E"])
        else:
            given = self._own_given[:count]
            given[:] = points[:, :2]
            if self.geometry.deep:
                tables.array("given_depths")[:count] = points[:, 2]
        self.ids = np.require(ids, np.int64, ["C", "A", "E"])
        tables.update(given=given, ids=self.ids)
        if not self._flat:
            self._kernel(build.split)(tables, count)
        # The room follows from the count, not the capacity: the order must not depend on history.
        self.count = self._kernel(build.build)(tables, count, *room_for(count))
        tables.put("given", self._own_given)  # So as not to keep the caller's array.
        if self.geometry.deep:
            depths = tables.array("depths")[: self.count]
            tables.array("given_depths").take(self.order, out=depths, mode="clip")
        return given

    def reserve(self, count: int) -> range:
        """Ready it for machine code that fills `given` and `ids` and builds it.

        Returns the counts for which that memory will do.
        """
        self._make_room(count)
        self.ids = self._own_ids
        self.tables.update(given=self._own_given, ids=self.ids)
        return range(self._capacity // 4, self._capacity + 1)

    def _make_room(self, count: int) -> None:
        if self._capacity // 4 <= count <= self._capacity:
            return
        capacity = count if self._capacity < 0 else count + count // 4
        grids, cells = room_for(capacity)
        self._capacity = -1  # Until all is in place.
        self._allocate(
            capacity,
            order=capacity,
            starts=cells,
            children=cells,
            frames=grids * RECORD,
            links=grids * RECORD,
            given_depths=capacity * self.geometry.deep,
            loose=capacity,
            keys=capacity,
        )
        self._own_given, self._own_ids = np.empty((capacity, 2)), np.empty(capacity, np.int64)
        self._capacity = capacity

    @property
    def order(self) -> NDArray[np.intp]:
        """For each place, which of the given points is there."""
        order: NDArray[np.intp] = self.tables.array("order")[: self.count]
        return order

    @property
    def points(self) -> NDArray[np.float64]:
        """For each place, x and y."""
        points: NDArray[np.float64] = self.tables.array("points")[: 2 * self.count].reshape(-1, 2)
        return points

    def coordinates(self, places: NDArray[Any]) -> NDArray[np.float64]:
        """The points at some places, with z if they have one."""
        points = self.points.take(places, axis=0)
        if self.geometry.deep:
            return np.column_stack([points, self.tables.array("depths").take(places)])
        return points

    def find(self, query: Any) -> NDArray[np.int32]:
        """The places that match what `query_for` gave."""
        flat = self._flat and not query[metric.SQUARE]
        return self._found(search.find_flat if flat else search.find, query)

    def in_box(self, low: Sequence[float], high: Sequence[float]) -> NDArray[np.int32]:
        """The places between two corners, which have x, y and z."""
        found, space = [np.empty(0, np.int32)], self.tables.space.tolist()
        pieces = map(_pieces, map(float, low), map(float, high), self.geometry.periods)
        for box in itertools.product(*pieces):
            (x0, x1), (y0, y1), depths = box
            first, last = (build.slab_of(space, z) if self.geometry.deep else 0 for z in depths)
            for root in range(first * RECORD, last * RECORD + 1, RECORD):
                places = self._near_box(root, x0, y0, x1, y1)
                inside = np.ones(len(places), bool)
                for values, (least, most) in zip(self.coordinates(places).T, box, strict=False):
                    inside &= (least <= values) & (values <= most)
                found.append(places[inside])
        return np.concatenate(found)

    def _near_box(self, *shape: float) -> NDArray[np.int32]:
        run, batch, room = self._kernel(search.near_box), Batch(), BATCH
        found = run(self.tables, *shape, 0, batch, room)
        parts = [np.frombuffer(memoryview(batch), np.int32, found)]
        while found >= room:
            room *= 8
            more = np.empty(room + LANES, np.int32)
            found = run(self.tables, *shape, int(parts[-1][-1]) + 1, pointer(more), room)
            parts.append(more[:found])
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def nearest(self, x: float, y: float, radius: float, caller: int, z: float = 0.0) -> int:
        """The id closest to a point within `radius`, the lowest of equals, not `caller`; or 0."""
        run = self._kernel(search.closest_flat if self._flat else search.closest)
        return run(self.tables, query_for(x, y, z, radius), caller, Batch())

    def pairs(self, radius: float) -> NDArray[np.intp]:
        """Each two given points no farther apart than `radius`, once, the lesser first."""
        query, slack = query_for(0, 0, 0, radius), BATCH + LANES
        query[metric.STAGE], state = metric.DONE, (query, Batch(), Batch())
        run = self._kernel(search.pairs_flat if self._flat else search.pairs, weight=5)
        out = np.empty((8 * self.count + 2 * slack, 2), np.intp)
        written = 0
        while True:
            rest, room = pointer(out[written:]), len(out) - written - slack
            more = run(self.tables, *state, rest, room)
            written += more
            del rest  # Resizing moves the memory, so nothing may still point into it.
            if more < room:
                out.resize((written, 2), refcheck=False)
                return out
            out.resize((2 * len(out), 2), refcheck=False)


def room_for(count: int) -> tuple[int, int]:
    """The most grids and cells for `count` points: enough for all to lie six grids deep."""
    return count // 8 + 1, 3 * count + build.cell_allowance(0)


def _pieces(low: float, high: float, period: float) -> list[tuple[float, float]]:
    """An interval along an axis, as the separate intervals of folded values that it covers."""
    if not low <= high:
        return []
    if period == math.inf:
        return [(low, high)]
    if not high - low < period:
        return [(0.0, period)] if low < high else []
    start, stop = metric.fold(low, period), metric.fold(high, period)
    return [(start, stop)] if start <= stop else [(start, period), (0.0, stop)]
