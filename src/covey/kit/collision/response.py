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


def kick(velocity: Floats, normal: Floats, change: Floats, friction: Floats) -> Floats:
    """The change in a velocity: `change` along the normal, and the friction that goes with it."""
    total = normal * change
    if friction.any():
        sliding = velocity - normal * dot(velocity, normal)
        speed = length(sliding)
        total -= sliding * (np.minimum(friction * change, speed) / np.where(speed, speed, 1.0))
    return total
