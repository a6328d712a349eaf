"""The shape of the neighbour index in memory, shared by the code that builds and searches it.

The index is a tree of grids. A grid is fitted to the bulk of its points, and strays fall into its
edge cells; a cell that ends up crowded gets a grid of its own. The points are stored sorted by
cell, row after row, so the cells that a search meets in one row are one run of memory. A point's
number in that order is its *place*. With depth, the points are cut along z into slabs, each with a
tree of its own: the first grids are their roots.

The functions here and in `build` and `search` are kernels: a `Loop` compiles them, and they also
run as they stand, over memoryviews. One text for both is what keeps the order the same.
"""

from covey.core.host.structs import Floats, Int32s
from covey.spatial.metric import OWN, Points

CROWD = 48
"""A cell with more points than this is given its own grid."""

# A grid's record in `Tables.frames`: the box that holds its points, then where its first cell
# starts and how many cells there are to a unit of length.
LEFT, TOP, RIGHT, BOTTOM, ORIGIN_X, ORIGIN_Y, SCALE_X, SCALE_Y = range(8)
# Its record in `Tables.links`: its cells, the cell of its parent that it divides, and its places.
COLUMNS, ROWS, FIRST_CELL, PARENT, PARENT_ROW, PARENT_COLUMN, BEGIN, END = range(8)
RECORD = 8
# In `Tables.space`: how many `slabs` there are, or 0 for one plain tree, and how z gives the slab.
SLABS, SLAB_ORIGIN, SLAB_SCALE = range(OWN, OWN + 3)


class Tables(Points):
    """The index's flat arrays. `order` says which of the given points is at each place."""

    starts: Int32s
    """For each cell, its first place; each grid's cells are followed by its end."""
    children: Int32s
    """For each crowded cell, its grid, or 0 if there was no room for one."""
    frames: Floats
    links: Int32s
    given: Floats
    """x, then y, for each given point. Only the build reads it."""
    given_depths: Floats
    loose: Int32s
    """The part of `order` that is being sorted, as it was before."""
    keys: Int32s
    """The cell of each entry of `loose`."""


def cell_of(value: float, origin: float, scale: float, last: float) -> int:
    """The row or column of a coordinate. It never falls as `value` rises, which is all that a
    search relies on: so rounding, infinities and points outside the grid do no harm."""
    cell = (value - origin) * scale
    cell = cell if cell > 0.0 else 0.0
    return int(cell if cell < last else last)
