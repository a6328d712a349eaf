"""A map as its file has it. Nothing here changes once it is read, and nothing is state."""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import math
from covey.errors import CoveyValueError, suggest

# The top bits of a tile's number. The fourth is for hexagonal maps.
HORIZONTAL, VERTICAL, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
UNFLIPPED = (1 << 28) - 1

Point = tuple[float, float]
Rgba = tuple[int, ...]


@dataclass(frozen=True)
class MapObject:
    """An object of a map, as `load_map` gives it to a function in `spawn`.

    `x` and `y` are its centre in the world, and `angle` is in radians. `kind` is its class.
    """

    id: int
    name: str
    kind: str
    x: float
    y: float
    width: float
    height: float
    angle: float
    shape: str
    """"box", "ellipse", "point", "polygon", "line", "text" or "tile"."""
    points: tuple[Point, ...]
    """The corners of a polygon or a line, in the world."""
    properties: dict[str, Any]
    visible: bool
    text: str
    image: str
    """For a tile, a name that a `Sprite` can show."""


def turned(x: float, y: float, angle: float) -> Point:
    """Turn a point about the origin, with the same bits on every machine."""
    if not angle:
        return x, y
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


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
    fit: str = ""
    """"stretch" or "preserve-aspect-fit", if its tiles are drawn at the size of a cell."""

    def has(self, number: int) -> bool:
        if self.image is None:
            return number in self.tiles and self.tiles[number].image is not None
        return not self.count or number < self.first + self.count

    def size_of(self, number: int) -> tuple[int, int]:
        part = self.tiles.get(number, PLAIN).part
        return part[2:] if part else self.size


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
        if not (place and self.tilesets[place - 1].has(number)):
            raise CoveyValueError(f"{self.path} has no tile {number} in its tilesets.")
        return self.tilesets[place - 1]

    def tile(self, number: int) -> Tile:
        return self.tileset(number).tiles.get(number & UNFLIPPED, PLAIN)

    def box_in_cell(self, number: int) -> tuple[int, int, int, int]:
        """Return where a tile lies, from its cell's top left. It stands on the cell's bottom."""
        tileset, (across, down) = self.tileset(number), self.cell
        width, height = tileset.size_of(number & UNFLIPPED)
        if number & DIAGONAL:
            width, height = height, width
        left, top = tileset.offset
        if tileset.fit == "stretch":
            return left, top, across, down
        if tileset.fit:
            scale = min(across / width, down / height)
            width, height = round(width * scale), round(height * scale)
            return left + (across - width) // 2, top + (down - height) // 2, width, height
        return left, top + down - height, width, height
