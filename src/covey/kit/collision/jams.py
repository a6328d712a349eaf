"""What pushing one pair at a time cannot mend: being buried in many walls, and being crushed."""

from __future__ import annotations

from covey.kit.collision.broadphase import FIXED, search_along
from covey.kit.collision.narrowphase import agree, overlap, sweep
from covey.kit.collision.response import STEEPEST_GROUND, is_ground
from covey.kit.collision.shapes import NEVER, SKIN
from covey.kit.collision.table import BODIES, HITS, ROWS, Table
from covey.kit.collision.tile_rows import find_tiles
from covey.kit.collision.walls import MOST_SLIDES, STILL_WALLS, is_moving, slide

BURIED = 100 * SKIN
MOST_WALLS = 4096
"""A way out that crosses more walls than this is not taken."""
HEAVY = 2.0
"""A pusher of more than this many times a held body's mass gets only to the smaller's centre."""
FEW_PARTNERS = 3
LONGEST_ROW = 16
"""Through how many bodies a wall holds one that pushes them."""


def dig_out_bodies(t: Table) -> None:
    """Free those that began in still walls, and were only handed from one to the next."""
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        if t.slides[a] == MOST_SLIDES and _to_clear(t, a, t.end_x[a], t.end_y[a], 0.0, -1.0):
            dig_out(t, a, t.start_x[a], t.start_y[a])


def dig_out(t: Table, a: int, x: float, y: float) -> None:
    """If a row at (x, y) is in still walls, end it at the nearest free place along an axis."""
    nearest = NEVER
    for dx, dy in ((0.0, -1.0), (-1.0, 0.0), (1.0, 0.0), (0.0, 1.0)):
        distance = 0.0
        for _ in range(MOST_WALLS):
            more = _to_clear(t, a, x + dx * distance, y + dy * distance, dx, dy)
            if more == 0.0:
                if distance == 0.0:
                    return
                nearest, t.end_x[a], t.end_y[a] = distance, x + dx * distance, y + dy * distance
            distance += more
            if distance >= nearest:
                break


def _to_clear(t: Table, a: int, x: float, y: float, dx: float, dy: float) -> float:
    """How far a row at (x, y) must go along an axis to leave the still walls that it is in."""
    rows, most = t.counts[ROWS], 0.0
    count = search_along(t, FIXED, a, x, y, 0.0, 0.0, 0)
    for each in range(find_tiles(t, a, x, y, 0.0, 0.0, count)):
        b = t.found[each]
        from_x, from_y = x - t.end_x[b], y - t.end_y[b]
        if t.one_way[b] or is_moving(t, b) or not agree(t, a, b):
            continue
        if overlap(t, a, b, from_x, from_y)[0] > BURIED:
            half_x, half_y = t.half_x[a], t.half_y[a]
            far = abs(dx) * (half_x + t.half_x[b]) + abs(dy) * (half_y + t.half_y[b])
            far -= from_x * dx + from_y * dy
            if t.sides[b] or t.radius[a] or t.radius[b]:  # It may be clear before that.
                from_x, from_y = from_x + dx * far, from_y + dy * far
                way_x, way_y = -dx * far, -dy * far
                back = sweep(t, b, from_x, from_y, way_x, way_y, half_x, half_y, t.radius[a], 0.0)
                far *= 1.0 - back[0] if back[0] < 1.0 else 1.0
            most = max(most, far)
    t.counts[ROWS] = rows
    return most


def hold_back(t: Table, pairs: int, dt: float) -> None:
    """Stop each body that is being forced through another, which a wall holds.

    Masses decide who gives way, but a held body cannot: so a heavy pusher would sink right in.
    """
    if t.counts[HITS] == pairs or not _any_forceful(t, pairs):
        return
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        t.ours_x[a], t.ours_y[a], t.marked[a] = 0.0, 0.0, 0
    for hit in range(pairs, t.counts[HITS]):
        _hold(t, t.hit_a[hit], t.normal_x[hit], t.normal_y[hit])
    for _ in range(LONGEST_ROW):
        changed = False
        for hit in range(pairs):
            a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
            if t.ours_x[b] * nx + t.ours_y[b] * ny > STEEPEST_GROUND:
                changed |= _stop(t, a, b, nx, ny)
            if t.ours_x[a] * nx + t.ours_y[a] * ny < -STEEPEST_GROUND:
                changed |= _stop(t, b, a, -nx, -ny)
        if not changed:
            break
    slide(t, STILL_WALLS, dt)


