"""Bodies against bodies: all pairs push each other apart at once, by their masses."""

from __future__ import annotations

import numpy as np

from covey.kit.collision import hits, response, walls
from covey.kit.collision.hits import Hits
from covey.kit.collision.scene import Scene
from covey.kit.collision.shapes import Flags, Floats, Rows, dot, length

ROUNDS = 3
"""Passes over the pairs. What overlap is left in a crush goes in the next steps."""


def push_apart(scene: Scene, dt: float) -> list[Hits]:
    """Change the bodies' ends and velocities, and return their meetings."""
    found = hits.among(scene, scene.body.nonzero()[0])
    if not found:
        return []
    met = found[0]
    fast = dot(scene.step, scene.step) > np.minimum(scene.half[0], scene.half[1]) ** 2
    if fast.any():
        met = _first_for_the_fast(scene, _in_plain_sight(scene, met, fast), fast)
    if not len(met.a):
        return []
    a, b, normal = met.a, met.b, met.normal
    _scatter_twins(scene, met)
    share = scene.mass[b] / (scene.mass[a] + scene.mass[b])  # How much of the parting falls to a.
    pressing = np.zeros(len(a))
    if scene.gravity.any():
        pull_a, pull_b = scene.gravity.take(a, axis=1), scene.gravity.take(b, axis=1)
        a_on_top, b_on_top = response.is_ground(normal, pull_a), response.is_ground(-normal, pull_b)
        pressing = np.maximum(-dot(pull_a, normal), dot(pull_b, normal)) * dt
        # What stands on the ground does not give way to a load, or the load would sink into it.
        share[a_on_top & scene.stood[b] & (pressing > 0)] = 1.0
        share[b_on_top & scene.stood[a] & (pressing > 0)] = 0.0
    else:
        a_on_top, b_on_top = (up * normal[1] > response.STEEPEST_GROUND for up in (-1, 1))
    scene.grounded[a[a_on_top]] = scene.grounded[b[b_on_top]] = True

    def spread(change: Floats) -> Floats:
        """Add up, for each body, its part of a change in how each pair stands."""
        ours = change * share
        theirs = ours - change
        n = scene.count
        return np.array([np.bincount(a, ours[k], n) + np.bincount(b, theirs[k], n) for k in (0, 1)])

    # Pairs that share a body would overshoot together, so each does only its part.
    partners = np.bincount(a, minlength=scene.count) + np.bincount(b, minlength=scene.count)
    part = 1.0 / np.maximum(partners[a], partners[b])

    velocity = scene.velocity.take(a, axis=1) - scene.velocity.take(b, axis=1)
    closing = np.maximum(-dot(velocity, normal), 0.0)
    bounce = response.rebound(np.maximum(scene.bounce[a], scene.bounce[b]), closing, pressing)
    friction = np.maximum(scene.friction[a], scene.friction[b])
    scene.velocity += spread(
        response.kick(velocity, normal, closing * (1 + bounce) * part, friction)
    )

    depth = np.maximum(met.depth, 0.0) - dot(met.step, normal) * (1 - met.time)
    eagerness = np.minimum(1.5 * part, 1.0)
    for _ in range(ROUNDS):
        push = spread(normal * (np.maximum(depth, 0.0) * eagerness))
        scene.end += push
        if part.min() == 1:
            break
        depth -= dot(push.take(a, axis=1) - push.take(b, axis=1), normal)
    return [met]


def _in_plain_sight(scene: Scene, met: Hits, fast: Flags) -> Hits:
    """Drop the meetings that a fast body could get to only through a wall."""
    clear = np.ones(len(met.a), bool)
    for rows, outward in ((met.a, met.normal), (met.b, -met.normal)):
        if len(entries := (fast[rows] & (met.time > 0)).nonzero()[0]):
            body = rows[entries]
            front = -outward[:, entries] * scene.half[:, body]
            way = scene.step[:, body] * met.time[entries] + front
            clear[entries[walls.blocked(scene, body, way)]] = False
    return met.only(clear.nonzero()[0])


def _first_for_the_fast(scene: Scene, met: Hits, fast: Flags) -> Hits:
    """Drop the meetings of a fast body after its first, which stops it from getting there."""
    # Only a pair that is closing stops anything.
    stops = np.where(dot(met.step, met.normal) < 0, met.time, np.inf)
    first = np.full(scene.count, np.inf)
    for rows in (met.a, met.b):
        np.minimum.at(first, rows, stops)
    first[~fast] = np.inf
    return met.only((met.time <= np.minimum(first[met.a], first[met.b])).nonzero()[0])


def _scatter_twins(scene: Scene, met: Hits) -> None:
    """Give circles at the very same place a direction each, or they would part along one line."""
    twins: Rows = ((met.apart[0] == 0) & (met.apart[1] == 0)).nonzero()[0]
    if len(twins):
        half, radius = scene.combined(met.a[twins], met.b[twins])
        twins = twins[(half == radius).all(axis=0)]
        mixed = met.a[twins] * 7919 + met.b[twins] * 104_729
        way = np.array([mixed % 101 - 50.5, mixed % 103 - 51.5])
        met.normal[:, twins] = way / length(way)
