"""The components of a map in play. They hold its name and its edits, and look up the rest."""

from __future__ import annotations

import copy
import math
import operator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from covey import Behaviour
from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.kit.drawing.renderable import Pose, Renderable
from covey.kit.drawing.rules import OPACITY, Rule
from covey.kit.maps.painting import painter_of
from covey.kit.pose import Position
from covey.kit.tiled.files import map_files
from covey.kit.tiled.model import MapFile

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from pygame import Surface


@dataclass
class MapLayer(Renderable):
    """One layer of a map. In a tile layer, `layer[column, row]` reads and sets a tile's number.

    0 is no tile, and is what lies outside the map. Other numbers are Tiled's, with its flips in
    their top bits. A layer does not turn, and only what is in view costs time.
    """

    _rules: ClassVar[dict[str, Rule]] = Renderable._rules | {"opacity": OPACITY}

    file: str
    name: str
    opacity: float = 1.0
    taken: tuple[str, ...] = ()
    """The classes of the objects that became entities, and that the layer does not draw."""
    edits: dict[tuple[int, int], int] = field(default_factory=dict, repr=False)
    """The cells that differ from the file. A `SolidTiles` beside it has the same dict."""

    def __getitem__(self, cell: tuple[int, int]) -> int:
        cell, map = _checked(cell), self._map()
        cells = self._cells(map)
        if cell in self.edits:
            return self.edits[cell]
        return int(cells[map.index_of(*cell)]) if map.has_cell(*cell) else 0

    def __setitem__(self, cell: tuple[int, int], number: int) -> None:
        cell, map = _checked(cell), self._map()
        original = self._cells(map)[map.index_of(*cell)]
        if not hasattr(number, "__index__") or not 0 <= number < 1 << 32:
            raise CoveyTypeError(f"A tile is given by its number, or 0 for none, not {number!r}.")
        if number := operator.index(number):
            map.tileset(number)
        if number == original:
            self.edits.pop(cell, None)
        else:
            self.edits[cell] = number

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """Return the `(column, row)` that a point of the world lies in."""
        corner, (width, height) = self.entity[Position], self._map().cell
        return math.floor((x - corner.x) / width), math.floor((y - corner.y) / height)

    def properties(self, cell: tuple[int, int] | None = None) -> dict[str, Any]:
        """Return the custom properties of the tile in a cell, or else those of the layer."""
        map = self._map()
        if cell is None:
            return copy.deepcopy(map.layer(self.name).properties)
        return copy.deepcopy(dict(map.tile(number).properties)) if (number := self[cell]) else {}

    def draw(self, canvas: Surface, pose: Pose) -> None:
        map = self._map()
        painter = painter_of(self.entity.world, map, map.layer(self.name))
        painter.draw(canvas, pose, self.opacity, self.edits, self.taken)

    def _map(self) -> MapFile:
        return map_files(self.entity.world).map(self.file)

    def _cells(self, map: MapFile) -> NDArray[np.uint32]:
        cells = map.layer(self.name).cells
        if cells is None:
            raise CoveyValueError(f'The layer "{self.name}" of {map.path} is not a tile layer.')
        return cells


@dataclass
class TileMap(Behaviour):
    """On the entity that `load_map` returns. Its layers and objects are that entity's children."""

    file: str

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The map's `(left, top, right, bottom)` in the world."""
        map = self._map()
        (column, row), (width, height) = map.first_cell, map.cell
        left, top = column * width, row * height
        return left, top, left + map.columns * width, top + map.rows * height

    @property
    def properties(self) -> dict[str, Any]:
        """The map's custom properties."""
        return copy.deepcopy(self._map().properties)

    def layer(self, name: str) -> MapLayer:
        """Return the layer of this name. A load or restore replaces it: fetch it each time."""
        self._map().layer(name)
        for child in self.entity.children:
            if (layer := child.get(MapLayer)) is not None and layer.name == name:
                return layer
        raise CoveyValueError(f'The layer "{name}" of {self.file} has been despawned.')

    def _map(self) -> MapFile:
        return map_files(self.entity.world).map(self.file)


def _checked(cell: Any) -> tuple[int, int]:
    try:
        column, row = map(operator.index, cell)
    except (TypeError, ValueError):
        raise CoveyTypeError(
            f"A cell is two whole numbers, (column, row), not {cell!r}. "
            "layer.cell_at(x, y) gives the one at a point."
        ) from None
    return column, row
