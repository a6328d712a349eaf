"""The table's list of the pairs that met in this step, and finding those that only report it."""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import FIXED, build, find_tiles, pair_up, search_along
from covey.kit.collision.narrowphase import agree, meet
from covey.kit.collision.table import (
    BODIES,
    CHARACTERS,
    ENTITIES,
    FULL,
    GRIDS,
    HIT_ROOM,
    HITS,
    MOVER,
    SENSOR,
    SENSORS,
    WALL,
    ColliderTable,
)


def add_hit(
    t: ColliderTable,
    a: int,
    b: int,
    time: float,
    nx: float,
    ny: float,
    dx: float,
    dy: float,
    x: float,
    y: float,
    depth: float,
) -> int:
    hit: int = t.counts[HITS]
    if hit == t.counts[HIT_ROOM]:
        t.counts[FULL] |= 1 << HIT_ROOM
        hit -= 1
    t.counts[HITS] = hit + 1
    t.hit_a[hit], t.hit_b[hit], t.hit_time[hit], t.depth[hit] = a, b, time, depth
    t.normal_x[hit], t.normal_y[hit] = nx, ny
    t.closing_x[hit], t.closing_y[hit] = dx, dy
    t.apart_x[hit], t.apart_y[hit] = x, y
    return hit


def move_hit(t: ColliderTable, hit: int, to: int) -> None:
    t.hit_a[to], t.hit_b[to] = t.hit_a[hit], t.hit_b[hit]
    t.hit_time[to], t.depth[to] = t.hit_time[hit], t.depth[hit]
    t.normal_x[to], t.normal_y[to] = t.normal_x[hit], t.normal_y[hit]
    t.closing_x[to], t.closing_y[to] = t.closing_x[hit], t.closing_y[hit]
    t.apart_x[to], t.apart_y[to] = t.apart_x[hit], t.apart_y[hit]


def along_paths(t: ColliderTable, a: int, b: int, more_x: float, more_y: float) -> int:
    """Add the hit of two that go straight from start to end, a by some more; return it, or -1."""
    x, y = t.start_x[a] - t.start_x[b], t.start_y[a] - t.start_y[b]
    dx, dy = t.step_x[a] - t.step_x[b] + more_x, t.step_y[a] - t.step_y[b] + more_y
    time, nx, ny, depth = meet(t, a, b, x, y, dx, dy)
    return add_hit(t, a, b, time, nx, ny, dx, dy, x, y, depth) if time <= 1.0 else -1


def add_the_rest(t: ColliderTable) -> None:
    """Add the meetings that push nobody: among walls and sensors, and of movers with sensors."""
    counts = t.counts
    sensors = counts[SENSORS]
    if not (sensors or counts[ENTITIES] - counts[BODIES] - counts[CHARACTERS] > 1):
        return
    build(t, FIXED, WALL | SENSOR, counts[ENTITIES])
    if not (pair_up(t, FIXED) or sensors or counts[GRIDS]):
        return
    for a in range(counts[ENTITIES]):
        x, y, kind = t.start_x[a], t.start_y[a], t.kind[a]
        if kind & (WALL | SENSOR):
            count = t.first[a + 1] - t.first[a]
            for each in range(count):
                t.found[each] = t.higher[t.first[a] + each]
            if counts[GRIDS]:
                count = find_tiles(t, a, x, y, t.step_x[a], t.step_y[a], count)
            for each in range(count):
                b = t.found[each]
                if agree(t, a, b) and not (t.sides[a] and t.sides[b]):
                    # Only the second of a pair may be a polygon, or one-way.
                    if t.sides[a] or (t.one_way[a] and not t.sides[b]):
                        along_paths(t, b, a, 0.0, 0.0)
                    else:
                        along_paths(t, a, b, 0.0, 0.0)
        elif kind & MOVER and sensors:
            dx, dy = t.end_x[a] - x, t.end_y[a] - y
            for each in range(search_along(t, FIXED, a, x, y, dx, dy, 0)):
                b = t.found[each]
                if t.kind[b] == SENSOR and agree(t, a, b):
                    along_paths(t, a, b, 0.0, 0.0)


# The rules that a body follows at any contact: what is ground, when it bounces, and friction.

STEEPEST_GROUND = 0.7
"""The cosine of the steepest slope that counts as ground: a little over 45 degrees."""
SETTLING_STEPS = 2.5
"""A body that lands no faster than it falls in this many steps stays down."""


def is_ground(nx: float, ny: float, gravity_x: float, gravity_y: float) -> bool:
    """Whether a normal points up: against the body's gravity, or without any, up the screen."""
    strength = math.sqrt(gravity_x * gravity_x + gravity_y * gravity_y)
    if strength > 0.0:
        return -(nx * gravity_x + ny * gravity_y) > STEEPEST_GROUND * strength
    return -ny > STEEPEST_GROUND


def leaving_speed(
    bounce: float, closing: float, pressing: float, beyond: float, clear: float
) -> float:
    """The speed after a bounce under gravity, such that a perfect one keeps its energy.

    `closing` is the speed for the whole step, which would have ended `beyond` the wall and now ends
    `clear` of it. Both of those are distances divided by the step's time. `pressing` is what
    gravity adds in a step.
    """
    # Motion adds gravity before it moves, so a velocity is the true one of half a step earlier.
    true = closing + pressing / 2
    at_the_wall = true * true - 2 * pressing * beyond
    at_the_end = bounce * bounce * at_the_wall - 2 * pressing * clear
    speed = math.sqrt(at_the_end if at_the_end > 0.0 else 0.0) + pressing / 2
    return speed if speed > 0.0 else 0.0


def kick(
    vx: float, vy: float, nx: float, ny: float, change: float, friction: float
) -> tuple[float, float]:
    """The change in a velocity: `change` along the normal, and the friction that goes with it."""
    if friction == 0.0:
        return nx * change, ny * change
    outward = vx * nx + vy * ny
    vx, vy = vx - nx * outward, vy - ny * outward
    speed, most = math.sqrt(vx * vx + vy * vy), friction * change
    slowing = (most if most < speed else speed) / (speed if speed != 0.0 else 1.0)
    return nx * change - vx * slowing, ny * change - vy * slowing
