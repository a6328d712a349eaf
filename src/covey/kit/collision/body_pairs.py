"""Which bodies meet each other in a step."""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import FIXED, MOVING, build, pair_up, search
from covey.kit.collision.hits import along_paths, move_hit
from covey.kit.collision.narrowphase import INSET, agree, sweep
from covey.kit.collision.response import SETTLING_STEPS
from covey.kit.collision.shapes import NEVER, SKIN
from covey.kit.collision.table import BODIES, BODY, HITS, Table
from covey.kit.collision.tile_rows import find_tiles


def find_pairs(t: Table, dt: float) -> int:
    """Make them the step's first hits, in rising order, and return their number."""
    bodies, any_fast = t.counts[BODIES], False
    for each in range(bodies):
        a = t.bodies[each]
        x, y = t.gravity_x[a], t.gravity_y[a]
        rising = abs(t.velocity_x[a] * x + t.velocity_y[a] * y)
        if not rising <= SETTLING_STEPS * (x * x + y * y) * dt:
            t.stood[a] = 0  # One that has just bounced or jumped holds nothing up.
        any_fast = any_fast or _is_fast(t, a)
    build(t, MOVING, BODY, bodies)
    pair_up(t, MOVING)
    for each in range(bodies):
        a = t.bodies[each]
        for other in range(t.first[a], t.first[a + 1]):
            b = t.higher[other]
            if agree(t, a, b):
                x, y = held_up(t, a, b)
                hit = along_paths(t, a, b, x * (dt * dt), y * (dt * dt))
                if hit >= 0 and t.stood[a]:
                    _step_across(t, hit, a, -1.0, dt)
                if hit >= 0 and t.stood[b]:
                    _step_across(t, hit, b, 1.0, dt)
    if any_fast:
        _drop_the_unreachable(t)
    for hit in range(t.counts[HITS]):
        if t.apart_x[hit] == 0.0 and t.apart_y[hit] == 0.0:
            _scatter_twins(t, hit)
    pairs: int = t.counts[HITS]
    return pairs


def held_up(t: Table, a: int, b: int) -> tuple[float, float]:
    """What to add to a's acceleration as seen from b, where the lower of the two is on the ground.

    Motion has let that one fall too, but its ground is about to undo the fall.
    """
    x, y = t.start_x[a] - t.start_x[b], t.start_y[a] - t.start_y[b]
    more_x = more_y = 0.0
    if t.stood[b] and x * t.gravity_x[b] + y * t.gravity_y[b] < 0.0:
        more_x, more_y = t.gravity_x[b], t.gravity_y[b]
    if t.stood[a] and x * t.gravity_x[a] + y * t.gravity_y[a] > 0.0:
        more_x, more_y = more_x - t.gravity_x[a], more_y - t.gravity_y[a]
    return more_x, more_y


def _is_fast(t: Table, a: int) -> bool:
    size = min(t.half_x[a], t.half_y[a])
    return bool(t.step_x[a] * t.step_x[a] + t.step_y[a] * t.step_y[a] > size * size)


def _step_across(t: Table, hit: int, walker: int, side: float, dt: float) -> None:
    """Let a walker land on the next crate, where one step's fall would trip it on the side."""
    a, b, x, y = t.hit_a[hit], t.hit_b[hit], t.gravity_x[walker], t.gravity_y[walker]
    strength = math.sqrt(x * x + y * y)
    if strength == 0.0:
        return
    nx, ny = side * x / strength, side * y / strength
    depth = (t.half_x[a] + t.half_x[b]) * abs(nx) + (t.half_y[a] + t.half_y[b]) * abs(ny)
    depth -= (t.apart_x[hit] + t.closing_x[hit]) * nx + (t.apart_y[hit] + t.closing_y[hit]) * ny
    trips = 0.0 < depth <= strength * dt * dt + 4 * SKIN
    if trips and nx * t.normal_x[hit] + ny * t.normal_y[hit] < 0.5:
        t.normal_x[hit], t.normal_y[hit], t.hit_time[hit], t.depth[hit] = nx, ny, 1.0, depth


def _drop_the_unreachable(t: Table) -> None:
    """Drop a fast body's meetings beyond a wall, and those after its first, which stops it."""
    for each in range(t.counts[BODIES]):
        t.time[t.bodies[each]] = NEVER
    for hit in range(t.counts[HITS]):
        a, b, time = t.hit_a[hit], t.hit_b[hit], t.hit_time[hit]
        nx, ny, a_fast, b_fast = t.normal_x[hit], t.normal_y[hit], _is_fast(t, a), _is_fast(t, b)
        if time > 0.0 and (
            (a_fast and _is_walled_off(t, a, time, -nx, -ny))
            or (b_fast and _is_walled_off(t, b, time, nx, ny))
        ):
            t.hit_a[hit] = -1
        elif t.closing_x[hit] * nx + t.closing_y[hit] * ny < 0.0:  # Else it stops nothing.
            if a_fast:
                t.time[a] = min(t.time[a], time)
            if b_fast:
                t.time[b] = min(t.time[b], time)
    kept = 0
    for hit in range(t.counts[HITS]):
        a, b = t.hit_a[hit], t.hit_b[hit]
        if a >= 0 and t.hit_time[hit] <= min(t.time[a], t.time[b]):
            move_hit(t, hit, kept)
            kept += 1
    t.counts[HITS] = kept


def _is_walled_off(t: Table, a: int, time: float, front_x: float, front_y: float) -> bool:
    """Whether a wall lies between where a body starts and where its front is at that time."""
    x, y = t.start_x[a], t.start_y[a]
    dx, dy = t.step_x[a] * time + front_x * t.half_x[a], t.step_y[a] * time + front_y * t.half_y[a]
    left, top, right, bottom = (
        x + min(dx, 0.0),
        y + min(dy, 0.0),
        x + max(dx, 0.0),
        y + max(dy, 0.0),
    )
    count = search(t, FIXED, left, top, right, bottom, 0)
    for each in range(find_tiles(t, a, x, y, dx, dy, count)):
        b = t.found[each]
        from_x, from_y = x - t.start_x[b], y - t.start_y[b]
        if agree(t, a, b) and sweep(t, b, from_x, from_y, dx, dy, 0.0, 0.0, 0.0, INSET)[0] <= 1.0:
            return True
    return False


def _scatter_twins(t: Table, hit: int) -> None:
    """Give circles at the very same place a direction each, or they would part along one line."""
    a, b = t.hit_a[hit], t.hit_b[hit]
    if t.half_x[a] + t.half_x[b] == t.half_y[a] + t.half_y[b] == t.radius[a] + t.radius[b]:
        mixed = a * 7919 + b * 104_729
        x, y = mixed % 101 - 50.5, mixed % 103 - 51.5
        length = math.sqrt(x * x + y * y)
        t.normal_x[hit], t.normal_y[hit] = x / length, y / length
