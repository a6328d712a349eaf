"""The rules that a body follows at any contact: what is ground, when it bounces, and friction."""

from __future__ import annotations

import numpy as np

from covey.kit.collision.shapes import Flags, Floats, dot, length

STEEPEST_GROUND = 0.7
"""The cosine of the steepest slope that counts as ground: a little over 45 degrees."""
SETTLING_STEPS = 2.5
"""A body that lands no faster than it falls in this many steps stays down."""


def is_ground(normal: Floats, gravity: Floats) -> Flags:
    """Whether each normal points up: against the body's gravity, or without any, up the screen."""
    strength = length(gravity)
    upward = np.where(strength > 0, -dot(normal, gravity), -normal[1])
    return upward > STEEPEST_GROUND * np.where(strength > 0, strength, 1.0)


def rebound(bounce: Floats, closing: Floats, pressing: Floats) -> Floats:
    """The share of the closing speed that comes back. `pressing` is what gravity adds in a step."""
    return np.where(closing > SETTLING_STEPS * pressing, bounce, 0.0)


def leaving_speed(
    bounce: Floats, closing: Floats, pressing: Floats, beyond: Floats, clear: Floats
) -> Floats:
    """The speed after a bounce under gravity, such that a perfect one keeps its energy.

    `closing` is the speed for the whole step, which would have ended `beyond` the wall and now ends
    `clear` of it. Both of those are distances divided by the step's time.
    """
    # Motion adds gravity before it moves, so a velocity is the true one of half a step earlier.
    at_the_wall = (closing + pressing / 2) ** 2 - 2 * pressing * beyond
    at_the_end = bounce * bounce * at_the_wall - 2 * pressing * clear
    speed: Floats = np.maximum(np.sqrt(np.maximum(at_the_end, 0.0)) + pressing / 2, 0.0)
    return speed


def kick(velocity: Floats, normal: Floats, change: Floats, friction: Floats) -> Floats:
    """The change in a velocity: `change` along the normal, and the friction that goes with it."""
    total = normal * change
    if friction.any():
        sliding = velocity - normal * dot(velocity, normal)
        speed = length(sliding)
        total -= sliding * (np.minimum(friction * change, speed) / np.where(speed, speed, 1.0))
    return total
