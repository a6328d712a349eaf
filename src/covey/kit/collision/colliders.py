"""Keeping a `ColliderTable` pointed at a world's colliders."""

from __future__ import annotations

from typing import Any

import numpy as np

from covey import Dying, Entity, Query, World, optional
from covey.ecs.query.query import query_parts
from covey.ecs.storage.joins import Join
from covey.errors import CoveyValueError
from covey.kit.collision.components import Body, Character, Collider, OneWay, Slope, problem_of
from covey.kit.collision.table import (
    CULPRIT,
    ENTITIES,
    FARTHEST,
    FULL,
    GRIDS,
    ROW_ROOM,
    ColliderTable,
)
from covey.kit.collision.tiles import Tiles, TileTable
from covey.kit.motion import Gravity, Velocity
from covey.kit.pose import Moved, Offset, Position
from covey.toolchain.loops import Loop

_COLUMNS: dict[type, tuple[str, ...]] = {
    Collider: ("colliders_at", "colliders", "collider_ints", "collider_bytes"),
    Position: ("positions_at", "positions"),
    Moved: ("moves_at", "moves"),
    Velocity: ("velocities_at", "velocities"),
    Gravity: ("gravities_at", "gravities"),
    Body: ("bodies_at", "body_records", "body_bytes"),
    Character: ("characters_at", "character_records", "character_bytes"),
    Slope: ("slopes_at", "slopes"),
    OneWay: ("one_ways_at",),
    Tiles: ("grids_at",),
}
"""For each class, the table's name for its index, and then those for its records."""


def taking_part(world: World, *terms: Any) -> Query[*tuple[Any, ...]]:
    """The query for these terms, over the entities that collide."""
    query: Query[*tuple[Any, ...]] = world.query(Entity, *terms)
    return query.having(Position).any_of(Collider, Tiles).without(Dying)


class Colliders:
    """A world's table. `seconds` is about what one of `loops` takes for each row, as Python."""

    def __init__(self, world: World, loops: tuple[Loop, ...], seconds: float) -> None:
        self.table = ColliderTable()
        self.movers = 0
        """How many of its entities have a `Body` or a `Character`."""
        self._world, self._loops, self._seconds = world, loops, seconds
        classes = (*_COLUMNS, Offset)
        store, selector, _ = query_parts(taking_part(world, *map(optional, classes)))
        self._join = Join(store, selector, classes)
        self._records: dict[type, object] = {}
        self._followers: dict[int, int] = {}
        """The row of each collider that has an `Offset`, by its id."""
        self._grids: list[Entity] = []
        self._tiles: object = None

    def update(self) -> None:
        """Catch up with spawns, despawns and other changes of structure, and with edited tiles."""
        if self._join.is_stale():
            self._point()
        if self._grids:
            self._update_tiles()

    def entity(self, row: int) -> Entity:
        entity = self._world.entity(self.table.ids[row])
        assert entity is not None
        return entity

    def refusal(self) -> CoveyValueError:
        """The error for the row that a kernel has refused."""
        entity = self.entity(self.table.counts[CULPRIT])
        return CoveyValueError(f"{entity} cannot collide: {problem_of(entity)}")

    def trace_families(self) -> None:
        """Note what each follower is fixed to. Nothing tells of a change of parent, so ask."""
        roots: dict[int, int] = {}
        for id, row in self._followers.items():
            top, path = self.entity(row), []
            while top.id not in roots and (parent := top.parent) is not None and _follows(top):
                path.append(top.id)
                top = parent
            roots.update(dict.fromkeys([*path, top.id], roots.get(top.id, top.id)))
            self.table.family[row] = roots[id]

    def reread_followers(self) -> None:
        """Take in where children have gone, now that their parents have been pushed."""
        if not (self._followers and self.movers):
            return
        t = self.table
        followers: Any = taking_part(self._world, Position, Moved).having(Offset)
        for child, place, moved in followers:
            row, x, y, dx, dy = self._followers.get(child.id), place.x, place.y, moved.x, moved.y
            if row is not None and abs(x) + abs(dx) < FARTHEST and abs(y) + abs(dy) < FARTHEST:
                t.start_x[row], t.step_x[row], t.end_x[row] = x - dx, dx, x
                t.start_y[row], t.step_y[row], t.end_y[row] = y - dy, dy, y

    def _point(self) -> None:
        t = self.table
        ids, columns = self._join.read()
        if len(ids) >= t.counts[ROW_ROOM]:
            t.make_room(len(ids) + len(ids) // 4 + 1, len(ids))
        t.counts[ENTITIES], t.counts[FULL] = len(ids), 0
        t.put("ids", ids)
        t.put("family", ids.copy())
        for cls, (index, *views) in _COLUMNS.items():
            column = columns[cls]
            t.put(index, column.at)
            if column.records is not self._records.get(cls):
                for view in views:
                    t.put(view, column.records)
                self._records[cls] = column.records
        self.movers = columns[Body].held + columns[Character].held
        followers, grids = ((columns[cls].at >= 0).nonzero()[0] for cls in (Offset, Tiles))
        self._followers = dict(zip(ids[followers].tolist(), followers.tolist(), strict=True))
        t.put("grid_rows", grids.astype(np.int64))
        self._grids = [self.entity(row) for row in t.grid_rows]
        t.counts[GRIDS] = len(grids)
        for loop in self._loops:
            loop.expect(len(ids) * self._seconds)
        self._join.keep()

    def _update_tiles(self) -> None:
        t, world = self.table, self._world
        tiles = world.resources.get(TileTable) or world.resources.add(TileTable(), transient=True)
        layers = [entity[Tiles] for entity in self._grids]
        arrays = tiles.update(world, layers)
        if arrays is not self._tiles:
            self._take_tiles(arrays)
            self._tiles = arrays
        for row, layer in zip(t.grid_rows, layers, strict=True):
            t.layer[row], t.mask[row], t.events[row] = layer.layer, layer.mask, 0

    def _take_tiles(self, arrays: dict[str, Any]) -> None:
        self.table.update(**arrays)


def _follows(entity: Entity) -> bool:
    return Offset in entity and entity.is_enabled(Offset)
