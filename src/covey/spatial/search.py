"""Kernels that search the tree of grids described in `grids`.

A search writes places to a buffer in rising order, a batch at a time. Each kind has two entries:
one for the endless plane, which is quicker to run and to compile, and one for any space.
"""

import math
from typing import Any

from covey.host.structs import Floats, Indexes, Int32s, intrinsic_in
from covey.spatial.grids import (
    BOTTOM,
    COLUMNS,
    CROWD,
    FIRST_CELL,
    LEFT,
    ORIGIN_X,
    ORIGIN_Y,
    PARENT,
    PARENT_COLUMN,
    PARENT_ROW,
    RECORD,
    RIGHT,
    ROWS,
    SCALE_X,
    SCALE_Y,
    SLABS,
    TOP,
    Tables,
    cell_of,
    slab_of,
)
from covey.spatial.kd_tree import FREE_TESTS, MEMBERS, charge, gap, nearest, search_tree, takes
from covey.spatial.metric import (
    BATCH,
    DEEP,
    DISC,
    DONE,
    GIRTH,
    LANES,
    LOWEST,
    NEXT,
    RADIUS,
    SHAPE,
    SQUARE,
    STAGE,
    Triple,
    X,
    Y,
    Z,
    centre,
    difference,
    loop,
    matches,
    offset,
    padded,
    periods_of,
    restart,
    turn,
)

Box = tuple[float, float, float, float]
Disc = tuple[float, float, float]
"""A centre and the square of a radius."""


def closest_flat(tables: Tables, query: Floats, caller: int, out: Int32s) -> int:
    x, y = query[X], query[Y]
    gap_x, gap_y = gaps(tables.frames, x, y)
    edge, step = math.sqrt(gap_x * gap_x + gap_y * gap_y), cell_size(tables, 0, x, y)
    if 0.0 < edge < math.inf:  # From afar the disc's cap is wide, so a thinner one holds a point.
        step *= math.sqrt(math.sqrt(step / (step + edge)))
        step = step if step > 1e-150 else 1e-150
    return nearest(find_flat, tables, query, caller, out, edge, step)


def closest(tables: Tables, query: Floats, caller: int, out: Int32s) -> int:
    x, y, z = centre(tables.space, query)
    root = slab_of(tables.space, z) * RECORD if tables.space[DEEP] != 0.0 else 0
    step = cell_size(tables, root, x, y)
    return nearest(FIND, tables, query, caller, out, 0.0, step)


def pairs_flat(
    tables: Tables, query: Floats, batch: Int32s, marks: Int32s, out: Indexes, room: int
) -> int:
    return pair_up(find_flat, tables, query, batch, marks, out, room)


def pairs(
    tables: Tables, query: Floats, batch: Int32s, marks: Int32s, out: Indexes, room: int
) -> int:
    return pair_up(FIND, tables, query, batch, marks, out, room)


def find_flat(tables: Tables, query: Floats, out: Int32s, found: int) -> int:
    """Add the next batch of places in a query's disc to the `found` in `out`; return the count."""
    x, y, radius, frames = query[X], query[Y], query[RADIUS], tables.frames
    box, limit = around(x, y, radius), radius * radius
    if x < frames[LEFT] or x > frames[RIGHT] or y < frames[TOP] or y > frames[BOTTOM]:
        # From outside the points, only a cap of the disc reaches them.
        gap_x, gap_y = gaps(frames, x, y)
        x0, _, x1, _ = around(x, y, half_chord(limit, gap_y))
        _, y0, _, y1 = around(x, y, half_chord(limit, gap_x))
        box = x0, y0, x1, y1
    first = int(query[NEXT] if query[NEXT] > query[LOWEST] else query[LOWEST])
    found = walk(tables, 0, box, (x, y, limit), first, out, found, BATCH)
    if found >= BATCH:
        query[NEXT] = out[found - 1] + 1.0
    else:
        query[STAGE] = DONE
    return found


