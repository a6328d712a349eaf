"""The neighbour index as a Python object: it owns the memory and calls the kernels."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError
from covey.core.host import environment
from covey.spatial import build, native, search
from covey.spatial.layout import ELEMENTS, LANES, RECORD, Tables

MOST_POINTS = 500_000_000
"""Places and cells are numbered in 32 bits."""

NEGATIVE_RADIUS = "A search radius cannot be negative. Use max(radius, 0.0) if it may shrink."

_Batch = ctypes.c_int32 * (search.BATCH + LANES)
_NO_IDS = np.empty(0, np.int64)
_GIVEN, _IDS = Tables._fields.index("given"), Tables._fields.index("ids")


class Index:
    """Points sorted for searching. Searches change nothing, so threads may share an index.

    A point's *place* is its number in the sorted order, which depends on the points alone.
    """

    def __init__(self) -> None:
        self.count = 0
        """How many points there are, leaving out those with a NaN."""
        self.ids = _NO_IDS
        """The id of each given point; index them with `order`."""
        self._capacity = -1
        self._native = False

    def fill(self, points: NDArray[Any], ids: NDArray[np.int64] = _NO_IDS) -> None:
        """Index a copy of an (n, 2) array, in place of the last. Only `nearest` needs `ids`."""
        self.sort(points, ids).take(self.order, axis=0, out=self.points, mode="clip")

    def sort(self, points: NDArray[Any], ids: NDArray[np.int64]) -> NDArray[np.float64]:
        """The first half of `fill`: work out `order`, and return the points as float64.

        Before any search, copy them to `points` in that order. `ids` is kept, not copied.
        """
        count = len(points)
        compiling = environment.compiling()
        if count > MOST_POINTS:
            raise CoveyValueError(f"{count:,} points are too many: the most is {MOST_POINTS:,}.")
        self._make_room(count, compiling)
        given: NDArray[np.float64] = np.require(points, np.float64, ["C", "A", "E"])
        self.ids = np.require(ids, np.int64, ["C", "A", "E"])
        if compiling:
            self._header[_GIVEN], self._header[_IDS] = given.ctypes.data, self.ids.ctypes.data
        else:
            self._header[0] = self._header[0]._replace(given=given.ravel().data, ids=self.ids.data)
        # The room follows from the count, not the capacity: the order must not depend on history.
        self.count = self._kernel(build.build)(self._header, count, *room_for(count))
        return given

    def reserve(self, count: int) -> range:
        """Ready it for machine code that fills `given` and `ids` and builds it, at `address`.

        Returns the counts for which that memory will do.
        """
        self._make_room(count, True)
        self.ids = self._arrays.ids
        self._header[_GIVEN], self._header[_IDS] = self._own
        return range(self._capacity // 4, self._capacity + 1)

    def _make_room(self, count: int, compiling: bool) -> None:
        if self._capacity // 4 <= count <= self._capacity and compiling == self._native:
            return
        capacity = count if self._capacity < 0 else count + count // 4
        grids, cells = room_for(capacity)
        sizes = Tables(
            points=2 * (capacity + LANES),
            order=capacity,
            starts=cells,
            children=cells,
            frames=grids * RECORD,
            links=grids * RECORD,
            ids=capacity,
            given=2 * capacity,
            loose=capacity,
            keys=capacity,
        )
        self._capacity = -1  # Until all is in place.
        self._arrays = Tables(*map(np.empty, sizes, ELEMENTS))
        self._header: Any
        if compiling:
            self._header = (ctypes.c_void_p * len(sizes))(*(a.ctypes.data for a in self._arrays))
            self._own = self._header[_GIVEN], self._header[_IDS]
        else:
            self._header = [Tables(*(a.data for a in self._arrays))]
        self._capacity, self._native = capacity, compiling

    def _kernel(self, kernel: Callable[..., int]) -> Callable[..., int]:
        return native.function(kernel) if self._native else kernel

    def _pointer(self, array: NDArray[Any]) -> Any:
        return array.ctypes.data if self._native else array.reshape(-1).data

    @property
    def address(self) -> int:
        """The `header` argument of the native kernels, good until the next `fill`."""
        return ctypes.addressof(self._header)

    def addresses_of(self, *tables: str) -> list[int]:
        """Where these of its `Tables` are, until the next `fill`."""
        return [self._header[Tables._fields.index(name)] for name in tables]

    @property
    def order(self) -> NDArray[np.intp]:
        """For each place, which of the given points is there."""
        order: NDArray[np.intp] = self._arrays.order[: self.count]
        return order

    @property
    def points(self) -> NDArray[np.float64]:
        """For each place, x and y."""
        points: NDArray[np.float64] = self._arrays.points[: 2 * self.count].reshape(-1, 2)
        return points

    def within(self, x: float, y: float, radius: float) -> NDArray[np.int32]:
        """The places no farther than `radius` from (x, y), rising."""
        return self._collect(search.within, float(x), float(y), _checked(radius))

    def in_box(self, x0: float, y0: float, x1: float, y1: float) -> NDArray[np.int32]:
        """The places with x0 <= x <= x1 and y0 <= y <= y1, rising."""
        x0, y0, x1, y1 = float(x0), float(y0), float(x1), float(y1)
        if not (x0 <= x1 and y0 <= y1):
            return np.empty(0, np.int32)
        places = self._collect(search.near_box, x0, y0, x1, y1)
        xs, ys = self.points.take(places, axis=0).T
        inside: NDArray[np.int32] = places[(x0 <= xs) & (xs <= x1) & (y0 <= ys) & (ys <= y1)]
        return inside

    def _collect(self, kernel: Callable[..., int], *shape: float) -> NDArray[np.int32]:
        run, batch, room = self._kernel(kernel), _Batch(), search.BATCH
        found = run(self._header, *shape, 0, batch, room)
        parts = [np.frombuffer(memoryview(batch), np.int32, found)]
        while found >= room:
            room *= 8
            more = np.empty(room + LANES, np.int32)
            found = run(self._header, *shape, int(parts[-1][-1]) + 1, self._pointer(more), room)
            parts.append(more[:found])
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def nearest(self, x: float, y: float, radius: float, caller: int) -> int:
        """The id closest to (x, y) within `radius`, the lowest of equals, not `caller`; or 0."""
        run = self._kernel(search.nearest)
        return run(self._header, float(x), float(y), _checked(radius), caller, _Batch())

    def pairs(self, radius: float) -> NDArray[np.intp]:
        """Each two given points no farther apart than `radius`, once, the lesser first."""
        radius = _checked(radius)
        run, batch, marks = self._kernel(search.pairs), _Batch(), _Batch()
        cursor = np.array([0, 1], np.intp)
        out = np.empty((8 * self.count + 2 * len(batch), 2), np.intp)
        written = 0
        while True:
            rest, room = self._pointer(out[written:]), len(out) - written - len(batch)
            written += run(self._header, radius, self._pointer(cursor), batch, marks, rest, room)
            del rest  # Resizing moves the memory, so nothing may still point into it.
            if cursor[0] >= self.count:
                out.resize((written, 2), refcheck=False)
                return out
            out.resize((2 * len(out), 2), refcheck=False)


def room_for(count: int) -> tuple[int, int]:
    """The most grids and cells for `count` points: enough for all to lie six grids deep."""
    return count // 8 + 1, 3 * count + build.cell_allowance(0)


def _checked(radius: float) -> float:
    if radius < 0:
        raise CoveyValueError(NEGATIVE_RADIUS)
    return float(radius)
