"""Whether, when and where a box with round corners meets a row, whatever that row's shape."""

from __future__ import annotations

from covey.kit.collision.polygons import polygon_depth, polygon_entry
from covey.kit.collision.shapes import NEVER, SKIN, Way, box_depth, box_entry, onto_box
from covey.kit.collision.table import Table

INSET = 2 * SKIN
"""How far into a shape a mover gets before it has met it. It is then put back on the outline."""
LEDGE_DEPTH, LEDGE_FACING = 1e-3, -0.5
"""A one-way collider meets what starts no deeper in it than this, where it faces this far up."""

Meeting = tuple[float, float, float, float]
"""The share of the way gone (`NEVER` for no meeting), the outward normal, and the first depth."""


def agree(t: Table, a: int, b: int) -> bool:
    """Whether two rows have layers and masks that agree, and are not parts of one thing."""
    if t.layer[a] & t.mask[b] and t.layer[b] & t.mask[a]:
        return bool(t.family[a] != t.family[t.owner[b]])
    return False


def depth_in(
    t: Table, b: int, x: float, y: float, half_x: float, half_y: float, radius: float
) -> Way:
    """How deep a shape at (x, y) from b's centre is in b, and its shortest way out."""
    if t.sides[b]:
        return polygon_depth(t, b, x, y, half_x, half_y, radius)
    return box_depth(x, y, half_x + t.half_x[b], half_y + t.half_y[b], radius + t.radius[b])


def overlap(t: Table, a: int, b: int, x: float, y: float) -> Way:
    """The same for the shape of row a."""
    return depth_in(t, b, x, y, t.half_x[a], t.half_y[a], t.radius[a])


def sweep(
    t: Table,
    b: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    half_x: float,
    half_y: float,
    radius: float,
    inset: float,
) -> Meeting:
    """When a shape that starts at (x, y) from b's centre, and moves by (dx, dy), is first in b."""
    sides = t.sides[b]
    if sides:
        depth, nx, ny = polygon_depth(t, b, x, y, half_x, half_y, radius)
    else:
        half_x, half_y, radius = half_x + t.half_x[b], half_y + t.half_y[b], radius + t.radius[b]
        depth, nx, ny = box_depth(x, y, half_x, half_y, radius)
    time = 0.0
    if depth <= SKIN:
        # Both are convex, so what does not close its gap along the normal never gets in.
        if not depth - (dx * nx + dy * ny) > SKIN:
            return NEVER, nx, ny, depth
        half_x, half_y = half_x - inset, half_y - inset
        radius = radius - inset if radius > 0.0 and radius > inset else 0.0
        if sides:
            time, nx, ny = polygon_entry(t, b, x, y, dx, dy, half_x, half_y, radius)
        else:
            time, nx, ny = box_entry(x, y, dx, dy, half_x, half_y, radius)
    if t.one_way[b] and (depth > LEDGE_DEPTH or ny > LEDGE_FACING or dx * nx + dy * ny > 0.0):
        time = NEVER
    return time, nx, ny, depth


def meet(t: Table, a: int, b: int, x: float, y: float, dx: float, dy: float) -> Meeting:
    """The same for the shape of row a."""
    return sweep(t, b, x, y, dx, dy, t.half_x[a], t.half_y[a], t.radius[a], INSET)


def onto_surface(
    t: Table, a: int, b: int, x: float, y: float, b_x: float, b_y: float, nx: float, ny: float
) -> tuple[float, float]:
    """Where a, at (x, y), just touches b, at (b_x, b_y), if it goes along the normal."""
    if t.sides[b]:
        # The plane that touches both: the corner that reaches farthest along the normal gives it.
        farthest, radius = -NEVER, t.radius[a]
        for at in range(8 * b, 8 * b + 2 * t.sides[b], 2):
            farthest = max(farthest, t.corners[at] * nx + t.corners[at + 1] * ny)
        farthest += abs(nx) * (t.half_x[a] - radius) + abs(ny) * (t.half_y[a] - radius) + radius
        if nx == 0.0 or ny == 0.0:
            return b_x + nx * farthest if nx else x, b_y + ny * farthest if ny else y
        depth = farthest - ((x - b_x) * nx + (y - b_y) * ny)
        return x + nx * depth, y + ny * depth
    radius = t.radius[a] + t.radius[b]
    return (
        onto_box(x, b_x, nx, t.half_x[a] + t.half_x[b], radius),
        onto_box(y, b_y, ny, t.half_y[a] + t.half_y[b], radius),
    )
