"""Bodies against bodies: all pairs push each other apart at once, by their masses."""

from __future__ import annotations

import numpy as np

from covey.kit.collision import broadphase, hits, response, walls
from covey.kit.collision.collider_table import ColliderTable
from covey.kit.collision.hits import Hits
from covey.kit.collision.shapes import SKIN, Flags, Floats, Rows, dot, length

ROUNDS = 3
"""Passes over the pairs. What overlap is left in a crush goes in the next steps."""


def push_apart(table: ColliderTable, dt: float) -> list[Hits]:
    """Change the bodies' ends and velocities, and return their meetings."""
    if table.stood.any():  # One that has just bounced or jumped holds nothing up.
        rising = np.abs(dot(table.velocity, table.gravity))
        table.stood &= rising <= response.SETTLING_STEPS * dot(table.gravity, table.gravity) * dt
    met = _meetings(table, dt)
    if met is None or not len(met.a):
        return []
    a, b, normal = met.a, met.b, met.normal
    _scatter_twins(table, met)
    velocity = table.velocity.take(a, axis=1) - table.velocity.take(b, axis=1)
    share = table.mass[b] / (table.mass[a] + table.mass[b])  # How much of the parting falls to a.
    # Pairs that share a body would overshoot together, so each does only its part.
    partners = np.bincount(a, minlength=table.count) + np.bincount(b, minlength=table.count)
    part = 1.0 / np.maximum(partners[a], partners[b])
    pressing = np.zeros(len(a))
    a_counts: Flags | bool = True
    b_counts: Flags | bool = True
    if table.gravity.any():
        velocity += _held_up(table, a, b) * dt
        pull_a, pull_b = table.gravity.take(a, axis=1), table.gravity.take(b, axis=1)
        a_on_top, b_on_top = response.is_ground(normal, pull_a), response.is_ground(-normal, pull_b)
        pressing = np.maximum(-dot(pull_a, normal), dot(pull_b, normal)) * dt
        # What stands on the ground does not give way to a load, or the load would sink into it.
        a_rests = a_on_top & table.stood[b] & (pressing > 0)
        rests = a_rests | (b_on_top & table.stood[a] & (pressing > 0))
        loads = np.where(a_rests, a, b)[rests]
        share[rests], part[rests] = a_rests[rests], 1.0 / np.bincount(loads)[loads]
        a_counts, b_counts = a_rests | ~rests, ~a_rests  # A support's push is allowed for already.
    else:
        a_on_top, b_on_top = (up * normal[1] > response.STEEPEST_GROUND for up in (-1, 1))
    table.grounded[a[a_on_top]] = table.grounded[b[b_on_top]] = True

    def spread(change: Floats) -> Floats:
        """Add up, for each body, its part of a change in how each pair stands."""
        ours = change * share
        theirs = ours - change
        n = table.count
        return np.array([np.bincount(a, ours[k], n) + np.bincount(b, theirs[k], n) for k in (0, 1)])

    closing = np.maximum(-dot(velocity, normal), 0.0)
    bounce = response.rebound(np.maximum(table.bounce[a], table.bounce[b]), closing, pressing)
    friction = np.maximum(table.friction[a], table.friction[b])
    change = closing * (1 + bounce) * part
    table.velocity += spread(response.kick(velocity, normal, change, friction))

    depth = np.maximum(met.depth, 0.0) - dot(met.step, normal) * (1 - met.time)
    eagerness = np.where(a_counts & b_counts, np.minimum(1.5 * part, 1.0), part)
    for _ in range(ROUNDS if partners.max() > 1 else 1):
        push = spread(normal * (np.maximum(depth, 0.0) * eagerness))
        table.end += push
        depth -= dot(push.take(a, axis=1) * a_counts - push.take(b, axis=1) * b_counts, normal)
    return [met]


def calm(table: ColliderTable, met: Hits, dt: float) -> None:
    """Take from each body wedged in a heap the speed that it could not use.

    Push-out holds such a body up while gravity adds to its velocity, until the heap boils over.
    """
    if not table.gravity.any():
        return
    pressed = met.depth > SKIN
    partners = np.bincount(np.concatenate([met.a[pressed], met.b[pressed]]), minlength=table.count)
    rows = ((partners > 1) & table.gravity.any(axis=0)).nonzero()[0]
    velocity = table.velocity.take(rows, axis=1)
    wanted = dot(velocity, velocity) * dt
    made = dot(velocity, table.end.take(rows, axis=1) - table.start.take(rows, axis=1))
    table.velocity[:, rows] = velocity * (made / np.where(wanted, wanted, 1.0)).clip(0.0, 1.0)


