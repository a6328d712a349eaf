"""Kernels for distances in a space that may wrap or have depth, and the query of such a search.

A *query* is an array of floats that says what is sought and how far the search has got. A `find`
kernel writes a batch of hits and moves the query on. It is called until STAGE is DONE.
"""

import math
from typing import Any

X, Y, Z, RADIUS, SQUARE = range(5)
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


def fold(value: float, period: float) -> float:
    """The same place along a side that wraps, from 0 up to the period."""
    if period < math.inf and not 0.0 <= value < period:
        value %= period
        return 0.0 if value == period else value
    return value


def is_bounded(space: Any) -> bool:
    return bool(min(space[LIMITS], space[LIMITS + 1], space[LIMITS + 2]) < math.inf)


def is_stray(space: Any, x: float, y: float, z: float) -> bool:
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


def centre(space: Any, query: Any) -> Triple:
    """Fold the query's centre, and give it."""
    query[X] = x = fold(query[X], space[PERIODS])
    query[Y] = y = fold(query[Y], space[PERIODS + 1])
    query[Z] = z = fold(query[Z], space[PERIODS + 2])
    return x, y, z


def periods_of(space: Any) -> Triple:
    return space[PERIODS], space[PERIODS + 1], space[PERIODS + 2]


def difference(tables: Any, deep: bool, place: int, origin: Triple) -> Triple:
    """From `origin` to one of an index's points, without wrapping."""
    dz = tables.depths[place] - origin[2] if deep else 0.0
    return tables.points[2 * place] - origin[0], tables.points[2 * place + 1] - origin[1], dz


def offset(straight: Triple, periods: Triple) -> Triple:
    dx, dy, dz = straight
    return shortest(dx, periods[0]), shortest(dy, periods[1]), shortest(dz, periods[2])


def squared(way: Triple) -> float:
    return way[0] * way[0] + way[1] * way[1] + way[2] * way[2]


def matches(way: Triple, radius: float, square: bool) -> bool:
    if square:
        return (abs(way[0]) <= radius) & (abs(way[1]) <= radius) & (abs(way[2]) <= radius)
    return squared(way) <= radius * radius


def padded(radius: float, girth: float) -> float:
    """A reach that holds every match, whatever rounding, wrapping and underflow do."""
    return math.inf if radius * radius == math.inf else radius + (radius + girth) * 1e-12 + 1e-150


def restart(query: Any, radius: float) -> None:
    query[RADIUS] = radius
    query[STAGE] = query[ROW] = query[STEP] = query[NEXT] = 0.0
