"""The index that follows moves, as a Python object. Its points are known by their slots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import CoveyValueError
from covey.core.storage.slots import SLOT_MASK
from covey.spatial import cell_lists, metric
from covey.spatial.cell_lists import BIRTH, CROWDING, POSITIONS, WHOLE, Lists
from covey.spatial.kd_tree import MEMBERS
from covey.spatial.metric import LANES
from covey.spatial.searchable import Batch, Searchable, query_for
from covey.spatial.space import Geometry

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
