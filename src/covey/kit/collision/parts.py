"""The two components of collision: a shape, and a body that is pushed about."""

import math

from covey import packed
from covey.core.errors import CoveyValueError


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
        if problem := collider_problem(self):
            raise CoveyValueError(problem)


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
        if problem := body_problem(self):
            raise CoveyValueError(problem)


def collider_problem(collider: Collider) -> str:
    """Say what is wrong with these values, if anything."""
    for name in ("width", "height", "radius"):
        if not 0 <= (value := getattr(collider, name)) < math.inf:
            return f"Collider.{name} must be finite and 0 or more, not {value!r}."
    if not collider.radius and bool(collider.width) != bool(collider.height):
        return (
            f"A Collider of {collider.width:g} by {collider.height:g} has no area. "
            "Write Collider(width, height) for a box, or Collider(radius=...) for a circle."
        )
    return ""


def body_problem(body: Body) -> str:
    """Say what is wrong with these values, if anything."""
    if not 0 < body.mass < math.inf:
        return (
            f"Body.mass must be finite and more than 0, not {body.mass!r}. "
            "For something that cannot be pushed, leave the Body out."
        )
    for name in ("bounce", "friction"):
        if not 0 <= (value := getattr(body, name)) < math.inf:
            return f"Body.{name} must be finite and 0 or more, not {value!r}."
    return ""
