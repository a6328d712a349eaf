"""Asking what is in the way, or at a place, as things stand now."""

from __future__ import annotations

from dataclasses import dataclass

from covey import Entity, World
from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.kit.collision.colliders import Colliders
from covey.kit.collision.parts import Collider, collider_problem
from covey.kit.collision.probing import NO_ROOM, PROBE, REFUSED
from covey.kit.collision.records import FARTHEST
from covey.kit.collision.table import ENTITIES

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
