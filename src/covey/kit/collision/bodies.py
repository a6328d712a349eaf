"""Bodies against bodies."""

from __future__ import annotations

import math

from covey.host.structs import Floats
from covey.kit.collision.broadphase import FIXED, MOVING, build, find_tiles, pair_up, search
from covey.kit.collision.hits import SETTLING_STEPS, along_paths, is_ground, kick, move_hit
from covey.kit.collision.narrowphase import INSET, NEVER, agree, sweep
from covey.kit.collision.table import BODIES, BODY, HITS, SKIN, ColliderTable

# Which bodies meet each other in a step.


def find_pairs(t: ColliderTable, dt: float) -> int:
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


def held_up(t: ColliderTable, a: int, b: int) -> tuple[float, float]:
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


def _is_fast(t: ColliderTable, a: int) -> bool:
    size = min(t.half_x[a], t.half_y[a])
    return bool(t.step_x[a] * t.step_x[a] + t.step_y[a] * t.step_y[a] > size * size)


def _step_across(t: ColliderTable, hit: int, walker: int, side: float, dt: float) -> None:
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


def _drop_the_unreachable(t: ColliderTable) -> None:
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


def _is_walled_off(t: ColliderTable, a: int, time: float, front_x: float, front_y: float) -> bool:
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


def _scatter_twins(t: ColliderTable, hit: int) -> None:
    """Give circles at the very same place a direction each, or they would part along one line."""
    a, b = t.hit_a[hit], t.hit_b[hit]
    if t.half_x[a] + t.half_x[b] == t.half_y[a] + t.half_y[b] == t.radius[a] + t.radius[b]:
        mixed = a * 7919 + b * 104_729
        x, y = mixed % 101 - 50.5, mixed % 103 - 51.5
        length = math.sqrt(x * x + y * y)
        t.normal_x[hit], t.normal_y[hit] = x / length, y / length


# All pairs push each other apart at once, by their masses.

ROUNDS = 3
"""Passes over the pairs. What overlap is left in a crush goes in the next steps."""
NEITHER, A_RESTS, B_RESTS = range(3)


def push_apart(t: ColliderTable, pairs: int, dt: float) -> None:
    """Change the ends and velocities of the bodies in the first so many hits."""
    crowded = _share_out(t, pairs, dt)
    for hit in range(pairs):
        a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
        more_x, more_y = held_up(t, a, b)
        vx = t.velocity_x[a] - t.velocity_x[b] + more_x * dt
        vy = t.velocity_y[a] - t.velocity_y[b] + more_y * dt
        closing = max(0.0, -(vx * nx + vy * ny))
        bounces = closing > SETTLING_STEPS * _pressing(t, hit, dt)
        change = closing * (1 + (max(t.bounce[a], t.bounce[b]) if bounces else 0.0)) * t.part[hit]
        x, y = kick(vx, vy, nx, ny, change, max(t.friction[a], t.friction[b]))
        _spread(t, hit, x, y)
        along = t.closing_x[hit] * nx + t.closing_y[hit] * ny
        t.overlap[hit] = max(0.0, t.depth[hit]) - along * (1 - t.hit_time[hit])
    _apply(t, t.velocity_x, t.velocity_y)

    for _ in range(ROUNDS if crowded else 1):
        for hit in range(pairs):
            if t.overlap[hit] > 0.0:
                part = t.part[hit] if t.rests[hit] else min(1.5 * t.part[hit], 1.0)
                push = t.overlap[hit] * part
                _spread(t, hit, t.normal_x[hit] * push, t.normal_y[hit] * push)
        _apply(t, t.end_x, t.end_y)
        for hit in range(pairs):
            a, b, x, y = t.hit_a[hit], t.hit_b[hit], 0.0, 0.0
            if t.rests[hit] != B_RESTS:  # A support's push is allowed for already.
                x, y = t.path_x[a], t.path_y[a]
            if t.rests[hit] != A_RESTS:
                x, y = x - t.path_x[b], y - t.path_y[b]
            t.overlap[hit] -= x * t.normal_x[hit] + y * t.normal_y[hit]


