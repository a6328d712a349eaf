"""Bodies against walls: each goes along its path to the first wall, and slides on from there.

This runs after bodies have pushed each other, so that no crush forces one through a wall.
"""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import FIXED, MOVING, find_tiles, search, search_along
from covey.kit.collision.hits import (
    SETTLING_STEPS,
    STEEPEST_GROUND,
    add_hit,
    is_ground,
    kick,
    leaving_speed,
    move_hit,
)
from covey.kit.collision.narrowphase import NEVER, agree, meet, onto_surface, overlap, sweep
from covey.kit.collision.table import (
    BODIES,
    BODY,
    CHARACTER,
    ENTITIES,
    GRID,
    GRIDS,
    HITS,
    ROWS,
    SKIN,
    WALL,
    ColliderTable,
)

MOST_SLIDES = 5
"""A body that meets this many walls in one step stops at the last."""
ALL_WALLS, STILL_WALLS, CHARACTERS_TOO = range(3)


def slide_all(t: ColliderTable, dt: float) -> None:
    """Change the bodies' ends, velocities and footing, and add their hits with walls."""
    bodies, first_hit = t.counts[BODIES], t.counts[HITS]
    for each in range(bodies):
        t.marked[t.bodies[each]] = 1
    slide(t, ALL_WALLS, dt)
    any_moving = False
    for row in range(t.counts[ENTITIES]):
        any_moving = any_moving or (t.kind[row] & (WALL | GRID) != 0 and is_moving(t, row))
    if any_moving:
        # A moving wall that crushes a body must not force it through one that stands still.
        for each in range(bodies):
            t.marked[t.bodies[each]] = t.slides[t.bodies[each]] == MOST_SLIDES
        for hit in range(first_hit, t.counts[HITS]):
            if t.depth[hit] > SKIN and is_moving(t, t.hit_b[hit]):
                t.marked[t.hit_a[hit]] = 1
        slide(t, STILL_WALLS, dt)


def is_moving(t: ColliderTable, row: int) -> bool:
    return bool(t.step_x[row] != 0.0 or t.step_y[row] != 0.0)


def slide(t: ColliderTable, against: int, dt: float) -> None:
    """Take each `marked` body from its start towards its end, and count its `slides`."""
    active, count = t.active, 0
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        if t.marked[a]:
            x, y = t.place_x[a], t.place_y[a] = t.start_x[a], t.start_y[a]
            dx, dy = t.path_x[a], t.path_y[a] = t.end_x[a] - x, t.end_y[a] - y
            t.time[a], t.slides[a], t.carried[a] = 0.0, 0, 0
            # A slide or a bounce may go any way; the extra size allows for a push out of a wall.
            size, far = max(t.half_x[a], t.half_y[a]), math.sqrt(dx * dx + dy * dy)
            t.reach_x[a], t.reach_y[a] = t.half_x[a] + size + far, t.half_y[a] + size + far
            active[count] = a
            count += 1
    while count:
        stopped = 0
        for each in range(count):
            a = active[each]
            near = _find_walls(t, a, against)
            hit = t.first[a] = _look_ahead(t, a, near, against) if near else -1
            if hit >= 0:
                active[stopped] = a
                stopped += 1
        count = 0
        for each in range(stopped):
            a = active[each]
            t.slides[a] += 1
            _turn(t, a, t.first[a], dt)
            if t.slides[a] < MOST_SLIDES:
                active[count] = a
                count += 1


def _find_walls(t: ColliderTable, a: int, against: int) -> int:
    x, y, reach_x, reach_y = t.start_x[a], t.start_y[a], t.reach_x[a], t.reach_y[a]
    count = search(t, FIXED, x - reach_x, y - reach_y, x + reach_x, y + reach_y, 0)
    if against == CHARACTERS_TOO:
        count = search(t, MOVING, x - reach_x, y - reach_y, x + reach_x, y + reach_y, count)
    if t.counts[GRIDS]:
        x, y, rest = t.place_x[a], t.place_y[a], 1 - t.time[a]
        count = find_tiles(t, a, x, y, t.path_x[a] * rest, t.path_y[a] * rest, count)
    return count


