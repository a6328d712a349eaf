"""Characters, which move one at a time, after the bodies."""

from __future__ import annotations

import math

from covey.kit.collision.broadphase import FIXED, MOVING, build, find_tiles, search_along, widen
from covey.kit.collision.hits import STEEPEST_GROUND, add_hit, is_ground
from covey.kit.collision.narrowphase import LEDGE_DEPTH, NEVER, agree, meet, onto_surface, overlap
from covey.kit.collision.table import (
    BODIES,
    BODY,
    CHARACTER,
    CHARACTERS,
    GRIDS,
    MOVER,
    SKIN,
    WALL,
    ColliderTable,
)
from covey.kit.collision.walls import BURIED, CHARACTERS_TOO, STILL_WALLS, dig_out, is_moving, slide

# Moving one row at a time, until it meets something solid. All the others stand at their ends.

LONGEST_ROW = 32
"""How many bodies in a row can be pushed."""
MOST_MOVES = 8 * LONGEST_ROW

Stop = tuple[int, float, float, float]
"""The row that is met or -1, the share of the way gone, and the normal."""


def find_solids(t: ColliderTable, a: int, x: float, y: float, dx: float, dy: float) -> int:
    """Put in `found` all that is solid to row a near its way from (x, y); return how many."""
    count = search_along(t, MOVING, a, x, y, dx, dy, search_along(t, FIXED, a, x, y, dx, dy, 0))
    if t.counts[GRIDS]:
        count = find_tiles(t, a, x, y, dx, dy, count)
    kept = 0
    for each in range(count):
        t.found[kept] = t.found[each]
        kept += agree(t, a, t.found[each])
    return kept


def cast(t: ColliderTable, a: int, dx: float, dy: float, ignored: int) -> Stop:
    """What a row would meet first. One that it overlaps already only keeps it from going deeper."""
    x, y = t.end_x[a], t.end_y[a]
    first, soonest, out_x, out_y = -1, NEVER, 0.0, 0.0
    if dx != 0.0 or dy != 0.0:
        for each in range(find_solids(t, a, x, y, dx, dy)):
            b = t.found[each]
            if t.owner[b] == ignored or (t.kind[b] == CHARACTER and _follows(t, b, a, ignored)):
                continue
            if t.one_way[b] and is_moving(t, b) and _began_in(t, a, b):
                continue  # It has sunk away already, and only seems to be below.
            time, nx, ny, depth = meet(t, a, b, x - t.end_x[b], y - t.end_y[b], dx, dy)
            inward = depth <= SKIN or dx * nx + dy * ny < -SKIN
            if time < soonest and inward:
                first, soonest, out_x, out_y = b, time, nx, ny
    return first, min(soonest, 1.0), out_x, out_y


def _began_in(t: ColliderTable, a: int, ledge: int) -> bool:
    x, y = t.start_x[a] - t.start_x[ledge], t.start_y[a] - t.start_y[ledge]
    return overlap(t, a, ledge, x, y)[0] > LEDGE_DEPTH


def _follows(t: ColliderTable, rider: int, a: int, carrier: int) -> bool:
    """Whether a character has yet to move, and will go along with row a or with its carrier."""
    ground = t.ground[rider]
    return bool(not t.marked[rider] and ground >= 0 and t.owner[ground] in (a, carrier))


def arrive(t: ColliderTable, a: int, dx: float, dy: float, b: int, nx: float, ny: float) -> None:
    """Move a row; and if that takes it to a row b, set it on the outline and add their hit."""
    x, y = t.end_x[a] + dx, t.end_y[a] + dy
    if b >= 0:
        on_x, on_y = onto_surface(t, a, b, x, y, t.end_x[b], t.end_y[b], nx, ny)
        depth, closing = (on_x - x) * nx + (on_y - y) * ny, -(dx * nx + dy * ny)
        if nx != 0.0 and ny != 0.0 and 0.0 < depth < 2 * closing:
            # Back the way it came: out along the normal, it would creep down a slope.
            x, y = x - dx * (depth / closing), y - dy * (depth / closing)
        elif abs(depth) < 100 * SKIN:
            x, y = on_x, on_y
        dx, dy = t.course_x[a] - t.step_x[b], t.course_y[a] - t.step_y[b]
        # As seen from where an event looks for b: at the end of its course.
        from_x, from_y = x - t.start_x[b] - t.course_x[b], y - t.start_y[b] - t.course_y[b]
        add_hit(t, a, b, 1.0, nx, ny, dx, dy, from_x - dx, from_y - dy, 0.0)
    t.end_x[a], t.end_y[a] = x, y
    widen(t, MOVING, a)


