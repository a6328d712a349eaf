"""`Store`: one world's tables, joined to the side tables that every world has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from covey.core.components.classes import SELF
from covey.core.entities.entity import Entity
from covey.core.entities.properties import Properties
from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.core.events.bus import Bus
from covey.core.relations.hierarchy import Hierarchy
from covey.core.relations.names import Names
from covey.core.storage import changes
from covey.core.storage.changes import Newcomer, Values
from covey.core.storage.sections import Section
from covey.core.storage.side_tables import SideTable
from covey.core.storage.slots import SLOT_MASK
from covey.core.storage.tables import Tables

S = TypeVar("S", bound=SideTable)


class Store(Tables):
    def __init__(self, world: Any) -> None:
        super().__init__()
        self.world = world
        """The `World`, which lies above this layer."""
        self.hierarchy = Hierarchy(self.noted)
        self.names = Names(self.noted)
        self.properties = Properties(self.noted)
        self.bus = Bus(self.noted, self.alive, self.hierarchy.ancestors)
        self.side_tables += self.hierarchy, self.names, self.properties, self.bus
        self.sections: list[Section] = []
        """The owners of saved state that are not side tables."""

    def add_side_table(self, make: Callable[[set[int]], S]) -> S:
        """Add a side table of a higher layer, which `make` builds on the set of noted ids."""
        table = make(self.noted)
        self.side_tables.append(table)
        return table

    def entity(self, id: int) -> Entity:
        """Return an `Entity` for an id, alive or not."""
        parts = self.parts.get(id)
        if parts is not None:
            entity: Entity = parts[SELF]
            return entity
        entity = object.__new__(Entity)
        entity._store, entity._id, entity._slot = self, id, id & SLOT_MASK
        return entity

    def label(self, id: int) -> str:
        name = self.names.by_id.get(id)
        return f"Entity {id}" if name is None else f'Entity {id} "{name}"'

    def spawn(
        self, values: Values, name: str | None = None, parent: Entity | None = None
    ) -> Entity:
        """Check the name and the parent, and make one entity."""
        self.check_unlocked()
        if name is not None:
            self.check_name(name)
        if parent is not None:
            self.check_parent(parent)
        (id,) = changes.spawn(self, [self.newcomer(values, name, parent.id if parent else 0)])
        return self.entity(id)

    def newcomer(
        self, values: Values, name: str | None, parent: int, off: tuple[type, ...] = ()
    ) -> Newcomer:
        attached = name is not None or parent
        return Newcomer(values, off, partial(self._attach, name, parent) if attached else None)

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
        self.check_alive(parent.id)
        if child and self.hierarchy.would_loop(child, parent.id):
            raise CoveyValueError(
                f"{parent} cannot be the parent of {self.label(child)}: that would make a "
                "cycle. Detach it first, with entity.parent = None."
            )

    def _attach(self, name: str | None, parent: int, id: int) -> None:
        if name is not None:
            self.names.give(id, name)
        if parent:
            self.hierarchy.link(id, parent)
