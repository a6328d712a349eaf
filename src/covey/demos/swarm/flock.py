"""The boids and the one system that flies them. Lengths are in units of a boid's sight."""

import math

from covey import Dt, Near, Res, compiled, packed

SIGHT = 1.0
ROOM = 0.7  # A boid pushes away from those closer than this.
SPEED = 14.0
NIGHT = (9, 12, 22)  # The colour of the sky.

# How hard each urge turns a boid.
COHESION = 4.0
SEPARATION = 10.0
ALIGNMENT = 20.0
FEAR = 150.0


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Heading:
    """The way a boid flies, as a vector of length 1."""

    x: float = 1.0
    y: float = 0.0


@packed
class Sky:
    """The space, which wraps at its edges, and how the boids fly in it."""

    width: float = 1.0
    height: float = 1.0
    speed: float = SPEED
    cohesion: bool = True
    separation: bool = True
    alignment: bool = True


@packed
class Hawk:
    """What the boids flee. It is out of the sky while its reach is 0."""

    x: float = 0.0
    y: float = 0.0
    reach: float = 0.0


@compiled(parallel=True)
def fly(
    pos: Position,
    heading: Heading,
    near: Near[Position, Heading],
    sky: Res[Sky],
    hawk: Res[Hawk],
    dt: Dt,
) -> None:
    # The boid finds itself too, so the count is never 0.
    count = 0
    centre_x = centre_y = crowd_x = crowd_y = flow_x = flow_y = 0.0
    for _, other, other_heading in near.within(pos.x, pos.y, SIGHT):
        dx, dy = other.x - pos.x, other.y - pos.y
        closeness = max(1.0 - (dx * dx + dy * dy) * (1.0 / (ROOM * ROOM)), 0.0)
        count += 1
        centre_x += dx
        centre_y += dy
        crowd_x += dx * closeness
        crowd_y += dy * closeness
        flow_x += other_heading.x
        flow_y += other_heading.y

    gather = COHESION / count if sky.cohesion else 0.0
    avoid = SEPARATION if sky.separation else 0.0
    follow = ALIGNMENT / count if sky.alignment else 0.0
    turn_x = gather * centre_x - avoid * crowd_x + follow * flow_x
    turn_y = gather * centre_y - avoid * crowd_y + follow * flow_y

    dx, dy = pos.x - hawk.x, pos.y - hawk.y
    distance = math.sqrt(dx * dx + dy * dy)
    if 0.0 < distance < hawk.reach:
        fright = FEAR * (1.0 / distance - 1.0 / hawk.reach)
        turn_x += dx * fright
        turn_y += dy * fright

    seconds = min(dt, 1 / 30)  # On a slow machine the flock slows down, and still holds together.
    x, y = heading.x + turn_x * seconds, heading.y + turn_y * seconds
    length = math.sqrt(x * x + y * y)
    if length > 0.0:
        heading.x, heading.y = x / length, y / length
    pos.x = wrap(pos.x + heading.x * sky.speed * seconds, sky.width)
    pos.y = wrap(pos.y + heading.y * sky.speed * seconds, sky.height)


def wrap(value: float, size: float) -> float:
    return value if 0.0 <= value < size else value % size