def advance(t: ColliderTable, a: int, dx: float, dy: float, ignored: int) -> Stop:
    """Move a row as far as `cast` lets it."""
    b, share, nx, ny = cast(t, a, dx, dy, ignored)
    arrive(t, a, dx * share, dy * share, b, nx, ny)
    return b, share, nx, ny


def shove(t: ColliderTable, body: int, dx: float, dy: float) -> None:
    """Move a body or character as far as it can go, up slopes, and those of its kind in its way."""
    stack, top = t.active, 0
    stack[0], t.first[body], t.time[body], t.path_x[body], t.path_y[body] = body, -1, 1.0, dx, dy
    for _ in range(MOST_MOVES):
        a = stack[top]
        b, share, nx, ny = advance(t, a, t.path_x[a] * t.time[a], t.path_y[a] * t.time[a], -1)
        t.time[a] *= 1.0 - share
        gravity_x, gravity_y = t.gravity_x[a], t.gravity_y[a]
        downward = nx * gravity_x + ny * gravity_y
        new, t.first[a] = b >= 0 and b != t.first[a], b
        climbs = new and downward < 0.0 and not (t.kind[a] == t.kind[b] == CHARACTER)
        if climbs and is_ground(nx, ny, gravity_x, gravity_y):
            climb = (dx * nx + dy * ny) / downward
            t.path_x[a], t.path_y[a] = dx - gravity_x * climb, dy - gravity_y * climb
        elif new and t.kind[b] == t.kind[body] and top < LONGEST_ROW - 1:
            top += 1
            stack[top], t.first[b], t.time[b], t.path_x[b], t.path_y[b] = b, -1, t.time[a], dx, dy
        elif top:
            top -= 1
        else:
            return


# What the world does to characters: the ground carries them, and moving walls push them.
# Bodies have been settled by then. They are stopped at characters as at walls.

FOOTING = 0.01
"""Ground no farther than this below a character carries it."""
MOST_PUT_BACK = 4


def up_of(t: ColliderTable, a: int) -> tuple[float, float]:
    """The unit vector against a row's gravity, or zeros."""
    x, y = t.gravity_x[a], t.gravity_y[a]
    strength = math.sqrt(x * x + y * y)
    return (-x / strength, -y / strength) if 0.0 < strength < math.inf else (0.0, 0.0)


def prepare_characters(t: ColliderTable, dt: float) -> None:
    """Find each one's `ground`, keep bodies out of them, and leave them all at their starts."""
    characters, bodies = t.counts[CHARACTERS], t.counts[BODIES]
    _take_to_starts(t)
    for each in range(characters):
        a = t.characters[each]
        t.ground[a] = _find_ground(t, a) if t.stood[a] else -1
        if t.stood[a] and t.ground[a] < 0:
            t.ground[a] = _drop_through(t, a, dt)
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


def _take_to_starts(t: ColliderTable) -> None:
    for each in range(t.counts[CHARACTERS]):
        a = t.characters[each]
        t.end_x[a], t.end_y[a], t.step_x[a], t.step_y[a] = t.start_x[a], t.start_y[a], 0.0, 0.0
    build(t, MOVING, MOVER, 4 * t.counts[CHARACTERS])


def _find_ground(t: ColliderTable, a: int) -> int:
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


