"""The geometry of a row's convex polygon and a box with round corners, at (x, y) from it."""

from __future__ import annotations

import math

from covey.kit.collision.shapes import NEVER, SKIN, Way, box_depth, box_entry
from covey.kit.collision.table import Table


def _side(t: Table, row: int, side: int) -> tuple[float, float, float, float, float]:
    """A side's first corner, its outward normal, and its length, which may be 0."""
    at, following = 8 * row + 2 * side, 8 * row + 2 * ((side + 1) % t.sides[row])
    x, y = t.corners[at], t.corners[at + 1]
    dx, dy = t.corners[following] - x, t.corners[following + 1] - y
    length = math.sqrt(dx * dx + dy * dy)
    if length == 0.0:
        return x, y, 0.0, 0.0, 0.0
    return x, y, dy / length, -dx / length, length


def _along(x: float, y: float, nx: float, ny: float, core_x: float, core_y: float) -> float:
    """How far along a side, from its first corner, the box's nearest point lies."""
    return (y - math.copysign(core_y, ny)) * nx - (x - math.copysign(core_x, nx)) * ny


def polygon_depth(
    t: Table, row: int, x: float, y: float, half_x: float, half_y: float, radius: float
) -> Way:
    """How deep the box is in the polygon (negative outside), and its shortest way out."""
    core_x, core_y = half_x - radius, half_y - radius
    # Cores that overlap do so least along a side's normal or an axis. Others are nearest at a
    # corner of one of the two.
    widest, out_x, out_y = -NEVER, 0.0, 0.0
    nearest, away_x, away_y = NEVER, 0.0, 0.0
    left = top = NEVER
    right = bottom = -NEVER
    for side in range(t.sides[row]):
        corner_x, corner_y, nx, ny, length = _side(t, row, side)
        if length == 0.0:
            continue
        left, right = min(left, corner_x), max(right, corner_x)
        top, bottom = min(top, corner_y), max(bottom, corner_y)
        dx, dy = x - corner_x, y - corner_y
        gap = dx * nx + dy * ny - (abs(nx) * core_x + abs(ny) * core_y)
        if gap > widest:
            widest, out_x, out_y = gap, nx, ny
        if radius > 0.0:
            if 0.0 < gap <= nearest and 0.0 <= _along(dx, dy, nx, ny, core_x, core_y) <= length:
                nearest, away_x, away_y = gap, nx, ny
            depth, nx, ny = box_depth(dx, dy, core_x, core_y, 0.0)
            if -depth < nearest:
                nearest, away_x, away_y = -depth, nx, ny
    gap = max(top - y, y - bottom) - core_y
    if gap > widest:
        widest, out_x, out_y = gap, 0.0, 1.0 if y - bottom > top - y else -1.0
    gap = max(left - x, x - right) - core_x
    if gap > widest:
        widest, out_x, out_y = gap, 1.0 if x - right > left - x else -1.0, 0.0
    if widest > 0.0 and radius > 0.0:
        return radius - nearest, away_x, away_y
    return radius - widest, out_x, out_y


def polygon_entry(
    t: Table,
    row: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    half_x: float,
    half_y: float,
    radius: float,
) -> Way:
    """The share of (dx, dy) after which the box, from outside, is in the polygon; or `NEVER`."""
    core_x, core_y = half_x - radius, half_y - radius
    first, out_x, out_y = NEVER, 0.0, 0.0
    for side in range(t.sides[row]):
        corner_x, corner_y, nx, ny, length = _side(t, row, side)
        from_x, from_y, speed = x - corner_x, y - corner_y, -(dx * nx + dy * ny)
        gap = from_x * nx + from_y * ny - (abs(nx) * core_x + abs(ny) * core_y) - radius
        if speed > 0.0 and -2 * SKIN <= gap <= speed:
            time = (gap if gap > 0.0 else 0.0) / speed
            along = _along(from_x + dx * time, from_y + dy * time, nx, ny, core_x, core_y)
            if time <= first and 0.0 <= along <= length:
                first, out_x, out_y = time, nx, ny
        time, nx, ny = box_entry(from_x, from_y, dx, dy, half_x, half_y, radius)
        if time < first:
            first, out_x, out_y = time, nx, ny
    return first, out_x, out_y
