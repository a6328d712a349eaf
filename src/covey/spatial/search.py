"""Kernels that search the tree of grids described in `layout`.

A search writes places to a buffer in rising order, and stops soon after it has written `room` of
them. To go on, call it again with `first` just past the last one: it keeps no other state.
"""

import math
from collections.abc import Sequence
from typing import Any

from covey.spatial.layout import (
    BOTTOM,
    COLUMNS,
    CROWD,
    END,
    FIRST_CELL,
    LANES,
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
    TOP,
    Tables,
    cell_of,
)

Box = tuple[float, float, float, float]
Disc = tuple[float, float, float]
"""A centre and the square of a radius."""

BATCH = 128
"""The `room` of the buffer that `pairs` and `nearest` are given to work in."""


def within(
    header: Sequence[Tables], x: float, y: float, radius: float, first: int, out: Any, room: int
) -> int:
    """Find the points no farther than `radius` from (x, y); return how many were written."""
    return walk(header[0], 0, around(x, y, radius), (x, y, radius * radius), first, out, 0, room)


def expect(
    header: Sequence[Tables], x: float, y: float, radius: float, records: int, size: int
) -> int:
    """Start to fetch the memory that `within` will need for this search, and the `size`-byte
    records at those places of the array at the address `records`. It changes no result."""
    tables = header[0]
    frames, columns, last = tables.frames, tables.links[COLUMNS], tables.links[ROWS] - 1.0
    left = cell_of(x - radius, frames[ORIGIN_X], frames[SCALE_X], columns - 1.0)
    for side in (-radius, 0.0, radius):
        row = cell_of(y + side, frames[ORIGIN_Y], frames[SCALE_Y], last)
        place = tables.starts[row * columns + left]
        prefetch(tables.points, 16 * place)
        prefetch(records, size * place)
    return 0


def prefetch(memory: Any, offset: int) -> None:
    """Machine code uses `lanes.prefetch`; Python has nothing to gain."""


def near_box(
    header: Sequence[Tables],
    root: int,
    x0: float,
    y0: float,
    x1: float,
    y1: float,
    first: int,
    out: Any,
    room: int,
) -> int:
    """Find the points of every cell that touches a box; return how many were written."""
    return walk(header[0], root, (x0, y0, x1, y1), (0.0, 0.0, math.inf), first, out, 0, room)


def pairs(
    header: Sequence[Tables],
    radius: float,
    cursor: Any,
    batch: Any,
    marks: Any,
    out: Any,
    room: int,
) -> int:
    """Write pairs of given points to `out`, the lesser first, until about `room` are written.

    `cursor` holds the place being paired and the first partner to try, and is moved on. `marks`
    is a second buffer like `batch`, all zeros before the first call.
    """
    tables = header[0]
    points, order = tables.points, tables.order
    place, first, end = cursor[0], cursor[1], tables.links[END]
    written = 0
    while place < end and written < room:
        # Many points' partners are collected, then written in one loop: a loop for each point ends
        # in a mispredicted branch, which took a third of the time. A point marks where its
        # partners begin; marks left from earlier batches are lower, so none needs clearing.
        found = 0
        while place < end and found < BATCH:
            x, y = points[2 * place], points[2 * place + 1]
            marks[found] = place
            disc = x, y, radius * radius
            found = walk(tables, 0, around(x, y, radius), disc, first, batch, found, BATCH)
            if found >= BATCH:
                first = batch[found - 1] + 1
            else:
                place += 1
                first = place + 1
        owner = 0
        for hit in range(found):
            mark = marks[hit]
            owner = owner if owner > mark else mark
            one, other = order[owner], order[batch[hit]]
            out[2 * written] = one if one < other else other
            out[2 * written + 1] = other if one < other else one
            written += 1
    cursor[0], cursor[1] = place, first
    return written


def nearest(
    header: Sequence[Tables], x: float, y: float, radius: float, caller: int, batch: Any
) -> int:
    """The id of the closest point within `radius`, the lowest among equals, never `caller`; or 0.

    The search starts at the edge of the points and widens from the size of a cell, so a generous
    radius costs little, even from far away.
    """
    tables = header[0]
    frames = tables.frames
    gap_x, gap_y = gap(x, frames[LEFT], frames[RIGHT]), gap(y, frames[TOP], frames[BOTTOM])
    edge = math.sqrt(gap_x * gap_x + gap_y * gap_y)
    depth, growth = cell_size(tables, 0, x, y), 2.0
    best, first, least = 0, 0, math.inf
    while True:
        reach = edge + depth if edge + depth < radius else radius
        if not best:
            least = reach * reach
        x0, _, x1, _ = around(x, y, half_chord(least, gap_y))
        _, y0, _, y1 = around(x, y, half_chord(least, gap_x))
        found = walk(tables, 0, (x0, y0, x1, y1), (x, y, least), first, batch, 0, BATCH // 4)
        for hit in range(found):
            place = batch[hit]
            dx, dy = tables.points[2 * place] - x, tables.points[2 * place + 1] - y
            squared = dx * dx + dy * dy
            if squared <= least:
                other = tables.ids[tables.order[place]]
                if other != caller and (squared < least or not best or other < best):
                    best, least = other, squared
        if found >= BATCH // 4:
            first = batch[found - 1] + 1
        elif best or not reach < radius:
            return best
        else:
            first, depth, growth = 0, depth * growth, growth * 1.25


def gap(value: float, low: float, high: float) -> float:
    """How far a value lies outside an interval."""
    return low - value if value < low else value - high if value > high else 0.0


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
    tables: Tables, root: int, box: Box, disc: Disc, first: int, out: Any, found: int, room: int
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


def scan(points: Any, begin: int, end: int, disc: Disc, out: Any, found: int) -> tuple[int, int]:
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
