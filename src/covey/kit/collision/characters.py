"""Characters: each in turn rides its ground, and then makes its own step along and up or down."""

from __future__ import annotations

from covey.kit.collision.casting import advance, arrive, cast, shove
from covey.kit.collision.narrowphase import meet
from covey.kit.collision.response import STEEPEST_GROUND
from covey.kit.collision.riding import halt, prepare_characters, ride, up_of
from covey.kit.collision.table import BODY, CHARACTER, CHARACTERS, MOVER, Table

MOST_TURNS = 8
"""How often one part of a step may change its direction."""
LIP = 0.25
"""The share of its `snap` that a character steps up unasked."""
STEEPEST_DROP = 1.03
"""How far the steepest ground falls for each unit along."""


def move_characters(t: Table, dt: float) -> None:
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


def _move(t: Table, a: int, dt: float) -> None:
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


def _walk(t: Table, a: int, run: float, lip: float, up_x: float, up_y: float) -> None:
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
    t: Table, a: int, b: int, x: float, y: float, dx: float, dy: float, up_x: float, up_y: float
) -> bool:
    """Whether a character that goes on from (x, y) would find b to be ground, or miss it."""
    time, nx, ny, _ = meet(t, a, b, x, y, dx, dy)
    if time > 1.0:
        time, nx, ny, _ = meet(t, a, b, x + dx, y + dy, -up_x * t.snap[a], -up_y * t.snap[a])
    return time > 1.0 or nx * up_x + ny * up_y > STEEPEST_GROUND


def _rise(t: Table, a: int, rise: float, up_x: float, up_y: float) -> None:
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


def _glide(t: Table, a: int, dx: float, dy: float) -> None:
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
