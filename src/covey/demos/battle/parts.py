"""The components and resources. What an entity can do follows from which of these it has on."""

from dataclasses import dataclass
from enum import IntEnum

from covey import Entity, packed


class Team(IntEnum):
    BLUE = 0
    RED = 1


# Collision layers.
WALLS, CRATES = 1, 2
HULLS = {Team.BLUE: 4, Team.RED: 8}
SHELLS = {Team.BLUE: 16, Team.RED: 32}


@packed
class Hull:
    team: Team
    armour: int
    full_armour: int
    shield: float = 0.0
    """Seconds for which hits do no harm."""
    mending: float = 0.0
    """How far the crew has got with a broken part, from 0 to 1."""


@packed
class LeftTrack:
    speed: float


@packed
class RightTrack:
    speed: float


@packed
class Turret:
    reload: float
    shell_speed: float
    turn_speed: float
    angle: float = 0.0
    wait: float = 0.0


@packed
class Bite:
    wait: float = 0.0


@packed
class Loot:
    gold: int
    repairs: bool


@packed
class Shell:
    team: Team
    ricochets: int


@packed
class Levers:
    """What the driver asks for. The parts decide what comes of it."""

    throttle: float = 0.0
    steer: float = 0.0
    aim: float = 0.0
    fire: bool = False


@packed
class Player:
    """The keys work this entity's levers."""


@packed
class Robot:
    circling: float = 1.0
    """Which way it goes round its enemy: 1 or -1."""


PARTS: tuple[type, ...] = (LeftTrack, RightTrack, Turret, Bite)
"""What a hit can knock out."""


def broken_parts(entity: Entity) -> list[type]:
    return [part for part in PARTS if part in entity and not entity.is_enabled(part)]


def works(entity: Entity, part: type) -> bool:
    return part in entity and entity.is_enabled(part)


@dataclass
class Totals:
    """Counted over all games."""

    shots: int = 0
    parts_lost: int = 0
    bites: int = 0
    best: int = 0


@dataclass
class Game:
    wave: int = 0
    gold: int = 0
    lull: float = 0.0
    """Seconds since the last enemy, or the player, fell."""
    next_crate: float = 0.0
