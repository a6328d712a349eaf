"""Bodies against bodies: all pairs push each other apart at once, by their masses."""

from __future__ import annotations

from covey.core.host.structs import Floats
from covey.kit.collision.body_pairs import held_up
from covey.kit.collision.response import SETTLING_STEPS, is_ground, kick
from covey.kit.collision.shapes import SKIN
from covey.kit.collision.table import BODIES, Table

ROUNDS = 3
"""Passes over the pairs. What overlap is left in a crush goes in the next steps."""
NEITHER, A_RESTS, B_RESTS = range(3)


def push_apart(t: Table, pairs: int, dt: float) -> None:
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


def _share_out(t: Table, pairs: int, dt: float) -> bool:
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


def _pressing(t: Table, hit: int, dt: float) -> float:
    """How much gravity adds to a pair's closing speed in a step."""
    a, b, nx, ny = t.hit_a[hit], t.hit_b[hit], t.normal_x[hit], t.normal_y[hit]
    ours: float = -(t.gravity_x[a] * nx + t.gravity_y[a] * ny)
    theirs: float = t.gravity_x[b] * nx + t.gravity_y[b] * ny
    return (ours if ours > theirs else theirs) * dt


def _spread(t: Table, hit: int, x: float, y: float) -> None:
    """Add up, for each of two bodies, its part of a change in how they stand."""
    a, b, share = t.hit_a[hit], t.hit_b[hit], t.share[hit]
    t.ours_x[a] += x * share
    t.ours_y[a] += y * share
    t.theirs_x[b] += x * share - x
    t.theirs_y[b] += y * share - y


def _apply(t: Table, xs: Floats, ys: Floats) -> None:
    """Add those sums to a column, leave them in `path`, and start anew."""
    for each in range(t.counts[BODIES]):
        a = t.bodies[each]
        t.path_x[a], t.path_y[a] = t.ours_x[a] + t.theirs_x[a], t.ours_y[a] + t.theirs_y[a]
        xs[a] += t.path_x[a]
        ys[a] += t.path_y[a]
        t.ours_x[a] = t.ours_y[a] = t.theirs_x[a] = t.theirs_y[a] = 0.0


def calm(t: Table, pairs: int, dt: float) -> None:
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
