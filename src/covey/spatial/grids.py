"""The index of a `Near` and a `Grid`: its shape in memory, and the kernels that build it.

The index is a tree of grids. A grid is fitted to the bulk of its points, and strays fall into its
edge cells; a cell that ends up crowded gets a grid of its own. The points are stored sorted by
cell, row after row, so the cells that a search meets in one row are one run of memory. A point's
number in that order is its *place*. With depth, the points are cut along z into slabs, each with a
tree of its own: the first grids are their roots.

The functions here and in `search` are kernels: a `Loop` compiles them, and they also
run as they stand, over memoryviews. One text for both is what keeps the order the same.
"""

import math

from covey.host.structs import Floats, Int32s
from covey.spatial.kd_tree import STRAY, reset
from covey.spatial.metric import DEEP, OWN, Points, fold, is_bounded, is_stray, periods_of

CROWD = 48
"""A cell with more points than this is given its own grid."""

# A grid's record in `Tables.frames`: the box that holds its points, then where its first cell
# starts and how many cells there are to a unit of length.
LEFT, TOP, RIGHT, BOTTOM, ORIGIN_X, ORIGIN_Y, SCALE_X, SCALE_Y = range(8)
# Its record in `Tables.links`: its cells, the cell of its parent that it divides, and its places.
COLUMNS, ROWS, FIRST_CELL, PARENT, PARENT_ROW, PARENT_COLUMN, BEGIN, END = range(8)
RECORD = 8
# In `Tables.space`: how many slabs there are, or 0 for one plain tree, and how z gives the slab.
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
    held: int
    """For `scanning`: how many points are given, this run's `nearest` calls, and its most scans."""
    searches: int
    scans: int


def cell_of(value: float, origin: float, scale: float, last: float) -> int:
    """The row or column of a coordinate. It never falls as `value` rises, which is all that a
    search relies on: so rounding, infinities and points outside the grid do no harm."""
    cell = (value - origin) * scale
    cell = cell if cell > 0.0 else 0.0
    return int(cell if cell < last else last)


POINTS_PER_CELL = 2
# A search pays for each row that it visits and nothing for each column, so cells are tall.
TALLNESS = 3.0
SAMPLES = 32
THICKNESS = 2.0
"""Of a slab, in gaps between points."""
# Lengths are kept between these, so that no width or scale overflows.
HUGE, TINY = 1e150, 1e-150


def build(tables: Tables, count: int, grid_room: int, cell_room: int) -> int:
    """Put `count` given points in `order`, and return how many of them are free of NaN.

    It does not fill `points`: that is most of the memory traffic, and threads can share it.
    """
    links, starts = tables.links, tables.starts
    roots = int(tables.space[SLABS])
    if not roots:
        roots = 1
        links[FIRST_CELL], links[BEGIN], links[END] = 0, 0, drop_nan(tables, count)
    last = (roots - 1) * RECORD
    kept: int = links[last + END]
    cells = links[last + FIRST_CELL] + cell_allowance(kept - links[last + BEGIN])
    grid, grids = 0, roots
    while grid < grids:
        at = grid * RECORD
        if grid >= roots:
            for place in range(links[at + BEGIN], links[at + END]):
                tables.loose[place] = tables.order[place]
        fit(tables, at)
        if distribute(tables, at) > CROWD:
            first, columns = links[at + FIRST_CELL], links[at + COLUMNS]
            size = columns * links[at + ROWS]
            for cell in range(first, first + size):
                crowd = starts[cell + 1] - starts[cell]
                if crowd <= CROWD:
                    continue
                tables.children[cell] = 0
                # A grid of one cell holds points that coincide. The room bounds the work, however
                # the points are nested; a crowd left whole is only slower to search.
                if size > 1 and grids < grid_room and cells + cell_allowance(crowd) <= cell_room:
                    tables.children[cell] = grids
                    child = grids * RECORD
                    links[child + FIRST_CELL] = cells
                    links[child + PARENT] = grid
                    links[child + PARENT_ROW] = (cell - first) // columns
                    links[child + PARENT_COLUMN] = (cell - first) % columns
                    links[child + BEGIN] = starts[cell]
                    links[child + END] = starts[cell + 1]
                    grids += 1
                    cells += cell_allowance(crowd)
        grid += 1
    for place in range(kept):
        tables.members[place] = place
    reset(tables.tally, kept)
    tables.tally[STRAY] = first_stray(tables, count) if is_bounded(tables.space) else 0
    return kept


