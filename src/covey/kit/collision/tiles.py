"""Solid tiles: what a map gives to collision.

A map's loader provides three things.

1. A `TileGrid` for each solid layer. It is made once, never changed, and no part of the state:
   keep it in a cache, such as a transient resource.
2. A subclass of the component `Tiles`, whose fields name the map and the layer, and whose `grid`
   finds that grid by them, reading the file if need be (as after a load in another process).
3. An entity with that component and a `Position`, which is the top left corner of cell (0, 0).

Collision does the rest. It sees `edits`, a restore and a despawn by itself. That entity is the
`other` of a collision with any of its tiles, and what `raycast` and `overlapping` give for one.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.errors import CoveyValueError
from covey.kit.collision.broadphase import PIECE


@dataclass(frozen=True)
class TileShape:
    """A solid part of a tile: a polygon, in units from the top left corner of the tile's cell.

    It may be concave and wound either way, and may reach out of the cell, but must not cross
    itself. A `radius` rounds the corners of an upright rectangle, and so makes a circle. Two
    points make a line.
    """

    points: tuple[tuple[float, float], ...]
    radius: float = 0.0
    one_way: bool = False
    """Whether it stops only what comes from above."""

    @classmethod
    def box(cls, x: float, y: float, width: float, height: float, radius: float = 0.0) -> TileShape:
        right, bottom = x + width, y + height
        return cls(((x, y), (right, y), (right, bottom), (x, bottom)), radius)

    def flipped(
        self, width: float, height: float, horizontal: bool, vertical: bool, diagonal: bool
    ) -> TileShape:
        """The shape in a flipped tile of this size. As in Tiled, x and y are swapped first."""
        points = [(y, x) if diagonal else (x, y) for x, y in self.points]
        width, height = (height, width) if diagonal else (width, height)
        points = [
            (width - x if horizontal else x, height - y if vertical else y) for x, y in points
        ]
        return replace(self, points=tuple(points))


@dataclass(frozen=True, eq=False)
class TileGrid:
    """A layer of tiles as its file has it."""

    cells: NDArray[Any]
    """Whole numbers, by `[row, column]`. 0 is no tile; what the others mean is up to `shapes`."""
    tile_width: float
    tile_height: float
    shapes: Callable[[int], Sequence[TileShape]] | None = None
    """Gives the solid parts of a number, flips applied, and is asked once for each. With None,
    every tile fills its cell."""
    first_column: int = 0
    first_row: int = 0
    """Which cell `cells[0, 0]` is. An infinite map may begin below 0."""
    has_cells: bool = True
    """False if its one cell only holds shapes, so that a ray's hit names none."""


@dataclass(kw_only=True)
class Tiles:
    """The base of a component that makes a grid of tiles solid. Its fields are all the state."""

    # The number now at each `(column, row)` that was changed in play, which is within the grid.
    edits: dict[tuple[int, int], int] = field(default_factory=dict)
    layer: int = 1
    """The bits that say what the tiles are, as a `Collider`'s `layer` does."""
    mask: int = -1
    """The bits of the layers that the tiles stop, as a `Collider`'s `mask` has them."""

    def grid(self, world: World) -> TileGrid:
        """Return the unedited grid: the same object each time, and quickly, as each step asks."""
        raise NotImplementedError(f"{type(self).__name__} must define grid(self, world).")


# `TileTable`: a world's grids of tiles with their edits, laid out as `broadphase` reads them.

Point = tuple[float, float]
Edits = dict[tuple[int, int], int]

_LINE_DEPTH = 1 / 128
_SLIVER = 1e-6
"""Sides that cross this near to a cut meet there, but for rounding."""


class _Palette:
    """The tiles of one grid, numbered from 1 as they are met, and each one's convex pieces."""

    def __init__(self, grid: TileGrid) -> None:
        width, height = self.size = grid.tile_width, grid.tile_height
        if not (0 < width < math.inf and 0 < height < math.inf and grid.cells.ndim == 2):
            raise CoveyValueError(
                "A TileGrid needs rows of cells, and tiles with a finite size above 0, not cells "
                f"of shape {grid.cells.shape} and tiles of {width!r} by {height!r}."
            )
        self._shapes = grid.shapes or (lambda _: [TileShape.box(0, 0, width, height)])
        self._tiles = {0: 0}
        self.pieces: list[list[list[float]]] = [[]]
        self.overhang = 0.0
        numbers = np.unique(grid.cells)
        tiles = np.array([self.tile(number) for number in numbers.tolist()], np.int32)
        self.cells = tiles[numbers.searchsorted(grid.cells.ravel())]

    def tile(self, number: int) -> int:
        if number not in self._tiles:
            pieces = [piece for shape in self._shapes(number) for piece in _pieces(shape)]
            for x, y, half_x, half_y, *_ in pieces:
                beyond = x + half_x - self.size[0], y + half_y - self.size[1]
                self.overhang = max(self.overhang, half_x - x, half_y - y, *beyond)
            self.pieces.append(pieces)
            self._tiles[number] = len(self.pieces) - 1
        return self._tiles[number]