def _look_ahead(t: ColliderTable, a: int, count: int, against: int) -> int:
    """Add a body's first hits with so many `found` walls; return the one to turn at, or -1.

    Of walls that it starts in, that is the deepest and then the broadest: leaving that one often
    clears the others.
    """
    now, rest = t.time[a], 1 - t.time[a]
    begin, first, soonest, broadest = t.counts[HITS], -1, NEVER, 0.0
    for each in range(count):
        b = t.found[each]
        if t.kind[b] == BODY or not agree(t, a, b) or (against == STILL_WALLS and is_moving(t, b)):
            continue
        x = t.place_x[a] - (t.start_x[b] + t.step_x[b] * now)
        y = t.place_y[a] - (t.start_y[b] + t.step_y[b] * now)
        dx, dy = t.path_x[a] - t.step_x[b], t.path_y[a] - t.step_y[b]
        share, nx, ny, depth = meet(t, a, b, x, y, dx * rest, dy * rest)
        if not share <= 1.0:
            continue
        sunk = t.kind[b] == CHARACTER and depth > SKIN
        if sunk and is_ground(-nx, -ny, t.gravity_x[b], t.gravity_y[b]):
            continue  # A character climbs out of what it stands in.
        time, x, y = now + share * rest, x - dx * now, y - dy * now
        hit = add_hit(t, a, b, time, nx, ny, dx, dy, x, y, depth)
        rank = -depth if depth > SKIN else time
        breadth = (t.half_x[a] + t.half_x[b] - abs(x)) + (t.half_y[a] + t.half_y[b] - abs(y))
        if rank < soonest or (rank == soonest and breadth > broadest):
            first, soonest, broadest = hit, rank, breadth
    if t.counts[HITS] - begin > 1:
        # Two tiles under one foot are met at the same moment, and both count.
        latest, kept = t.hit_time[first] + 1e-9, begin
        for hit in range(begin, t.counts[HITS]):
            if t.hit_time[hit] <= latest:
                move_hit(t, hit, kept)
                first = kept if hit == first else first
                kept += 1
        t.counts[HITS] = kept
    return first


def _turn(t: ColliderTable, a: int, hit: int, dt: float) -> None:
    """Take a body to its wall, and set it on its way from there."""
    b, time, nx, ny = t.hit_b[hit], t.hit_time[hit], t.normal_x[hit], t.normal_y[hit]
    dx, dy, wall_x, wall_y = t.path_x[a], t.path_y[a], t.step_x[b], t.step_y[b]
    x, y = t.place_x[a] + dx * (time - t.time[a]), t.place_y[a] + dy * (time - t.time[a])
    b_x, b_y = t.start_x[b] + wall_x * time, t.start_y[b] + wall_y * time
    x, y = onto_surface(t, a, b, x, y, b_x, b_y, nx, ny)

    vx, vy, gravity_x, gravity_y = t.velocity_x[a], t.velocity_y[a], t.gravity_x[a], t.gravity_y[a]
    closing = (wall_x / dt - vx) * nx + (wall_y / dt - vy) * ny
    closing = closing if closing > 0.0 else 0.0
    pressing = -(gravity_x * nx + gravity_y * ny) * dt
    bounce = t.bounce[a] if closing > SETTLING_STEPS * pressing else 0.0
    # Under gravity, a bounce that began within the step could gain height and never settle.
    back = 1.0 if pressing > 0.0 else 1 + bounce
    inward = -(t.closing_x[hit] * nx + t.closing_y[hit] * ny)
    inward = inward if inward > 0.0 else 0.0
    dx, dy = dx + nx * (inward * back), dy + ny * (inward * back)
    leaving = closing * bounce
    if bounce > 0.0 and pressing != 0.0 and closing > 0.0:
        beyond = inward * (1 - time) / dt
        leaving = leaving_speed(bounce, closing, pressing, beyond, beyond * (back - 1))
    more_x, more_y = kick(vx, vy, nx, ny, closing + leaving, t.friction[a])
    t.velocity_x[a], t.velocity_y[a] = vx + more_x, vy + more_y

    if is_ground(nx, ny, gravity_x, gravity_y):
        t.grounded[a] = 1
        if is_moving(t, b) and pressing > 0.0 and not t.carried[a]:
            outward = wall_x * nx + wall_y * ny
            dx, dy = dx + (wall_x - nx * outward), dy + (wall_y - ny * outward)
            t.carried[a] = 1

    t.time[a], t.place_x[a], t.place_y[a], t.path_x[a], t.path_y[a] = time, x, y, dx, dy
    if t.slides[a] < MOST_SLIDES:
        x, y = x + dx * (1 - time), y + dy * (1 - time)
    t.end_x[a], t.end_y[a] = x, y


