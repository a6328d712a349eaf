"""What the world does to characters: the ground carries them, and moving walls push them.

Bodies have been settled by then. They are stopped at characters as at walls.
"""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import MOVING, build, search_along
from covey.kit.collision.casting import advance, arrive, find_solids, shove
from covey.kit.collision.jams import BURIED, dig_out
from covey.kit.collision.narrowphase import meet, overlap
from covey.kit.collision.response import is_ground
from covey.kit.collision.shapes import NEVER, SKIN
from covey.kit.collision.table import BODIES, BODY, CHARACTER, CHARACTERS, MOVER, WALL, Table
from covey.kit.collision.walls import CHARACTERS_TOO, STILL_WALLS, is_moving, slide

FOOTING = 0.01
"""Ground no farther than this below a character carries it."""
MOST_PUT_BACK = 4


def up_of(t: Table, a: int) -> tuple[float, float]:
    """The unit vector against a row's gravity, or zeros."""
    x, y = t.gravity_x[a], t.gravity_y[a]
    strength = math.sqrt(x * x + y * y)
    return (-x / strength, -y / strength) if 0.0 < strength < math.inf else (0.0, 0.0)


def prepare_characters(t: Table, dt: float) -> None:
    """Find each one's `ground`, keep bodies out of them, and leave them all at their starts."""
    characters, bodies = t.counts[CHARACTERS], t.counts[BODIES]
    _take_to_starts(t)
    for each in range(characters):
        a = t.characters[each]
        t.ground[a] = _find_ground(t, a) if t.stood[a] else -1
    if not bodies:
        return
    for each in range(characters):
        a = t.characters[each]
        b = t.ground[a]
        if b >= 0:
            t.step_x[a], t.step_y[a] = t.end_x[b] - t.start_x[b], t.end_y[b] - t.start_y[b]
            arrive(t, a, t.step_x[a], t.step_y[a], -1, 0.0, 0.0)
    any_near = False
    for each in range(bodies):
        t.marked[t.bodies[each]] = 0
    for each in range(characters):
        a = t.characters[each]
        x, y, dx, dy = t.start_x[a], t.start_y[a], t.step_x[a], t.step_y[a]
        for near in range(search_along(t, MOVING, a, x, y, dx, dy, 0)):
            b = t.found[near]
            if t.kind[b] == BODY:
                way_x, way_y = t.end_x[b] - t.start_x[b] - dx, t.end_y[b] - t.start_y[b] - dy
                if meet(t, b, a, t.start_x[b] - x, t.start_y[b] - y, way_x, way_y)[0] <= 1.0:
                    t.marked[b], any_near = 1, True
    if any_near:
        slide(t, CHARACTERS_TOO, dt)
        for each in range(bodies):
            t.marked[t.bodies[each]] &= t.slides[t.bodies[each]] > 1
        slide(t, STILL_WALLS, dt)
    _take_to_starts(t)


def _take_to_starts(t: Table) -> None:
    for each in range(t.counts[CHARACTERS]):
        a = t.characters[each]
        t.end_x[a], t.end_y[a], t.step_x[a], t.step_y[a] = t.start_x[a], t.start_y[a], 0.0, 0.0
    build(t, MOVING, MOVER, 4 * t.counts[CHARACTERS])


def _find_ground(t: Table, a: int) -> int:
    """Of what a character stood on as the step began: what rises most, then what is most under."""
    up_x, up_y = up_of(t, a)
    x, y, dx, dy = t.start_x[a], t.start_y[a], -up_x * FOOTING, -up_y * FOOTING
    ground, highest, nearest = -1, -NEVER, NEVER
    if up_x == 0.0 and up_y == 0.0:
        return ground
    for each in range(find_solids(t, a, x, y, dx, dy)):
        b = t.found[each]
        from_x, from_y = x - t.start_x[b], y - t.start_y[b]
        time, nx, ny, _ = meet(t, a, b, from_x, from_y, dx, dy)
        if time <= 1.0 and is_ground(nx, ny, -up_x, -up_y):
            rise = (t.end_x[b] - t.start_x[b]) * up_x + (t.end_y[b] - t.start_y[b]) * up_y
            aside = abs(from_x * up_y - from_y * up_x)
            aside -= abs(up_y) * t.half_x[b] + abs(up_x) * t.half_y[b]
            if rise > highest + SKIN or (rise > highest - SKIN and aside < nearest):
                ground, highest, nearest = b, rise, aside
    return ground