def find(tables: Tables, query: Floats, out: Int32s, found: int) -> int:
    """`find_flat` for any space and shape.

    A search near a side that wraps also looks at its *image* beyond the opposite side.
    """
    if takes(tables, query):
        more = search_tree(rank_of, 0, tables, query, -1, out, found)
        if more >= 0:
            return more
    space = tables.space
    periods, deep = periods_of(space), space[DEEP] != 0.0
    x, y, z = origin = centre(space, query)
    radius, shape = query[RADIUS], query[SHAPE]
    reach = padded(radius, space[GIRTH])
    left, right = images(x, reach, periods[0])
    top, bottom = images(y, reach, periods[1])
    front, back = images(z, reach, periods[2])
    # Away from the sides of a plane, the walk's own test is the whole test.
    simple = shape == DISC and not deep and left == right and top == bottom
    limit = radius * radius if simple else (2.0 if shape == SQUARE else 1.0) * reach * reach
    stage, resumed, tested, hits = 0, int(query[STAGE]), 0, 0
    for turn_z in range(front, back + 1):
        at_z = image(z, turn_z, periods[2])
        first_slab, last_slab = 0, max(int(space[SLABS]) - 1, 0)
        if deep and reach < math.inf:
            first_slab, last_slab = slab_of(space, at_z - reach), slab_of(space, at_z + reach)
        for slab in range(first_slab, last_slab + 1):
            for turn_y in range(top, bottom + 1):
                for turn_x in range(left, right + 1):
                    stage += 1
                    if stage < resumed:
                        continue
                    at_x, at_y = image(x, turn_x, periods[0]), image(y, turn_y, periods[1])
                    box = at_x - reach, at_y - reach, at_x + reach, at_y + reach
                    if reach == math.inf:
                        box = -reach, -reach, reach, reach
                    first = int(query[NEXT] if stage == resumed else query[LOWEST])
                    disc = at_x, at_y, limit
                    end = walk(tables, slab * RECORD, box, disc, first, out, found, BATCH)
                    if end >= BATCH:
                        query[STAGE], query[NEXT] = float(stage), out[end - 1] + 1.0
                    before, found = found, end if simple else found
                    for hit in range(found, end):
                        out[found] = place = out[hit]
                        straight = difference(tables, deep, place, origin)
                        # A point may be in reach of two images. It belongs to the nearer.
                        found += int(
                            matches(offset(straight, periods), radius, shape)
                            & (turn(straight[0], periods[0]) == turn_x)
                            & (turn(straight[1], periods[1]) == turn_y)
                            & (turn(straight[2], periods[2]) == turn_z)
                        )
                    tested, hits = tested + end - before, hits + found - before
                    if end >= BATCH:
                        charge(tables, tested + FREE_TESTS, hits)
                        return found
    query[STAGE] = DONE
    charge(tables, tested, hits)
    return found


FIND = loop(find)


def images(value: float, reach: float, period: float) -> tuple[int, int]:
    """The first and the last `turn` that a match can have."""
    if period == math.inf:
        return 0, 0
    return -int(value - reach < 0.0), int(value + reach >= period)


def image(value: float, turns: int, period: float) -> float:
    return value - turns * period if turns else value


def rank_of(tables: Tables, place: int, straight: Triple, _: int) -> tuple[int, int]:
    """Where `find` comes to a place: its stage, and then the place itself."""
    space, periods = tables.space, periods_of(tables.space)
    slab = slab_of(space, tables.depths[place]) if space[DEEP] != 0.0 else 0
    layer = turn(straight[2], periods[2]) * int(space[SLABS]) + slab
    return 9 * layer + 3 * turn(straight[1], periods[1]) + turn(straight[0], periods[0]), place


def expect(tables: Tables, x: float, y: float, radius: float, records: int, size: int) -> int:
    """Start to fetch the memory that `find_flat` will need for this search, and the `size`-byte
    records at those places of the array at the address `records`. It changes no result."""
    frames, columns, last = tables.frames, tables.links[COLUMNS], tables.links[ROWS] - 1.0
    left = cell_of(x - radius, frames[ORIGIN_X], frames[SCALE_X], columns - 1.0)
    for side in (-radius, 0.0, radius):
        row = cell_of(y + side, frames[ORIGIN_Y], frames[SCALE_Y], last)
        place = tables.starts[row * columns + left]
        prefetch(tables.points, 16 * place)
        prefetch(records, size * place)
    return 0


@intrinsic_in("covey.spatial.lanes")
def prefetch(memory: Any, offset: int) -> None:
    """Machine code uses `lanes.prefetch`; Python has nothing to gain."""


def near_box(
    tables: Tables,
    root: int,
    x0: float,
    y0: float,
    x1: float,
    y1: float,
    first: int,
    out: Int32s,
    room: int,
) -> int:
    """Find the points of every cell that touches a box; return how many were written."""
    return walk(tables, root, (x0, y0, x1, y1), (0.0, 0.0, math.inf), first, out, 0, room)


def pair_up(
    search: Any,
    tables: Tables,
    query: Floats,
    batch: Int32s,
    marks: Int32s,
    out: Indexes,
    room: int,
) -> int:
    """Write pairs of given points to `out`, the lesser first, until about `room` are written.

    The query's STAGE starts as DONE, and its LOWEST rises past each place that is paired. `marks`
    is a second buffer like `batch`, all zeros before the first call.
    """
    points, order, count = tables.points, tables.order, tables.tally[MEMBERS]
    place, written, deep = int(query[LOWEST]) - 1, 0, tables.space[DEEP] != 0.0
    while written < room and (place + 1 < count or query[STAGE] != DONE):
        # Many points' partners are collected, then written in one loop: a loop for each point ends
        # in a mispredicted branch, which took a third of the time. A point marks where its
        # partners begin; marks left from earlier batches are lower, so none needs clearing.
        found = 0
        while found < BATCH and (place + 1 < count or query[STAGE] != DONE):
            if query[STAGE] == DONE:
                place += 1
                query[X], query[Y] = points[2 * place], points[2 * place + 1]
                query[Z], query[LOWEST] = tables.depths[place] if deep else 0.0, place + 1.0
                restart(query, query[RADIUS])
            marks[found] = place
            found = search(tables, query, batch, found)
        owner = 0
        for hit in range(found):
            mark = marks[hit]
            owner = owner if owner > mark else mark
            one, other = order[owner], order[batch[hit]]
            out[2 * written] = one if one < other else other
            out[2 * written + 1] = other if one < other else one
            written += 1
    return written