class TileTable:
    """A transient resource. A step costs it one comparison of each layer's edits with the last."""

    def __init__(self) -> None:
        self._palettes = weakref.WeakKeyDictionary[TileGrid, _Palette]()
        self._grids: list[TileGrid] = []
        self._edits: list[Edits] = []
        self._starts: list[int] = []
        self._cells: NDArray[np.int32] = np.empty(0, np.int32)
        self._arrays: dict[str, NDArray[Any]] = {}

    def update(self, world: World, layers: list[Tiles]) -> dict[str, NDArray[Any]]:
        """Return the table's arrays by name: the same dict for as long as they are the same."""
        grids = [layer.grid(world) for layer in layers]
        if grids != self._grids:
            self._lay_out(grids)
        for which, layer in enumerate(layers):
            if layer.edits != self._edits[which]:
                self._edit(which, layer.edits)
        if not self._arrays:
            self._arrays = self._describe()
        return self._arrays

    def _lay_out(self, grids: list[TileGrid]) -> None:
        self._grids, self._arrays = [], {}
        for grid in grids:
            if grid not in self._palettes:
                self._palettes[grid] = _Palette(grid)
        self._cells = np.concatenate([self._palettes[grid].cells for grid in grids])
        self._starts = [0, *itertools.accumulate(grid.cells.size for grid in grids)]
        self._edits = [{} for _ in grids]
        self._grids = grids

    def _edit(self, which: int, edits: Edits) -> None:
        grids, self._grids, self._arrays = self._grids, [], {}  # A failure leaves all to be redone.
        grid, palette = grids[which], self._palettes[grids[which]]
        rows, columns = grid.cells.shape
        for cell, _ in edits.items() ^ self._edits[which].items():
            column, row = cell[0] - grid.first_column, cell[1] - grid.first_row
            if not (0 <= column < columns and 0 <= row < rows):
                raise CoveyValueError(
                    f"The edited tile {cell} is outside its grid, which has {columns} by {rows} "
                    f"cells from ({grid.first_column}, {grid.first_row})."
                )
            at = row * columns + column
            tile = palette.tile(edits[cell]) if cell in edits else palette.cells[at]
            self._cells[self._starts[which] + at] = tile
        self._edits[which], self._grids = dict(edits), grids

    def _describe(self) -> dict[str, NDArray[Any]]:
        sizes, spans = [], []
        tiles: list[list[list[float]]] = []
        for grid, start in zip(self._grids, self._starts, strict=False):
            palette, (rows, columns) = self._palettes[grid], grid.cells.shape
            sizes.append((*palette.size, palette.overhang))
            first = grid.first_column, grid.first_row
            spans.append((columns, rows, *first, start, len(tiles), grid.has_cells))
            tiles += palette.pieces
        return {
            "grid_sizes": np.array(sizes, np.float64),
            "grid_spans": np.array(spans, np.int64),
            "cells": self._cells,
            "first_pieces": np.array([0, *itertools.accumulate(map(len, tiles))], np.int64),
            "pieces": np.array([piece for tile in tiles for piece in tile], np.float64),
        }


def _pieces(shape: TileShape) -> Iterator[list[float]]:
    if not np.isfinite([shape.radius, *itertools.chain(*shape.points)]).all():
        raise CoveyValueError(f"A tile's shape must be finite, unlike {shape}.")
    for corners in (_line if len(shape.points) == 2 else _slabs)(shape.points):
        xs, ys = zip(*corners, strict=True)
        x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
        half_x, half_y = max(xs) - x, max(ys) - y
        piece = [x, y, half_x, half_y, 0.0, shape.one_way, 0]
        if len({*xs}) == len({*ys}) == 2 and len({*corners}) == 4:
            piece[4] = max(0.0, min(shape.radius, half_x, half_y))
        else:
            piece[6:] = 4, *(value for at_x, at_y in corners for value in (at_x - x, at_y - y))
        yield piece + [0.0] * (PIECE - len(piece))


def _line(points: tuple[Point, ...]) -> Iterator[tuple[Point, ...]]:
    """Give a line a little depth beneath it, so that what rests on it is on one side."""
    (x0, y0), (x1, y1) = sorted(points)
    if length := math.sqrt((x1 - x0) * (x1 - x0) + (y1 - y0) * (y1 - y0)):
        dx, dy = (y0 - y1) / length * _LINE_DEPTH, (x1 - x0) / length * _LINE_DEPTH
        yield (x0, y0), (x1, y1), (x1 + dx, y1 + dy), (x0 + dx, y0 + dy)


def _slabs(points: tuple[Point, ...]) -> Iterator[tuple[Point, ...]]:
    """Cut a polygon into convex parts, each clockwise from its top left.

    The cuts are upright: at each corner, and wherever two sides cross.
    """
    sides = [sorted(side) for side in itertools.pairwise((*points, *points[:1]))]
    strips = list(itertools.pairwise(sorted({x for x, _ in points})))
    for left, right in strips:
        crossing = [
            [y0 + (y1 - y0) * ((x - x0) / (x1 - x0)) for x in (left, right)]
            for (x0, y0), (x1, y1) in sides
            if x0 <= left and right <= x1
        ]
        crossing.sort(key=sum)
        gaps = ((b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(crossing))
        cuts = (left + (right - left) * a / (a - b) for a, b in gaps if a * b < 0)
        if cut := [x for x in cuts if left + _SLIVER < x < right - _SLIVER][:1]:
            strips += itertools.pairwise([left, *cut, right])
            continue
        for top, bottom in zip(crossing[::2], crossing[1::2], strict=True):
            if top != bottom:
                yield (left, top[0]), (right, top[1]), (right, bottom[1]), (left, bottom[0])
