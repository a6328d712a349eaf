"""Components for the inspector's tests."""

from dataclasses import dataclass

from covey import Dt, packed
from tests.internals import GENERATION, internals


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Velocity:
    x: float = 0.0
    y: float = 0.0


@packed
class Frozen:
    pass


@dataclass
class Health:
    points: int = 100


@dataclass
class Box:
    held: object = None


def move(pos: Position, vel: Velocity, dt: Dt) -> None:
    pos.x += vel.x * dt
    pos.y += vel.y * dt


def spawn_with_huge_id(world, *components, **options):
    """Return an entity whose id no double holds, as after millions of uses of one slot."""
    world.spawn().despawn()
    internals(world).store.free[-1] += GENERATION << 29
    entity = world.spawn(*components, **options)
    assert int(float(entity.id)) != entity.id
    return entity
