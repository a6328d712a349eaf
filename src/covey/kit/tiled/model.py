"""A map as its file has it. Nothing here changes once it is read, and nothing is state."""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import math
from covey.errors import CoveyValueError, suggest
from covey.kit.tiled.documents import existing, image_size

# The top bits of a tile's number. The fourth is for hexagonal maps.
HORIZONTAL, VERTICAL, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
UNFLIPPED = (1 << 28) - 1

LARGEST_TILE = 8192

Point = tuple[float, float]
Rgba = tuple[int, ...]


@dataclass(frozen=True)
class MapObject:
    """An object of a map, as `load_map` gives it to a function in `spawn`."""

    id: int
    """Its id in Tiled, which is not an entity's id."""
    name: str
    """Its name in Tiled."""
    kind: str
    """Its class in Tiled."""
    x: float
    """The x of its centre, in the world."""
    y: float
    """The y of its centre, in the world."""
    width: float
    """Its width before it is turned."""
    height: float
    """Its height before it is turned."""
    angle: float
    """How far it is turned, in radians."""
    shape: str
    """"box", "ellipse", "point", "polygon", "line", "text" or "tile"."""
    points: tuple[Point, ...]
    """The corners of a polygon or a line, in the world."""
    properties: dict[str, Any]
    """Its custom properties, by name."""
    visible: bool
    """False if it is hidden in Tiled."""
    text: str
    """For a text object, the words."""
    image: str
    """For a tile, a name that a `Sprite` can show."""


def turned(x: float, y: float, angle: float) -> Point:
    """Turn a point about the origin, with the same bits on every machine."""
    if not angle:
        return x, y
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def checked_size(width: int, height: int) -> tuple[int, int]:
    if not (0 < width <= LARGEST_TILE and 0 < height <= LARGEST_TILE):
        raise CoveyValueError(
            f"A tile is {width:,} by {height:,} pixels; a side is from 1 to {LARGEST_TILE:,}."
        )
    return width, height


@dataclass(frozen=True)
class Tile:
    """What a tileset says of one tile."""

    kind: str = ""
    properties: Mapping[str, Any] = field(default_factory=dict)
    shapes: tuple[MapObject, ...] = ()
    frames: tuple[tuple[int, int], ...] = ()
    """An animation: each frame's number in the map, and its milliseconds."""
    image: Path | None = None
    """Its own file, in a collection of images."""
    part: tuple[int, int, int, int] | None = None
    """What it is of that image, unless it is all of it."""

    @cached_property
    def size(self) -> tuple[int, int]:
        """With an image of its own: as in Tiled, that file decides, whatever size it once had."""
        assert self.image is not None
        return self.part[2:] if self.part else image_size(self.image)

    def frame_at(self, seconds: float) -> int:
        left = math.floor(seconds * 1000 + 1e-6) % (sum(ms for _, ms in self.frames) or 1)
        for number, milliseconds in self.frames:
            if (left := left - milliseconds) < 0:
                return number
        return self.frames[0][0]


PLAIN = Tile()


