"""`raycast` and `overlapping`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from covey import Entity, EntityId, World
from covey.errors import CoveyTypeError, CoveyValueError
from covey.kit.collision.broadphase import PIECE, find_tiles
from covey.kit.collision.colliders import Colliders
from covey.kit.collision.components import Collider
from covey.kit.collision.narrowphase import overlap
from covey.kit.collision.rays import CAST_RAY, GRAZE, Answer
from covey.kit.collision.table import (
    COLLIDER_WORDS,
    ENTITIES,
    FARTHEST,
    FULL,
    GRID,
    LEAST,
    POSITION_WORDS,
    ROWS,
    SKIN,
    ColliderTable,
    read_row,
)
from covey.toolchain.loops import Loop

# The kernel of `raycast` and `overlapping`. It reads only the colliders that may matter.
# The shape that asks is given the row after the entities'.

NO_ROOM, REFUSED = -1, -2


def probe(t: ColliderTable, is_ray: int, x: float, y: float, dx: float, dy: float) -> int:
    """Count the rows that overlap, and put them in `active`; or make a leaf of those near a ray."""
    a, count = t.counts[ENTITIES], 0
    t.counts[ROWS] = a + 1
    middle_x, middle_y = x + dx / 2, y + dy / 2
    reach_x, reach_y = t.half_x[a] + abs(dx) / 2 + LEAST, t.half_y[a] + abs(dy) / 2 + LEAST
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
            t.found[count] = t.items[count] = b
            count += 1
    t.node_end[0] = count
    if not is_ray:
        count = _overlaps(t, a, x, y, count)
    return NO_ROOM if t.counts[FULL] else count


def _overlaps(t: ColliderTable, a: int, x: float, y: float, near: int) -> int:
    count = 0
    for each in range(find_tiles(t, a, x, y, 0.0, 0.0, near)):
        b = t.found[each]
        depth, _, _ = overlap(t, a, b, x - t.end_x[b], y - t.end_y[b])
        # A point on the seam between two tiles is in neither, but it is in the map.
        if depth > (-GRAZE if b > a and t.half_x[a] < LEAST else SKIN):
            t.active[count] = t.owner[b]
            count += 1
    return count


PROBE = Loop(probe)


# Asking what is in the way, or at a place, as things stand now.

_SECONDS_A_ROW = 3e-7


@dataclass(frozen=True, slots=True)
class RayHit:
    """What a ray met first, and where."""

    entity: Entity
    """The entity whose collider or tile was hit."""
    x: float
    """The x of the point that was hit, in the world."""
    y: float
    """The y of that point."""
    normal_x: float
    """The x of the normal, which has length 1 and points out of the surface."""
    normal_y: float
    """The y of the normal."""
    cell: tuple[int, int] | None = field(default=None, compare=False)
    """The `(column, row)` of the tile that was hit, or None if it was no tile layer's."""


class Hit(NamedTuple):
    """A `RayHit` with an id for its entity."""

    entity: EntityId
    x: float
    y: float
    normal_x: float
    normal_y: float
    cell: tuple[int, int] | None


TOUCHING, BEGAN, NEXT, TABLE, SHAPES, CAST, WIDTH = range(7)
"""The cells of a compiled `Collisions`: the addresses of structs and of kernels."""


class Probe(Colliders):
    """A transient resource: the table of the queries, which handlers may make in mid-step."""

    def __init__(self, world: World, loops: tuple[Loop, ...], seconds: float) -> None:
        super().__init__(world, loops, seconds)
        self.shapes, self._answer = ColliderTable(), Answer()

    def cast(self, x0: float, y0: float, x1: float, y1: float, mask: int) -> tuple[Any, ...]:
        """Return the fields of a `Hit`, whose id is 0 if there was none."""
        x, y, at = float(x0), float(y0), self._answer
        id = CAST_RAY(self.table, self.shapes, x, y, float(x1) - x, float(y1) - y, int(mask), at)
        return (
            id,
            at.x,
            at.y,
            at.normal_x,
            at.normal_y,
            (at.column, at.row) if at.has_cell else None,
        )

    def _take_tiles(self, arrays: dict[str, Any]) -> None:
        super()._take_tiles(arrays)
        pieces = arrays["pieces"].reshape(-1, PIECE)
        half_x, half_y, radius = pieces[:, 2:5].T.copy()
        one_way, sides = pieces[:, 5:7].T.astype(np.int64, order="C")
        self.shapes.update(half_x=half_x, half_y=half_y, radius=radius, one_way=one_way)
        self.shapes.update(sides=sides, corners=pieces[:, 7:].copy())


def raycast(
    world: World, x0: float, y0: float, x1: float, y1: float, mask: int = -1
) -> RayHit | None:
    """Return the first solid thing from (x0, y0) to (x1, y1) whose layer is in `mask`, or None.

    It passes sensors, and the colliders that it starts in, such as its owner's. One that starts in
    a tile hits there, with a normal of zeros. Costs a glance at each collider and cell passed.
    """
    check_ray(x0, y0, x1, y1, mask)
    probe = _prepared(world, 0.0, 0.0, 0.0, -1, mask)
    _ask(probe, True, x0, y0, x1 - x0, y1 - y0)
    id, *rest = probe.cast(x0, y0, x1, y1, mask)
    return None if (entity := world.entity(id)) is None else RayHit(entity, *rest)


def check_ray(x0: float, y0: float, x1: float, y1: float, mask: int) -> None:
    _check_place("raycast", x0, y0, x1, y1)
    if not (hasattr(mask, "__index__") and -(1 << 63) <= mask < 1 << 63):
        raise CoveyValueError(
            f"raycast's mask is layers joined by |, within 63 bits, or -1 for all; not {mask!r}."
        )


def overlapping(world: World, x: float, y: float, collider: Collider) -> list[Entity]:
    """Return, by rising id, the entities that this collider would overlap at (x, y).

    Layers and masks count as in any meeting, and sensors are found too. Costs a glance at each
    collider, and the cells covered.
    """
    _check_place("overlapping", x, y)
    if not isinstance(collider, Collider):
        raise CoveyTypeError(f"overlapping takes a Collider as its shape, not {collider!r}.")
    collider.__post_init__()
    sizes = collider.width / 2, collider.height / 2, collider.radius
    probe = _prepared(world, *sizes, collider.layer, collider.mask)
    count = _ask(probe, False, x, y, 0.0, 0.0)
    return [probe.entity(row) for row in sorted(set(probe.table.active[:count]))]


def _check_place(call: str, *coordinates: float) -> None:
    for coordinate in coordinates:
        if not abs(coordinate) < FARTHEST:
            raise CoveyValueError(f"{call} needs finite coordinates, not {coordinate}.")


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


def _ask(probe: Probe, is_ray: bool, x: float, y: float, dx: float, dy: float) -> int:
    t = probe.table
    while (count := PROBE(t, is_ray, float(x), float(y), float(dx), float(dy))) == NO_ROOM:
        t.grow()
    if count == REFUSED:
        raise probe.refusal()
    return count
