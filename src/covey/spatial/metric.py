"""Kernels for distances in a space that may wrap or have depth, and the query of such a search.

A *query* is an array of floats that says what is sought and how far the search has got. A `find`
kernel writes a batch of hits and moves the query on. It is called until STAGE is DONE.
"""

import functools
import math
from collections.abc import Callable

from covey.host.structs import Bytes, Floats, Indexes, Int32s, Ints, Struct
from covey.toolchain.loops import Loop

X, Y, Z, RADIUS, SHAPE = range(5)
DISC, SQUARE, DIAMOND = 0.0, 1.0, 2.0
# The search's progress, which starts as zeros. It passes over the places below LOWEST.
LOWEST, STAGE, ROW, STEP, NEXT = range(5, 10)
QUERY = 10
DONE = -1.0

LANES = 16
"""Points tested at once. `points` and every buffer of places have this much slack at the end."""
BATCH = 128
"""A `find` stops soon after it has written this many hits."""
# A batch's buffer holds the hits, and then the two parts of each one's rank, for `kd_tree.find`.
MAJORS, MINORS, BATCH_ROOM = (parts * (BATCH + LANES) for parts in (1, 2, 3))

# An index's `space` table: three each of PERIODS, SIDES and LIMITS as in `Geometry`, whether it is
# DEEP, and the sum of the finite periods. From OWN on, the table is that index's own.
PERIODS, SIDES, LIMITS, DEEP, GIRTH, OWN = 0, 3, 6, 9, 10, 11
SPACE = OWN + 4

Triple = tuple[float, float, float]


class Points(Struct):
    """What both indexes begin with. A *member* is a place of one, a slot of the other."""

    space: Floats
    points: Floats
    """x, then y, for each member."""
    depths: Floats
    """z for each member, where there is one."""
    ids: Ints
    order: Indexes
    """For each member, where its id is in `ids`. If this is empty, the ids are by member."""
    doomed: Bytes
    """Without an `order`: whether each member's despawn is queued."""
    members: Int32s
    """All of them, in the order of their rows until `kd_tree` sorts them. The rest are its own."""
    tally: Ints
    leaves: Int32s
    split_keys: Floats
    boxes: Floats
    least_ids: Ints


@functools.cache
def loop(kernel: Callable[..., int]) -> Loop:
    """A kernel's one `Loop`. Python, other kernels and compiled systems share its machine code."""
    return Loop(kernel, "the neighbour search", inline=True)


def id_at(tables: Points, member: int) -> int:
    """A member's id, or 0 if it is not to be found."""
    if tables.order:
        return int(tables.ids[tables.order[member]])
    return 0 if tables.doomed[member] else int(tables.ids[member])


def fold(value: float, period: float) -> float:
    """The same place along a side that wraps, from 0 up to the period."""
    if period < math.inf and not 0.0 <= value < period:
        value %= period
        return 0.0 if value == period else value
    return value


def is_bounded(space: Floats) -> bool:
    return bool(min(space[LIMITS], space[LIMITS + 1], space[LIMITS + 2]) < math.inf)


def is_stray(space: Floats, x: float, y: float, z: float) -> bool:
    """Whether a point lies beyond an edge. A NaN lies nowhere."""
    across, down, deep = space[LIMITS], space[LIMITS + 1], space[LIMITS + 2]
    return is_beyond(x, across) or is_beyond(y, down) or is_beyond(z, deep)


def is_beyond(value: float, limit: float) -> bool:
    return value > limit or (value < 0.0 and limit < math.inf)


def turn(difference: float, period: float) -> int:
    """How many periods to add to a difference of folded values, to make it the shortest way."""
    return int(difference < -0.5 * period) - int(difference > 0.5 * period)


def shortest(difference: float, period: float) -> float:
    half = 0.5 * period
    lower = difference - period if difference > half else difference
    return difference + period if difference < -half else lower


def centre(space: Floats, query: Floats) -> Triple:
    """Fold the query's centre, and give it."""
    query[X] = x = fold(query[X], space[PERIODS])
    query[Y] = y = fold(query[Y], space[PERIODS + 1])
    query[Z] = z = fold(query[Z], space[PERIODS + 2])
    return x, y, z


def periods_of(space: Floats) -> Triple:
    return space[PERIODS], space[PERIODS + 1], space[PERIODS + 2]


def difference(tables: Points, deep: bool, place: int, origin: Triple) -> Triple:
    """From `origin` to one of an index's points, without wrapping."""
    dz = tables.depths[place] - origin[2] if deep else 0.0
    return tables.points[2 * place] - origin[0], tables.points[2 * place + 1] - origin[1], dz


def offset(straight: Triple, periods: Triple) -> Triple:
    dx, dy, dz = straight
    return shortest(dx, periods[0]), shortest(dy, periods[1]), shortest(dz, periods[2])


def squared(way: Triple) -> float:
    return way[0] * way[0] + way[1] * way[1] + way[2] * way[2]


def matches(way: Triple, radius: float, shape: float) -> bool:
    if shape == DISC:
        return squared(way) <= radius * radius
    if shape == SQUARE:
        return (abs(way[0]) <= radius) & (abs(way[1]) <= radius) & (abs(way[2]) <= radius)
    return abs(way[0]) + abs(way[1]) + abs(way[2]) <= radius


def padded(radius: float, girth: float) -> float:
    """A reach that holds every match, whatever rounding, wrapping and underflow do."""
    return math.inf if radius * radius == math.inf else radius + (radius + girth) * 1e-12 + 1e-150


def restart(query: Floats, radius: float) -> None:
    query[RADIUS] = radius
    query[STAGE] = query[ROW] = query[STEP] = query[NEXT] = 0.0
