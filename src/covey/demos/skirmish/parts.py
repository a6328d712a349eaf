"""The data of a battle. The values for each kind of unit are in armies.toml."""

from dataclasses import dataclass
from enum import IntEnum

from covey import Entity, EntityId, packed

GRASS = (47, 68, 50)
TURF_SIZE, TURF_KINDS = 256, 5


class Kind(IntEnum):
    SPEARMAN = 0
    ARCHER = 1
    JET = 2
    HERO = 3


class Missile(IntEnum):
    THRUST = 0
    ARROW = 1
    ROCKET = 2
    SHOCKWAVE = 3


@packed
class Blue:
    """The player's side."""


@packed
class Red:
    pass


SIDES: dict[str, type] = {"blue": Blue, "red": Red}


def side_of(unit: Entity) -> str:
    return "blue" if Blue in unit else "red"


@packed
class Unit:
    kind: Kind = Kind.SPEARMAN
    speed: float = 0.0
    sight: float = 0.0
    hits_air: bool = False


@packed
class Flying:
    pass


@packed
class Order:
    """The post that a unit goes to, and returns to after a fight."""

    x: float = 0.0
    y: float = 0.0
    hurry: float = 0.0
    """Seconds for which it will not stop to fight, so that an order can pull it out of one."""
    company: int = 0


@packed
class Target:
    foe: EntityId = 0


@packed
class Health:
    points: float = 1.0


@packed
class Wounds:
    points: float = 0.0


@packed
class Weapon:
    missile: Missile = Missile.THRUST
    reach: float = 0.0
    damage: float = 0.0
    reload: float = 1.0
    speed: float = 1.0
    blast: float = 0.0
    wait: float = 0.0


@packed
class Experience:
    hits: int = 0


@packed
class Shield:
    """A spearman's first upgrade."""

    blocks: float = 0.4


@packed
class Pike:
    """A spearman's second upgrade."""

    reach: float = 12.0
    damage: float = 4.0


@packed
class Shot:
    """A blow on its way. One with a `blast` stays a moment after it lands, to be seen."""

    missile: Missile = Missile.THRUST
    shooter: EntityId = 0
    foe: EntityId = 0
    blue: bool = False
    damage: float = 0.0
    blast: float = 0.0
    seconds: float = 0.0
    landed: bool = False


@packed
class Field:
    width: float = 1.0
    height: float = 1.0


@dataclass
class Battle:
    units: int
    level: int = 1
    began: float = 0.0
    loser: str = ""
    fallen: int = 0
    """In all battles so far, like `upgrades`; those still dying included."""
    upgrades: int = 0
