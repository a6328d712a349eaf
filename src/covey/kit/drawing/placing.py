"""Where on the canvas every renderable is in this frame, worked out on arrays."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import Entity, World
from covey.kit.camera import Camera, drawn_at
from covey.kit.drawing.draw_list import DrawList
from covey.kit.drawing.renderable import Renderable
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation, Scale


class Poses(NamedTuple):
    """The fields of `Pose`: each an array in drawing order, or one float that holds for all."""

    x: Any
    y: Any
    angle: Any
    scale_x: Any
    scale_y: Any
    dying: Any


class _Reader:
    """Reads one packed class for a list of entities, some of which may lack it."""

    def __init__(self, world: World, cls: type, *having: type, **defaults: float) -> None:
        self._query = world.query(Entity, cls).having(Renderable, *having)
        self._defaults = defaults
        self._wanted = self._ids = np.zeros(0, np.int64)
        self._places = np.zeros(0, np.intp)
        self._in_step = False

    def read(self, wanted: NDArray[np.int64]) -> list[Any]:
        if not len(self._query):
            return list(self._defaults.values())
        with self._query.arrays() as (ids, values):
            if wanted is not self._wanted or not np.array_equal(ids, self._ids):
                order = np.argsort(ids, kind="stable")
                places = order.take(np.searchsorted(ids[order], wanted), mode="clip")
                self._places = np.where(ids[places] == wanted, places, len(ids))
                self._wanted, self._ids = wanted, ids
                self._in_step = np.array_equal(wanted, ids)
            if self._in_step:
                return [values[name].copy() for name in self._defaults]
            return [
                np.append(values[name], default).take(self._places)
                for name, default in self._defaults.items()
            ]


class Placer:
    def __init__(self, world: World) -> None:
        self._world = world
        self._position = _Reader(world, Position, x=0.0, y=0.0)
        self._moved = _Reader(world, Moved, x=0.0, y=0.0, angle=0.0)
        self._rotation = _Reader(world, Rotation, angle=0.0)
        self._scale = _Reader(world, Scale, x=1.0, y=1.0)
        self._inherited = _Reader(world, ParentScale, Offset, x=1.0, y=1.0)

    def heights(self, draw_list: DrawList) -> Any:
        """Return the y in the world at which each renderable's entity is drawn."""
        y, moved = self._position.read(draw_list.ids)[1], self._moved.read(draw_list.ids)[1]
        return y - moved * (1.0 - self._world.time.alpha)

    def _scales(self, draw_list: DrawList) -> list[Any]:
        own, inherited = self._scale.read(draw_list.ids), self._inherited.read(draw_list.ids)
        scales = []
        for mine, parents in zip(own, inherited, strict=True):
            # Most children's is 1, and one float for all is quicker to draw by than an array.
            scale = mine if np.ndim(parents) and (parents == 1).all() else mine * parents
            if np.ndim(scale):
                scale = np.where(draw_list.columns.upright, abs(scale), scale)
            scales.append(scale)
        return scales

    def place(self, draw_list: DrawList, camera: Camera) -> Poses:
        it, in_use, time = draw_list.columns, draw_list.in_use, self._world.time
        x, y = self._position.read(draw_list.ids)
        moved_x, moved_y, turned = self._moved.read(draw_list.ids)
        (angle,) = self._rotation.read(draw_list.ids)
        scale_x, scale_y = self._scales(draw_list)

        back = 1.0 - time.alpha
        x, y = x - moved_x * back, y - moved_y * back
        if np.ndim(angle):
            angle = np.where(it.upright, 0.0, angle - turned * back)
        if in_use.offset_x or in_use.offset_y:
            dx, dy = turned_by(angle, it.offset_x * scale_x, it.offset_y * scale_y)
            x, y = x + dx, y + dy

        zoom: Any = camera.zoom
        origin_x, origin_y = origin_of(camera)
        seen_x, seen_y = x * zoom + origin_x, y * zoom + origin_y
        if nudges := steadied(camera, draw_list.ids):
            seen_x, seen_y = seen_x + nudges[0], seen_y + nudges[1]
        if in_use.screen:
            seen_x, seen_y = np.where(it.screen, x, seen_x), np.where(it.screen, y, seen_y)
            zoom = zoom if zoom == 1 else np.where(it.screen, 1.0, zoom)

        dying: Any = 0.0
        if in_use.death_rate:
            dying = np.clip((time.elapsed - it.died) * it.death_rate, 0.0, 1.0)
            zoom = zoom * (1.0 + it.growth * dying)
        return Poses(seen_x, seen_y, angle, scale_x * zoom, scale_y * zoom, dying)


def origin_of(camera: Camera) -> tuple[float, float]:
    """Return where the world's origin is drawn.

    The view moves by whole pixels, or still things would each round in a frame of their own.
    """
    x = camera.anchor[0] - _whole(camera.x * camera.zoom) + _whole(camera.offset[0])
    y = camera.anchor[1] - _whole(camera.y * camera.zoom) + _whole(camera.offset[1])
    return x, y


def _whole(pixels: float) -> float:
    return math.floor(pixels + 0.5) if math.isfinite(pixels) else pixels


def steadied(camera: Camera, ids: NDArray[Any], mask: int = -1) -> list[Any]:
    """Return what puts the followed entity, with its parts, on whole pixels as the view is.

    `mask` has the bits of an id that are in `ids`.
    """
    if camera.follow is None or (place := drawn_at(camera.follow)) is None:
        return []
    family = [camera.follow]
    for member in family:
        family += member.children
    among = np.isin(ids, [member.id & mask for member in family])
    return [among * (_whole(at * camera.zoom) - at * camera.zoom) for at in place]


def turned_by(angle: Any, x: Any, y: Any) -> tuple[Any, Any]:
    if not np.ndim(angle):  # Nothing has a Rotation.
        return x, y
    cos, sin = np.cos(angle), np.sin(angle)
    return x * cos - y * sin, x * sin + y * cos
