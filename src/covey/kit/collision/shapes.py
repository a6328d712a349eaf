"""The geometry of a point and a box with round corners, centred on the origin.

Circles and sharp boxes are the extremes of that shape. Two of them overlap when the centre of one
is inside a third, whose sizes are the sums of theirs.
"""

from __future__ import annotations

import math

SKIN = 1e-6
"""Shapes that overlap by less only touch. It is why a body slides over the seams between tiles."""
NEVER = math.inf

Way = tuple[float, float, float]
"""A depth or a time, and the outward normal there."""


def box_depth(x: float, y: float, half_x: float, half_y: float, radius: float) -> Way:
    """How deep the point is in the box (negative outside), and the shortest way out."""
    beyond_x, beyond_y = abs(x) - (half_x - radius), abs(y) - (half_y - radius)
    out_x = beyond_x if beyond_x > 0.0 else 0.0
    out_y = beyond_y if beyond_y > 0.0 else 0.0
    distance = math.sqrt(out_x * out_x + out_y * out_y)
    if distance != 0.0:
        out_x, out_y = out_x / distance, out_y / distance
    elif beyond_y >= beyond_x:
        distance, out_y = beyond_y, 1.0
    else:
        distance, out_x = beyond_x, 1.0
    return radius - distance, math.copysign(out_x, x), math.copysign(out_y, y)


def box_entry(
    x: float, y: float, dx: float, dy: float, half_x: float, half_y: float, radius: float
) -> Way:
    """The share of (dx, dy) after which a point from outside is in the box, or `NEVER`."""
    near_x, far_x = _span(x, dx, half_x)
    near_y, far_y = _span(y, dy, half_y)
    sideways = near_x > near_y
    time = near_x if sideways else near_y
    time = time if time > 0.0 else 0.0
    if not (time < far_x and time < far_y and time <= 1.0):
        return NEVER, 0.0, 0.0
    x, y, core_x, core_y = x + dx * time, y + dy * time, half_x - radius, half_y - radius
    if not (radius > 0.0 and abs(x) >= core_x and abs(y) >= core_y):
        across = 1.0 if sideways else 0.0
        return time, math.copysign(across, -dx), math.copysign(1.0 - across, -dy)

    # Where the sharp box is entered beside a corner, that corner's circle decides.
    x, y = x - math.copysign(core_x, x), y - math.copysign(core_y, y)
    a, b = dx * dx + dy * dy, x * dx + y * dy
    square = b * b - a * (x * x + y * y - radius * radius)
    if not (b < 0.0 and square >= 0.0 and a > 0.0):
        return NEVER, 0.0, 0.0
    later = (-b - math.sqrt(square)) / a
    time += later
    if not time <= 1.0:
        return NEVER, 0.0, 0.0
    x, y = x + dx * later, y + dy * later
    distance = math.sqrt(x * x + y * y)
    if distance == 0.0:  # Rounding has swallowed a tiny circle.
        x, y, distance = -dx, -dy, math.sqrt(a)
    return time if time > 0.0 else 0.0, x / distance, y / distance


def _span(start: float, step: float, half: float) -> tuple[float, float]:
    """When a coordinate comes within `half` of 0, and when it leaves."""
    if step == 0.0:
        return (-NEVER, NEVER) if abs(start) < abs(half) else (NEVER, -NEVER)
    side = math.copysign(half, step)
    return (-side - start) / step, (side - start) / step


def onto_box(point: float, centre: float, normal: float, half: float, radius: float) -> float:
    """Move one coordinate of a point, along its normal, to the outline of a box at `centre`.

    On a flat side the result does not depend on the point's depth, so it is the same in each step.
    """
    if normal == 0.0:
        return point
    if abs(normal) == 1.0:
        return centre + normal * half
    return centre + (clamp(point - centre, half - radius) + normal * radius)


def clamp(value: float, most: float) -> float:
    value = value if value > -most else -most
    return value if value < most else most
