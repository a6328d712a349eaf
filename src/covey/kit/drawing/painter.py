"""The one render system. It knows only `Renderable`.

Those that say which picture they are go to `Surface.fblits` in runs. For each of the others,
`draw` is called in its place in the order.
"""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.core.errors import require_pygame_ce
from covey.kit.drawing import surface_cache
from covey.kit.drawing.draw_list import DrawList
from covey.kit.drawing.placing import Placer, Poses, turned_by
from covey.kit.drawing.renderable import Pose, Renderable, stamp_of
from covey.kit.drawing.surface_cache import LARGEST_BATCHED, SHADES, SurfaceCache

if TYPE_CHECKING:
    from pygame import Surface


class _Batch(NamedTuple):
    places: NDArray[np.intp]
    """Where in the draw list's order each blit belongs."""
    blits: Any
    """An iterator over pairs of a surface and its top left."""
    singles: NDArray[np.intp]
    """The places of those that are drawn one by one."""


class _Chosen(NamedTuple):
    """The surface for each key of a frame, kept because the next frame's are often the same."""

    keys: NDArray[np.int64]
    era: int
    surfaces: list[Surface]
    half_width: Any
    half_height: Any


class Painter:
    def __init__(self, world: World, cache: SurfaceCache, sorted_by_y: list[float]) -> None:
        import pygame

        require_pygame_ce(pygame, "Drawing")
        self._world = world
        self._cache = cache
        self._sorted_by_y = sorted_by_y
        self._draw_list = DrawList(world, cache)
        self._placer = Placer(world)
        self._chosen = self._choose(np.zeros(0, np.int64))

    def paint(self, canvas: Surface) -> None:
        draw_list = self._draw_list
        draw_list.update()
        if not len(draw_list.rows):
            return
        with np.errstate(all="ignore"):  # What is at NaN or infinity is simply not in view.
            if self._sorted_by_y:
                by_y = np.isin(draw_list.columns.layer, self._sorted_by_y)
                draw_list.sort_by(np.where(by_y, self._placer.heights(draw_list), 0.0))
            poses = self._placer.place(draw_list)
            places, blits, singles = self._batch(canvas, poses)
        if len(singles):
            runs = np.diff(np.searchsorted(places, singles), prepend=0).tolist()
            fields = [np.broadcast_to(f, draw_list.rows.shape)[singles].tolist() for f in poses]
            rows = draw_list.rows[singles].tolist()
            pictured = (draw_list.columns.picture[singles] >= 0).tolist()
            for run, row, large, pose in zip(runs, rows, pictured, map(Pose, *fields), strict=True):
                if run:
                    canvas.fblits(islice(blits, run))
                self._draw_one(canvas, draw_list.renderables[row], pose, large)
        canvas.fblits(blits)

    def _batch(self, canvas: Surface, poses: Poses) -> _Batch:
        it, in_use = self._draw_list.columns, self._draw_list.in_use
        x, y = poses.x, poses.y
        width, height = it.width * poses.scale_x, it.height * poses.scale_y
        if in_use.centre_x or in_use.centre_y:
            dx, dy = turned_by(poses.angle, it.centre_x * width, it.centre_y * height)
            x, y = x + dx, y + dy
        width, height = surface_cache.pixels(width), surface_cache.pixels(height)
        opacity = it.opacity * (1.0 - it.fade * poses.dying) if in_use.fade else it.opacity
        shade = np.rint(np.minimum(opacity, 1.0) * SHADES)

        view = canvas.get_clip()
        side = np.maximum(np.abs(width), np.abs(height))
        reach = side * 0.71 + 2  # Half the diagonal at most, however it is turned.
        single = (it.picture < 0) | (side > LARGEST_BATCHED)
        shown = (shade > 0) & (width * height != 0) & ~single & np.isfinite(poses.angle)
        shown &= np.abs(x - (view.x + view.width / 2)) < reach + view.width / 2
        shown &= np.abs(y - (view.y + view.height / 2)) < reach + view.height / 2
        places = np.flatnonzero(shown)

        def pick(values: Any) -> Any:
            return values.take(places) if np.ndim(values) and len(places) < len(shown) else values

        picture, width, height = pick(it.picture), pick(width), pick(height)
        if in_use.fps:
            age = self._world.time.elapsed - pick(it.started)
            picture = picture + surface_cache.frame_of(
                age, pick(it.fps), pick(it.frames), pick(it.loop)
            )
        turn = (
            surface_cache.turn_of(pick(poses.angle), width, height) if np.ndim(poses.angle) else 0.0
        )
        keys = surface_cache.keys_of(picture, width, height, turn, pick(shade))
        if not np.array_equal(keys, self._chosen.keys) or self._chosen.era != self._cache.era:
            self._chosen = self._choose(keys)
        _, _, each, half_width, half_height = self._chosen
        lefts = np.floor(pick(x) - half_width).astype(np.int64).tolist()
        tops = np.floor(pick(y) - half_height).astype(np.int64).tolist()
        blits = zip(each, zip(lefts, tops, strict=True), strict=True)
        return _Batch(places, blits, np.flatnonzero(single))

    def _choose(self, keys: NDArray[np.int64]) -> _Chosen:
        distinct, which = np.unique(keys, return_inverse=True)
        surfaces = self._cache.surfaces(distinct.tolist())
        halves = np.array([surface.size for surface in surfaces], float).reshape(-1, 2).T / 2 - 0.5
        each = np.fromiter(surfaces, object, len(surfaces)).take(which).tolist()
        return _Chosen(keys, self._cache.era, each, halves[0].take(which), halves[1].take(which))

    def _draw_one(self, canvas: Surface, it: Renderable, pose: Pose, large: bool) -> None:
        try:
            if large and (stamp := stamp_of(it)):
                fade = pose.dying if it.death is not None and it.death.fade else 0.0
                self._cache.draw(canvas, stamp, pose, self._world.time.elapsed, fade)
            else:
                it.draw(canvas, pose)
        except Exception as error:
            error.add_note(f"In {type(it).__name__}.draw of {it.entity}.")
            raise
