"""The quail: running, jumping, and what hurts it."""

from dataclasses import dataclass

from rules import FOE, GRAVITY, HERO, PICKUP, SOLID

from covey import Dt, Entity, Events, Res, World, kit
from covey.kit import Character, Collider, Position, Sprite, Velocity

WIDTH, HEIGHT = 10, 14
SPEED, GRIP, AIR_GRIP = 110, 1100, 750
JUMP, HOP, BOUNCE, FASTEST_FALL = 315, 120, 230, 380
GRACE = 0.1
"""Seconds for which a jump still counts after leaving a ledge, or waits for the landing."""


@dataclass
class Hero:
    footing: float = 0.0
    wish: float = 0.0
    rising: bool = False


def spawn_hero(world: World, at: kit.MapObject) -> Entity:
    return world.spawn(
        Hero(),
        Position(at.x, at.y),
        Velocity(),
        kit.Gravity(0, GRAVITY),
        Collider(WIDTH, HEIGHT, layer=HERO, mask=SOLID | PICKUP),
        Character(),
        Sprite("idle", offset=(0, -1), layer=1),
        name="hero",
    )


def run(world: World, actions: Res[kit.Actions], presses: Events[kit.Pressed], dt: Dt) -> None:
    for hero, body, vel, sprite in world.query(Hero, Character, Velocity, Sprite):
        way = actions.axis("left", "right")
        grip = (GRIP if body.grounded else AIR_GRIP) * dt
        vel.x += min(max(way * SPEED - vel.x, -grip), grip)
        vel.y = min(vel.y, FASTEST_FALL)

        hero.footing = GRACE if body.grounded else hero.footing - dt
        hero.wish = GRACE if kit.Pressed("jump") in presses else hero.wish - dt
        if hero.wish > 0 and hero.footing > 0:
            vel.y, hero.wish, hero.footing, hero.rising = -JUMP, 0.0, 0.0, True
            world.emit(kit.Play("jump.wav"))
        elif hero.rising and not actions.held("jump"):  # A tap makes a low jump.
            vel.y, hero.rising = max(vel.y, -HOP), False

        if way:
            sprite.flip = way < 0
        if body.grounded:
            sprite.image = "run" if way else "idle"
        else:
            sprite.image = "rise" if vel.y < 0 else "fall"


def touch(entity: Entity, hero: Hero, pos: Position, vel: Velocity, world: World) -> None:
    reach = Collider(WIDTH, HEIGHT, layer=HERO | SOLID, mask=FOE)
    for foe in kit.overlapping(world, pos.x, pos.y, reach):
        if pos.y + HEIGHT / 2 - entity[kit.Moved].y > foe[Position].y:
            return hurt(entity)
        vel.y, hero.rising = -BOUNCE, False
        foe.remove(Velocity)
        foe.die()
        world.emit(kit.Play("stomp.wav"))
    level = world.query(kit.TileMap).single()
    hazards = level.layer("hazards")
    if hazards.properties(hazards.cell_at(pos.x, pos.y - 4)).get("hurts"):
        hurt(entity)


def hurt(entity: Entity) -> None:
    for part in (Hero, Velocity, Collider):
        entity.remove(part)
    entity[Sprite].image = "hurt"
    entity.emit(kit.Play("hurt.wav"))