def _drop_through(t: ColliderTable, a: int, dt: float) -> int:
    """Return the sinking ledge that a character has been put into, or -1.

    It rides that once more and keeps its speed, or it would be left above it and land again.
    """
    up_x, up_y = up_of(t, a)
    x, y, ledge, fastest = t.start_x[a], t.start_y[a], -1, 0.0
    for each in range(find_solids(t, a, x, y, 0.0, 0.0)):
        b = t.found[each]
        sinking = -(t.step_x[b] * up_x + t.step_y[b] * up_y) if t.one_way[b] else 0.0
        if sinking > fastest and _began_in(t, a, b):
            ledge, fastest = b, sinking
    if ledge >= 0:
        t.velocity_x[a] -= up_x * fastest / dt
        t.velocity_y[a] -= up_y * fastest / dt
    return ledge


def ride(t: ColliderTable, a: int) -> tuple[float, float]:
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


def _put_back(t: ColliderTable, a: int) -> None:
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


def _intruder(t: ColliderTable, a: int) -> int:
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


def halt(t: ColliderTable, a: int, nx: float, ny: float) -> None:
    """Take away the part of a velocity that goes against a unit vector."""
    against = t.velocity_x[a] * nx + t.velocity_y[a] * ny
    if against < 0.0:
        t.velocity_x[a] -= nx * against
        t.velocity_y[a] -= ny * against


def _drag(t: ColliderTable, a: int, dx: float, dy: float, by: int) -> None:
    for _ in range(3):
        if abs(dx) + abs(dy) < SKIN:
            return
        _, share, nx, ny = advance(t, a, dx, dy, by)
        by = -1  # Once turned aside, it might be led into what moves it.
        inward = dx * nx + dy * ny
        dx, dy = (dx - nx * inward) * (1.0 - share), (dy - ny * inward) * (1.0 - share)


def _give_way(t: ColliderTable, a: int) -> bool:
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


# Characters: each in turn rides its ground, and then makes its own step along and up or down.

MOST_TURNS = 8
"""How often one part of a step may change its direction."""
LIP = 0.25
"""The share of its `snap` that a character steps up unasked."""
STEEPEST_DROP = 1.03
"""How far the steepest ground falls for each unit along."""


def move_characters(t: ColliderTable, dt: float) -> None:
    """Change the characters' ends, velocities and footing, and the ends of the bodies they push."""
    prepare_characters(t, dt)
    count = waiting = t.counts[CHARACTERS]
    for each in range(count):
        t.marked[t.characters[each]] = 0
    # Riders go last: what they stand on may yet be pushed, or walk.
    first, stuck = True, False
    while waiting:
        before = waiting
        for each in range(count):
            a = t.characters[each]
            b = t.ground[a]
            rides = b >= 0 and t.kind[b] & MOVER != 0
            waits = rides and (first or (t.kind[b] == CHARACTER and not t.marked[b] and not stuck))
            if not (t.marked[a] or waits):
                _move(t, a, dt)
                t.marked[a] = 1
                waiting -= 1
        first, stuck = False, waiting == before and not first


def _move(t: ColliderTable, a: int, dt: float) -> None:
    carry_x, carry_y = ride(t, a)
    up_x, up_y = up_of(t, a)
    dx, dy = t.course_x[a], t.course_y[a]
    if up_x == 0.0 and up_y == 0.0:
        _glide(t, a, dx, dy)
        return
    rise, run = dx * up_x + dy * up_y, dy * up_x - dx * up_y
    # Up before along, and along before down: either way, it makes the ledge.
    if rise > 0.0:
        lift = max(carry_x * up_x + carry_y * up_y, 0.0) / dt  # A jump keeps a lift's speed.
        t.velocity_x[a] += up_x * lift
        t.velocity_y[a] += up_y * lift
        _rise(t, a, rise, up_x, up_y)
        _walk(t, a, run, 0.0, up_x, up_y)
        return
    x, y = t.end_x[a], t.end_y[a]
    _walk(t, a, run, t.snap[a] * LIP if t.stood[a] else 0.0, up_x, up_y)
    climbed = (t.end_x[a] - x) * up_x + (t.end_y[a] - y) * up_y
    _rise(t, a, rise, up_x, up_y)
    if t.stood[a] and not t.grounded[a] and t.snap[a] > 0.0:
        reach = max(t.snap[a], abs(run) * STEEPEST_DROP) + max(climbed, 0.0)
        b, share, nx, ny = cast(t, a, -up_x * reach, -up_y * reach, -1)
        if nx * up_x + ny * up_y > STEEPEST_GROUND:
            arrive(t, a, -up_x * reach * share, -up_y * reach * share, b, nx, ny)
            halt(t, a, up_x, up_y)
            t.grounded[a] = 1


