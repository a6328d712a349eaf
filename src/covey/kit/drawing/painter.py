"""Drawing a frame: renderables and packed sprites, in one order.

Renderables that say which picture they are go to `Surface.fblits` in runs. For each of the others,
`draw` is called in its place in the order. Packed sprites go to the `Crowd`, in runs between those.
"""

from __future__ import annotations

from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.errors import require_pygame_ce
from covey.kit.camera import Camera
from covey.kit.drawing import surface_cache
from covey.kit.drawing.crowd import Crowd
from covey.kit.drawing.draw_list import DrawList
from covey.kit.drawing.instances import CELLS, Instances
from covey.kit.drawing.looks import tinted
from covey.kit.drawing.packed_sprite import PackedSprite
from covey.kit.drawing.placing import Placer, Poses, turned_by
from covey.kit.drawing.renderable import Pose, Renderable, stamp_of
from covey.kit.drawing.surface_cache import LARGEST_BATCHED, SHADES, SurfaceCache
from covey.world import internals

if TYPE_CHECKING:
    from pygame import Surface

_NO_INSTANCES = Instances(np.zeros((0, CELLS), np.float32), np.zeros(0, np.complex64))
_WHITE = 0xFFFFFFFF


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
    tints: Any
    era: int
    surfaces: list[Surface]
    half_width: Any
    half_height: Any


class Painter:
    """A transient resource. Its parts are made at first use: a world never drawn has no hooks."""

    __added_by__ = "kit.add_drawing(world)"

    def __init__(self, world: World, cache: SurfaceCache, sorted_by_y: list[float]) -> None:
        self._world = world
        self._cache = cache
        self._sorted_by_y = sorted_by_y
        self._tinted: dict[tuple[Surface, int], Surface] = {}
        self._chosen = self._choose(np.zeros(0, np.int64), 0.0)

    @cached_property
    def _draw_list(self) -> DrawList:
        import pygame

        require_pygame_ce(pygame, "Drawing")
        return DrawList(self._world, self._cache)

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self._world)

    @cached_property
    def _crowd(self) -> Crowd:
        return Crowd(self._world, self._cache, self._sorted_by_y)

    def paint(self, canvas: Surface, camera: Camera, layers: list[float] | None = None) -> None:
        self._draw_list.update()
        crowd, drawn = _NO_INSTANCES, 0
        with np.errstate(all="ignore"):  # What is at NaN or infinity is simply not in view.
            if PackedSprite in internals(self._world).store.seen:
                crowd = self._crowd.gather(canvas, camera, layers)
        if len(self._draw_list.rows):
            drawn = self._paint_renderables(canvas, camera, layers, crowd)
        if drawn < len(crowd.cells):
            self._crowd.draw(canvas, crowd.cells[drawn:])

    def _paint_renderables(
        self, canvas: Surface, camera: Camera, layers: list[float] | None, crowd: Instances
    ) -> int:
        """Draw those, and the packed sprites that lie under any. Return how many these are."""
        draw_list, drawn = self._draw_list, 0
        with np.errstate(all="ignore"):
            if self._sorted_by_y:
                draw_list.sort_by(self._heights())
            poses = self._placer.place(draw_list, camera)
            places, blits, singles = self._batch(canvas, poses, layers)
            stops, cuts = singles, [0] * len(singles)
            if len(crowd.cells):
                shown = np.union1d(places, singles)
                under = self._count_under(shown, crowd)
                is_stop = (np.diff(under, prepend=0) > 0) | np.isin(shown, singles)
                stops, cuts = shown[is_stop], under[is_stop].tolist()
        if len(stops):
            runs = np.diff(np.searchsorted(places, stops), prepend=0).tolist()
            fields = [np.broadcast_to(f, draw_list.rows.shape)[singles].tolist() for f in poses]
            its = [draw_list.renderables[row] for row in draw_list.rows[singles].tolist()]
            pictured = (draw_list.columns.picture[singles] >= 0).tolist()
            each = zip(its, map(Pose, *fields), pictured, strict=True)
            calls = dict(zip(singles.tolist(), each, strict=True))
            for stop, run, cut in zip(stops.tolist(), runs, cuts, strict=True):
                if run:
                    canvas.fblits(islice(blits, run))
                if cut > drawn:
                    self._crowd.draw(canvas, crowd.cells[drawn:cut])
                    drawn = cut
                if stop in calls:
                    self._draw_one(canvas, *calls[stop])
        canvas.fblits(blits)
        return drawn

    def _heights(self) -> Any:
        """Return the y by which each renderable is sorted, or 0 in a layer that is not."""
        by_y = np.isin(self._draw_list.columns.layer, self._sorted_by_y)
        return np.where(by_y, self._placer.heights(self._draw_list), 0.0)

    def _count_under(self, places: NDArray[np.intp], crowd: Instances) -> NDArray[np.intp]:
        """Return how many packed sprites are drawn before each of these renderables."""
        it = self._draw_list.columns
        depths = it.layer.astype(np.complex64)
        heights = self._heights() if self._sorted_by_y else 0.0
        depths.imag = np.where(np.isnan(heights) | (it.screen != 0), np.inf, heights)
        return crowd.depths.searchsorted(depths[places], "right")

    def _batch(self, canvas: Surface, poses: Poses, layers: list[float] | None) -> _Batch:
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
        if layers is not None:
            wanted = np.isin(it.layer, layers)
            shown, single = shown & wanted, single & wanted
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
        last, tints = self._chosen, pick(it.tint) if in_use.tint else 0.0
        is_same = np.array_equal(keys, last.keys) and np.array_equal(tints, last.tints)
        if not is_same or last.era != self._cache.era:
            self._chosen = self._choose(keys, tints)
        *_, each, half_width, half_height = self._chosen
        lefts = np.floor(pick(x) - half_width).astype(np.int64).tolist()
        tops = np.floor(pick(y) - half_height).astype(np.int64).tolist()
        blits = zip(each, zip(lefts, tops, strict=True), strict=True)
        return _Batch(places, blits, np.flatnonzero(single))

    def _choose(self, keys: NDArray[np.int64], tints: Any) -> _Chosen:
        distinct, which = np.unique(keys, return_inverse=True)
        surfaces = self._cache.surfaces(distinct.tolist())
        halves = np.array([surface.size for surface in surfaces], float).reshape(-1, 2).T / 2 - 0.5
        half_width, half_height = halves.take(which, axis=1)
        if np.ndim(tints):
            pairs, which = np.unique(which << 32 | tints.astype(np.int64), return_inverse=True)
            plain = map(surfaces.__getitem__, (pairs >> 32).tolist())
            surfaces = self._tint(list(zip(plain, (~pairs & _WHITE).tolist(), strict=True)))
        each = np.fromiter(surfaces, object, len(surfaces)).take(which).tolist()
        return _Chosen(keys, tints, self._cache.era, each, half_width, half_height)

    def _tint(self, pairs: list[tuple[Surface, int]]) -> list[Surface]:
        """Tint last, and keep that for one frame: it costs far less than turning or scaling."""
        kept = self._tinted.get
        surfaces = [
            plain if tint == _WHITE else kept((plain, tint)) or tinted(plain, (*tint.to_bytes(4),))
            for plain, tint in pairs
        ]
        self._tinted = dict(zip(pairs, surfaces, strict=True))
        return surfaces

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
