"""The `Camera` resource: which part of the world the canvas shows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from covey import Dt, Entity, World
from covey.errors import CoveyTypeError, CoveyValueError
from covey.kit.pose import Moved, Position


@dataclass
class Camera:
    """Shows the world's point `(x, y)` at the canvas's point `anchor`, enlarged by `zoom`.

    By default world and canvas coordinates are the same. With `follow`, each step moves `(x, y)`
    to that entity; a camera that is still at (0, 0) starts on the first that it follows. `offset`
    shifts the picture by that many pixels, as for a shake, whatever the smoothing and the bounds.
    It is ordinary state, which saves hold.
    """

    x: float = 0.0
    y: float = 0.0
    zoom: float = 1.0
    anchor: tuple[float, float] = (0.0, 0.0)
    follow: Entity | None = None
    offset: tuple[float, float] = field(default=(0.0, 0.0), kw_only=True)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "zoom" and not 0 < value < math.inf:
            raise CoveyValueError(f"A Camera's zoom must be more than 0 and finite, not {value!r}.")
        if name == "follow" and not (value is None or isinstance(value, Entity)):
            raise CoveyTypeError(
                f"A Camera follows an Entity or None, not {value!r}. "
                "world.find(name) and world.entity(id) give one."
            )
        if name == "offset" and not is_point(value):
            raise CoveyTypeError(f"A Camera's offset is two numbers, (x, y), not {value!r}.")
        if name == "follow" and value is not None and self.follow is None and self.x == self.y == 0:
            self.x, self.y = drawn_at(value) or (self.x, self.y)
        object.__setattr__(self, name, value)

    def to_canvas(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the world is drawn."""
        left, top = self.anchor[0] + self.offset[0], self.anchor[1] + self.offset[1]
        return (x - self.x) * self.zoom + left, (y - self.y) * self.zoom + top

    def to_world(self, x: float, y: float) -> tuple[float, float]:
        """Return the point of the world that lies under a point of the canvas."""
        left, top = self.anchor[0] + self.offset[0], self.anchor[1] + self.offset[1]
        return (x - left) / self.zoom + self.x, (y - top) / self.zoom + self.y


@dataclass
class CameraRig:
    """A resource that says how the `Camera` moves.

    `bounds` is the world's `(left, top, right, bottom)` that the view keeps within; it is centred
    on one that is too small. `smoothing` is the seconds in which the camera makes up about two
    thirds of the way to what it follows. `view` is the canvas's size, by default twice the anchor.
    """

    bounds: tuple[float, float, float, float] | None = None
    smoothing: float = 0.0
    view: tuple[float, float] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "smoothing" and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise CoveyValueError(f"A CameraRig's smoothing is 0 or more seconds, not {value!r}.")
        if name == "view" and value is not None and not _is_box((0, 0), value):
            raise CoveyValueError(f"A CameraRig's view is (width, height), not {value!r}.")
        if name == "bounds" and value is not None and not _is_box((), value):
            raise CoveyValueError(
                f"A CameraRig's bounds are a tuple (left, top, right, bottom), not {value!r}."
            )
        object.__setattr__(self, name, value)


def is_point(value: Any) -> bool:
    try:
        x, y = value
    except (TypeError, ValueError):
        return False
    return isinstance(x, (float, int, Real)) and isinstance(y, (float, int, Real))


def _is_box(start: tuple[float, ...], rest: object) -> bool:
    box = (*start, *rest) if isinstance(rest, tuple | list) else ()
    numbers = len(box) == 4 and all(isinstance(each, Real) for each in box)
    return numbers and box[0] <= box[2] and box[1] <= box[3]


def camera_of(world: World) -> Camera:
    """Return the world's camera, or one that changes nothing."""
    return world.resources.get(Camera) or Camera()


def drawn_at(entity: Entity) -> tuple[float, float] | None:
    """Return where in the world an entity is drawn: between its last two fixed steps."""
    if (pos := entity.get(Position)) is None:
        return None
    if (moved := entity.get(Moved)) is None:
        return pos.x, pos.y
    back = 1.0 - entity.world.time.alpha
    return pos.x - moved.x * back, pos.y - moved.y * back


def aim_camera(world: World, dt: Dt) -> None:
    camera, rig = camera_of(world), world.resources.get(CameraRig)
    target = None if camera.follow is None else drawn_at(camera.follow)
    if rig is None:
        if target is not None:
            camera.x, camera.y = target
        return
    x, y = _within(rig, camera, *(target or (camera.x, camera.y)))
    if rig.smoothing and math.isfinite(camera.x + camera.y):  # Or it would be lost for good.
        k = dt / rig.smoothing
        left = 1 / (1 + k + k * k / 2 + k * k * k / 6)  # exp(-k), the same on every machine.
        from_x, from_y = _within(rig, camera, camera.x, camera.y)
        x, y = x + (from_x - x) * left, y + (from_y - y) * left
    camera.x, camera.y = x, y


def _within(rig: CameraRig, camera: Camera, x: float, y: float) -> tuple[float, float]:
    if rig.bounds is None:
        return x, y
    place = [x, y]
    for axis, anchor in enumerate(camera.anchor):
        length = rig.view[axis] if rig.view else 2 * anchor
        low = rig.bounds[axis] + anchor / camera.zoom
        high = rig.bounds[axis + 2] - (length - anchor) / camera.zoom
        place[axis] = min(max(place[axis], low), high) if low <= high else (low + high) / 2
    return place[0], place[1]
