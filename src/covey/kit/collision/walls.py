"""Bodies against walls: each goes along its path to the first wall, and slides on from there.

This runs after bodies have pushed each other, so that no crush forces one through a wall.
"""

from __future__ import annotations

import numpy as np

from covey.kit.collision import broadphase, response
from covey.kit.collision.collider_table import ColliderTable
from covey.kit.collision.hits import Hits
from covey.kit.collision.shapes import SKIN, Floats, Rows, dot, length, meet, onto_surface

MOST_SLIDES = 5
"""A body that meets this many walls in one step stops at the last."""


def slide(table: ColliderTable, dt: float) -> list[Hits]:
    """Change the bodies' ends, velocities and footing, and return their meetings with walls."""
    walls = _walls(table)
    found = _slide(table, table.body.nonzero()[0], walls, dt)
    moving = (table.step[0] != 0) | (table.step[1] != 0)
    if found and moving[walls].any():
        # A moving wall that crushes a body must not force it through one that stands still.
        crushed = [met.a[moving[met.b] & (met.depth > SKIN)] for met in found]
        crushed += [met.a for met in found[MOST_SLIDES - 1 :]]
        found += _slide(table, np.unique(np.concatenate(crushed)), walls[~moving[walls]], dt)
    return found


def _slide(table: ColliderTable, bodies: Rows, walls: Rows, dt: float) -> list[Hits]:
    a, b = _within_reach(table, bodies, walls)
    if not len(a):
        return []
    paths, found = _Paths(table, dt), []
    for slides in range(1, MOST_SLIDES + 1):
        met = paths.ahead(a, b)
        if not len(met.a):
            break
        first = _first_of_each(table, met)
        paths.turn(first, last=slides == MOST_SLIDES)
        # Two tiles under one foot are met at the same moment, and both count.
        found.append(met.only((met.time <= paths.time[met.a] + 1e-9).nonzero()[0]))
        turned = np.zeros(table.count, bool)
        turned[first.a] = True
        a, b = a[turned[a]], b[turned[a]]
    return found


def blocked(table: ColliderTable, bodies: Rows, way: Floats) -> Rows:
    """Which of these bodies have a wall on the line that goes this way from where they start."""
    start, walls = table.start[:, bodies], _walls(table)
    lines = np.concatenate([start + np.minimum(way, 0.0), start + np.maximum(way, 0.0)])
    line, wall = broadphase.between(lines, table.swept(walls))
    solid = table.agree(bodies[line], walls[wall])
    line, wall = line[solid], walls[wall[solid]]
    apart = start[:, line] - table.start[:, wall]
    time, _, _ = meet(apart, way[:, line], table.half[:, wall], table.radius[wall])
    found: Rows = line[time <= 1]
    return found


def _walls(table: ColliderTable) -> Rows:
    return (table.present & ~table.body & ~table.sensor).nonzero()[0]


def _first_of_each(table: ColliderTable, met: Hits) -> Hits:
    """Each body's earliest wall. Of those that it starts in, the deepest, and then the broadest:
    leaving that one often clears the others.
    """
    if not (met.a[1:] == met.a[:-1]).any():
        return met
    breadth = (table.combined(met.a, met.b)[0] - np.abs(met.apart)).sum(axis=0)
    order = np.lexsort((-breadth, np.where(met.depth > SKIN, -met.depth, met.time), met.a))
    leads = np.ones(len(order), bool)
    leads[1:] = met.a[order[1:]] != met.a[order[:-1]]
    return met.only(order[leads])


def _within_reach(table: ColliderTable, bodies: Rows, walls: Rows) -> tuple[Rows, Rows]:
    if not (len(bodies) and len(walls)):
        return bodies[:0], walls[:0]
    start, half = table.start.take(bodies, axis=1), table.half.take(bodies, axis=1)
    # A slide or a bounce may go any way; the extra size allows for being pushed out of a wall.
    reach = half + np.maximum(half[0], half[1]) + length(table.end.take(bodies, axis=1) - start)
    a, b = broadphase.between(np.concatenate([start - reach, start + reach]), table.swept(walls))
    return table.may_meet(bodies[a], walls[b])


class _Paths:
    """How far through the step each body is, where it is then, and how it is moving."""

    def __init__(self, table: ColliderTable, dt: float) -> None:
        self.table, self.dt = table, dt
        self.time = np.zeros(table.count)
        self.place = table.start.copy()
        self.step = table.end - table.start
        self.carried = np.zeros(table.count, bool)

    def ahead(self, a: Rows, b: Rows) -> Hits:
        """The walls that lie on what is left of the bodies' paths."""
        table, now = self.table, self.time[a]
        wall_step = table.step.take(b, axis=1)
        apart = self.place.take(a, axis=1) - (table.start.take(b, axis=1) + wall_step * now)
        step = self.step.take(a, axis=1) - wall_step
        share, normal, depth = meet(apart, step * (1 - now), *table.combined(a, b))
        time = now + np.minimum(share, 1.0) * (1 - now)
        met = Hits(a, b, time, normal, step, apart - step * now, depth)
        return met.only((share <= 1).nonzero()[0])

    def turn(self, met: Hits, last: bool) -> None:
        """Take each body to its wall, and set it on its way from there."""
        table, a, b, normal = self.table, met.a, met.b, met.normal
        step, wall_step = self.step.take(a, axis=1), table.step.take(b, axis=1)
        place = onto_surface(
            self.place.take(a, axis=1) + step * (met.time - self.time[a]),
            table.start.take(b, axis=1) + wall_step * met.time,
            normal,
            *table.combined(a, b),
        )
        gravity, velocity = table.gravity.take(a, axis=1), table.velocity.take(a, axis=1)
        closing = np.maximum(dot(wall_step / self.dt - velocity, normal), 0.0)
        pressing = -dot(gravity, normal) * self.dt
        bounce = response.rebound(table.bounce[a], closing, pressing)
        # Under gravity, a bounce that began within the step could gain height and never settle.
        back = np.where(pressing > 0, 1.0, 1 + bounce)
        inward = np.maximum(-dot(met.step, normal), 0.0)
        step += normal * (inward * back)
        leaving = closing * bounce
        if (weighed := (bounce > 0) & (pressing != 0) & (closing > 0)).any():
            beyond = inward * (1 - met.time) / self.dt
            exact = response.leaving_speed(bounce, closing, pressing, beyond, beyond * (back - 1))
            leaving = np.where(weighed, exact, leaving)
        velocity += response.kick(velocity, normal, closing + leaving, table.friction[a])

        on_ground = response.is_ground(normal, gravity)
        table.grounded[a] |= on_ground
        if wall_step.any():
            rides = on_ground & (pressing > 0) & ~self.carried[a]
            step += (wall_step - normal * dot(wall_step, normal)) * rides
            self.carried[a] |= rides

        self.time[a] = met.time
        _put(self.place, a, place)
        _put(self.step, a, step)
        _put(table.velocity, a, velocity)
        _put(table.end, a, place if last else place + step * (1 - met.time))


def _put(vectors: Floats, rows: Rows, values: Floats) -> None:
    vectors[0][rows], vectors[1][rows] = values
