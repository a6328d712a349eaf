"""Drawing runs of packed sprites on any surface, by whichever painter suits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.app.window import Window
from covey.kit.camera import Camera
from covey.kit.drawing import opengl, software
from covey.kit.drawing.atlas import Atlas
from covey.kit.drawing.instances import ACROSS, CORNER, DOWN, TINT, Gatherer, Instances, Y
from covey.kit.drawing.looks import ImageLook, unpremultiply
from covey.kit.drawing.renderable import Pose, Stamp
from covey.kit.drawing.surface_cache import SurfaceCache

if TYPE_CHECKING:
    from pygame import Surface

USUAL_MASKS = (0xFF0000, 0xFF00, 0xFF, 0)
FEW_SPRITES, FEW_PIXELS = 2_000, 50_000
"""A run within both, as between two renderables that are sorted by y, is not worth sending away."""


class Crowd:
    def __init__(self, world: World, cache: SurfaceCache, sorted_by_y: list[float]) -> None:
        self._world, self._cache = world, cache
        self._atlas = Atlas(cache.assets)
        self._gatherer = Gatherer(world, self._atlas, sorted_by_y)
        software.RASTERISE.machine_code()  # Now, rather than when the first comes into view.

    def gather(self, canvas: Surface, camera: Camera, layers: list[float] | None) -> Instances:
        return self._gatherer.gather(canvas.get_clip(), camera, layers)

    def draw(self, canvas: Surface, cells: NDArray[np.float32]) -> None:
        import pygame

        view, is_small = canvas.get_clip(), False
        if len(cells) < FEW_SPRITES:
            across, down = np.abs(cells[:, ACROSS]), np.abs(cells[:, DOWN])
            is_small, reach = float(across @ down) < FEW_PIXELS, (across + down) / 2 + 2
            top, bottom = int((cells[:, Y] - reach).min()), int((cells[:, Y] + reach).max())
            view = view.clip(view.left, top, view.width, bottom - top)
        window = self._world.resources.get(Window)
        gpu = opengl.gpu() if window and window.gpu else None
        is_compiled = software.RASTERISE.machine_code() is not None
        if gpu and max(view.size) <= gpu.largest_side and not (is_small and is_compiled):
            paint = gpu.paint
        elif is_compiled:
            paint = software.paint
        else:
            return self._draw_each(canvas, cells)
        if not view:
            return
        if canvas.get_bytesize() == 4 and canvas.get_masks() == USUAL_MASKS:
            with _rows(canvas.subsurface(view)) as pixels:
                paint(pixels, *view.topleft, cells, self._atlas)
        else:
            clear = pygame.Surface(view.size, pygame.SRCALPHA, 32)
            with _rows(clear) as pixels:
                paint(pixels, *view.topleft, cells, self._atlas)
            canvas.blit(unpremultiply(clear), view)

    def _draw_each(self, canvas: Surface, cells: NDArray[np.float32]) -> None:
        """Without Numba, draw each as a Sprite is drawn."""
        corners, tints = cells.view(np.int32)[:, CORNER], cells.view(np.uint8)[:, 4 * TINT :]
        for pose, corner, tint in zip(cells[:, :CORNER], corners, tints.tolist(), strict=True):
            name, frame = self._atlas.frames[corner]
            (x, y, angle, across, down), image = pose.tolist(), self._cache.assets.image(name)
            look = ImageLook(name, (*tint[:3],) if min(tint[:3]) < 255 else None, frame)
            placed = Pose(x, y, angle, across / image.width, down / image.height)
            self._cache.draw(canvas, Stamp(look, opacity=tint[3] / 255), placed, 0.0, 0.0)


@contextmanager
def _rows(surface: Surface) -> Iterator[NDArray[Any]]:
    """Give the pixels, and lock the surface for just this block.

    pygame's own array locks it for as long as it lives, and a painter's thread or a traceback can
    keep an array until after the next blit.
    """
    surface.lock()
    try:
        layout = surface.get_view("2").__array_interface__
        yield np.asarray(SimpleNamespace(__array_interface__=layout, owner=surface)).T
    finally:
        surface.unlock()
