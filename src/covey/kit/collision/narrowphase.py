"""The narrowphase: the exact geometry of two shapes that meet."""

from __future__ import annotations

import math

from covey.kit.collision.table import SKIN, ColliderTable

# The geometry of a point and a box with round corners, centred on the origin.
# Circles and sharp boxes are the extremes of that shape. Two of them overlap when the centre of one
# is inside a third, whose sizes are the sums of theirs.

NEVER = math.inf

Way = tuple[float, float, float]
"""A depth or a time, and the outward normal there."""


def box_depth(x: float, y: float, half_x: float, half_y: float, radius: float) -> Way:
    """How deep the point is in the box (negative outside), and the shortest way out."""
    beyond_x, beyond_y = abs(x) - (half_x - radius), abs(y) - (half_y - radius)
    out_x = beyond_x if beyond_x > 0.0 else 0.0
    out_y = beyond_y if beyond_y > 0.0 else 0.0
    distance = math.sqrt(out_x * out_x + out_y * out_y)
    if distance != 0.0:
        out_x, out_y = out_x / distance, out_y / distance
    elif beyond_y >= beyond_x:
        distance, out_y = beyond_y, 1.0
    else:
        distance, out_x = beyond_x, 1.0
    return radius - distance, math.copysign(out_x, x), math.copysign(out_y, y)


def box_entry(
    x: float, y: float, dx: float, dy: float, half_x: float, half_y: float, radius: float
) -> Way:
    """The share of (dx, dy) after which a point from outside is in the box, or `NEVER`."""
    near_x, far_x = _span(x, dx, half_x)
    near_y, far_y = _span(y, dy, half_y)
    sideways = near_x > near_y
    time = near_x if sideways else near_y
    time = time if time > 0.0 else 0.0
    if not (time < far_x and time < far_y and time <= 1.0):
        return NEVER, 0.0, 0.0
    x, y, core_x, core_y = x + dx * time, y + dy * time, half_x - radius, half_y - radius
    if not (radius > 0.0 and abs(x) >= core_x and abs(y) >= core_y):
        across = 1.0 if sideways else 0.0
        return time, math.copysign(across, -dx), math.copysign(1.0 - across, -dy)

    # Where the sharp box is entered beside a corner, that corner's circle decides.
    x, y = x - math.copysign(core_x, x), y - math.copysign(core_y, y)
    a, b = dx * dx + dy * dy, x * dx + y * dy
    square = b * b - a * (x * x + y * y - radius * radius)
    if not (b < 0.0 and square >= 0.0 and a > 0.0):
        return NEVER, 0.0, 0.0
    later = (-b - math.sqrt(square)) / a
    time += later
    if not time <= 1.0:
        return NEVER, 0.0, 0.0
    x, y = x + dx * later, y + dy * later
    distance = math.sqrt(x * x + y * y)
    if distance == 0.0:  # Rounding has swallowed a tiny circle.
        x, y, distance = -dx, -dy, math.sqrt(a)
    return time if time > 0.0 else 0.0, x / distance, y / distance


def _span(start: float, step: float, half: float) -> tuple[float, float]:
    """When a coordinate comes within `half` of 0, and when it leaves."""
    if step == 0.0:
        return (-NEVER, NEVER) if abs(start) < abs(half) else (NEVER, -NEVER)
    side = math.copysign(half, step)
    return (-side - start) / step, (side - start) / step


def onto_box(point: float, centre: float, normal: float, half: float, radius: float) -> float:
    """Move one coordinate of a point, along its normal, to the outline of a box at `centre`.

    On a flat side the result does not depend on the point's depth, so it is the same in each step.
    """
    if normal == 0.0:
        return point
    if abs(normal) == 1.0:
        return centre + normal * half
    return centre + (clamp(point - centre, half - radius) + normal * radius)


def clamp(value: float, most: float) -> float:
    value = value if value > -most else -most
    return value if value < most else most


# The geometry of a row's convex polygon and a box with round corners, at (x, y) from it.


def _side(t: ColliderTable, row: int, side: int) -> tuple[float, float, float, float, float]:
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
    t: ColliderTable, row: int, x: float, y: float, half_x: float, half_y: float, radius: float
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
    t: ColliderTable,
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


# Whether, when and where a box with round corners meets a row, whatever that row's shape.

INSET = 2 * SKIN
"""How far into a shape a mover gets before it has met it. It is then put back on the outline."""
LEDGE_DEPTH, LEDGE_FACING = 1e-3, -0.5
"""A one-way collider meets what starts no deeper in it than this, where it faces this far up."""

Meeting = tuple[float, float, float, float]
"""The share of the way gone (`NEVER` for no meeting), the outward normal, and the first depth."""


def agree(t: ColliderTable, a: int, b: int) -> bool:
    """Whether two rows have layers and masks that agree, and are not parts of one thing."""
    if t.layer[a] & t.mask[b] and t.layer[b] & t.mask[a]:
        return bool(t.family[a] != t.family[t.owner[b]])
    return False


def depth_in(
    t: ColliderTable, b: int, x: float, y: float, half_x: float, half_y: float, radius: float
) -> Way:
    """How deep a shape at (x, y) from b's centre is in b, and its shortest way out."""
    if t.sides[b]:
        return polygon_depth(t, b, x, y, half_x, half_y, radius)
    return box_depth(x, y, half_x + t.half_x[b], half_y + t.half_y[b], radius + t.radius[b])


def overlap(t: ColliderTable, a: int, b: int, x: float, y: float) -> Way:
    """The same for the shape of row a."""
    return depth_in(t, b, x, y, t.half_x[a], t.half_y[a], t.radius[a])


def sweep(
    t: ColliderTable,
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


def meet(t: ColliderTable, a: int, b: int, x: float, y: float, dx: float, dy: float) -> Meeting:
    """The same for the shape of row a."""
    return sweep(t, b, x, y, dx, dy, t.half_x[a], t.half_y[a], t.radius[a], INSET)


def onto_surface(
    t: ColliderTable,
    a: int,
    b: int,
    x: float,
    y: float,
    b_x: float,
    b_y: float,
    nx: float,
    ny: float,
) -> tuple[float, float]:
    """Where a, at (x, y), just touches b, at (b_x, b_y), if it goes along the normal."""
    return shape_onto_surface(t, b, x, y, b_x, b_y, nx, ny, t.half_x[a], t.half_y[a], t.radius[a])


def shape_onto_surface(
    t: ColliderTable,
    b: int,
    x: float,
    y: float,
    b_x: float,
    b_y: float,
    nx: float,
    ny: float,
    half_x: float,
    half_y: float,
    radius: float,
) -> tuple[float, float]:
    """The same for a shape that has no row."""
    if t.sides[b]:
        # The plane that touches both: the corner that reaches farthest along the normal gives it.
        farthest = -NEVER
        for at in range(8 * b, 8 * b + 2 * t.sides[b], 2):
            farthest = max(farthest, t.corners[at] * nx + t.corners[at + 1] * ny)
        farthest += abs(nx) * (half_x - radius) + abs(ny) * (half_y - radius) + radius
        if nx == 0.0 or ny == 0.0:
            return b_x + nx * farthest if nx else x, b_y + ny * farthest if ny else y
        depth = farthest - ((x - b_x) * nx + (y - b_y) * ny)
        return x + nx * depth, y + ny * depth
    radius += t.radius[b]
    return (
        onto_box(x, b_x, nx, half_x + t.half_x[b], radius),
        onto_box(y, b_y, ny, half_y + t.half_y[b], radius),
    )
