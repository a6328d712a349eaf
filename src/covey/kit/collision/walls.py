"""Bodies against walls: each goes along its path to the first wall, and slides on from there.

This runs after bodies have pushed each other, so that no crush forces one through a wall.
"""

from __future__ import annotations

import numpy as np

from covey.kit.collision import broadphase, response
from covey.kit.collision.hits import Hits
from covey.kit.collision.scene import Scene
from covey.kit.collision.shapes import SKIN, Floats, Rows, dot, length, meet, onto_surface

MOST_SLIDES = 5
"""A body that meets this many walls in one step stops at the last."""


def slide(scene: Scene, dt: float) -> list[Hits]:
    """Change the bodies' ends, velocities and footing, and return their meetings with walls."""
    walls = _walls(scene)
    found = _slide(scene, scene.body.nonzero()[0], walls, dt)
    moving = (scene.step[0] != 0) | (scene.step[1] != 0)
    if found and moving[walls].any():
        # A moving wall that crushes a body must not force it through one that stands still.
        crushed = [met.a[moving[met.b] & (met.depth > SKIN)] for met in found]
        crushed += [met.a for met in found[MOST_SLIDES - 1 :]]
        found += _slide(scene, np.unique(np.concatenate(crushed)), walls[~moving[walls]], dt)
    return found


def _slide(scene: Scene, bodies: Rows, walls: Rows, dt: float) -> list[Hits]:
    a, b = _within_reach(scene, bodies, walls)
    if not len(a):
        return []
    paths, found = _Paths(scene, dt), []
    for slides in range(1, MOST_SLIDES + 1):
        met = paths.ahead(a, b)
        if not len(met.a):
            break
        first = _first_of_each(scene, met)
        paths.turn(first, last=slides == MOST_SLIDES)
        # Two tiles under one foot are met at the same moment, and both count.
        found.append(met.only((met.time <= paths.time[met.a] + 1e-9).nonzero()[0]))
        turned = np.zeros(scene.count, bool)
        turned[first.a] = True
        a, b = a[turned[a]], b[turned[a]]
    return found


def blocked(scene: Scene, bodies: Rows, way: Floats) -> Rows:
    """Which of these bodies have a wall on the line that goes this way from where they start."""
    start, walls = scene.start[:, bodies], _walls(scene)
    lines = np.concatenate([start + np.minimum(way, 0.0), start + np.maximum(way, 0.0)])
    line, wall = broadphase.between(lines, scene.swept(walls))
    solid = scene.agree(bodies[line], walls[wall])
    line, wall = line[solid], walls[wall[solid]]
    apart = start[:, line] - scene.start[:, wall]
    time, _, _ = meet(apart, way[:, line], scene.half[:, wall], scene.radius[wall])
    found: Rows = line[time <= 1]
    return found


def _walls(scene: Scene) -> Rows:
    return (scene.present & ~scene.body & ~scene.sensor).nonzero()[0]


def _first_of_each(scene: Scene, met: Hits) -> Hits:
    """Each body's earliest wall. Of those that it starts in, the deepest, and then the broadest:
    leaving that one often clears the others.
    """
    if not (met.a[1:] == met.a[:-1]).any():
        return met
    breadth = (scene.combined(met.a, met.b)[0] - np.abs(met.apart)).sum(axis=0)
    order = np.lexsort((-breadth, np.where(met.depth > SKIN, -met.depth, met.time), met.a))
    leads = np.ones(len(order), bool)
    leads[1:] = met.a[order[1:]] != met.a[order[:-1]]
    return met.only(order[leads])


def _within_reach(scene: Scene, bodies: Rows, walls: Rows) -> tuple[Rows, Rows]:
    if not (len(bodies) and len(walls)):
        return bodies[:0], walls[:0]
    start, half = scene.start.take(bodies, axis=1), scene.half.take(bodies, axis=1)
    # A slide or a bounce may go any way; the extra size allows for being pushed out of a wall.
    reach = half + np.maximum(half[0], half[1]) + length(scene.end.take(bodies, axis=1) - start)
    a, b = broadphase.between(np.concatenate([start - reach, start + reach]), scene.swept(walls))
    return scene.may_meet(bodies[a], walls[b])


class _Paths:
    """How far through the step each body is, where it is then, and how it is moving."""

    def __init__(self, scene: Scene, dt: float) -> None:
        self.scene, self.dt = scene, dt
        self.time = np.zeros(scene.count)
        self.place = scene.start.copy()
        self.step = scene.end - scene.start
        self.carried = np.zeros(scene.count, bool)

    def ahead(self, a: Rows, b: Rows) -> Hits:
        """The walls that lie on what is left of the bodies' paths."""
        scene, now = self.scene, self.time[a]
        wall_step = scene.step.take(b, axis=1)
        apart = self.place.take(a, axis=1) - (scene.start.take(b, axis=1) + wall_step * now)
        step = self.step.take(a, axis=1) - wall_step
        share, normal, depth = meet(apart, step * (1 - now), *scene.combined(a, b))
        time = now + np.minimum(share, 1.0) * (1 - now)
        met = Hits(a, b, time, normal, step, apart - step * now, depth)
        return met.only((share <= 1).nonzero()[0])

    def turn(self, met: Hits, last: bool) -> None:
        """Take each body to its wall, and set it on its way from there."""
        scene, a, b, normal = self.scene, met.a, met.b, met.normal
        step, wall_step = self.step.take(a, axis=1), scene.step.take(b, axis=1)
        place = onto_surface(
            self.place.take(a, axis=1) + step * (met.time - self.time[a]),
            scene.start.take(b, axis=1) + wall_step * met.time,
            normal,
            *scene.combined(a, b),
        )
        gravity, velocity = scene.gravity.take(a, axis=1), scene.velocity.take(a, axis=1)
        closing = np.maximum(dot(wall_step / self.dt - velocity, normal), 0.0)
        pressing = -dot(gravity, normal) * self.dt
        bounce = response.rebound(scene.bounce[a], closing, pressing)
        # Under gravity, a bounce that began within the step could gain height and never settle.
        back = np.where(pressing > 0, 1.0, 1 + bounce)
        inward = np.maximum(-dot(met.step, normal), 0.0)
        step += normal * (inward * back)
        leaving = closing * bounce
        if (weighed := (bounce > 0) & (pressing != 0) & (closing > 0)).any():
            beyond = inward * (1 - met.time) / self.dt
            exact = response.leaving_speed(bounce, closing, pressing, beyond, beyond * (back - 1))
            leaving = np.where(weighed, exact, leaving)
        velocity += response.kick(velocity, normal, closing + leaving, scene.friction[a])

        on_ground = response.is_ground(normal, gravity)
        scene.grounded[a] |= on_ground
        if wall_step.any():
            rides = on_ground & (pressing > 0) & ~self.carried[a]
            step += (wall_step - normal * dot(wall_step, normal)) * rides
            self.carried[a] |= rides

        self.time[a] = met.time
        _put(self.place, a, place)
        _put(self.step, a, step)
        _put(scene.velocity, a, velocity)
        _put(scene.end, a, place if last else place + step * (1 - met.time))


def _put(vectors: Floats, rows: Rows, values: Floats) -> None:
    vectors[0][rows], vectors[1][rows] = values