# What pushing one pair at a time cannot mend: being buried in many walls, and being crushed.

BURIED = 100 * SKIN
MOST_WALLS = 4096
"""A way out that crosses more walls than this is not taken."""
HEAVY = 2.0
"""A pusher of more than this many times a held body's mass gets only to the smaller's centre."""
FEW_PARTNERS = 3
LONGEST_ROW = 16
"""Through how many bodies a wall holds one that pushes them."""


def dig_out_bodies(t: ColliderTable) -> None:
    """Free those that began in still walls, and were only handed from one to the next."""
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        if t.slides[a] == MOST_SLIDES and _to_clear(t, a, t.end_x[a], t.end_y[a], 0.0, -1.0):
            dig_out(t, a, t.start_x[a], t.start_y[a])


def dig_out(t: ColliderTable, a: int, x: float, y: float) -> None:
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


def _to_clear(t: ColliderTable, a: int, x: float, y: float, dx: float, dy: float) -> float:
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


def hold_back(t: ColliderTable, pairs: int, dt: float) -> None:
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


def _any_forceful(t: ColliderTable, pairs: int) -> bool:
    """Whether `_stop` may have work, which in a crowd is quicker to ask than who is held."""
    for hit in range(pairs):
        a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
        heavy = t.mass[a] > HEAVY * t.mass[b] or t.mass[b] > HEAVY * t.mass[a]
        if heavy or t.partners[a] + t.partners[b] <= FEW_PARTNERS:
            _, before, after = _depths(t, a, b, nx, ny)
            if after > before and after > _smaller(t, a, b) - BURIED:
                return True
    return False


def _depths(t: ColliderTable, a: int, b: int, nx: float, ny: float) -> tuple[float, float, float]:
    """Along a normal: how far apart two would touch, and their overlap at the start and the end."""
    radius = t.radius[a] + t.radius[b]
    core_x, core_y = t.half_x[a] + t.half_x[b] - radius, t.half_y[a] + t.half_y[b] - radius
    touching = abs(nx) * core_x + abs(ny) * core_y + radius
    before = touching - ((t.start_x[a] - t.start_x[b]) * nx + (t.start_y[a] - t.start_y[b]) * ny)
    after = touching - ((t.end_x[a] - t.end_x[b]) * nx + (t.end_y[a] - t.end_y[b]) * ny)
    return touching, before, after


def _smaller(t: ColliderTable, a: int, b: int) -> float:
    return float(min(min(t.half_x[a], t.half_y[a]), min(t.half_x[b], t.half_y[b])))


def _bears_weight(t: ColliderTable, a: int, nx: float, ny: float) -> bool:
    """Whether a normal is up or down for a body that falls. The solver sees to loads."""
    x, y = t.gravity_x[a], t.gravity_y[a]
    return (x != 0.0 or y != 0.0) and (is_ground(nx, ny, x, y) or is_ground(-nx, -ny, x, y))


def _hold(t: ColliderTable, a: int, nx: float, ny: float) -> bool:
    """Note in `ours` that a body cannot go against this normal. Return whether that is news."""
    if _bears_weight(t, a, nx, ny):
        return False
    news = False
    if abs(nx) > abs(t.ours_x[a]):
        t.ours_x[a], news = nx, True
    if abs(ny) > abs(t.ours_y[a]):
        t.ours_y[a], news = ny, True
    return news


def _stop(t: ColliderTable, a: int, b: int, nx: float, ny: float) -> bool:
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
