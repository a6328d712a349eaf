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

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from covey import World


@dataclass(frozen=True)
class TileShape:
    """A solid part of a tile: a polygon, in units from the top left corner of the tile's cell.

    It may be concave and wound either way, and may reach out of the cell, but must not cross
    itself. A `radius` rounds the corners of an upright rectangle, and so makes a circle.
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


@dataclass(kw_only=True)
class Tiles:
    """The base of a component that makes a grid of tiles solid. Its fields are all the state."""

    edits: dict[tuple[int, int], int] = field(default_factory=dict)
    """The number now at each `(column, row)` that was changed in play, which is within the grid."""
    layer: int = 1
    mask: int = -1
    """As a `Collider`'s."""

    def grid(self, world: World) -> TileGrid:
        """Return the unedited grid: the same object each time, and quickly, as each step asks."""
        raise NotImplementedError(f"{type(self).__name__} must define grid(self, world).")