def first_stray(tables: Tables, count: int) -> int:
    for index in range(count):
        z = tables.given_depths[index] if tables.space[DEEP] != 0.0 else 0.0
        if is_stray(tables.space, tables.given[2 * index], tables.given[2 * index + 1], z):
            return int(tables.ids[index])
    return 0


def split(tables: Tables, count: int) -> int:
    """Before `build`: fold the given points in place, and deal them among the slabs' roots."""
    given, depths, links, space = tables.given, tables.given_depths, tables.links, tables.space
    periods, deep = periods_of(space), space[DEEP] != 0.0
    for index in range(count):
        given[2 * index] = fold(given[2 * index], periods[0])
        given[2 * index + 1] = fold(given[2 * index + 1], periods[1])
        if deep:
            depths[index] = z = fold(depths[index], periods[2])
            if z != z:
                given[2 * index] = z
    kept = drop_nan(tables, count)
    slabs, origin, scale = 1, 0.0, 0.0
    if deep and kept:
        width = extent(given, 2, 0, tables.loose, kept)[1]
        height = extent(given, 2, 1, tables.loose, kept)[1]
        origin, depth = extent(depths, 1, 0, tables.loose, kept)
        # A cube root by counting: libm's would differ between platforms.
        cubed = kept * depth * depth / THICKNESS**3
        while 16 * slabs * slabs < kept and slabs * slabs * slabs * width * height < cubed:
            slabs += 1
        scale = slabs / depth if depth > 0.0 else 0.0
    space[SLABS], space[SLAB_ORIGIN], space[SLAB_SCALE] = float(slabs), origin, scale

    for slab in range(slabs):
        links[slab * RECORD + END] = 0
    for index in range(kept):
        tables.order[index] = point = tables.loose[index]
        tables.keys[index] = slab = slab_of(space, depths[point]) if deep else 0
        links[slab * RECORD + END] += 1
    begin = cells = 0
    for at in range(0, slabs * RECORD, RECORD):
        size = links[at + END]
        links[at + FIRST_CELL], links[at + BEGIN], links[at + END] = cells, begin, begin
        begin, cells = begin + size, cells + cell_allowance(size)
    for index in range(kept):
        end = tables.keys[index] * RECORD + END
        tables.loose[links[end]] = tables.order[index]
        links[end] += 1
    return kept


def slab_of(space: Floats, z: float) -> int:
    return cell_of(z, space[SLAB_ORIGIN], space[SLAB_SCALE], space[SLABS] - 1.0)


def cell_allowance(count: int) -> int:
    """The most entries of `starts` that a grid of `count` points uses."""
    return count // POINTS_PER_CELL + 3


def room_for(count: int) -> tuple[int, int]:
    """The most grids and cells for `count` points: enough for all to lie six grids deep."""
    return count // 8 + 1, 3 * count + cell_allowance(0)


def drop_nan(tables: Tables, count: int) -> int:
    kept = 0
    for index in range(count):
        x, y = tables.given[2 * index], tables.given[2 * index + 1]
        if x == x and y == y:
            tables.loose[kept] = index
            kept += 1
    return kept


def fit(tables: Tables, at: int) -> None:
    """Choose the frame and the numbers of rows and columns of the grid whose record is `at`."""
    given, loose, frames, links = tables.given, tables.loose, tables.frames, tables.links
    begin, end = links[at + BEGIN], links[at + END]
    left = top = math.inf
    right = bottom = -math.inf
    for index in range(begin, end):
        x, y = given[2 * loose[index]], given[2 * loose[index] + 1]
        left = left if left < x else x
        right = right if right > x else x
        top = top if top < y else y
        bottom = bottom if bottom > y else y
    frames[at + LEFT], frames[at + RIGHT] = left, right
    frames[at + TOP], frames[at + BOTTOM] = top, bottom

    x0, width = span(left, right)
    y0, height = span(top, bottom)
    if end - begin > SAMPLES:
        bulk_x, bulk_width = bulk(given, 2, 0, loose, begin, end, left, right)
        bulk_y, bulk_height = bulk(given, 2, 1, loose, begin, end, top, bottom)
        if bulk_width > 0.0 or bulk_height > 0.0:
            x0, width, y0, height = bulk_x, bulk_width, bulk_y, bulk_height

    cells = (end - begin) // POINTS_PER_CELL + 1
    rows = columns = 1
    if width > 0.0 and height > 0.0:
        rows = 1 + cell_of(math.sqrt(cells * height / (width * TALLNESS)), 0.5, 1.0, cells - 1.0)
        columns = cells // rows
    elif width > 0.0:
        columns = cells
    elif height > 0.0:
        rows = cells
    links[at + COLUMNS], links[at + ROWS] = columns, rows
    frames[at + ORIGIN_X], frames[at + ORIGIN_Y] = x0, y0
    frames[at + SCALE_X] = columns / width if width > 0.0 else 0.0
    frames[at + SCALE_Y] = rows / height if height > 0.0 else 0.0