@dataclass(frozen=True)
class Tileset:
    first: int
    count: int
    """How many tiles its one image has; 0 if an old file does not say."""
    tiles: Mapping[int, Tile]
    """By number in the map; those with nothing to say are left out."""
    size: tuple[int, int] = (0, 0)
    image: Path | None = None
    margin: int = 0
    spacing: int = 0
    offset: tuple[int, int] = (0, 0)
    clear: Rgba | None = None
    """The colour that stands for nothing."""
    alignment: str = ""
    fills_cell: bool = False
    """Whether a tile layer draws its tiles at the size of a cell."""
    keeps_aspect: bool = False
    columns: int = 0
    """Of its image when it was saved, by which its tiles are numbered; 0 if it does not say."""
    lost: Path | None = None
    """Its own file, if that is missing."""

    def has(self, number: int) -> bool:
        if self.image is None:
            return number in self.tiles and self.tiles[number].image is not None
        return not self.count or number - self.first < self.count or self._has_gained(number)

    def size_of(self, number: int) -> tuple[int, int]:
        return self.size if self.image else self.tiles[number].size

    def part_of(self, number: int, sheet_width: int) -> tuple[int, int, int, int]:
        """Return where a tile lies in the one image."""
        (width, height), margin, gap = self.size, self.margin, self.spacing
        columns = self.columns or max((sheet_width - margin + gap) // (width + gap), 1)
        row, column = divmod(number - self.first, columns)
        return margin + column * (width + gap), margin + row * (height + gap), width, height

    def fitted(self, number: int, width: float, height: float) -> tuple[float, float, float, float]:
        """Return a tile's size as it is drawn in a box, and how far off the box's centre it is."""
        natural = self.size_of(number & UNFLIPPED)
        across, down = width / natural[0], height / natural[1]
        if self.keeps_aspect:
            across = down = min(across, down)
            width, height = natural[0] * across, natural[1] * down
        return width, height, self.offset[0] * across, self.offset[1] * down

    def _has_gained(self, number: int) -> bool:
        """Tiled offers the rows that an image has gained before the tileset is saved again."""
        _, top, _, height = self.part_of(number, self._sheet_size[0])
        return top + height <= self._sheet_size[1]

    @cached_property
    def _sheet_size(self) -> tuple[int, int]:
        assert self.image is not None
        return image_size(self.image)


class Style(NamedTuple):
    """What a layer inherits from its groups."""

    offset: Point = (0.0, 0.0)
    parallax: Point = (1.0, 1.0)
    tint: Rgba = (255, 255, 255, 255)
    opacity: float = 1.0
    visible: bool = True


@dataclass(eq=False)
class Layer:
    name: str
    style: Style
    properties: dict[str, Any]
    cells: NDArray[np.uint32] | None = None
    """In a tile layer, the numbers by `[row, column]`, from the map's `first_cell`."""
    objects: list[MapObject] = field(default_factory=list)
    """In drawing order, from the layer's `offset`."""
    image: str = ""
    repeat: tuple[bool, bool] = (False, False)


@dataclass(eq=False)
class MapFile:
    name: str
    path: Path
    cell: tuple[int, int]
    render_order: str = "right-down"
    parallax_origin: Point = (0.0, 0.0)
    properties: dict[str, Any] = field(default_factory=dict)
    peak: int | None = None
    """If it is isometric, the x of the top corner of cell (0, 0)."""
    first_cell: tuple[int, int] = (0, 0)
    columns: int = 0
    rows: int = 0
    tilesets: list[Tileset] = field(default_factory=list)
    """By rising `first`."""
    layers: dict[str, Layer] = field(default_factory=dict)

    def layer(self, name: str) -> Layer:
        if name not in self.layers:
            raise CoveyValueError(
                f'{self.path} has no layer "{name}" (it has {", ".join(self.layers) or "none"}).'
                f"{suggest(str(name), self.layers)}"
            )
        return self.layers[name]

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        (left, top), (width, height) = self.first_cell, self.cell
        ends = [(left + x, top + y) for x in (0, self.columns - 1) for y in (0, self.rows - 1)]
        xs, ys = zip(*(self.corner_of(*cell) for cell in ends), strict=True)
        low = math.floor(min(xs)), math.floor(min(ys))
        return *low, math.ceil(max(xs)) + width, math.ceil(max(ys)) + height

    def corner_of(self, column: Any, row: Any) -> tuple[Any, Any]:
        """Return the top left of the box round a cell. It takes arrays too."""
        width, height = self.cell
        if self.peak is None:
            return column * width, row * height
        return self.peak + (column - row - 1) * width / 2, (column + row) * height / 2

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        width, height = self.cell
        if self.peak is None:
            return math.floor(x / width), math.floor(y / height)
        across, down = (x - self.peak) / width, y / height
        return math.floor(down + across), math.floor(down - across)

    def has_cell(self, column: int, row: int) -> bool:
        left, top = self.first_cell
        return 0 <= column - left < self.columns and 0 <= row - top < self.rows

    def index_of(self, column: int, row: int) -> tuple[int, int]:
        """Return where a cell is in a layer's array."""
        left, top = self.first_cell
        if not self.has_cell(column, row):
            raise CoveyValueError(
                f"{self.path} has no cell ({column}, {row}): it has {self.columns} by {self.rows} "
                f"from ({left}, {top})."
            )
        return row - top, column - left

    def tileset(self, number: int) -> Tileset:
        number &= UNFLIPPED
        place = bisect.bisect(self.tilesets, number, key=lambda tileset: tileset.first)
        if place and (lost := self.tilesets[place - 1].lost):
            existing(lost, "tileset")
        if not (place and self.tilesets[place - 1].has(number)):
            raise CoveyValueError(f"{self.path} has no tile {number} in its tilesets.")
        return self.tilesets[place - 1]

    def tile(self, number: int) -> Tile:
        return self.tileset(number).tiles.get(number & UNFLIPPED, PLAIN)

    def check_tile(self, number: int) -> None:
        """Raise unless a tile that is to be used has its images, as have its frames."""
        for each in {number & UNFLIPPED, *(frame for frame, _ in self.tile(number).frames)}:
            tileset = self.tileset(each)
            existing(tileset.image or self.tile(each).image or Path(), "image")
            checked_size(*tileset.size_of(each))

    def box_in_cell(self, number: int) -> tuple[int, int, int, int]:
        """Return where a tile lies, from its cell's top left. It stands on the cell's bottom."""
        tileset = self.tileset(number)
        across, down = self.cell if tileset.fills_cell else tileset.size_of(number & UNFLIPPED)
        width, height, x, y = tileset.fitted(number, across, down)
        if number & DIAGONAL:
            width, height, across, down = height, width, down, across
        left, top = x + (across - width) / 2, y + self.cell[1] - (down + height) / 2
        size = max(round(width), 1), max(round(height), 1)
        return math.floor(left + 0.5), math.floor(top + 0.5), *size