def _meetings(table: ColliderTable, dt: float) -> Hits | None:
    bodies = table.body.nonzero()[0]
    if len(bodies) < 2:
        return None
    a, b = broadphase.among(table.swept(bodies))
    a, b = table.may_meet(bodies[a], bodies[b])
    if not len(a):
        return None
    if table.stood.any() and table.gravity.any():
        met = hits.along_paths(table, a, b, _held_up(table, a, b) * (dt * dt))
        _step_across(table, met, dt)
    else:
        met = hits.along_paths(table, a, b)
    fast = dot(table.step, table.step) > np.minimum(table.half[0], table.half[1]) ** 2
    if fast.any():
        met = _first_for_the_fast(table, _in_plain_sight(table, met, fast), fast)
    return met


def _step_across(table: ColliderTable, met: Hits, dt: float) -> None:
    """Let a walker land on the next crate, where one step's fall would trip it on the side."""
    half, _ = table.combined(met.a, met.b)
    for walker, side in ((met.a, -1.0), (met.b, 1.0)):
        gravity = table.gravity[:, walker]
        strength = length(gravity)
        normal = side * gravity / np.where(strength, strength, 1.0)
        depth = dot(half, np.abs(normal)) - dot(met.apart + met.step, normal)
        trips = (depth > 0) & (depth <= strength * dt * dt + 4 * SKIN) & table.stood[walker]
        trips &= dot(normal, met.normal) < 0.5
        met.normal[:, trips], met.time[trips], met.depth[trips] = normal[:, trips], 1, depth[trips]


def _held_up(table: ColliderTable, a: Rows, b: Rows) -> Floats:
    """What to add to a's acceleration as seen from b, where the lower of the two is on the ground.

    Motion has let that one fall too, but its ground is about to undo the fall.
    """
    apart = table.start.take(a, axis=1) - table.start.take(b, axis=1)
    pull_a, pull_b = (table.gravity.take(rows, axis=1) * table.stood[rows] for rows in (a, b))
    return pull_b * (dot(apart, pull_b) < 0) - pull_a * (dot(apart, pull_a) > 0)


def _in_plain_sight(table: ColliderTable, met: Hits, fast: Flags) -> Hits:
    """Drop the meetings that a fast body could get to only through a wall."""
    clear = np.ones(len(met.a), bool)
    for rows, outward in ((met.a, met.normal), (met.b, -met.normal)):
        if len(entries := (fast[rows] & (met.time > 0)).nonzero()[0]):
            body = rows[entries]
            front = -outward[:, entries] * table.half[:, body]
            way = table.step[:, body] * met.time[entries] + front
            clear[entries[walls.blocked(table, body, way)]] = False
    return met.only(clear.nonzero()[0])


def _first_for_the_fast(table: ColliderTable, met: Hits, fast: Flags) -> Hits:
    """Drop the meetings of a fast body after its first, which stops it from getting there."""
    # Only a pair that is closing stops anything.
    stops = np.where(dot(met.step, met.normal) < 0, met.time, np.inf)
    first = np.full(table.count, np.inf)
    for rows in (met.a, met.b):
        np.minimum.at(first, rows, stops)
    first[~fast] = np.inf
    return met.only((met.time <= np.minimum(first[met.a], first[met.b])).nonzero()[0])


def _scatter_twins(table: ColliderTable, met: Hits) -> None:
    """Give circles at the very same place a direction each, or they would part along one line."""
    twins: Rows = ((met.apart[0] == 0) & (met.apart[1] == 0)).nonzero()[0]
    if len(twins):
        half, radius = table.combined(met.a[twins], met.b[twins])
        twins = twins[(half == radius).all(axis=0)]
        mixed = met.a[twins] * 7919 + met.b[twins] * 104_729
        way = np.array([mixed % 101 - 50.5, mixed % 103 - 51.5])
        met.normal[:, twins] = way / length(way)