def gaps(frames: Floats, x: float, y: float) -> tuple[float, float]:
    """How far a point lies outside the box of all the points, along each axis."""
    gap_x = gap(x, frames[LEFT], frames[RIGHT], math.inf)
    return gap_x, gap(y, frames[TOP], frames[BOTTOM], math.inf)


def half_chord(squared_radius: float, offset: float) -> float:
    """How far a disc reaches along any line at least `offset` from its centre, rounded up."""
    if squared_radius == math.inf:
        return math.inf
    squared = squared_radius * (1.0 + 1e-12) - offset * offset
    return math.sqrt(squared) if squared > 0.0 else 0.0


def cell_size(tables: Tables, root: int, x: float, y: float) -> float:
    """A length above 0 on the scale of the gaps between the points around (x, y)."""
    frames, links, starts = tables.frames, tables.links, tables.starts
    at, size = root, 1.0
    while True:
        scale_x, scale_y = frames[at + SCALE_X], frames[at + SCALE_Y]
        if scale_x + scale_y > 0.0:
            size = 2.0 / (scale_x + scale_y)
        row = cell_of(y, frames[at + ORIGIN_Y], scale_y, links[at + ROWS] - 1.0)
        column = cell_of(x, frames[at + ORIGIN_X], scale_x, links[at + COLUMNS] - 1.0)
        cell = links[at + FIRST_CELL] + row * links[at + COLUMNS] + column
        if starts[cell + 1] - starts[cell] <= CROWD or not tables.children[cell]:
            return size
        at = tables.children[cell] * RECORD


def around(x: float, y: float, radius: float) -> Box:
    """A box that holds every point that the distance test passes, rounding and underflow too."""
    if radius * radius == math.inf:
        return -math.inf, -math.inf, math.inf, math.inf
    reach = radius * (1.0 + 1e-12) + 1e-150
    return x - reach, y - reach, x + reach, y + reach


def walk(
    tables: Tables, root: int, box: Box, disc: Disc, first: int, out: Int32s, found: int, room: int
) -> int:
    """Scan the cells that touch `box`, from place `first` on, and add the points in `disc` to the
    `found` that `out` holds; return the new count. `root` is the tree's first record."""
    frames, links, starts = tables.frames, tables.links, tables.starts
    x0, y0, x1, y1 = box
    # A grid knows its cell in its parent, so climbing back needs no stack.
    at, row, column = root, -1, 0
    while True:
        child = 0
        if (
            x0 <= frames[at + RIGHT]
            and x1 >= frames[at + LEFT]
            and y0 <= frames[at + BOTTOM]
            and y1 >= frames[at + TOP]
        ):
            columns, rows = links[at + COLUMNS], links[at + ROWS]
            left = cell_of(x0, frames[at + ORIGIN_X], frames[at + SCALE_X], columns - 1.0)
            right = cell_of(x1, frames[at + ORIGIN_X], frames[at + SCALE_X], columns - 1.0)
            top = cell_of(y0, frames[at + ORIGIN_Y], frames[at + SCALE_Y], rows - 1.0)
            bottom = cell_of(y1, frames[at + ORIGIN_Y], frames[at + SCALE_Y], rows - 1.0)
            if row < 0:
                row, column = top, left
            while row <= bottom and not child:
                row_start = links[at + FIRST_CELL] + row * columns
                begin, end = starts[row_start + column], starts[row_start + right + 1]
                if end - begin > CROWD and end > first:
                    for cell in range(row_start + column, row_start + right + 1):
                        if starts[cell + 1] - starts[cell] > CROWD and starts[cell + 1] > first:
                            child = tables.children[cell]
                            if child:
                                end = starts[cell]
                                break
                begin = begin if begin > first else first
                while begin < end:
                    begin, found = scan(tables.points, begin, end, disc, out, found)
                    if found >= room:
                        return found
                row, column = row + 1, left
        if child:
            at, row = child * RECORD, -1
        elif at != root:
            row, column = links[at + PARENT_ROW], links[at + PARENT_COLUMN] + 1
            at = links[at + PARENT] * RECORD
        else:
            return found


@intrinsic_in("covey.spatial.lanes")
def scan(points: Any, begin: int, end: int, disc: Disc, out: Int32s, found: int) -> tuple[int, int]:
    """Test up to `LANES` places from `begin`, and add the hits to `out`; return the next place and
    the new count. Machine code uses `lanes.scan`, which does the same without a branch."""
    x, y, limit = disc
    stop = min(begin + LANES, end)
    for place in range(begin, stop):
        dx = points[2 * place] - x
        dy = points[2 * place + 1] - y
        if dx * dx + dy * dy <= limit:
            out[found] = place
            found += 1
    return stop, found
