"""Packed classes with nested and tuple fields, for the tests of each layer."""

from dataclasses import field
from enum import IntEnum

import numpy as np

from covey import EntityId, packed


class Temper(IntEnum):
    CALM = 0
    ANGRY = 5


@packed
class Vec:
    x: float = 0.0
    y: float = 0.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def scale(self, by):
        self.x *= by
        self.y *= by


@packed
class Gun:
    ammo: np.uint8 = 3
    aim: Vec = Vec(1, 0)
    mood: Temper = Temper.CALM


@packed
class Body:
    awake: bool = True
    velocity: Vec = field(default_factory=Vec)
    colour: tuple[np.uint8, np.uint8, np.uint8] = (1, 2, 3)
    gun: Gun = field(default_factory=Gun)
    order: tuple[EntityId, np.float32, Temper] = (0, 0.5, Temper.CALM)


def odd(n=1):
    """A value in which no number is the default."""
    return Body(False, Vec(n, -n), (n, 8, 9), Gun(7, Vec(0.25, n), 5), (2**53 + 1, 1.5, 5))
