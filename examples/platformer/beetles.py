"""Beetles walk to and fro, and charge when they see the quail."""

from dataclasses import dataclass

from rules import FOE, GRAVITY, HERO, SOLID

from covey import Entity, World, kit
from covey.kit import Position, Sprite, Velocity

WALK, CHARGE, SIGHT = 22, 70, 110
AHEAD, BELOW = 8, 20  # It takes a slope, but not a step.


@dataclass
class Beetle:
    way: int = -1


def spawn_beetle(world: World, at: kit.MapObject) -> Entity:
    return world.spawn(
        Beetle(),
        Position(at.x, at.y + 3),
        Velocity(),
        kit.Gravity(0, GRAVITY),
        kit.Collider(12, 10, layer=FOE, mask=SOLID, events=False),
        kit.Character(),
        Sprite("walk", offset=(0, -3), death=kit.Death(0.3, grow=1.6)),
    )


def patrol(beetle: Beetle, pos: Position, vel: Velocity, sprite: Sprite, world: World) -> None:
    nose = pos.x + beetle.way * AHEAD
    wall = kit.raycast(world, pos.x, pos.y, nose, pos.y, SOLID)
    if wall or not kit.raycast(world, nose, pos.y, nose, pos.y + BELOW, SOLID):
        beetle.way = -beetle.way
    seen = kit.raycast(world, pos.x, pos.y, pos.x + beetle.way * SIGHT, pos.y, SOLID | HERO)
    angry = seen is not None and seen.entity.name == "hero"
    vel.x = beetle.way * (CHARGE if angry else WALK)
    sprite.image, sprite.flip = "charge" if angry else "walk", beetle.way < 0
