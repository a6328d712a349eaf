"""Kernels that take the tree of grids into a space that wraps or has depth.

With depth, the points are cut along z into slabs, each with a tree of its own: the first grids are
their roots. A search near a side that wraps also looks at its *image* beyond the opposite side.
"""

import math
from collections.abc import Sequence
from typing import Any

from covey.spatial.build import cell_allowance, drop_nan, extent
from covey.spatial.layout import (
    BEGIN,
    END,
    FIRST_CELL,
    RECORD,
    SLAB_ORIGIN,
    SLAB_SCALE,
    SLABS,
    Tables,
    cell_of,
)
from covey.spatial.metric import (
    DEEP,
    DONE,
    GIRTH,
    LOWEST,
    NEXT,
    RADIUS,
    SQUARE,
    STAGE,
    X,
    Y,
    Z,
    centre,
    difference,
    fold,
    matches,
    offset,
    padded,
    periods_of,
    restart,
    squared,
    turn,
)
from covey.spatial.search import BATCH, cell_size, walk

THICKNESS = 2.0
"""Of a slab, in gaps between points."""


def split(header: Sequence[Tables], count: int) -> int:
    """Before `build`: fold the given points in place, and deal them among the slabs' roots."""
    tables = header[0]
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


def slab_of(space: Any, z: float) -> int:
    return cell_of(z, space[SLAB_ORIGIN], space[SLAB_SCALE], space[SLABS] - 1.0)


def images(value: float, reach: float, period: float) -> tuple[int, int]:
    """The first and the last `turn` that a match can have."""
    if period == math.inf:
        return 0, 0
    return -int(value - reach < 0.0), int(value + reach >= period)


def image(value: float, turns: int, period: float) -> float:
    return value - turns * period if turns else value


def find(header: Sequence[Tables], query: Any, out: Any) -> int:
    """Write the next batch of places that match a query; return how many."""
    tables = header[0]
    space = tables.space
    periods, deep = periods_of(space), space[DEEP] != 0.0
    x, y, z = origin = centre(space, query)
    radius, square = query[RADIUS], query[SQUARE] != 0.0
    reach = padded(radius, space[GIRTH])
    left, right = images(x, reach, periods[0])
    top, bottom = images(y, reach, periods[1])
    front, back = images(z, reach, periods[2])
    # Away from the sides of a plane, the walk's own test is the whole test.
    simple = not (square or deep) and left == right and top == bottom
    limit = radius * radius if simple else (2.0 if square else 1.0) * reach * reach
    stage, resumed, found = 0, int(query[STAGE]), 0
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
                    if simple:
                        found = end
                    for hit in range(found, end):
                        out[found] = place = out[hit]
                        straight = difference(tables, deep, place, origin)
                        # A point may be in reach of two images. It belongs to the nearer.
                        found += int(
                            matches(offset(straight, periods), radius, square)
                            & (turn(straight[0], periods[0]) == turn_x)
                            & (turn(straight[1], periods[1]) == turn_y)
                            & (turn(straight[2], periods[2]) == turn_z)
                        )
                    if end >= BATCH:
                        return found
    query[STAGE] = DONE
    return found


def closest(header: Sequence[Tables], query: Any, caller: int, out: Any) -> int:
    """`search.nearest` for a query: the search widens until it holds another point."""
    tables = header[0]
    periods, deep = periods_of(tables.space), tables.space[DEEP] != 0.0
    x, y, z = origin = centre(tables.space, query)
    root = slab_of(tables.space, z) * RECORD if deep else 0
    radius, reach, growth = query[RADIUS], cell_size(tables, root, x, y), 1.5
    best, least = 0, math.inf
    while True:
        restart(query, reach if reach < radius else radius)
        while query[STAGE] != DONE:
            for hit in range(find(header, query, out)):
                distance = squared(offset(difference(tables, deep, out[hit], origin), periods))
                if distance <= least:
                    other = tables.ids[tables.order[out[hit]]]
                    if other != caller and (distance < least or not best or other < best):
                        best, least = other, distance
        if best or not reach < radius:
            return best
        reach, growth = reach * growth, growth * 1.1


def find_pairs(
    header: Sequence[Tables], count: int, query: Any, batch: Any, out: Any, room: int
) -> int:
    """`search.pairs` for a query whose STAGE starts as DONE. Its LOWEST rises to `count`."""
    tables = header[0]
    written = 0
    while written < room:
        if query[STAGE] == DONE:
            place = int(query[LOWEST])
            if place >= count:
                break
            query[X], query[Y] = tables.points[2 * place], tables.points[2 * place + 1]
            query[Z] = tables.depths[place] if tables.space[DEEP] != 0.0 else 0.0
            query[LOWEST] = place + 1.0
            restart(query, query[RADIUS])
        one = tables.order[int(query[LOWEST]) - 1]
        for hit in range(find(header, query, batch)):
            other = tables.order[batch[hit]]
            out[2 * written], out[2 * written + 1] = min(one, other), max(one, other)
            written += 1
    return written