def _walk(t: ColliderTable, a: int, run: float, lip: float, up_x: float, up_y: float) -> None:
    """Go sideways by `run`, no slower up a slope, over a lip, and with bodies pushed ahead."""
    side_x, side_y, climb, pushed = -up_y, up_x, 0.0, -1
    if run < 0.0:
        side_x, side_y, run = up_y, -up_x, -run
    for _ in range(MOST_TURNS):
        dx, dy = (side_x + up_x * climb) * run, (side_y + up_y * climb) * run
        b, share, nx, ny = advance(t, a, dx, dy, -1)
        if b < 0:
            return
        run *= 1.0 - share
        upward = nx * up_x + ny * up_y
        x, y = t.end_x[a] + up_x * lip - t.end_x[b], t.end_y[a] + up_y * lip - t.end_y[b]
        if upward > STEEPEST_GROUND:
            climb = -(side_x * nx + side_y * ny) / upward
        elif lip > 0.0 and _clears(t, a, b, x, y, side_x * lip, side_y * lip, up_x, up_y):
            advance(t, a, up_x * lip, up_y * lip, -1)
            lip = 0.0
        elif t.kind[b] == BODY and b != pushed:
            shove(t, b, side_x * run, side_y * run)
            pushed = b
        elif climb != 0.0 and upward < -STEEPEST_GROUND:
            climb = 0.0  # The slope may have ended under this ceiling.
        else:
            halt(t, a, -side_x, -side_y)
            return


def _clears(
    t: ColliderTable,
    a: int,
    b: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    up_x: float,
    up_y: float,
) -> bool:
    """Whether a character that goes on from (x, y) would find b to be ground, or miss it."""
    time, nx, ny, _ = meet(t, a, b, x, y, dx, dy)
    if time > 1.0:
        time, nx, ny, _ = meet(t, a, b, x + dx, y + dy, -up_x * t.snap[a], -up_y * t.snap[a])
    return time > 1.0 or nx * up_x + ny * up_y > STEEPEST_GROUND


def _rise(t: ColliderTable, a: int, rise: float, up_x: float, up_y: float) -> None:
    """Go up, or down if `rise` is negative: to a ceiling or the ground, and along what is steep."""
    dx, dy = up_x * rise, up_y * rise
    back_x, back_y = (-up_x, -up_y) if rise > 0.0 else (up_x, up_y)
    leaning = 0.0
    for _ in range(MOST_TURNS):
        b, share, nx, ny = advance(t, a, dx, dy, -1)
        if b < 0:
            return
        lean = ny * up_x - nx * up_y
        wedged, leaning = lean * leaning < 0.0, lean
        if wedged or nx * back_x + ny * back_y > STEEPEST_GROUND:
            halt(t, a, back_x, back_y)
            t.grounded[a] = rise < 0.0
            return
        inward = dx * nx + dy * ny
        dx, dy = (dx - nx * inward) * (1.0 - share), (dy - ny * inward) * (1.0 - share)


def _glide(t: ColliderTable, a: int, dx: float, dy: float) -> None:
    """Without gravity, as seen from above: slide along walls, and push bodies any way."""
    pushed = -1
    for _ in range(MOST_TURNS):
        b, share, nx, ny = advance(t, a, dx, dy, -1)
        if b < 0:
            return
        dx, dy = dx * (1.0 - share), dy * (1.0 - share)
        inward = dx * nx + dy * ny
        if t.kind[b] == BODY and b != pushed:
            shove(t, b, nx * inward, ny * inward)
            pushed = b
        else:
            dx, dy = dx - nx * inward, dy - ny * inward
            halt(t, a, nx, ny)
            t.grounded[a] |= -ny > STEEPEST_GROUND