def _any_forceful(t: Table, pairs: int) -> bool:
    """Whether `_stop` may have work, which in a crowd is quicker to ask than who is held."""
    for hit in range(pairs):
        a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
        heavy = t.mass[a] > HEAVY * t.mass[b] or t.mass[b] > HEAVY * t.mass[a]
        if heavy or t.partners[a] + t.partners[b] <= FEW_PARTNERS:
            _, before, after = _depths(t, a, b, nx, ny)
            if after > before and after > _smaller(t, a, b) - BURIED:
                return True
    return False


def _depths(t: Table, a: int, b: int, nx: float, ny: float) -> tuple[float, float, float]:
    """Along a normal: how far apart two would touch, and their overlap at the start and the end."""
    radius = t.radius[a] + t.radius[b]
    core_x, core_y = t.half_x[a] + t.half_x[b] - radius, t.half_y[a] + t.half_y[b] - radius
    touching = abs(nx) * core_x + abs(ny) * core_y + radius
    before = touching - ((t.start_x[a] - t.start_x[b]) * nx + (t.start_y[a] - t.start_y[b]) * ny)
    after = touching - ((t.end_x[a] - t.end_x[b]) * nx + (t.end_y[a] - t.end_y[b]) * ny)
    return touching, before, after


def _smaller(t: Table, a: int, b: int) -> float:
    return float(min(min(t.half_x[a], t.half_y[a]), min(t.half_x[b], t.half_y[b])))


def _bears_weight(t: Table, a: int, nx: float, ny: float) -> bool:
    """Whether a normal is up or down for a body that falls. The solver sees to loads."""
    x, y = t.gravity_x[a], t.gravity_y[a]
    return (x != 0.0 or y != 0.0) and (is_ground(nx, ny, x, y) or is_ground(-nx, -ny, x, y))


def _hold(t: Table, a: int, nx: float, ny: float) -> bool:
    """Note in `ours` that a body cannot go against this normal. Return whether that is news."""
    if _bears_weight(t, a, nx, ny):
        return False
    news = False
    if abs(nx) > abs(t.ours_x[a]):
        t.ours_x[a], news = nx, True
    if abs(ny) > abs(t.ours_y[a]):
        t.ours_y[a], news = ny, True
    return news


def _stop(t: Table, a: int, b: int, nx: float, ny: float) -> bool:
    """Keep a from sinking too deep into b, which is held. Return whether anything changed."""
    if _bears_weight(t, a, nx, ny):
        return False
    touching, before, after = _depths(t, a, b, nx, ny)
    smaller, crowded = _smaller(t, a, b), t.partners[a] + t.partners[b] > FEW_PARTNERS
    driven = -(t.course_x[a] * nx + t.course_y[a] * ny)
    # Left alone, a pusher sinks by its step times the ratio of the masses.
    if t.mass[a] > HEAVY * t.mass[b] and driven > 0.0:
        most = smaller
    elif driven > smaller and SKIN < before < touching and not crowded:
        most = touching  # It would come out at the other side. A crowd is left to ease apart.
    else:
        return _hold(t, a, nx, ny)
    excess = after - max(most - BURIED, before)
    if not excess > SKIN:
        return _hold(t, a, nx, ny)
    t.end_x[a] += nx * excess
    t.end_y[a] += ny * excess
    closing = min(t.velocity_x[a] * nx + t.velocity_y[a] * ny, 0.0)
    t.velocity_x[a] -= nx * closing
    t.velocity_y[a] -= ny * closing
    t.marked[a] = 1
    _hold(t, a, nx, ny)
    return True