def span(low: float, high: float) -> tuple[float, float]:
    """The start and length of an interval, safe to divide by unless the length is 0."""
    low = low if low > -HUGE else -HUGE
    high = high if high < HUGE else HUGE
    return (low, high - low) if high - low > TINY else (0.0, 0.0)


def extent(
    values: Floats, stride: int, axis: int, points: Int32s, count: int
) -> tuple[float, float]:
    """The `bulk` of one coordinate of some points, which are at least one."""
    low, high = math.inf, -math.inf
    for index in range(count):
        value = values[stride * points[index] + axis]
        low, high = value if value < low else low, value if value > high else high
    return bulk(values, stride, axis, points, 0, count, low, high)


def bulk(
    values: Floats,
    stride: int,
    axis: int,
    points: Int32s,
    begin: int,
    end: int,
    low: float,
    high: float,
) -> tuple[float, float]:
    """The span that holds most of one coordinate: that of a sample without its two least and two
    greatest values, widened by half on each side."""
    least = low2 = low3 = math.inf
    most = high2 = high3 = -math.inf
    for sample in range(SAMPLES):
        # Steps of the golden ratio, which no lattice of points falls in with.
        index = begin + (((sample * 40503) & 0xFFFF) * (end - begin) >> 16)
        value = values[stride * points[index] + axis]
        if value < least:
            least, low2, low3 = value, least, low2
        elif value < low2:
            low2, low3 = value, low2
        elif value < low3:
            low3 = value
        if value > most:
            most, high2, high3 = value, most, high2
        elif value > high2:
            high2, high3 = value, high2
        elif value > high3:
            high3 = value
    margin = span(low3, high3)[1] / 2
    low3, high3 = low3 - margin, high3 + margin
    return span(low3 if low3 > low else low, high3 if high3 < high else high)


def distribute(tables: Tables, at: int) -> int:
    """Counting-sort a grid's loose points into their places; return the fullest cell's count."""
    given, loose, keys, starts = tables.given, tables.loose, tables.keys, tables.starts
    frames, links = tables.frames, tables.links
    begin, end, first = links[at + BEGIN], links[at + END], links[at + FIRST_CELL]
    columns, rows = links[at + COLUMNS], links[at + ROWS]
    x0, scale_x = frames[at + ORIGIN_X], frames[at + SCALE_X]
    y0, scale_y = frames[at + ORIGIN_Y], frames[at + SCALE_Y]
    # Each count is kept one entry late. Summing makes it the cell's start, and filling the cell
    # moves that on to its end: the start of the next, which is where it belongs.
    for index in range(begin, end):
        row = cell_of(given[2 * loose[index] + 1], y0, scale_y, rows - 1.0)
        column = cell_of(given[2 * loose[index]], x0, scale_x, columns - 1.0)
        keys[index] = first + 1 + row * columns + column
    for cell in range(first, first + columns * rows + 1):
        starts[cell] = 0
    for index in range(begin, end):
        starts[keys[index]] += 1
    total, fullest = begin, 0
    for cell in range(first, first + columns * rows + 1):
        count = starts[cell]
        starts[cell] = total
        total += count
        fullest = fullest if fullest > count else count
    for index in range(begin, end):
        key = keys[index]
        place = starts[key]
        starts[key] = place + 1
        tables.order[place] = loose[index]
    return fullest
