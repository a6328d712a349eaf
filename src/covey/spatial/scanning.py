"""Kernels that find the nearest among the given points, before or without indexing them.

A run's first few `nearest` calls test every point. Only if more follow is the index built, and the
next run then builds it at once. The lowest id wins a tie either way, so only the time shows it.

No other search can do without the index, because rows come in its order.
"""

from covey.host.structs import Floats, Int32s
from covey.spatial import grids, search
from covey.spatial.grids import Tables
from covey.spatial.kd_tree import NOBODY, STRAY
from covey.spatial.metric import (
    DEEP,
    GIRTH,
    RADIUS,
    centre,
    fold,
    is_bounded,
    loop,
    offset,
    periods_of,
    squared,
)

FEW = 8
"""The scans that cost less than indexing."""


def hold(tables: Tables, count: int) -> int:
    """Begin a run with `count` given points."""
    tables.scans = FEW if tables.searches <= FEW else 0
    tables.held, tables.searches = count, 0
    tables.tally[STRAY] = grids.first_stray(tables, count) if is_bounded(tables.space) else 0
    return 0


def scan(tables: Tables, query: Floats, caller: int) -> int:
    """What `search.closest` would give."""
    periods, deep = periods_of(tables.space), tables.space[DEEP] != 0.0
    x, y, z = centre(tables.space, query)
    given, wraps = tables.given, tables.space[GIRTH] != 0.0
    best, least = NOBODY, query[RADIUS] * query[RADIUS]
    for at in range(tables.held):
        across, down = given[2 * at], given[2 * at + 1]
        depth = tables.given_depths[at] if deep else 0.0
        way = across - x, down - y, depth - z
        if wraps:
            way = (
                fold(across, periods[0]) - x,
                fold(down, periods[1]) - y,
                fold(depth, periods[2]) - z,
            )
            way = offset(way, periods)
        distance = squared(way)
        if distance <= least:
            other = tables.ids[at]
            if other != caller and (distance < least or other < best):
                best, least = other, distance
    return int(best) if best != NOBODY else 0


def closest_flat(tables: Tables, query: Floats, caller: int, out: Int32s) -> int:
    tables.searches += 1
    if tables.searches <= tables.scans:
        return SCAN(tables, query, caller)
    if tables.searches == tables.scans + 1:
        arrange(tables, tables.held)
    return CLOSEST_FLAT(tables, query, caller, out)


def closest(tables: Tables, query: Floats, caller: int, out: Int32s) -> int:
    tables.searches += 1
    if tables.searches <= tables.scans:
        return SCAN(tables, query, caller)
    if tables.searches == tables.scans + 1:
        SPLIT(tables, tables.held)
        arrange(tables, tables.held)
    return CLOSEST(tables, query, caller, out)


def arrange(tables: Tables, count: int) -> int:
    """Build the index of the given points and copy them in its order; return as `grids.build`."""
    grid_room, cell_room = grids.room_for(count)
    kept: int = BUILD(tables, count, grid_room, cell_room)
    deep = tables.space[DEEP] != 0.0
    for at in range(kept):
        number = tables.order[at]
        tables.points[2 * at] = tables.given[2 * number]
        tables.points[2 * at + 1] = tables.given[2 * number + 1]
        if deep:
            tables.depths[at] = tables.given_depths[number]
    return kept


SCAN, BUILD, SPLIT = loop(scan), loop(grids.build), loop(grids.split)
CLOSEST_FLAT, CLOSEST = loop(search.closest_flat), loop(search.closest)
