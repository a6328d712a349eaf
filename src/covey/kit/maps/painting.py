"""Drawing a map's layer, of tiles, objects or an image, with its parallax."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.kit.drawing.looks import ImageLook
from covey.kit.drawing.renderable import Pose, Stamp
from covey.kit.drawing.surface_cache import SurfaceCache
from covey.kit.maps.chunks import Chunks, Edits
from covey.kit.tiled.files import map_files
from covey.kit.tiled.model import Layer, MapFile, Rgba

if TYPE_CHECKING:
    from pygame import Surface


class LayerPainter:
    def __init__(self, world: World, map: MapFile, layer: Layer) -> None:
        self._world, self._map, self._layer = world, map, layer
        self._cache = world.resources[SurfaceCache]
        self._chunks = None
        if layer.cells is not None:
            self._chunks = Chunks(map, layer, map_files(world).images(map.name), self._cache)
        self._objects = [each for each in layer.objects if each.image and each.visible]
        circles = [(o.x, o.y, math.hypot(o.width, o.height) / 2) for o in self._objects]
        self._circles: NDArray[np.float64] = np.array(circles, float).reshape(-1, 3).T

    def draw(
        self, canvas: Surface, pose: Pose, opacity: float, edits: Edits, taken: Collection[str]
    ) -> None:
        style, zoom = self._layer.style, pose.scale_x
        if not (0 < zoom < math.inf and math.isfinite(pose.x + pose.y) and opacity > 0):
            return
        x, y = (
            self._with_parallax(canvas, 0, pose.x, zoom),
            self._with_parallax(canvas, 1, pose.y, zoom),
        )
        tint = (*style.tint[:3], round(style.tint[3] * min(opacity, 1)))
        if self._chunks is not None:
            self._chunks.draw(canvas, (x, y), zoom, tint, edits, self._world.time.elapsed)
        elif self._layer.image:
            self._draw_image(canvas, x, y, zoom, tint)
        else:
            self._draw_objects(canvas, x, y, zoom, tint, taken)

    def _with_parallax(self, canvas: Surface, axis: int, start: float, zoom: float) -> int:
        """As in Tiled, a layer is in its place when the view's centre is on the map's origin."""
        style = self._layer.style
        origin = start + (self._map.parallax_origin[axis] - style.offset[axis]) * zoom
        return math.floor(
            start + (canvas.size[axis] / 2 - origin) * (1 - style.parallax[axis]) + 0.5
        )

    def _draw_image(self, canvas: Surface, x: int, y: int, zoom: float, tint: Rgba) -> None:
        stamp = _stamp(self._layer.image, tint)._replace(anchor=(0, 0))
        width, height = self._cache.assets.image(self._layer.image).size
        across, down = self._layer.repeat
        for top, tall in _repeats(y, height * zoom, canvas.height if down else 0):
            for left, wide in _repeats(x, width * zoom, canvas.width if across else 0):
                pose = Pose(left, top, 0.0, wide / width, tall / height)
                self._cache.draw(canvas, stamp, pose, 0.0, 0.0)

    def _draw_objects(
        self, canvas: Surface, x: int, y: int, zoom: float, tint: Rgba, taken: Collection[str]
    ) -> None:
        xs, ys, radii = self._circles * zoom
        seen = np.abs(xs + x - canvas.width / 2) < radii + canvas.width / 2
        seen &= np.abs(ys + y - canvas.height / 2) < radii + canvas.height / 2
        for index in seen.nonzero()[0].tolist():
            it = self._objects[index]
            if it.kind not in taken:
                width, height = self._cache.assets.image(it.image).size
                scale = it.width * zoom / width, it.height * zoom / height
                pose = Pose(x + it.x * zoom, y + it.y * zoom, it.angle, *scale)
                self._cache.draw(canvas, _stamp(it.image, tint), pose, self._world.time.elapsed, 0)


class LayerPainters(dict[Layer, LayerPainter]):
    """A transient resource."""


def painter_of(world: World, map: MapFile, layer: Layer) -> LayerPainter:
    painters = world.resources.get(LayerPainters)
    if painters is None:
        painters = world.resources.add(LayerPainters(), transient=True)
    if layer not in painters:
        painters[layer] = LayerPainter(world, map, layer)
    return painters[layer]


def _stamp(image: str, tint: Rgba) -> Stamp:
    return Stamp(ImageLook(image, tint if min(tint) < 255 else None))


def _repeats(start: int, step: float, length: int) -> list[tuple[int, int]]:
    """Return the start and size of each copy that covers `length`; of the one, if that is 0."""
    step = max(step, 1.0)
    indexes = (
        range(math.floor(-start / step), math.ceil((length - start) / step)) if length else [0]
    )
    edges = [(round(index * step), round((index + 1) * step)) for index in indexes]
    return [(start + low, high - low) for low, high in edges]
