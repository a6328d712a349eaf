"""The classes that the scene tests' files name."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from covey import Entity, EntityId, packed


class Team(enum.IntEnum):
    RED = 0
    BLUE = 1


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Health:
    points: int = 1
    armour: float = 0.0


@packed
class Side:
    team: Team = Team.RED
    leader: EntityId = 0


@dataclass
class Shell:
    damage: int = 1
    speed: float = 10.0


@dataclass
class Turret:
    range: float = 10.0
    shell: Shell = field(default_factory=Shell)


@dataclass(frozen=True)
class Target:
    entity: Entity | None = None


@dataclass
class Cargo:
    label: str = ""
    items: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class Door:
    key: str
    open: bool = False
