"""The rules that a body follows at any contact: what is ground, when it bounces, and friction."""

from __future__ import annotations

import math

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