def _share_out(t: ColliderTable, pairs: int, dt: float) -> bool:
    """Work out who gives way in each pair, and how eagerly. Return whether any share a body."""
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        t.partners[a] = t.loads[a] = 0
        t.ours_x[a] = t.ours_y[a] = t.theirs_x[a] = t.theirs_y[a] = 0.0
    for hit in range(pairs):
        a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
        t.partners[a] += 1
        t.partners[b] += 1
        t.rests[hit] = NEITHER
        # What stands on the ground does not give way to a load, or the load would sink into it.
        if is_ground(-nx, -ny, t.gravity_x[b], t.gravity_y[b]):
            t.grounded[b] = 1
            if t.stood[a] and _pressing(t, hit, dt) > 0.0:
                t.rests[hit] = B_RESTS
        if is_ground(nx, ny, t.gravity_x[a], t.gravity_y[a]):
            t.grounded[a] = 1
            if t.stood[b] and _pressing(t, hit, dt) > 0.0:
                t.rests[hit] = A_RESTS
        if t.rests[hit]:
            t.loads[a if t.rests[hit] == A_RESTS else b] += 1
    crowded = False
    for hit in range(pairs):
        a, b = t.hit_a[hit], t.hit_b[hit]
        # Pairs that share a body would overshoot together, so each does only its part.
        partners = max(t.partners[a], t.partners[b])
        crowded = crowded or partners > 1
        if t.rests[hit] == A_RESTS:
            t.share[hit], t.part[hit] = 1.0, 1.0 / t.loads[a]
        elif t.rests[hit] == B_RESTS:
            t.share[hit], t.part[hit] = 0.0, 1.0 / t.loads[b]
        else:
            t.share[hit], t.part[hit] = t.mass[b] / (t.mass[a] + t.mass[b]), 1.0 / partners
    return crowded


def _pressing(t: ColliderTable, hit: int, dt: float) -> float:
    """How much gravity adds to a pair's closing speed in a step."""
    a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
    ours: float = -(t.gravity_x[a] * nx + t.gravity_y[a] * ny)
    theirs: float = t.gravity_x[b] * nx + t.gravity_y[b] * ny
    return (ours if ours > theirs else theirs) * dt


def _spread(t: ColliderTable, hit: int, x: float, y: float) -> None:
    """Add up, for each of two bodies, its part of a change in how they stand."""
    a, b, share = t.hit_a[hit], t.hit_b[hit], t.share[hit]
    t.ours_x[a] += x * share
    t.ours_y[a] += y * share
    t.theirs_x[b] += x * share - x
    t.theirs_y[b] += y * share - y


def _apply(t: ColliderTable, xs: Floats, ys: Floats) -> None:
    """Add those sums to a column, leave them in `path`, and start anew."""
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        t.path_x[a], t.path_y[a] = t.ours_x[a] + t.theirs_x[a], t.ours_y[a] + t.theirs_y[a]
        xs[a] += t.path_x[a]
        ys[a] += t.path_y[a]
        t.ours_x[a] = t.ours_y[a] = t.theirs_x[a] = t.theirs_y[a] = 0.0


def calm(t: ColliderTable, pairs: int, dt: float) -> None:
    """Take from each body wedged in a heap the speed that it could not use.

    Push-out holds such a body up while gravity adds to its velocity, until the heap boils over.
    """
    for hit in range(pairs):
        if not t.depth[hit] > SKIN:
            t.partners[t.hit_a[hit]] -= 1
            t.partners[t.hit_b[hit]] -= 1
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        if t.partners[a] > 1 and (t.gravity_x[a] != 0.0 or t.gravity_y[a] != 0.0):
            vx, vy = t.velocity_x[a], t.velocity_y[a]
            wanted = (vx * vx + vy * vy) * dt
            made = vx * (t.end_x[a] - t.start_x[a]) + vy * (t.end_y[a] - t.start_y[a])
            used = made / (wanted if wanted != 0.0 else 1.0)
            used = 0.0 if used < 0.0 else 1.0 if used > 1.0 else used
            t.velocity_x[a], t.velocity_y[a] = vx * used, vy * used
