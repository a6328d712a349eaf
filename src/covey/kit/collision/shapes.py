"""The narrow phase: the geometry of many pairs at once.

Every collider is a box with round corners, of which circles and sharp boxes are the extremes. Two
of them overlap when the centre of one is inside a third, whose sizes are the sums of theirs. So
each question here is about a point and one such box, centred on the origin.

Vectors have the shape (2, m). Only operations that IEEE 754 defines exactly are used, so results
are the same on every machine.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

SKIN = 1e-6
"""Shapes that overlap by less only touch. It is why a body slides over the seams between tiles."""


def dot(u: Floats, v: Floats) -> Floats:
    products = u * v
    total: Floats = products[0] + products[1]
    return total


def length(u: Floats) -> Floats:
    return np.sqrt(dot(u, u))


def overlap(point: Floats, half: Floats, radius: Floats) -> tuple[Floats, Floats]:
    """How deep each point is in its box (negative outside), and the shortest way out."""
    beyond = np.abs(point) - (half - radius)
    normal = np.maximum(beyond, 0.0)
    distance = length(normal)
    depth = radius - distance
    if (within := (distance == 0).nonzero()[0]).size:
        x, y = beyond.take(within, axis=1)
        depth[within] -= np.maximum(x, y)
        normal[(y >= x).astype(np.intp), within] = distance[within] = 1.0
    return depth, np.copysign(normal / distance, point)


def meet(
    point: Floats, step: Floats, half: Floats, radius: Floats
) -> tuple[Floats, Floats, Floats]:
    """When each point, moving by `step`, is first in its box.

    Returns that share of the step (above 1 if never), the outward normal there, and the depth at
    the start.
    """
    depth, normal = overlap(point, half, radius)
    outside = depth <= SKIN
    time = np.where(outside, np.inf, 0.0)
    # A box is convex, so a point that does not close its gap along the normal never gets in.
    closing = (outside & (depth - dot(step, normal) > SKIN)).nonzero()[0]
    if closing.size:
        time[closing], (normal[0][closing], normal[1][closing]) = _enter(
            point.take(closing, axis=1),
            step.take(closing, axis=1),
            half.take(closing, axis=1) - 2 * SKIN,
            np.maximum(radius[closing] - 2 * SKIN, 0.0),
        )
    return time, normal, depth


@np.errstate(all="ignore")
def _enter(point: Floats, step: Floats, half: Floats, radius: Floats) -> tuple[Floats, Floats]:
    side = np.copysign(half, step)
    near, far = (-side - point) / step, (side - point) / step
    time = np.maximum(np.maximum(near[0], near[1]), 0.0)
    hit = (time < np.minimum(far[0], far[1])) & (time <= 1)
    sideways = near[0] > near[1]
    normal = np.copysign(np.array([sideways, ~sideways]), -step)

    # Where the sharp box is entered beside a corner, that corner's circle decides.
    entry, core = point + step * time, half - radius
    beside = np.abs(entry) >= core
    if (corner := (hit & beside[0] & beside[1] & (radius > 0)).nonzero()[0]).size:
        entry, way, r = entry.take(corner, axis=1), step.take(corner, axis=1), radius[corner]
        entry -= np.copysign(core.take(corner, axis=1), entry)
        a, b = dot(way, way), dot(entry, way)
        later = (-b - np.sqrt(b * b - a * (dot(entry, entry) - r * r))) / a
        hit[corner] = (b < 0) & (time[corner] + later <= 1)
        time[corner] = np.maximum(time[corner] + later, 0.0)
        entry += way * later
        normal[0][corner], normal[1][corner] = entry / length(entry)
    return np.where(hit, time, np.inf), normal


def onto_surface(point: Floats, centre: Floats, normal: Floats, half: Floats, r: Floats) -> Floats:
    """Move points along their normals to the outline of boxes that stand at `centre`.

    On a flat side the result does not depend on the point's depth, so it is the same in each step.
    """
    core = half - r
    on_corner = np.minimum(np.maximum(point - centre, -core), core) + normal * r
    reach = np.where(np.abs(normal) == 1, normal * half, on_corner)
    return np.where(normal == 0, point, centre + reach)
