"""`SolidTiles`: a map's layer as collision sees it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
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


class _Grids(dict[tuple[Layer, tuple[str, ...]], TileGrid]):
    """A transient resource."""


@dataclass(kw_only=True)
class SolidTiles(Tiles):
    """Makes a `MapLayer` solid. `load_map` adds it to each layer that `solid` names."""

    file: str
    name: str
    # The classes of the objects that became entities, and that leave no wall behind.
    taken: tuple[str, ...] = ()

    def grid(self, world: World) -> TileGrid:
        map = map_files(world).map(self.file)
        key, grids = (map.layer(self.name), self.taken), world.resources.get(_Grids)
        if grids is None:
            grids = world.resources.add(_Grids(), transient=True)
        if key not in grids:
            grids[key] = _grid(map, *key)
        return grids[key]


def _grid(map: MapFile, layer: Layer, taken: tuple[str, ...]) -> TileGrid:
    one_way = _is_one_way(layer.properties, False)
    if layer.cells is not None:
        shapes_of = partial(_shapes_of_tile, map, one_way)
        return TileGrid(layer.cells, *map.cell, shapes_of, *map.first_cell)
    # The objects of a layer are one tile, whose shapes reach out of its cell.
    objects = [each for each in layer.objects if each.kind not in taken]
    shapes = [shape for each in objects for shape in _shapes_of_object(map, one_way, each)]
    side = 1 + max((abs(value) for s in shapes for at in s.points for value in at), default=0)
    return TileGrid(np.ones((1, 1), np.uint32), side, side, lambda _: shapes, has_cells=False)


def _shapes_of_tile(map: MapFile, one_way: bool, number: int) -> list[TileShape]:
    tile = map.tile(number)
    one_way = _is_one_way(tile.properties, one_way)
    if not tile.shapes:
        return [replace(TileShape.box(0, 0, *map.cell), one_way=one_way)]
    return _drawn_shapes(map, one_way, number, *map.box_in_cell(number))


def _shapes_of_object(map: MapFile, one_way: bool, it: MapObject) -> list[TileShape]:
    one_way = _is_one_way(it.properties, one_way)
    number = int(it.image.rpartition("#")[2] or 0)
    if not (number and map.tile(number).shapes):
        return _outlines(it, one_way)
    box = -it.width / 2, -it.height / 2, it.width, it.height
    return [_placed(shape, it) for shape in _drawn_shapes(map, one_way, number, *box)]


def _drawn_shapes(
    map: MapFile, one_way: bool, number: int, left: float, top: float, width: float, height: float
) -> list[TileShape]:
    """Return what Tiled's collision editor gave a tile, flipped, and stretched over a box."""
    tile, size = map.tile(number), map.tileset(number).size_of(number & UNFLIPPED)
    flips = [bool(number & bit) for bit in (HORIZONTAL, VERTICAL, DIAGONAL)]
    natural = size[::-1] if number & DIAGONAL else size
    across, down = width / natural[0], height / natural[1]
    shapes = []
    for each in tile.shapes:
        for shape in _outlines(each, _is_one_way(each.properties, one_way), across == down):
            flipped = shape.flipped(*size, *flips).points
            points = tuple((left + x * across, top + y * down) for x, y in flipped)
            shapes.append(TileShape(points, shape.radius * abs(across), shape.one_way))
    return shapes


def _placed(shape: TileShape, it: MapObject) -> TileShape:
    """Return a shape that was given from an object's centre, where the object has it."""
    if shape.radius:  # A circle's box stays upright.
        (left, top), _, (right, bottom), _ = shape.points
        x, y = (left + right) / 2, (top + bottom) / 2
        to_x, to_y = turned(x, y, it.angle)
        points = [(at_x - x + to_x, at_y - y + to_y) for at_x, at_y in shape.points]
    else:
        points = [turned(x, y, it.angle) for x, y in shape.points]
    return replace(shape, points=tuple((it.x + x, it.y + y) for x, y in points))


def _is_one_way(properties: Mapping[str, object], inherited: bool) -> bool:
    """A new property is a string in Tiled, unless its author chooses another type."""
    value = properties.get("one_way", inherited)
    return bool(value) and str(value).strip().lower() not in ("false", "no", "0")


def _outlines(it: MapObject, one_way: bool, stays_round: bool = True) -> list[TileShape]:
    if it.shape == "polygon":
        return [TileShape(it.points, one_way=one_way)]
    if it.shape == "line":
        return [TileShape(ends, one_way=one_way) for ends in itertools.pairwise(it.points)]
    if it.shape not in ("box", "ellipse", "tile") or not (it.width and it.height):
        return []
    x, y = it.width / 2, it.height / 2
    corners = [(-x, -y), (x, -y), (x, y), (-x, y)]
    if it.shape == "ellipse" and x == y and stays_round:
        return [_placed(TileShape(tuple(corners), x, one_way), it)]
    if it.shape == "ellipse":
        ring = (turned(1, 0, math.tau * n / ELLIPSE_CORNERS) for n in range(ELLIPSE_CORNERS))
        corners = [(cos * x, sin * y) for cos, sin in ring]
    return [_placed(TileShape(tuple(corners), one_way=one_way), it)]
