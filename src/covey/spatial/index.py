"""The two neighbour indexes as Python objects: each owns its tables, and calls the kernels."""

import ctypes
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.slots import SLOT_MASK
from covey.errors import CoveyValueError
from covey.spatial import cell_lists, grids, kd_tree, metric, scanning, search
from covey.spatial.cell_lists import BIRTH, CROWDING, POSITIONS, WHOLE, Lists
from covey.spatial.grids import RECORD, Tables, room_for
from covey.spatial.kd_tree import MEMBERS
from covey.spatial.metric import BATCH, LANES
from covey.spatial.space import PLANE, Geometry

NEGATIVE_RADIUS = "A search radius cannot be negative. Use max(radius, 0.0) if it may shrink."
TWO_SHAPES = "A search cannot be both a square and a diamond. Leave one out."

Batch = ctypes.c_int32 * metric.BATCH_ROOM
Query = ctypes.c_double * metric.QUERY


POINT_SECONDS = 4e-6
"""About what Python takes to index a point. Whoever indexes many will search as much."""


class Searchable:
    """A struct of flat arrays, which kernels take as their first argument."""

    def __init__(self, geometry: Geometry, tables: metric.Points) -> None:
        self.geometry = geometry
        self.tables: Any = tables
        self._points = 0
        """About how many it holds."""
        _, sides, periods, limits = geometry
        girth = sum(period for period in periods if period < math.inf)
        space = np.zeros(metric.SPACE)
        space[: metric.OWN] = *periods, *sides, *limits, geometry.deep, girth
        tables.update(space=space, tally=np.zeros(kd_tree.TALLY, np.int64))

    def _allocate(self, count: int, **sizes: int) -> None:
        """Make anew these arrays, and those of `Points` for members numbered below `count`."""
        nodes = kd_tree.nodes_for(count)
        sizes |= {"points": 2 * (count + metric.LANES), "depths": count * self.geometry.deep}
        sizes |= {"members": count, "leaves": count, "split_keys": count}
        sizes |= {"boxes": kd_tree.BOX * nodes, "least_ids": nodes}
        kinds = [self.tables.array(name).dtype for name in sizes]
        lengths = [size * kind.itemsize for size, kind in zip(sizes.values(), kinds, strict=True)]
        # One block: with separate arrays, page faults made a new Grid four times as slow.
        block, start = np.empty(sum(lengths) + 64 * len(lengths), np.uint8), 0
        for name, length in zip(sizes, lengths, strict=True):
            self.tables.put(name, block[start : start + length])
            start += length + -length % 64

    def _kernel(self, kernel: Callable[..., int], weight: int = 1) -> Callable[..., int]:
        """`weight` is its cost over all points, as a multiple of indexing them."""
        loop = metric.loop(kernel)
        if machine := loop.current():
            return machine
        loop.expect(self._points * weight * POINT_SECONDS)
        return loop

    @property
    def stray(self) -> int:
        """The id of a point that lay beyond the geometry's limits when it was filled, or 0."""
        return int(self.tables.tally[kd_tree.STRAY])

    def _found(self, kernel: Callable[..., int], query: Any, skip: int = 0) -> NDArray[np.int32]:
        """All that a `find` kernel gives for a query."""
        run, batch, found = self._kernel(kernel), Batch(), bytearray()
        while query[metric.STAGE] != metric.DONE:
            found += memoryview(batch)[: run(self.tables, query, batch, skip)]
        return np.frombuffer(found, np.int32)

    def offset(self, place: int, query: Any) -> metric.Triple:
        """The shortest way to a point from the centre of a query that has been searched."""
        tables, (x, y, z) = self.tables, query[:3]
        dz = tables.depths[place] - z if self.geometry.deep else 0.0
        straight = tables.points[2 * place] - x, tables.points[2 * place + 1] - y, dz
        return metric.offset(straight, self.geometry.periods)


def pointer(array: NDArray[Any]) -> Any:
    """An array of places or of indexes, as a kernel takes it on either side."""
    element = ctypes.c_int32 if array.itemsize == 4 else ctypes.c_int64
    return ctypes.cast(array.ctypes.data, ctypes.POINTER(element))


