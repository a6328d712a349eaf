"""The `Camera` resource: which part of the world the canvas shows."""

from __future__ import annotations

import math
from dataclasses import dataclass

from covey import Entity, World
from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.kit.pose import Moved, Position


@dataclass
class Camera:
    """Shows the world's point `(x, y)` at the canvas's point `anchor`, enlarged by `zoom`.

    By default world and canvas coordinates are the same. With `follow`, each step moves `(x, y)`
    to that entity. It is ordinary state, replaced by a load or restore: fetch it each time.
    """

    x: float = 0.0
    y: float = 0.0
    zoom: float = 1.0
    anchor: tuple[float, float] = (0.0, 0.0)
    follow: Entity | None = None

    def __setattr__(self, name: str, value: object) -> None:
        if name == "zoom" and not 0 < value < math.inf:  # type: ignore[operator]
            raise CoveyValueError(f"A Camera's zoom must be more than 0 and finite, not {value!r}.")
        if name == "follow" and not (value is None or isinstance(value, Entity)):
            raise CoveyTypeError(
                f"A Camera follows an Entity or None, not {value!r}. "
                "world.find(name) and world.entity(id) give one."
            )
        object.__setattr__(self, name, value)

    def to_canvas(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the world is drawn."""
        return (x - self.x) * self.zoom + self.anchor[0], (y - self.y) * self.zoom + self.anchor[1]

    def to_world(self, x: float, y: float) -> tuple[float, float]:
        """Return the point of the world that lies under a point of the canvas."""
        return (x - self.anchor[0]) / self.zoom + self.x, (y - self.anchor[1]) / self.zoom + self.y


def camera_of(world: World) -> Camera:
    """Return the world's camera, or one that changes nothing."""
    return world.resources.get(Camera) or Camera()


def aim_camera(world: World) -> None:
    camera = camera_of(world)
    target = camera.follow
    if target is None or (pos := target.get(Position)) is None:
        return
    camera.x, camera.y = pos.x, pos.y
    if (moved := target.get(Moved)) is not None:  # Where it is drawn, or it would shake on screen.
        back = 1.0 - world.time.alpha
        camera.x -= moved.x * back
        camera.y -= moved.y * back
