"""`load_map`: a Tiled map as entities."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Protocol, TypeAlias

from covey import Entity, World
from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.kit.maps.layers import MapLayer, TileMap
from covey.kit.maps.solids import SolidTiles
from covey.kit.pose import Position
from covey.kit.tiled.files import map_files
from covey.kit.tiled.model import Layer, MapObject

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
    solids = [map.layer(name) for name in ([solid] if isinstance(solid, str) else solid)]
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