def ride(t: Table, a: int) -> tuple[float, float]:
    """Move a character with its ground, and out of what is solid. Return how the ground moved."""
    ground, carry_x, carry_y = t.ground[a], 0.0, 0.0
    if ground >= 0:
        carry_x, carry_y = t.end_x[ground] - t.start_x[ground], t.end_y[ground] - t.start_y[ground]
        _drag(t, a, carry_x, carry_y, t.owner[ground])
        short_x, short_y = t.start_x[a] + carry_x - t.end_x[a], t.start_y[a] + carry_y - t.end_y[a]
        if abs(short_x) + abs(short_y) > SKIN:
            _put_back(t, a)
    for _ in range(2):  # One push from the side, and one from below.
        if not _give_way(t, a):
            break
    return carry_x, carry_y


def _put_back(t: Table, a: int) -> None:
    """Move out the characters that went into this one, expecting it to be carried off."""
    last = -1
    for _ in range(MOST_PUT_BACK):
        b = _intruder(t, a)
        if b < 0:
            return
        x, y = t.start_x[b] - t.start_x[a], t.start_y[b] - t.start_y[a]
        dx, dy = t.end_x[b] - t.end_x[a] - x, t.end_y[b] - t.end_y[a] - y
        time, nx, ny, _ = meet(t, b, a, x, y, dx, dy)
        if time > 1.0:
            return
        depth = (dx * nx + dy * ny) * (time - 1.0)
        if b != last:
            shove(t, b, nx * depth, ny * depth)
        else:  # There is no room straight out, so it goes back the way that it came.
            _drag(t, b, dx * (time - 1.0), dy * (time - 1.0), -1)
        halt(t, b, nx, ny)
        last = b


def _intruder(t: Table, a: int) -> int:
    """A character that has moved, and is deeper in this one than at their starts; or -1."""
    first = -1
    for each in range(find_solids(t, a, t.end_x[a], t.end_y[a], 0.0, 0.0)):
        b = t.found[each]
        if t.kind[b] == CHARACTER and t.marked[b] and (first < 0 or t.ids[b] < t.ids[first]):
            now = overlap(t, a, b, t.end_x[a] - t.end_x[b], t.end_y[a] - t.end_y[b])[0]
            was = overlap(t, a, b, t.start_x[a] - t.start_x[b], t.start_y[a] - t.start_y[b])[0]
            if now > max(was, 0.0) + SKIN:
                first = b
    return first


def halt(t: Table, a: int, nx: float, ny: float) -> None:
    """Take away the part of a velocity that goes against a unit vector."""
    against = t.velocity_x[a] * nx + t.velocity_y[a] * ny
    if against < 0.0:
        t.velocity_x[a] -= nx * against
        t.velocity_y[a] -= ny * against


def _drag(t: Table, a: int, dx: float, dy: float, by: int) -> None:
    for _ in range(3):
        if abs(dx) + abs(dy) < SKIN:
            return
        _, share, nx, ny = advance(t, a, dx, dy, by)
        by = -1  # Once turned aside, it might be led into what moves it.
        inward = dx * nx + dy * ny
        dx, dy = (dx - nx * inward) * (1.0 - share), (dy - ny * inward) * (1.0 - share)


def _give_way(t: Table, a: int) -> bool:
    """Move a character out of what has come deepest into it. Return whether anything had."""
    x, y = t.start_x[a], t.start_y[a]
    moved_x, moved_y = t.end_x[a] - x, t.end_y[a] - y
    pusher, deepest, out_x, out_y, buried = -1, BURIED, 0.0, 0.0, False
    for each in range(find_solids(t, a, x, y, moved_x, moved_y)):
        b = t.found[each]
        if t.kind[b] == WALL and is_moving(t, b):
            dx, dy = moved_x - t.step_x[b], moved_y - t.step_y[b]
            time, nx, ny, depth = meet(t, a, b, x - t.start_x[b], y - t.start_y[b], dx, dy)
            if time > 1.0:
                continue
            depth = max(depth, 0.0) - (dx * nx + dy * ny) * (1.0 - time)
        else:
            depth, nx, ny = overlap(t, a, b, t.end_x[a] - t.end_x[b], t.end_y[a] - t.end_y[b])
            if t.kind[b] == WALL:
                buried = buried or (depth > BURIED and not t.one_way[b])
                continue
            if t.kind[b] == CHARACTER or not is_ground(nx, ny, t.gravity_x[a], t.gravity_y[a]):
                continue
        if depth > deepest:
            pusher, deepest, out_x, out_y = b, depth, nx, ny
    if buried:
        dig_out(t, a, t.end_x[a], t.end_y[a])
        arrive(t, a, 0.0, 0.0, -1, 0.0, 0.0)
    elif pusher >= 0:
        _drag(t, a, out_x * deepest, out_y * deepest, t.owner[pusher])
        arrive(t, a, 0.0, 0.0, pusher, out_x, out_y)
    return buried or pusher >= 0
