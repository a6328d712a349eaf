"""The classes and systems that the tests of saving share, also with the processes they start."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covey import (
    Behaviour,
    Dt,
    Entity,
    EntityId,
    Events,
    Res,
    Rng,
    Signal,
    Transient,
    World,
    on,
    packed,
)


class Mood(enum.IntEnum):
    CALM = 0
    ANGRY = 1


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Padded:
    awake: bool = True
    target: EntityId = 0
    level: np.int16 = 1
    mood: Mood = Mood.CALM


@packed
class Frozen:
    pass


@dataclass
class Box:
    value: Any = None


@dataclass(slots=True)
class Link:
    other: Entity | None = None


class Shape:
    def __init__(self, size=1):
        self.size = size


class Circle(Shape):
    pass


class Square(Shape):
    pass


@dataclass
class Picture:
    name: str = "hero"
    image: Transient[Any] = None


@dataclass
class Log:
    lines: list = field(default_factory=list)


@dataclass(frozen=True)
class Ping:
    strength: int = 1


@dataclass
class Bell:
    rung: Signal[int] = field(default_factory=Signal)


@dataclass
class Listener(Behaviour):
    heard: int = 0

    def on_start(self):
        self.energy = self.entity.prop("energy", 10.0)

    def on_bind(self):
        self.subscription = self.entity.world.on(Ping, self.note)
        if bell := self.entity.get(Bell):
            bell.rung.connect(self.count)

    def on_update(self, dt):
        self.energy.value -= dt

    def note(self, ping):
        self.entity.world.resources[Log].lines.append(self.entity.id)

    def count(self, times):
        self.heard += times

    @on(Ping)
    def pinged(self, ping):
        self.heard += ping.strength


def wander(position: Position, rng: Rng, dt: Dt) -> None:
    position.x += rng.uniform(-1, 1) * dt


def tally(pings: Events[Ping], log: Res[Log], world: World) -> None:
    log.lines += [ping.strength * world.random.random() for ping in pings]


def new_world(seed=1):
    world = World(seed=seed)
    world.resources.add(Log())
    world.add_system(wander)
    world.add_system(tally, stage="fixed")
    world.on(Ping, lambda ping: world.resources[Log].lines.append("world"))
    return world
