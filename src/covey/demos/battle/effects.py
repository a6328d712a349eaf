"""Smoke, sparks and words, and keeping each sprite true to the part that it shows.

An effect is a renderable with a death animation, on an entity that dies as soon as it is spawned.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from covey import Dying, Entity, Res, World, where
from covey.demos.battle.parts import (
    Bite,
    Hull,
    LeftTrack,
    Loot,
    Player,
    RightTrack,
    Team,
    Turret,
    broken_parts,
    works,
)
from covey.kit import Camera, Death, Pose, Position, Renderable, Rotation, Sprite, Text, Velocity

if TYPE_CHECKING:
    from pygame import Surface

TONES = {
    "plain": (230, 235, 244),
    "good": (112, 228, 140),
    "bad": (255, 120, 110),
    "gold": (250, 212, 96),
}
LAYERS = {"scorch": -6, "ruts": -5, "smoke": 5}
BURNT = (84, 78, 76)
PUFF_EVERY = 9  # ticks


# An entity has one component of a class, so each further sprite has a class of its own.
class LeftTread(Sprite):
    pass


class RightTread(Sprite):
    pass


class Jaws(Sprite):
    pass


class Gauge(Renderable):
    """A plate for each point of armour, and under them how far the crew has got."""

    def draw(self, canvas: Surface, pose: Pose) -> None:
        hull = self.entity[Hull]
        width = hull.full_armour * 7 + 1
        left, top = round(pose.x - width / 2), round(pose.y - 38)
        canvas.fill((14, 16, 20), (left, top, width, 6))
        colour = (120, 190, 255) if hull.team is Team.BLUE else TONES["bad"]
        for plate in range(hull.armour):
            canvas.fill(colour, (left + 1 + plate * 7, top + 1, 6, 4))
        canvas.fill(TONES["gold"], (left, top + 7, width * hull.mending, 2))


@dataclass
class Shake:
    strength: float = 0.0


def burst(
    world: World, x: float, y: float, image: str, seconds: float, *more: object, grow: float = 1.0
) -> None:
    layer = LAYERS.get(image, 6)
    sprite = Sprite(image, layer=layer, death=Death(seconds, grow=grow))
    world.spawn(Position(x, y), sprite, *more).die()


def sparks(world: World, x: float, y: float, towards: float, spread: float = 1.1) -> None:
    burst(world, x, y, "flash", 0.15, grow=1.5)
    for _ in range(round(5 * spread)):
        angle, speed = (
            towards + world.random.uniform(-spread, spread),
            world.random.uniform(60, 220),
        )
        flight = Velocity(speed * math.cos(angle), speed * math.sin(angle))
        burst(world, x, y, "spark", 0.3 * spread**0.5, flight, Rotation(angle), grow=0.4)


def explode(world: World, x: float, y: float) -> None:
    world.resources[Shake].strength = 6
    burst(world, x, y, "scorch", 20)
    for image, seconds in [("smoke", 1.3)] * 7 + [("fire", 0.55)] * 6:
        drift = Velocity(world.random.gauss(0, 32), world.random.gauss(0, 32))
        burst(world, x + drift.x / 4, y + drift.y / 4, image, seconds, drift, grow=2.8)
    burst(world, x, y, "ring", 0.35, grow=5)
    sparks(world, x, y, 0, spread=math.pi)


def shout(entity: Entity, words: str, tone: str) -> None:
    pos, text = entity[Position], Text(words, 22, TONES[tone], layer=9, death=Death(1.5))
    y, others = pos.y - 54, entity.world.query(Position).having(Text)
    while any(abs(other.x - pos.x) < 100 and abs(other.y - y) < 16 for other in others):
        y -= 8
    entity.world.spawn(Position(pos.x, max(y, 80)), Velocity(0, -22), text).die()


@where(any_of=[Hull, Loot], without=[Dying])
def show_parts(entity: Entity, vel: Velocity, sprite: Sprite) -> None:
    rolling = math.hypot(vel.x, vel.y) > 25 or abs(vel.spin) > 0.3
    if (hull := entity.get(Hull)) is None:
        if works(entity, Bite):
            sprite.image = "mimic" if rolling else "lurker"
        elif Bite in entity:
            sprite.image = "gold"
        return
    for part, tread in ((LeftTrack, entity.get(LeftTread)), (RightTrack, entity.get(RightTread))):
        if tread is not None:
            tread.image = (
                "snapped" if not works(entity, part) else "rolling" if rolling else "tread"
            )
    if jaws := entity.get(Jaws):
        jaws.visible = works(entity, Bite)
    for gun in entity.children:
        gun[Sprite].tint = None if works(entity, Turret) else BURNT
    sprite.opacity = 0.45 if Player in entity and hull.shield % 0.2 > 0.1 else 1.0


@where(having=[Hull], without=[Dying])
def leave_trails(entity: Entity, pos: Position, vel: Velocity, world: World) -> None:
    if (world.time.tick + entity.id) % PUFF_EVERY:
        return
    if math.hypot(vel.x, vel.y) > 40:
        burst(world, pos.x, pos.y, "ruts", 2.0, Rotation(entity[Rotation].angle))
    if broken_parts(entity):
        wind = Velocity(world.random.uniform(8, 28), world.random.uniform(-40, -20))
        burst(world, pos.x, pos.y, "wisp", 1.0, wind, grow=2.6)


def shake(world: World, camera: Res[Camera], jolt: Res[Shake]) -> None:
    jolt.strength = max(jolt.strength - 0.4, 0.0)
    camera.x = jolt.strength * math.sin(world.time.tick * 1.9)
    camera.y = jolt.strength * math.cos(world.time.tick * 2.3)
