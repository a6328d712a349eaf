"""The components of collision: shapes, and the two kinds of thing that are kept out of them."""

import math
from typing import Any, cast

from covey import Entity, packed
from covey.errors import CoveyValueError
from covey.kit.collision.tiles import Tiles


@packed
class Collider:
    """A shape centred on the entity's `Position`. It neither turns nor scales.

    `Collider(40, 10)` is a box and `Collider(radius=8)` a circle; with all three, the box has round
    corners. Two colliders meet if each one's `mask` shares a bit with the other's `layer`. A
    `sensor` reports what it meets, and neither pushes nor is pushed. With `events` false, none are
    emitted on this entity.
    """

    width: float = 0.0
    height: float = 0.0
    radius: float = 0.0
    layer: int = 1
    mask: int = -1
    sensor: bool = False
    events: bool = True

    def __post_init__(self) -> None:
        _check_amount("Collider.width", self.width)
        _check_amount("Collider.height", self.height)
        _check_amount("Collider.radius", self.radius)
        if self.radius == 0 and (self.width == 0) != (self.height == 0):
            raise CoveyValueError(
                f"A Collider of {self.width} by {self.height} has no area. "
                "Write Collider(width, height) for a box, or Collider(radius=...) for a circle."
            )


@packed
class Body:
    """Keeps a collider out of solid ones. A solid collider without a `Body` is a wall.

    `bounce` is the share of the closing speed that comes back. `friction` slows sliding, in
    proportion to how hard the body presses. The kit sets `grounded` in each fixed step.
    """

    mass: float = 1.0
    bounce: float = 0.0
    friction: float = 0.0
    grounded: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.mass < math.inf:
            raise CoveyValueError(
                f"Body.mass must be finite and more than 0, not {self.mass}. "
                "For something that cannot be pushed, leave the Body out."
            )
        _check_amount("Body.bounce", self.bounce)
        _check_amount("Body.friction", self.friction)


@packed
class Character:
    """In place of a `Body`: moves a collider as a player expects, with no bounce and no sliding.

    It keeps to ground that drops by up to `snap`, and steps up a quarter of that. It rides what it
    stands on, and pushes bodies. The kit sets `grounded` in each fixed step.
    """

    snap: float = 8.0
    grounded: bool = False

    def __post_init__(self) -> None:
        _check_amount("Character.snap", self.snap)


@packed
class OneWay:
    """Makes a wall stop only what comes from above."""


@packed
class Slope:
    """Cuts the top off a box: its heights at the `left` and `right`, as shares of the box's."""

    left: float = 0.0
    right: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.left <= 1 and 0 <= self.right <= 1 and self.left + self.right > 0):
            raise CoveyValueError(
                "A Slope's left and right are shares of its Collider's height, from 0 to 1 and not "
                f"both 0. These are {self.left} and {self.right}."
            )


def _check_amount(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise CoveyValueError(f"{name} must be finite and 0 or more, not {value}.")


def problem_of(entity: Entity) -> str:
    """Say why an entity with a `Collider` cannot collide."""
    has = {
        cls
        for cls in (Collider, Body, Character, Slope, OneWay, Tiles)
        if cls in entity and entity.is_enabled(cls)
    }
    if {Body, Character} <= has:
        return "it has both a Body and a Character. Keep one of the two."
    if has & {Body, Character} and has & {Slope, OneWay}:
        return "only a wall or a sensor can have a Slope or be OneWay. Give those to a child."
    if Tiles in has:
        return "it has both tiles and a Collider. Give the Collider to a child."
    if Slope in has and entity[Collider].radius:
        return "a Slope needs a Collider with no radius."
    try:
        for cls in (Collider, Body, Character, Slope):
            if cls in has:
                cast(Any, entity[cls]).__post_init__()
    except CoveyValueError as error:
        return str(error)
    return ""
