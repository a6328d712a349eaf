"""The components of a map in play. They hold its name and its edits, and look up the rest."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias

from covey import Behaviour, Entity, World
from covey.errors import CoveyTypeError, CoveyValueError
from covey.kit.drawing.renderable import OPACITY, Pose, Renderable, Rule
from covey.kit.maps.painting import painter_of
from covey.kit.maps.solids import SolidTiles
from covey.kit.pose import Position
from covey.kit.tiled.files import map_files
from covey.kit.tiled.model import Layer, MapFile, MapObject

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
    """The layer's name, by which `TileMap.layer` finds it."""
    opacity: float = 1.0
    """From 0, which is invisible, to 1. Settable."""
    # The classes of the objects that became entities, and that the layer does not draw.
    taken: tuple[str, ...] = ()
    # The cells that differ from the file. A `SolidTiles` beside it has the same dict.
    edits: dict[tuple[int, int], int] = field(default_factory=dict, repr=False)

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
            map.check_tile(number)
        if number == original:
            self.edits.pop(cell, None)
        else:
            self.edits[cell] = number

    @property
    def array(self) -> NDArray[np.uint32]:
        """The tiles' numbers by `[row, column]`, read-only. Fetch it again after an edit.

        In an infinite map, `[0, 0]` is the cell at the top left of its `bounds`.
        """
        map = self._map()
        cells = self._cells(map).copy() if self.edits else self._cells(map).view()
        for cell, number in self.edits.items():
            cells[map.index_of(*cell)] = number
        cells.flags.writeable = False
        return cells

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """Return the `(column, row)` that a point of the world lies in."""
        corner = self.entity[Position]
        return self._map().cell_at(x - corner.x, y - corner.y)

    def centre_of(self, cell: tuple[int, int]) -> tuple[float, float]:
        """Return the point of the world in the middle of a `(column, row)`."""
        corner, map = self.entity[Position], self._map()
        x, y = map.corner_of(*_checked(cell))
        return corner.x + x + map.cell[0] / 2, corner.y + y + map.cell[1] / 2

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
        return self._map().bounds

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


# `load_map`: a Tiled map as entities.

CLEARANCE = 100
"""A map's layers are drawn at least this far below or above 0, which leaves room for sprites."""


class Prefab(Protocol):
    def spawn(self, world: World, *overrides: object) -> Entity: ...


Spawner: TypeAlias = Prefab | Callable[[World, MapObject], Entity | None]


def load_map(
    world: World,
    path: str | os.PathLike[str],
    solid: Iterable[str] = (),
    spawn: Mapping[str, Spawner] | None = None,
) -> Entity:
    """Spawn a Tiled map, and return its root, whose despawn takes the level away.

    `path` is from the folder of `add_drawing`. The layers named in `solid` collide. `spawn` gives,
    for a class of object, a prefab or a function `fn(world, object)` that returns its entity.
    """
    if not isinstance(solid, Iterable):
        raise CoveyTypeError(f'solid lists the names of layers, like ["ground"], not {solid!r}.')
    if not isinstance(spawn, Mapping | None):
        raise CoveyTypeError(f'spawn is a dict, like {{"coin": spawn_coin}}, not {spawn!r}.')
    files, spawn = map_files(world), dict(spawn or {})
    map = files.map(files.name_of(path))
    solids = dict.fromkeys(
        map.layer(name) for name in ([solid] if isinstance(solid, str) else solid)
    )
    if solids and map.peak is not None:
        raise CoveyValueError(f"{map.path} is isometric, and only an orthogonal map can be solid.")
    for layer in solids:
        if layer.image:
            raise CoveyValueError(f'The layer "{layer.name}" of {map.path} is an image: not solid.')
    for kind, spawner in spawn.items():
        if isinstance(spawner, type) or not (callable(spawner) or hasattr(spawner, "spawn")):
            raise CoveyTypeError(
                f'spawn["{kind}"] must be a prefab or a function fn(world, object): {spawner!r}.'
            )
    layers = list(map.layers.values())
    taken = [tuple(sorted({each.kind for each in it.objects} & spawn.keys())) for it in layers]
    behind = next((index + 1 for index, kinds in enumerate(taken) if kinds), len(layers))
    root = world.spawn(TileMap(map.name))
    try:
        for index, layer in enumerate(layers):
            depth = index - behind + (1 - CLEARANCE if index < behind else CLEARANCE)
            style = layer.style
            shown = MapLayer(
                map.name,
                layer.name,
                style.opacity,
                taken[index],
                layer=depth,
                visible=style.visible,
            )
            entity = world.spawn(Position(*style.offset), shown, parent=root)
            if layer in solids:
                entity.add(
                    SolidTiles(file=map.name, name=layer.name, taken=shown.taken, edits=shown.edits)
                )
        for layer in layers:
            for each in sorted(layer.objects, key=lambda each: each.id):
                if each.kind in spawn:
                    _spawn(root, spawn[each.kind], _in_the_world(each, layer))
    except BaseException as error:
        root.despawn()
        error.add_note(f"In the map {map.path}.")
        raise
    return root


def _in_the_world(it: MapObject, layer: Layer) -> MapObject:
    dx, dy = layer.style.offset
    points = tuple((x + dx, y + dy) for x, y in it.points)
    properties = copy.deepcopy(it.properties)
    return replace(it, x=it.x + dx, y=it.y + dy, points=points, properties=properties)


def _spawn(root: Entity, spawner: Spawner, it: MapObject) -> None:
    world = root.world
    try:
        made = (
            spawner(world, it) if callable(spawner) else spawner.spawn(world, Position(it.x, it.y))
        )
        if not isinstance(made, Entity | None):
            raise CoveyTypeError(f"A function in spawn returns an Entity or None, not {made!r}.")
    except Exception as error:
        error.add_note(f'In object {it.id}, of the class "{it.kind}".')
        raise
    if made is not None and made.alive and made.parent is None:
        made.parent = root
