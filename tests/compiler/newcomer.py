"""The small game in which the tests of errors make their slips."""

import inspect
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from covey import (
    EntityId,
    World,
    compiled,
    packed,
)


class Mood(IntEnum):
    CALM = 0
    ANGRY = 1


@packed
class Position:
    x: float = 0.0
    y: float = 0.0

    def spiral(self):
        return self.spiral() + 1.0  # here


@packed
class Health:
    points: int = 10
    armour: np.uint8 = 250
    mood: Mood = Mood.CALM
    foe: EntityId = 0


@packed
class Half:
    value: np.float16 = 0.0


@packed
class Shield:
    strength: float = 1.0


@packed
class Score:
    total: int = 0


@dataclass
class Sprite:
    frame: int = 0

    def advance(self):
        self.frame += 1


class Terrain(NamedTuple):
    heights: np.ndarray


class Overheated(Exception):
    pass


def marked_line(fn):
    lines, first = inspect.getsourcelines(fn)
    return next(first + at for at, text in enumerate(lines) if "# here" in text)


def step_with(system):
    world = World()
    world.spawn(Position(), Health(), Half(), Sprite())
    for resource in (Terrain(np.zeros(3)), Score(), Sprite()):
        world.resources.add(resource)
    world.add_system(compiled(parallel=system.__name__.startswith("parallel"))(system))
    world.step()
