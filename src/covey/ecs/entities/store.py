"""`Store`: one world's tables, joined to the side tables that every world has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

from covey.ecs.components.classes import SELF
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.properties import Properties
from covey.ecs.events.bus import Bus
from covey.ecs.relations import linking, walks
from covey.ecs.relations.linking import Link, spawn_linked
from covey.ecs.relations.names import Names
from covey.ecs.relations.side_table import LinkTables
from covey.ecs.relations.table import OUT
from covey.ecs.storage import changes
from covey.ecs.storage.changes import Newcomer, Values
from covey.ecs.storage.sections import Section
from covey.ecs.storage.side_tables import SideTable
from covey.ecs.storage.slots import SLOT_MASK
from covey.ecs.storage.tables import Tables
from covey.errors import CoveyTypeError, CoveyValueError

S = TypeVar("S", bound=SideTable)


class Store(Tables):
    def __init__(self, world: Any) -> None:
        super().__init__()
        self.world = world
        """The `World`, which lies above this layer."""
        self.dependencies = self.links = LinkTables(self, self.has_side_data)
        self.hierarchy = self.links.hierarchy
        self.names = Names(self.has_side_data)
        self.properties = Properties(self.has_side_data)
        self.bus = Bus(
            self.has_side_data, self.alive, partial(walks.deep, self.hierarchy, side=OUT)
        )
        self.side_tables += self.links, self.names, self.properties, self.bus
        self.sections: list[Section] = [*self.side_tables]
        """The owners of saved state, in the order in which it is put in."""

    def add_side_table(self, make: Callable[[set[int]], S]) -> S:
        """Add a side table of a higher layer, which `make` builds on `has_side_data`."""
        table = make(self.has_side_data)
        self.side_tables.append(table)
        self.sections.append(table)
        return table

    def entity(self, id: int) -> Entity:
        """Return an `Entity` for an id, alive or not."""
        parts = self.object_components.get(id)
        if parts is not None:
            entity: Entity = parts[SELF]
            return entity
        entity = object.__new__(Entity)
        entity._store, entity._id, entity._slot = self, id, id & SLOT_MASK
        return entity

    def __reduce__(self) -> NoReturn:
        raise CoveyTypeError(
            "A world cannot be pickled, and nor can its entities and queries. Pickle "
            "snapshot(world), and restore() that into a world with the same setup. For an entity, "
            "pickle entity.id, and find it again with world.entity(id)."
        )

    def label(self, id: int) -> str:
        name = self.names.by_id.get(id)
        return f"Entity {id}" if name is None else f'Entity {id} "{name}"'

    def spawn(
        self, values: Values, name: str | None = None, parent: Entity | None = None
    ) -> Entity:
        """Check the name and the parent, and make one entity."""
        self.check_unlocked()
        attach, table = self.attaching(name, parent), self.hierarchy
        if parent is None:
            id = changes.spawn_one(self, values, attach)
        elif not table.listeners:  # As `spawn_linked` would, in half the time.
            id = changes.spawn_one(self, values | {table.mark: ()}, attach)
        else:
            link = Link(table, self.coming_id(), (), parent.id)
            (id,) = spawn_linked(self, [Newcomer(values, (), self.naming(name))], [link])
        return self.entity(id)

    def attaching(self, name: str | None, parent: Entity | None) -> Callable[[int], None] | None:
        """Check a name and a parent; return what gives them to the coming id, and calls no hook."""
        if name is not None:
            self.check_name(name)
        if parent is None:
            return self.naming(name)
        self.check_parent(parent)
        table = self.hierarchy
        table.reserve(1, max(self.coming_id() & SLOT_MASK, parent._slot))

        def attach(id: int) -> None:
            if name is not None:
                self.names.give(id, name)
            linking.put(table, id, (), parent._id)

        return attach

    def naming(self, name: str | None) -> Callable[[int], None] | None:
        """Return the `attach` of a `Newcomer` with this name, which has been checked."""
        return None if name is None else partial(self.names.give, name=name)

    def check_name(self, name: object) -> None:
        if not isinstance(name, str):
            raise CoveyTypeError(f"An entity's name is a str, not {name!r}.")
        if name in self.names.by_name:
            raise CoveyValueError(
                f"The name is taken by {self.label(self.names.by_name[name])}. "
                "Names are unique: choose another, or use a component to label many entities."
            )

    def check_parent(self, parent: object, child: int = 0) -> None:
        if not isinstance(parent, Entity):
            raise CoveyTypeError(f"A parent is an Entity or None, not {parent!r}.")
        if parent._store is not self:
            raise CoveyValueError(f"{parent} is in another world, so it cannot be the parent.")
        self.check_alive(parent._id)
        if child and walks.would_loop(self.hierarchy, child, parent._id):
            raise CoveyValueError(
                f"{parent} cannot be the parent of {self.label(child)}: that would make a "
                "cycle. Detach it first, with entity.parent = None."
            )
