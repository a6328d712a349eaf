"""Drawing maps."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.kit.drawing.looks import ImageLook
from covey.kit.drawing.renderable import Pose, Stamp
from covey.kit.drawing.surface_cache import SurfaceCache, with_alpha
from covey.kit.tiled.files import TileImages, map_files
from covey.kit.tiled.model import DIAGONAL, UNFLIPPED, Layer, MapFile, Rgba

if TYPE_CHECKING:
    from pygame import Surface

# Drawing a tile layer from cached squares.
# A chunk is a square of the layer's pixels, whatever tiles reach into it. Each has its edges
# rounded on the canvas just as its neighbours' are, so that at no zoom is there a gap or an
# overlap.

SIDE = 256
"""Pixels. Zoomed in, a chunk covers less of the layer, and stays about this large on the canvas."""
MOST_KNOWN = 20_000

Edits = dict[tuple[int, int], int]


class _Contents(NamedTuple):
    """The cells that reach into a chunk. Chunks with equal contents share their surfaces."""

    cells: bytes
    columns: int
    left: float
    top: float
    side: int
    animated: tuple[int, ...]


class Chunks:
    """Draws one layer. Costs by what is in view, and one comparison of the edits with the last."""

    def __init__(self, map: MapFile, layer: Layer, images: TileImages, cache: SurfaceCache) -> None:
        assert layer.cells is not None
        self._map, self._images, self._cache = map, images, cache
        self._original: NDArray[np.uint32] = layer.cells
        self._cells = self._original
        self._edits: Edits = {}
        self._known: dict[tuple[int, int, int], _Contents | None] = {}
        self._bounds = map.bounds
        self._reach = (0, 0, *map.cell)
        """The left, top, right and bottom that any tile gets to, from its cell's top left."""
        for number in np.unique(self._cells).tolist():
            self._allow_for(number)

    def draw(
        self,
        canvas: Surface,
        at: tuple[int, int],
        zoom: float,
        tint: Rgba,
        edits: Edits,
        now: float,
    ) -> None:
        """Draw with the top left of cell (0, 0) `at` this point of the canvas."""
        import pygame

        if edits != self._edits:
            self._edit(edits)
        side = max(SIDE >> max(math.frexp(zoom)[1] - 2, 0), 1)
        smooth = self._cache.assets.smooth and zoom != 1
        view, step = canvas.get_clip(), side * zoom
        across = self._spans(0, view.left - at[0], view.right - at[0], side, step)
        for row, top, height in self._spans(1, view.top - at[1], view.bottom - at[1], side, step):
            for column, left, width in across:
                if contents := self._contents(column, row, side):
                    frames = tuple(self._map.tile(n).frame_at(now) for n in contents.animated)
                    surface = self._surface(contents, frames, (width, height), tint, smooth)
                    blend = pygame.BLEND_PREMULTIPLIED if smooth and surface.get_masks()[3] else 0
                    canvas.blit(surface, (at[0] + left, at[1] + top), None, blend)

    def _spans(
        self, axis: int, start: int, end: int, side: int, step: float
    ) -> list[tuple[int, int, int]]:
        """Return each chunk in view along one axis, with its start and length on the canvas."""
        first, last = self._bounds[axis], self._bounds[axis + 2] - self._map.cell[axis]
        low = max(math.floor(start / step), (first + self._reach[axis]) // side)
        high = min(math.floor(end / step), (last + self._reach[axis + 2]) // side)
        edges = {index: math.floor(index * step + 0.5) for index in range(low, high + 2)}
        spans = [(i, edges[i], edges[i + 1] - edges[i]) for i in range(low, high + 1)]
        return [span for span in spans if span[2]]

    def _edit(self, edits: Edits) -> None:
        if self._cells is self._original:
            self._cells = self._original.copy()
        self._known.clear()
        for cell, _ in edits.items() ^ self._edits.items():
            index = self._map.index_of(*cell)
            number = edits[cell] if cell in edits else int(self._original[index])
            self._allow_for(number)
            self._cells[index] = number
        self._edits = dict(edits)

    def _allow_for(self, number: int) -> None:
        frames = self._map.tile(number).frames if number else ()
        for each in filter(None, (number, *(n | number & DIAGONAL for n, _ in frames))):
            x, y, width, height = self._map.box_in_cell(each)
            left, top, right, bottom = self._reach
            self._reach = min(left, x), min(top, y), max(right, x + width), max(bottom, y + height)

    def _contents(self, column: int, row: int, side: int) -> _Contents | None:
        key = column, row, side
        if key not in self._known:
            if len(self._known) > MOST_KNOWN:
                self._known.clear()
            cells, left, top = self._reaching(column * side, row * side, side)
            numbers = [n for n in np.unique(cells & UNFLIPPED).tolist() if n]
            animated = tuple(n for n in numbers if self._map.tile(n).frames)
            contents = _Contents(cells.tobytes(), cells.shape[1], left, top, side, animated)
            self._known[key] = contents if numbers else None
        return self._known[key]

    def _reaching(self, x: int, y: int, side: int) -> tuple[NDArray[np.uint32], float, float]:
        """Return the cells that may reach a chunk, and where in it the first has its top left."""
        map, (left, top, right, bottom) = self._map, self._reach
        xs = x - right + map.cell[0], x + side - left
        ys = y - bottom + map.cell[1], y + side - top
        corners = np.array([map.cell_at(x, y) for x in xs for y in ys]) - map.first_cell
        slack = map.peak is not None  # The box round a diamond covers parts of its neighbours.
        low, high = (corners.min(0) - slack).clip(0), (corners.max(0) + slack + 1).clip(0)
        first_x, first_y = map.corner_of(*(low + map.first_cell).tolist())
        return self._cells[low[1] : high[1], low[0] : high[0]], first_x - x, first_y - y

    def _surface(
        self,
        contents: _Contents,
        frames: tuple[int, ...],
        size: tuple[int, int],
        tint: Rgba,
        smooth: bool,
    ) -> Surface:
        def natural() -> Surface:
            return self._painted(contents, dict(zip(contents.animated, frames, strict=True)))

        def finished() -> Surface:
            whole = self._kept((contents, frames), natural)
            return _finished(whole, size, tint, smooth)

        return self._kept((contents, frames, size, tint, smooth), finished)

    def _kept(self, key: Hashable, paint: Callable[[], Surface]) -> Surface:
        return self._cache.kept((self._map, key), paint)

    def _painted(self, contents: _Contents, frames: dict[int, int]) -> Surface:
        """Return a chunk at its natural size, with one more row and column for scaling to use."""
        import pygame

        cells = np.frombuffer(contents.cells, np.uint32).reshape(-1, contents.columns)
        rows, columns = cells.nonzero()
        order = self._map.render_order
        keys = -columns if "left" in order else columns, -rows if "up" in order else rows
        turns = np.lexsort(keys if self._map.peak is None else (columns, columns + rows))
        rows, columns = rows[turns], columns[turns]
        numbers = cells[rows, columns].tolist()
        looks = {}
        for number in set(numbers):
            shown = frames.get(number & UNFLIPPED, number & UNFLIPPED) | number & ~UNFLIPPED
            image, (x, y, *size) = self._images.still(shown), self._map.box_in_cell(shown)
            looks[number] = pygame.transform.scale(image, size), x, y
        at, first = self._map.corner_of(columns, rows), self._map.corner_of(0, 0)
        starts = at[0] - first[0] + contents.left, at[1] - first[1] + contents.top
        xs, ys = np.floor(starts).astype(int).tolist()
        surface = pygame.Surface((contents.side + 1,) * 2, pygame.SRCALPHA, 32)
        placed = zip(map(looks.__getitem__, numbers), xs, ys, strict=True)
        surface.fblits([(image, (x + dx, y + dy)) for (image, dx, dy), x, y in placed])
        return _opaque_if_it_can_be(surface)


def _opaque_if_it_can_be(surface: Surface) -> Surface:
    """A surface with no alpha channel is blitted several times faster."""
    import pygame

    if pygame.surfarray.pixels_alpha(surface).min() < 255:
        return surface
    opaque = pygame.Surface(surface.size, 0, 32)
    opaque.blit(surface, (0, 0))
    return opaque


def _finished(whole: Surface, size: tuple[int, int], tint: Rgba, smooth: bool) -> Surface:
    """Scale and tint a chunk. A smooth one is left with premultiplied alpha, so no edge is dark."""
    import pygame

    if tint[3] < 255 and not whole.get_masks()[3]:
        whole = with_alpha(whole)
    if min(tint) < 255:
        whole = whole.copy()
        whole.fill(tint, special_flags=pygame.BLEND_RGBA_MULT)
    if smooth and whole.get_masks()[3]:
        whole = whole.premul_alpha()
    # Smooth enlarging blends towards the last row and column, which are the next chunk's first.
    if not (smooth and min(size) > whole.width):
        whole = whole.subsurface(0, 0, whole.width - 1, whole.height - 1)
    return (pygame.transform.smoothscale if smooth else pygame.transform.scale)(whole, size)


# Drawing a map's layer, of tiles, objects or an image, with its parallax.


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
