"""Kernels that copy components into the table's rows, and the results back.

A record is read as words of 8 bytes, in the order of its class's fields.
"""

from __future__ import annotations

import math

from covey.kit.collision.shapes import SKIN
from covey.kit.collision.table import (
    ABSENT,
    BODIES,
    BODY,
    CHARACTER,
    CHARACTERS,
    CULPRIT,
    ENTITIES,
    GRID,
    HITS,
    ROWS,
    SENSOR,
    SENSORS,
    WALL,
    Table,
)

FARTHEST = 1e150
"""A collider beyond this, or at NaN, meets nothing: the squares of its distances would overflow."""

COLLIDER, POSITION, MOVED, VELOCITY, GRAVITY, WEIGHT, WALKER, SLOPE = 6, 2, 3, 3, 2, 4, 2, 2
"""How many words each record has. A weight is a `Body`, and a walker a `Character`."""


def read_all(t: Table) -> bool:
    """Begin a step. Return False, with the `CULPRIT` noted, if a component makes no sense."""
    counts = t.counts
    bodies = characters = sensors = 0
    for row in range(counts[ENTITIES]):
        if not read_row(t, row):
            return False
        kind = t.kind[row]
        if kind == BODY:
            t.bodies[bodies] = row
            bodies += 1
        elif kind == CHARACTER:
            t.characters[characters] = row
            characters += 1
        elif kind == SENSOR:
            sensors += 1
    counts[BODIES], counts[CHARACTERS], counts[SENSORS] = bodies, characters, sensors
    counts[ROWS], counts[HITS] = counts[ENTITIES], 0
    return True


def read_row(t: Table, row: int) -> bool:
    at = t.positions_at[row] * POSITION
    x, y = t.positions[at], t.positions[at + 1]
    dx = dy = 0.0
    at = t.moves_at[row] * MOVED
    if at >= 0:
        dx, dy = t.moves[at], t.moves[at + 1]
    t.start_x[row], t.start_y[row] = x - dx, y - dy
    t.end_x[row], t.end_y[row] = x, y
    t.step_x[row] = t.course_x[row] = dx
    t.step_y[row] = t.course_y[row] = dy
    t.owner[row] = row
    t.one_way[row] = t.ledges_at[row] + 1
    t.sides[row] = 0

    kind, sound = GRID, True
    at = t.colliders_at[row] * COLLIDER
    if at >= 0:
        half_x, half_y, radius = (
            t.colliders[at] * 0.5,
            t.colliders[at + 1] * 0.5,
            t.colliders[at + 2],
        )
        sound = 0.0 <= half_x < math.inf and 0.0 <= half_y < math.inf and 0.0 <= radius < math.inf
        t.half_x[row] = half_x if half_x > radius else radius
        t.half_y[row] = half_y if half_y > radius else radius
        t.radius[row] = radius
        t.layer[row], t.mask[row] = t.colliders_as_ints[at + 3], t.colliders_as_ints[at + 4]
        t.events[row] = t.colliders_as_bytes[at * 8 + 41]
        kind = WALL
        if t.weights_at[row] >= 0 or t.walkers_at[row] >= 0:
            kind = BODY if t.walkers_at[row] < 0 else CHARACTER
            sound = sound and _read_mover(t, row)
        elif t.slopes_at[row] >= 0:
            sound = sound and _read_slope(t, row)
        if t.colliders_as_bytes[at * 8 + 40]:
            kind = SENSOR
        sound = sound and t.grids_at[row] < 0
    present = abs(x - dx) + abs(dx) < FARTHEST and abs(y - dy) + abs(dy) < FARTHEST
    t.kind[row] = kind if present else ABSENT
    if not sound:
        t.counts[CULPRIT] = row
    return sound


def _read_mover(t: Table, row: int) -> bool:
    x = y = 0.0
    at = t.velocities_at[row] * VELOCITY
    if at >= 0:
        x, y = t.velocities[at], t.velocities[at + 1]
    t.velocity_x[row], t.velocity_y[row] = x, y
    x = y = 0.0
    at = t.gravities_at[row] * GRAVITY
    if at >= 0:
        x, y = t.gravities[at], t.gravities[at + 1]
    t.gravity_x[row], t.gravity_y[row] = x, y
    t.grounded[row] = 0
    if t.slopes_at[row] >= 0 or t.ledges_at[row] >= 0:
        return False
    at = t.walkers_at[row] * WALKER
    if at >= 0:
        snap = t.snap[row] = t.walkers[at]
        t.stood[row] = t.walkers_as_bytes[at * 8 + 8]
        return bool(0.0 <= snap < math.inf and t.weights_at[row] < 0)
    at = t.weights_at[row] * WEIGHT
    mass = t.mass[row] = t.weights[at]
    bounce = t.bounce[row] = t.weights[at + 1]
    friction = t.friction[row] = t.weights[at + 2]
    t.stood[row] = t.weights_as_bytes[at * 8 + 24]
    return bool(0.0 < mass < math.inf and 0.0 <= bounce < math.inf and 0.0 <= friction < math.inf)


def _read_slope(t: Table, row: int) -> bool:
    at = t.slopes_at[row] * SLOPE
    left, right = t.slopes[at], t.slopes[at + 1]
    x, y, corners, at = t.half_x[row], t.half_y[row], t.corners, 8 * row
    corners[at], corners[at + 1] = -x, y - 2 * y * left
    corners[at + 2], corners[at + 3] = x, y - 2 * y * right
    corners[at + 4], corners[at + 5] = x, y
    corners[at + 6], corners[at + 7] = -x, y
    t.sides[row] = 4
    within = 0.0 <= left <= 1.0 and 0.0 <= right <= 1.0
    return bool(within and left + right > 0.0 and t.radius[row] == 0.0)


def write_all(t: Table) -> None:
    """Give bodies and characters their places, velocities and footing."""
    for row in range(t.counts[ENTITIES]):
        dx, dy = t.end_x[row] - t.start_x[row], t.end_y[row] - t.start_y[row]
        # Rounding must not make a resting body shiver.
        dx = t.step_x[row] = 0.0 if abs(dx) < SKIN else dx
        dy = t.step_y[row] = 0.0 if abs(dy) < SKIN else dy
        if t.colliders_at[row] < 0:
            continue
        if t.weights_at[row] >= 0:
            t.weights_as_bytes[t.weights_at[row] * WEIGHT * 8 + 24] = t.grounded[row]
        elif t.walkers_at[row] >= 0:
            t.walkers_as_bytes[t.walkers_at[row] * WALKER * 8 + 8] = t.grounded[row]
        else:
            continue
        at = t.positions_at[row] * POSITION
        t.positions[at], t.positions[at + 1] = t.end_x[row], t.end_y[row]
        at = t.moves_at[row] * MOVED
        if at >= 0:
            t.moves[at], t.moves[at + 1] = dx, dy
        at = t.velocities_at[row] * VELOCITY
        if at >= 0:
            t.velocities[at], t.velocities[at + 1] = t.velocity_x[row], t.velocity_y[row]
