"""Drawing a frame."""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import Entity, World
from covey.errors import require_pygame_ce
from covey.kit.camera import Camera, camera_of, drawn_at
from covey.kit.drawing import surface_cache
from covey.kit.drawing.draw_list import DrawList
from covey.kit.drawing.renderable import Pose, Renderable, stamp_of
from covey.kit.drawing.surface_cache import LARGEST_BATCHED, SHADES, SurfaceCache
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation, Scale

if TYPE_CHECKING:
    from pygame import Surface

# Where on the canvas every renderable is in this frame, worked out on arrays.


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

    def place(self, draw_list: DrawList) -> Poses:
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

        camera = camera_of(self._world)
        zoom: Any = camera.zoom
        # The view moves by whole pixels, or still things would each round in a frame of their own.
        seen_x = x * zoom - _whole(camera.x * zoom) + camera.anchor[0]
        seen_y = y * zoom - _whole(camera.y * zoom) + camera.anchor[1]
        if steadied := _steadied(camera, draw_list.ids):
            seen_x, seen_y = seen_x + steadied[0], seen_y + steadied[1]
        if in_use.screen:
            seen_x, seen_y = np.where(it.screen, x, seen_x), np.where(it.screen, y, seen_y)
            zoom = zoom if zoom == 1 else np.where(it.screen, 1.0, zoom)

        dying: Any = 0.0
        if in_use.death_rate:
            dying = np.clip((time.elapsed - it.died) * it.death_rate, 0.0, 1.0)
            zoom = zoom * (1.0 + it.growth * dying)
        return Poses(seen_x, seen_y, angle, scale_x * zoom, scale_y * zoom, dying)


def _whole(pixels: float) -> float:
    return math.floor(pixels + 0.5) if math.isfinite(pixels) else pixels


def _steadied(camera: Camera, ids: NDArray[np.int64]) -> list[Any]:
    """Return what puts the followed entity, with its parts, on whole pixels as the view is."""
    if camera.follow is None or (place := drawn_at(camera.follow)) is None:
        return []
    family = [camera.follow]
    for member in family:
        family += member.children
    among = np.isin(ids, [member.id for member in family])
    return [among * (_whole(at * camera.zoom) - at * camera.zoom) for at in place]


def turned_by(angle: Any, x: Any, y: Any) -> tuple[Any, Any]:
    if not np.ndim(angle):  # Nothing has a Rotation.
        return x, y
    cos, sin = np.cos(angle), np.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


# The one render system. It knows only `Renderable`.
# Those that say which picture they are go to `Surface.fblits` in runs. For each of the others,
# `draw` is called in its place in the order.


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
