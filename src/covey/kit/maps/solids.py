"""`SolidTiles`: a map's layer as collision sees it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covey import World
from covey.kit.collision.tiles import TileGrid, Tiles, TileShape
from covey.kit.tiled.files import map_files
from covey.kit.tiled.model import (
    DIAGONAL,
    HORIZONTAL,
    UNFLIPPED,
    VERTICAL,
    Layer,
    MapFile,
    MapObject,
    turned,
)

ELLIPSE_CORNERS = 16


class _Grids(dict[Layer, TileGrid]):
    """A transient resource."""


@dataclass(kw_only=True)
class SolidTiles(Tiles):
    """Makes a `MapLayer` solid. `load_map` adds it; `layer` and `mask` are as a `Collider`'s."""

    file: str
    name: str

    def grid(self, world: World) -> TileGrid:
        map = map_files(world).map(self.file)
        layer, grids = map.layer(self.name), world.resources.get(_Grids)
        if grids is None:
            grids = world.resources.add(_Grids(), transient=True)
        if layer not in grids:
            grids[layer] = _grid(map, layer)
        return grids[layer]


def _grid(map: MapFile, layer: Layer) -> TileGrid:
    if layer.cells is not None:
        return TileGrid(layer.cells, *map.cell, partial(_shapes_of_tile, map), *map.first_cell)
    # The objects of a layer are one tile, whose shapes reach out of its cell.
    one_way = bool(layer.properties.get("one_way"))
    shapes = [shape for each in layer.objects if (shape := _shape(each, one_way))]
    side = 1 + max((abs(value) for s in shapes for at in s.points for value in at), default=0)
    return TileGrid(np.ones((1, 1), np.uint32), side, side, lambda _: shapes)


def _shapes_of_tile(map: MapFile, number: int) -> list[TileShape]:
    tile = map.tile(number)
    one_way = bool(tile.properties.get("one_way"))
    left, top, width, height = map.box_in_cell(number)
    if not tile.shapes:
        return [replace(TileShape.box(0, 0, *map.cell), one_way=one_way)]
    size = map.tileset(number).size_of(number & UNFLIPPED)
    flips = [bool(number & bit) for bit in (HORIZONTAL, VERTICAL, DIAGONAL)]
    natural = size[::-1] if number & DIAGONAL else size
    across, down = width / natural[0], height / natural[1]
    shapes = [s.flipped(*size, *flips) for each in tile.shapes if (s := _shape(each, one_way))]
    return [
        replace(shape, points=tuple((left + x * across, top + y * down) for x, y in shape.points))
        for shape in shapes
    ]


def _shape(it: MapObject, one_way: bool) -> TileShape | None:
    one_way = bool(it.properties.get("one_way", one_way))
    if it.shape == "polygon":
        return TileShape(it.points, one_way=one_way)
    if it.shape not in ("box", "ellipse", "tile") or not (it.width and it.height):
        return None
    x, y = it.width / 2, it.height / 2
    corners = [(-x, -y), (x, -y), (x, y), (-x, y)]
    if it.shape == "ellipse" and x == y:
        return TileShape(tuple((it.x + dx, it.y + dy) for dx, dy in corners), x, one_way)
    if it.shape == "ellipse":
        ring = (turned(1, 0, math.tau * n / ELLIPSE_CORNERS) for n in range(ELLIPSE_CORNERS))
        corners = [(cos * x, sin * y) for cos, sin in ring]
    points = (turned(dx, dy, it.angle) for dx, dy in corners)
    return TileShape(tuple((it.x + dx, it.y + dy) for dx, dy in points), one_way=one_way)
