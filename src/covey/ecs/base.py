"""The part of a world that needs no systems: entities, queries, resources and events."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from numpy.typing import ArrayLike

from covey.ecs.components.classes import SELF, NeverComponent, by_class
from covey.ecs.entities import link_many, spawning
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.query.querying import Querying
from covey.ecs.relations import linking
from covey.ecs.resources import Resources, ResourceTable
from covey.ecs.storage import changes, placing
from covey.ecs.storage.slots import SLOT_MASK
from covey.errors import CoveyTypeError
from covey.values.copying import Shared

T = TypeVar("T")

_new = object.__new__


class WorldBase(Querying, NeverComponent, Shared):
    """What the lower layers know `World` by."""

    def __init__(self) -> None:
        self._store = Store(self)
        self._queries = {}
        self._resource_table = ResourceTable()
        self._resources = Resources(self._resource_table)

    @property
    def resources(self) -> Resources:
        """The values that belong to the whole world, one of each class: `resources[Score]`."""
        return self._resources

    def spawn(
        self, *components: object, name: str | None = None, parent: Entity | None = None
    ) -> Entity:
        """Make an entity with these components.

        `find` looks it up by its `name`, which must be unique. It is despawned with its `parent`.
        Costs one step for each component and each query that it matches.
        """
        store = self._store
        # Inline for a combination seen before: 3 times faster.
        entity = _new(Entity)
        parts: dict[Any, Any] = {SELF: entity}
        for component in components:
            parts[type(component)] = component
        if store.borrowed or len(parts) <= len(components):
            return store.spawn(by_class(components), name, parent)
        if parent is not None:
            parts[store.hierarchy.mark] = None
        edge = store.quick_spawns.get(tuple(parts))
        if edge is None or (parent is not None and store.hierarchy.listeners):
            return store.spawn(by_class(components), name, parent)
        attach = None if name is None and parent is None else store.attaching(name, parent)
        free = store.free
        id = free[-1] if free else store.size
        if not free and id == len(store.ids):
            store.reserve(id + 1)
        entity._store, entity._id = store, id
        entity._slot = slot = id & SLOT_MASK
        homes = store.homes
        if homes is None and (store.size < store.small or not edge.shape.recorded):
            place = slot
        else:
            place, homes = placing.choose(store, slot, edge.shape), store.homes
        if edge.written:
            for cls, pool in edge.written:  # Nobody can see the records of a free place.
                pool.write_value(pool, place, parts.pop(cls))
        try:
            if free:
                del free[-1]
            else:
                store.size = id + 1
            store.id_at[slot] = id
            store.count += 1
            if homes is not None:
                homes.occupy(place)
            if edge.shape.has_objects:
                store.object_components[id] = parts
            if attach is not None:
                attach(id)
            store.shape_at[slot] = edge.target
            for update in edge.updates:
                update(place)
        except BaseException as error:
            changes.finish_spawning(store, error, id, edge, parts, attach)
        return entity

    def spawn_many(self, n: int, /, *components: object) -> spawning.Spawned:
        """Make `n` entities, each with its own copy of each component; see also `columns`.

        Packed components are filled by NumPy, with no Python step for each entity.
        """
        return spawning.spawn_many(self._store, n, components)

    def link_many(
        self,
        sources: ArrayLike | Sequence[Entity] | Entity,
        value: object,
        targets: ArrayLike | Sequence[Entity] | Entity,
    ) -> None:
        """Link each source to its target, by a copy of `value` or by its row of `columns(...)`.

        Each side is an array of ids, a list of entities, or one entity for all. A packed relation
        that no hook hears is linked by NumPy, with no Python step for each link.
        A repeated pair takes its last value, and an exclusive source its last target.
        """
        link_many.link_many(self._store, sources, value, targets)

    def on_link(
        self, cls: Callable[..., T], fn: Callable[[Entity, T, Entity], object]
    ) -> Subscription:
        """Call `fn(source, value, target)` just after each link of this relation is made."""
        return linking.subscribe(self._store.links.table(cls, "on_link()"), fn, linking=True)

    def on_unlink(
        self, cls: Callable[..., T], fn: Callable[[Entity, T, Entity], object]
    ) -> Subscription:
        """Call `fn(source, value, target)` just before each link of this relation goes.

        That is so whatever ends the link, and both ends can still be read.
        """
        return linking.subscribe(self._store.links.table(cls, "on_unlink()"), fn, linking=False)

    def entity(self, id: int) -> Entity | None:
        """Return the living entity with this id, or None."""
        try:
            id = operator.index(id)
        except TypeError:
            raise CoveyTypeError(
                f"world.entity() takes an id, not {id!r}. For a name, use world.find()."
            ) from None
        return self._store.entity(id) if self._store.alive(id) else None

    def find(self, name: str) -> Entity | None:
        """Return the living entity with this name, or None."""
        if not isinstance(name, str):
            raise CoveyTypeError(
                f"world.find() takes a name, not {name!r}. For an id, use world.entity()."
            )
        id = self._store.names.by_name.get(name)
        return None if id is None else self._store.entity(id)

    def __len__(self) -> int:
        return self._store.count

    def __bool__(self) -> bool:
        return True  # Or `world or World()` would throw an empty world away.

    def on(self, cls: Callable[..., T], handler: Callable[[T], object]) -> Subscription:
        """Call `handler` with each event of this class or a subclass, wherever it is emitted."""
        return self._store.bus.subscribe(cls, handler)

    def emit(self, event: object) -> None:
        """Call the world's handlers now, and keep the event for each system that reads it."""
        self._store.bus.emit(event)

    def _instead_of_a_copy(self) -> str:
        return "For a second world, run the same setup on it, then restore(it, snapshot(world))."

    def __reduce__(self) -> NoReturn:
        self._store.__reduce__()

    def __repr__(self) -> str:
        return f"<World of {len(self):,} entities>"

    def _die(self, entity: Entity) -> None:
        raise NotImplementedError
