"""Drawing a tile layer from cached squares.

A chunk is a square of the layer's pixels, whatever tiles reach into it. Each has its edges rounded
on the canvas just as its neighbours' are, so that at no zoom is there a gap or an overlap.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.kit.drawing.surface_cache import SurfaceCache, with_alpha
from covey.kit.tiled.images import TileImages
from covey.kit.tiled.model import DIAGONAL, UNFLIPPED, Layer, MapFile, Rgba

if TYPE_CHECKING:
    from pygame import Surface

SIDE = 256
"""Pixels. Zoomed in, a chunk covers less of the layer, and stays about this large on the canvas."""
MOST_KNOWN = 20_000

Edits = dict[tuple[int, int], int]


class _Contents(NamedTuple):
    """The cells that reach into a chunk. Chunks with equal contents share their surfaces."""

    cells: bytes
    columns: int
    left: int
    top: int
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
        cell, first = self._map.cell[axis], self._map.first_cell[axis]
        last = first + self._cells.shape[1 - axis] - 1
        low = max(math.floor(start / step), (first * cell + self._reach[axis]) // side)
        high = min(math.floor(end / step), (last * cell + self._reach[axis + 2]) // side)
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
            columns, left = self._reaching(0, column * side, side)
            rows, top = self._reaching(1, row * side, side)
            cells = self._cells[rows, columns]
            numbers = [n for n in np.unique(cells & UNFLIPPED).tolist() if n]
            animated = tuple(n for n in numbers if self._map.tile(n).frames)
            contents = _Contents(cells.tobytes(), cells.shape[1], left, top, side, animated)
            self._known[key] = contents if numbers else None
        return self._known[key]

    def _reaching(self, axis: int, start: int, side: int) -> tuple[slice, int]:
        """Return the cells that may reach a chunk along one axis, and where the first begins."""
        cell, first = self._map.cell[axis], self._map.first_cell[axis]
        low = max((start - self._reach[axis + 2]) // cell + 1, first)
        high = max((start + side - self._reach[axis]) // cell + 1, low)
        return slice(low - first, high - first), low * cell - start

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
        turns = np.lexsort(
            (-columns if "left" in order else columns, -rows if "up" in order else rows)
        )
        rows, columns = rows[turns], columns[turns]
        numbers = cells[rows, columns].tolist()
        looks = {}
        for number in set(numbers):
            shown = frames.get(number & UNFLIPPED, number & UNFLIPPED) | number & ~UNFLIPPED
            image, (x, y, *size) = self._images.still(shown), self._map.box_in_cell(shown)
            looks[number] = pygame.transform.scale(image, size), contents.left + x, contents.top + y
        xs, ys = (columns * self._map.cell[0]).tolist(), (rows * self._map.cell[1]).tolist()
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
