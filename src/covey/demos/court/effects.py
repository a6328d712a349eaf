"""Sparks and floating words. Each dies as it is born, and lives on as its death animation."""

import math

from covey import Entity
from covey.demos.court.arena import SPARKS, WIDTH, WORDS
from covey.kit import Death, Gravity, Position, Shape, Text, Velocity


def burst(parent: Entity, x: float, y: float, count: int, *colours: str) -> None:
    world, dice = parent.world, parent.world.random
    for _ in range(count):
        angle, speed = dice.uniform(0, math.tau), dice.uniform(90, 380)
        death = Death(dice.uniform(0.7, 1.3), fade=False, grow=0.0)
        spark = Shape(12, colour=dice.choice(colours), kind="circle", layer=SPARKS, death=death)
        # Rounded, because the last bit of a cosine differs between machines.
        push = Velocity(round(math.cos(angle) * speed), round(math.sin(angle) * speed) - 160)
        world.spawn(Position(x, y), push, Gravity(0, 700), spark, parent=parent).die()


def puff(parent: Entity, x: float, y: float, size: float, colour: str, layer: int) -> None:
    dot = Shape(size, None, colour, "circle", opacity=0.6, layer=layer, death=Death(0.35, grow=0.2))
    parent.world.spawn(Position(x, y), dot, parent=parent).die()


def shout(parent: Entity, x: float, y: float, words: str, colour: str) -> None:
    text = Text(words, 44, colour, opacity=2.5, layer=WORDS, death=Death(1.3))  # It fades late.
    place = Position(min(max(x, 170), WIDTH - 170), y)
    parent.world.spawn(place, Velocity(0, -55), text, parent=parent).die()