def query_for(
    x: float, y: float, z: float, radius: float, square: bool = False, diamond: bool = False
) -> Any:
    if radius < 0:
        raise CoveyValueError(NEGATIVE_RADIUS)
    if square and diamond:
        raise CoveyValueError(TWO_SHAPES)
    shape = metric.SQUARE if square else metric.DIAMOND if diamond else metric.DISC
    return Query(float(x), float(y), float(z), float(radius), shape)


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
        given, tables, count = self._give(points, ids), self.tables, len(points)
        if not self._flat:
            self._kernel(grids.split)(tables, count)
        # The room follows from the count, not the capacity: the order must not depend on history.
        self.count = self._kernel(grids.build)(tables, count, *room_for(count))
        tables.put("given", self._own_given)  # So as not to keep the caller's array.
        if self.geometry.deep:
            depths = tables.array("depths")[: self.count]
            tables.array("given_depths").take(self.order, out=depths, mode="clip")
        return given

    def hold(self, points: NDArray[Any], ids: NDArray[np.int64]) -> None:
        """Keep these arrays for `scan`, without indexing them."""
        self._give(points, ids)
        self._kernel(scanning.hold)(self.tables, len(points))

    def scan(self, x: float, y: float, radius: float, caller: int, z: float) -> int:
        """`nearest`, among the points that it holds."""
        return self._kernel(scanning.scan)(self.tables, query_for(x, y, z, radius), caller)

    def _give(self, points: NDArray[Any], ids: NDArray[np.int64]) -> NDArray[np.float64]:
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
        grid_room, cells = room_for(capacity)
        self._capacity = -1  # Until all is in place.
        self._allocate(
            capacity,
            order=capacity,
            starts=cells,
            children=cells,
            frames=grid_room * RECORD,
            links=grid_room * RECORD,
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
        flat = self._flat and query[metric.SHAPE] == metric.DISC
        return self._found(search.find_flat if flat else search.find, query)

    def in_box(self, low: Sequence[float], high: Sequence[float]) -> NDArray[np.int32]:
        """The places between two corners, which have x, y and z."""
        found, space = [np.empty(0, np.int32)], self.tables.space.tolist()
        pieces = map(_pieces, map(float, low), map(float, high), self.geometry.periods)
        for box in itertools.product(*pieces):
            (x0, x1), (y0, y1), depths = box
            first, last = (grids.slab_of(space, z) if self.geometry.deep else 0 for z in depths)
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


MOST_SLOTS = 60_000_000
"""Cells are numbered in 32 bits."""

NOT_A_GRID = (
    "{}(...) is for grids. The coordinates of {} must be ints, "
    "and a side that wraps must be a whole number."
)
UNBOUNDED = "random_empty needs a Space with finite sides. Add one, as in Space((100, 100))."
FULL = "The grid is full, so random_empty has no cell to give. Use fewer agents or a larger Space."


class LiveIndex(Searchable):
    """`whole` says that every position is a whole number. `classes` is for `Lists.records`."""

    def __init__(self, geometry: Geometry, whole: bool, classes: int = 0) -> None:
        super().__init__(geometry, Lists())
        self.whole, self._classes = whole, classes
        self._slots = 0

    def reserve(self, slots: int) -> None:
        """Make room for slots below this. Machine code may then fill the tables."""
        if slots <= self._slots:
            return
        if slots > MOST_SLOTS:
            raise CoveyValueError(f"LiveNear works in worlds of up to {MOST_SLOTS:,} slots.")
        geometry = self.geometry
        positions = geometry.cell_count if self.whole else 0
        lattice = min(positions, cell_lists.SPARE_CELLS + cell_lists.CELLS_A_POINT * slots)
        self._slots = 0  # Until all is in place.
        self._allocate(
            slots,
            **dict.fromkeys(("following", "preceding", "homes", "ranks", "ids", "seen"), slots),
            heads=max(lattice, 8 * slots + 16) + LANES,
            records=slots * self._classes,
        )
        lists = self.tables
        lists.update(state=np.zeros(cell_lists.STATE, np.int64), doomed=np.zeros(slots, np.uint8))
        lists.state[WHOLE], lists.state[POSITIONS] = self.whole, positions
        self._slots = slots

    def fill(self, ids: NDArray[np.int64], columns: Sequence[NDArray[Any]]) -> None:
        """Hold these entities, in the order of their rows. There is a column for each axis."""
        array, slots, self._points = self.tables.array, ids & SLOT_MASK, len(ids)
        array("doomed")[:] = array("ids")[:] = 0
        array("members")[: len(ids)], array("ids")[slots] = slots, ids
        axes = array("points")[::2], array("points")[1::2], array("depths")
        for axis, values in zip(axes, columns, strict=False):
            axis[slots] = values
        self._kernel(cell_lists.link)(self.tables, len(ids), -1.0)

    def __len__(self) -> int:
        return int(self.tables.tally[MEMBERS])

    def id_in(self, slot: int) -> int:
        """The id of the member in a slot, or 0."""
        return int(self.tables.ids[slot]) if slot < self._slots else 0

    def omit(self, id: int) -> None:
        """Leave a member out of `nearest` and `occupant`."""
        self.tables.doomed[id & SLOT_MASK] = True

    def move(self, id: int, x: float, y: float, z: float = 0.0) -> None:
        lists, slot = self.tables, id & SLOT_MASK
        was_at = lists.points[2 * slot], lists.points[2 * slot + 1]
        if was_at == (x, y) and not (self.geometry.deep and lists.depths[slot] != z):
            return
        lists.points[2 * slot], lists.points[2 * slot + 1] = x, y
        if self.geometry.deep:
            lists.depths[slot] = z
        self._kernel(cell_lists.follow)(self.tables, slot)

    def add_birth(self, x: float, y: float, z: float = 0.0) -> None:
        """Have `occupant` count a position as taken."""
        if len(self.tables.births) <= BIRTH * self.tables.born:
            self.tables.reserve(2 * BIRTH * (self.tables.born + 1), "births")
        self._kernel(cell_lists.add_birth)(self.tables, float(x), float(y), float(z))

    def suit(self, radius: float) -> None:
        """Call it before each search, with 0 if that has no radius to go by."""
        if self.tables.state[CROWDING]:
            self._kernel(cell_lists.link)(self.tables, len(self), radius)

    def find(self, query: Any, caller: int = 0) -> list[int]:
        """The slots that match what `query_for` gave, but for the caller's. Some may be omitted."""
        self.suit(query[metric.RADIUS])
        slots: list[int] = self._found(cell_lists.find_live, query, caller & SLOT_MASK).tolist()
        return slots

    def nearest(self, x: float, y: float, radius: float, caller: int, z: float = 0.0) -> int:
        query = query_for(x, y, z, radius)
        self.suit(0.0)
        return self._kernel(cell_lists.closest_live)(self.tables, query, caller, Batch())

    def occupant(self, x: float, y: float, z: float) -> int:
        """As `cell_lists.occupant`."""
        self.suit(0.0)
        return self._kernel(cell_lists.occupant)(self.tables, float(x), float(y), float(z))
