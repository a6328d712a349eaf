"""`raycast` and `overlapping`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from covey import Entity, World
from covey.errors import CoveyTypeError, CoveyValueError
from covey.kit.collision.broadphase import SIZES, find_tiles
from covey.kit.collision.colliders import Colliders
from covey.kit.collision.components import Collider, collider_problem
from covey.kit.collision.narrowphase import NEVER, onto_surface, overlap, sweep
from covey.kit.collision.table import (
    COLLIDER_WORDS,
    ENTITIES,
    FARTHEST,
    FULL,
    GRID,
    GRIDS,
    POSITION_WORDS,
    ROWS,
    SENSOR,
    SKIN,
    ColliderTable,
    read_row,
)
from covey.toolchain.loops import Loop

# The kernel of `raycast` and `overlapping`. It reads only the colliders that may matter.
# The shape that asks is given the row after the entities'.

NO_ROOM, REFUSED = -1, -2
GRAZE = 1e-9
"""A ray that passes this near hits, so that none slips between two tiles."""


def probe(t: ColliderTable, is_ray: int, x: float, y: float, dx: float, dy: float) -> int:
    """Put the rows that answer in `active`, and return their number."""
    a, count = t.counts[ENTITIES], 0
    t.counts[ROWS] = a + 1
    middle_x, middle_y = x + dx / 2, y + dy / 2
    reach_x, reach_y = t.half_x[a] + abs(dx) / 2 + SKIN, t.half_y[a] + abs(dy) / 2 + SKIN
    for b in range(a):
        shape, place = t.colliders_at[b] * COLLIDER_WORDS, t.positions_at[b] * POSITION_WORDS
        if shape >= 0:
            size = t.colliders[shape] / 2 + t.colliders[shape + 2]
            if not abs(t.positions[place] - middle_x) <= reach_x + size:
                continue
            size = t.colliders[shape + 1] / 2 + t.colliders[shape + 2]
            if not abs(t.positions[place + 1] - middle_y) <= reach_y + size:
                continue
        if not read_row(t, b):
            return REFUSED
        if t.kind[b] & ~GRID and t.layer[a] & t.mask[b] and t.layer[b] & t.mask[a]:
            t.found[count] = b
            count += 1
    count = _cast_ray(t, a, x, y, dx, dy, count) if is_ray else _overlaps(t, a, x, y, count)
    return NO_ROOM if t.counts[FULL] else count


def _overlaps(t: ColliderTable, a: int, x: float, y: float, near: int) -> int:
    count = 0
    for each in range(find_tiles(t, a, x, y, 0.0, 0.0, near)):
        b = t.found[each]
        depth, _, _ = overlap(t, a, b, x - t.end_x[b], y - t.end_y[b])
        # A point on the seam between two tiles is in neither, but it is in the map.
        if depth > (-GRAZE if b > a and t.half_x[a] == 0.0 else SKIN):
            t.active[count] = t.owner[b]
            count += 1
    return count


def _cast_ray(
    t: ColliderTable, a: int, x: float, y: float, dx: float, dy: float, count: int
) -> int:
    first, soonest, out_x, out_y = -1, NEVER, 0.0, 0.0
    length = math.sqrt(dx * dx + dy * dy)
    # Tiles are fetched in stretches that double, so a ray costs by how far it gets.
    begin, stretch = 0.0, 1.0
    if t.counts[GRIDS] and length > 0.0:
        stretch = max(4 * t.grid_sizes[(t.counts[GRIDS] - 1) * SIZES] / length, 1e-9)
    while begin < 1.0 and begin <= soonest:
        count = find_tiles(t, a, x + dx * begin, y + dy * begin, dx * stretch, dy * stretch, count)
        for each in range(count):
            b = t.found[each]
            from_x, from_y = x - t.end_x[b], y - t.end_y[b]
            time, nx, ny, depth = sweep(t, b, from_x, from_y, dx, dy, 0.0, 0.0, 0.0, -GRAZE)
            if time < soonest and t.kind[b] != SENSOR and (depth <= SKIN or b > a):
                first, soonest, out_x, out_y = b, time, nx, ny
                if depth > SKIN:
                    out_x = out_y = 0.0
        begin, count = begin + stretch, 0
        stretch = min(2 * stretch, 1.0 - begin + SKIN)
    if first < 0:
        return 0
    x, y = x + dx * soonest, y + dy * soonest
    if out_x != 0.0 or out_y != 0.0:
        x, y = onto_surface(t, a, first, x, y, t.end_x[first], t.end_y[first], out_x, out_y)
    t.active[0] = t.owner[first]
    t.answer[0], t.answer[1], t.answer[2], t.answer[3] = x, y, out_x + 0.0, out_y + 0.0
    return 1


PROBE = Loop(probe)


# Asking what is in the way, or at a place, as things stand now.

_SECONDS_A_ROW = 3e-7


@dataclass(frozen=True, slots=True)
class RayHit:
    """What a ray met first, and where. The normal has length 1, and points out of the surface."""

    entity: Entity
    x: float
    y: float
    normal_x: float
    normal_y: float


class Probe(Colliders):
    """A transient resource: the table of the queries, which handlers may make in mid-step."""


def raycast(
    world: World, x0: float, y0: float, x1: float, y1: float, mask: int = -1
) -> RayHit | None:
    """Return the first solid thing from (x0, y0) to (x1, y1) whose layer is in `mask`, or None.

    It passes sensors, and the colliders that it starts in, such as its owner's. One that starts in
    a tile hits there, with a normal of zeros. Costs a glance at each collider and cell passed.
    """
    _check_place("raycast", x0, y0, x1, y1)
    if not (hasattr(mask, "__index__") and -(1 << 63) <= mask < 1 << 63):
        raise CoveyValueError(
            f"raycast's mask is layers joined by |, within 63 bits, or -1 for all; not {mask!r}."
        )
    probe = _prepared(world, 0.0, 0.0, 0.0, -1, mask)
    if not (found := _ask(probe, True, x0, y0, x1 - x0, y1 - y0)):
        return None
    return RayHit(found[0], *probe.table.answer[:4])


def overlapping(world: World, x: float, y: float, collider: Collider) -> list[Entity]:
    """Return, by rising id, the entities that this collider would overlap at (x, y).

    Layers and masks count as in any meeting, and sensors are found too. Costs a glance at each
    collider, and the cells covered.
    """
    _check_place("overlapping", x, y)
    if not isinstance(collider, Collider):
        raise CoveyTypeError(f"overlapping takes a Collider as its shape, not {collider!r}.")
    if problem := collider_problem(collider):
        raise CoveyValueError(problem)
    sizes = collider.width / 2, collider.height / 2, collider.radius
    return _ask(_prepared(world, *sizes, collider.layer, collider.mask), False, x, y, 0.0, 0.0)


def _check_place(call: str, *coordinates: float) -> None:
    for coordinate in coordinates:
        if not abs(coordinate) < FARTHEST:
            raise CoveyValueError(f"{call} needs finite coordinates, not {coordinates}.")


def _prepared(
    world: World, half_x: float, half_y: float, radius: float, layer: int, mask: int
) -> Probe:
    probe = world.resources.get(Probe)
    if probe is None:
        probe = Probe(world, (PROBE,), _SECONDS_A_ROW)
        world.resources.add(probe, transient=True)
    probe.update()
    t = probe.table
    row = t.counts[ENTITIES]
    t.half_x[row], t.half_y[row], t.radius[row] = max(half_x, radius), max(half_y, radius), radius
    t.layer[row], t.mask[row] = layer, mask
    return probe


def _ask(probe: Probe, is_ray: bool, x: float, y: float, dx: float, dy: float) -> list[Entity]:
    t = probe.table
    while (count := PROBE(t, is_ray, float(x), float(y), float(dx), float(dy))) == NO_ROOM:
        t.grow()
    if count == REFUSED:
        raise probe.refusal()
    return [probe.entity(row) for row in sorted(set(t.active[:count]))]
