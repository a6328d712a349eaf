"""Moving one row at a time, until it meets something solid. All the others stand at their ends."""

from __future__ import annotations

from covey.kit.collision.broadphase import FIXED, MOVING, search_along, widen
from covey.kit.collision.hits import add_hit
from covey.kit.collision.narrowphase import agree, meet, onto_surface
from covey.kit.collision.response import is_ground
from covey.kit.collision.shapes import NEVER, SKIN
from covey.kit.collision.table import CHARACTER, GRIDS, Table
from covey.kit.collision.tile_rows import find_tiles

LONGEST_ROW = 32
"""How many bodies in a row can be pushed."""
MOST_MOVES = 8 * LONGEST_ROW

Stop = tuple[int, float, float, float]
"""The row that is met or -1, the share of the way gone, and the normal."""


def find_solids(t: Table, a: int, x: float, y: float, dx: float, dy: float) -> int:
    """Put in `found` all that is solid to row a near its way from (x, y); return how many."""
    count = search_along(t, MOVING, a, x, y, dx, dy, search_along(t, FIXED, a, x, y, dx, dy, 0))
    if t.counts[GRIDS]:
        count = find_tiles(t, a, x, y, dx, dy, count)
    kept = 0
    for each in range(count):
        t.found[kept] = t.found[each]
        kept += agree(t, a, t.found[each])
    return kept


def cast(t: Table, a: int, dx: float, dy: float, ignored: int) -> Stop:
    """What a row would meet first. One that it overlaps already only keeps it from going deeper."""
    x, y = t.end_x[a], t.end_y[a]
    first, soonest, out_x, out_y = -1, NEVER, 0.0, 0.0
    if dx != 0.0 or dy != 0.0:
        for each in range(find_solids(t, a, x, y, dx, dy)):
            b = t.found[each]
            if t.owner[b] == ignored or (t.kind[b] == CHARACTER and _follows(t, b, a, ignored)):
                continue
            time, nx, ny, depth = meet(t, a, b, x - t.end_x[b], y - t.end_y[b], dx, dy)
            inward = depth <= SKIN or dx * nx + dy * ny < -SKIN
            if time < soonest and inward:
                first, soonest, out_x, out_y = b, time, nx, ny
    return first, min(soonest, 1.0), out_x, out_y


def _follows(t: Table, rider: int, a: int, carrier: int) -> bool:
    """Whether a character has yet to move, and will go along with row a or with its carrier."""
    ground = t.ground[rider]
    return bool(not t.marked[rider] and ground >= 0 and t.owner[ground] in (a, carrier))


def arrive(t: Table, a: int, dx: float, dy: float, b: int, nx: float, ny: float) -> None:
    """Move a row; and if that takes it to a row b, set it on the outline and add their hit."""
    x, y = t.end_x[a] + dx, t.end_y[a] + dy
    if b >= 0:
        on_x, on_y = onto_surface(t, a, b, x, y, t.end_x[b], t.end_y[b], nx, ny)
        depth, closing = (on_x - x) * nx + (on_y - y) * ny, -(dx * nx + dy * ny)
        if nx != 0.0 and ny != 0.0 and 0.0 < depth < 2 * closing:
            # Back the way it came: out along the normal, it would creep down a slope.
            x, y = x - dx * (depth / closing), y - dy * (depth / closing)
        elif abs(depth) < 100 * SKIN:
            x, y = on_x, on_y
        dx, dy = t.course_x[a] - t.step_x[b], t.course_y[a] - t.step_y[b]
        # As seen from where an event looks for b: at the end of its course.
        from_x, from_y = x - t.start_x[b] - t.course_x[b], y - t.start_y[b] - t.course_y[b]
        add_hit(t, a, b, 1.0, nx, ny, dx, dy, from_x - dx, from_y - dy, 0.0)
    t.end_x[a], t.end_y[a] = x, y
    widen(t, MOVING, a)


def advance(t: Table, a: int, dx: float, dy: float, ignored: int) -> Stop:
    """Move a row as far as `cast` lets it."""
    b, share, nx, ny = cast(t, a, dx, dy, ignored)
    arrive(t, a, dx * share, dy * share, b, nx, ny)
    return b, share, nx, ny


def shove(t: Table, body: int, dx: float, dy: float) -> None:
    """Move a body or character as far as it can go, up slopes, and those of its kind in its way."""
    stack, top = t.active, 0
    stack[0], t.first[body], t.time[body], t.path_x[body], t.path_y[body] = body, -1, 1.0, dx, dy
    for _ in range(MOST_MOVES):
        a = stack[top]
        b, share, nx, ny = advance(t, a, t.path_x[a] * t.time[a], t.path_y[a] * t.time[a], -1)
        t.time[a] *= 1.0 - share
        gravity_x, gravity_y = t.gravity_x[a], t.gravity_y[a]
        downward = nx * gravity_x + ny * gravity_y
        new, t.first[a] = b >= 0 and b != t.first[a], b
        climbs = new and downward < 0.0 and not (t.kind[a] == t.kind[b] == CHARACTER)
        if climbs and is_ground(nx, ny, gravity_x, gravity_y):
            climb = (dx * nx + dy * ny) / downward
            t.path_x[a], t.path_y[a] = dx - gravity_x * climb, dy - gravity_y * climb
        elif new and t.kind[b] == t.kind[body] and top < LONGEST_ROW - 1:
            top += 1
            stack[top], t.first[b], t.time[b], t.path_x[b], t.path_y[b] = b, -1, t.time[a], dx, dy
        elif top:
            top -= 1
        else:
            return
