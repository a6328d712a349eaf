"""`Entity`: a reference to one entity, and everything that can be done through it."""

from __future__ import annotations

from collections.abc import Callable
from functools import total_ordering
from typing import TYPE_CHECKING, Any, TypeVar

from covey.ecs.components.classes import SELF, NeverComponent, by_class, check_class
from covey.ecs.components.namesakes import explain
from covey.ecs.components.relation import in_shapes, not_a_component, rules_of
from covey.ecs.entities.properties import Property
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.relations import linking, walks
from covey.ecs.relations.table import IN, OUT
from covey.ecs.storage import bulk, changes
from covey.ecs.storage.changes import destroy
from covey.ecs.storage.edges import Edge, Op
from covey.errors import (
    CoveyTypeError,
    CoveyValueError,
    Failures,
    MissingComponentError,
    names,
)
from covey.host.interrupts import uninterrupted

if TYPE_CHECKING:
    from covey.ecs.entities.store import Store
    from covey.world import Timer, World

T = TypeVar("T")

_NO_COMPONENTS: dict[Any, Any] = {}
_NOTHING = object()
_IN = "... in entity"
_FOR_LINKS = (
    "Read it with entity[{R}, target] or entity.targets({R}), and drop it with entity.unlink({R})."
)


@total_ordering
class Entity(NeverComponent):
    """A world and an id. Two entities are equal when both are, and sort by id.

    Where a method takes a class, a base class matches its subclasses: the exact class if it is
    there, else the first added. Components that are switched off are found too.
    """

    __slots__ = ("_id", "_slot", "_store")

    _id: int
    _slot: int
    _store: Store

    def __init__(self) -> None:
        raise CoveyTypeError("Entities come from a world: write world.spawn(...).")

    @property
    def id(self) -> int:
        """A positive int64 that no other entity of this world ever has."""
        return self._id

    @property
    def world(self) -> World:
        """The world that this entity is or was in."""
        world: World = self._store.world
        return world

    @property
    def alive(self) -> bool:
        """False once despawned."""
        return self._id in self._store.object_components or self._store.alive(self._id)

    @property
    def name(self) -> str | None:
        """A name that is unique in the world, or None. Settable."""
        self._store.check_alive(self._id)
        return self._store.names.by_id.get(self._id)

    @name.setter
    def name(self, name: str | None) -> None:
        if name is None and self.name is not None:
            uninterrupted(self._store.names.forget, self._id)
        elif name is not None and not (isinstance(name, str) and name == self.name):
            self._store.check_name(name)
            uninterrupted(self._store.names.give, self._id, name)

    @property
    def components(self) -> list[Any]:
        """Every component: the objects in the order added, then the packed ones."""
        return self.all(object)

    def __getitem__(self, cls: Callable[..., T] | tuple[Callable[..., T], Entity]) -> T:
        """Return the component, or for `[R, target]` the link's value, or raise."""
        store = self._store
        try:
            if cls in (handles := store.live_handles):
                return handles[cls][self._id]  # type: ignore[no-any-return]
            found: T | None = store.object_components[self._id].get(cls)
            if found is not None:
                return found
        except (KeyError, TypeError):
            pass
        if type(cls) is tuple:
            return self._required_link(cls)  # type: ignore[no-any-return]
        matching = self._matching(cls, "entity[...]")
        exact = matching[0] if matching else self._exact(cls, "entity[...]")
        return store.component(self._id, exact)  # type: ignore[no-any-return]

    def get(self, cls: Callable[..., T], target: Entity | None = None) -> T | None:
        """Return the component or the link's value; None if it is absent or an end is dead."""
        if target is not None:
            return self._link_value(cls, target, "entity.get(relation, target)")  # type: ignore[no-any-return]
        try:
            found: T | None = self._store.object_components.get(self._id, _NO_COMPONENTS).get(cls)
        except TypeError:
            found = None
        if found is None and (matching := self._matching(cls, "entity.get()")):
            found = self._store.component(self._id, matching[0])
        return found

    def __contains__(self, cls: Callable[..., object]) -> bool:
        return bool(self._matching(cls, _IN))

    def all(self, cls: Callable[..., T]) -> list[T]:
        """Return every component that matches, in the order added."""
        store = self._store
        store.check_alive(self._id)
        matching = self._matching(cls, "entity.all()")
        parts = store.object_components.get(self._id, _NO_COMPONENTS)
        found = [value for key, value in parts.items() if key is not SELF and key in matching]
        return found + [store.component(self._id, key) for key in matching if key not in parts]

    def add(self, component: object = _NOTHING, /, *more: object) -> None:
        """Add components, all at once. One of the same exact class is replaced; its switch stays.

        A handle shows its component's replacement, unless that is another handle: then it keeps the
        old value, so that a swap loses nothing. Costs one step for each component and each query
        that the change concerns.
        """
        store = self._store
        # Inline, because each further call would add a third to the cost.
        if not more and not store.borrowed:
            edge = None
            try:
                slot, shape_at = self._slot, store.shape_at
                edge = store.outgoing[shape_at[slot]].adds[type(component)]
                if (pool := edge.pool) is None:
                    store.object_components[self._id][type(component)] = component
                elif store.id_at[slot] != self._id:
                    raise LookupError
                else:
                    pool.write_value(pool, store.place_at[slot], component)
                shape_at[slot] = edge.target
                if edge.updates:
                    for update in edge.updates:
                        update(store.place_at[slot])
                return
            except LookupError:  # The edge is not known yet, or the entity is dead.
                pass
            except BaseException as error:
                return self._finish(error, edge, by_class((component,)) if edge else None)
        given = () if component is _NOTHING else (component, *more)
        changes.add(store, self._id, by_class(given), given)

    def remove(self, cls: Callable[..., T]) -> T:
        """Remove and return what `entity[cls]` gives; for a packed class, a copy."""
        store = self._store
        component: T
        if not store.borrowed:
            begun = None
            try:
                slot, shape_at = self._slot, store.shape_at
                edge = store.outgoing[shape_at[slot]].removes[cls]
                if (pool := edge.pool) is None:
                    parts = store.object_components[self._id]
                    component, begun = parts[cls], edge
                    del parts[cls]
                elif store.id_at[slot] != self._id:
                    raise LookupError
                else:
                    component, begun = pool.read_value(pool, store.place_at[slot]), edge
                    if self._id in pool.handles.by_id:
                        pool.handles.release(self._id)
                shape_at[slot] = edge.target
                if edge.updates:
                    for update in edge.updates:
                        update(store.place_at[slot])
                return component
            except (LookupError, TypeError):
                pass
            except BaseException as error:
                self._finish(error, begun, None)
                return component
        exact = self._exact(cls, "entity.remove()", "entity.discard")
        component = changes.remove(store, self._id, exact)
        return component

    def discard(self, cls: Callable[..., T]) -> T | None:
        """Do as `remove`, but return None if the component is absent or the entity is dead."""
        return self.remove(cls) if self._matching(cls, "entity.discard()") else None

    def disable(self, cls: Callable[..., object]) -> None:
        """Switch a component off: it keeps its data, and queries take it as absent."""
        self._switch(Op.DISABLE, self._exact(cls, "entity.disable()"))

    def enable(self, cls: Callable[..., object]) -> None:
        """Switch a component back on."""
        self._switch(Op.ENABLE, self._exact(cls, "entity.enable()"))

    def is_enabled(self, cls: Callable[..., object]) -> bool:
        """Return whether a component, which must be there, is switched on."""
        return self._exact(cls, "entity.is_enabled()") not in self._store.shape(self._id).off

    def despawn(self) -> bool:
        """Remove this entity and its descendants now; return False if it was already dead.

        Costs one step for each component and each query that matched it.
        """
        store, id, slot = self._store, self._id, self._slot
        try:
            if store.id_at[slot] != id:
                return False
            edge = store.outgoing[store.shape_at[slot]].despawn
        except IndexError:
            return False
        except KeyError:
            edge = None
        if (
            edge is not None
            and not store.borrowed
            and (not (store.linked_at and store.linked_at[slot]) or store.dependencies.is_loose(id))
        ):
            destroy(store, id, edge, slot)
            return True
        store.check_unlocked()
        bulk.despawn_one(store, id)
        return True

    def die(self) -> None:
        """Despawn gently, with the descendants: add `Dying`, emit `Die`, and let behaviours linger.

        The entity goes at the end of the first step in which no behaviour is left on it or its
        descendants. Does nothing if it is dying or dead.
        """
        self._store.world._die(self)

    def link(self, value: object, target: Entity) -> None:
        """Link this entity to a target, by a value of a `@relation` class.

        Linking again replaces the value, and keeps the link's place. No link outlives either end.
        """
        store, id = self._store, self._id
        table, stored = store.links.of_value(value, "entity.link()")
        other = target_id(store, target, "entity.link()")
        store.check_changeable(id)
        store.check_alive(other)
        linking.check_acyclic(table, id, other)
        table.detach_replaced(id, value, other)
        linking.link(table, id, stored, other)

    def unlink(self, cls: Callable[..., object], target: Entity | None = None) -> None:
        """Drop the link to a target, or with none given to every target. It need not be there."""
        store, id = self._store, self._id
        table = store.links.table(cls, "entity.unlink()")
        other = None if target is None else target_id(store, target, "entity.unlink()")
        store.check_unlocked()
        if store.alive(id) and (other is None or store.alive(other)):
            failures = Failures()
            others = table.others(id, OUT) if other is None else (other,)
            linking.unlink(table, [(id, each) for each in others], failures)
            failures.propagate()

    def target(self, cls: Callable[..., object]) -> Entity | None:
        """Return the target that was linked first, or None."""
        store = self._store
        table = store.links.table(cls, "entity.target()")
        store.check_alive(self._id)
        other = table.target(self._id)
        return store.entity(other) if other else None

    def targets(self, cls: Callable[..., object], deep: bool = False) -> list[Entity]:
        """Return a new list of the entities that this one links to, in the order linked.

        `deep` goes on to their targets: breadth first, each entity once, and never this one.
        """
        return self._others(cls, OUT, deep, "entity.targets()")

    def sources(self, cls: Callable[..., object], deep: bool = False) -> list[Entity]:
        """Do as `targets`, for the entities that link to this one."""
        return self._others(cls, IN, deep, "entity.sources()")

    @property
    def parent(self) -> Entity | None:
        """The entity that this one is despawned with: its target by `ChildOf`. Settable."""
        store = self._store
        store.check_alive(self._id)
        parent = store.hierarchy.target(self._id)
        return store.entity(parent) if parent else None

    @parent.setter
    def parent(self, parent: Entity | None) -> None:
        store, table = self._store, self._store.hierarchy
        store.check_changeable(self._id)
        if parent is None:
            self.unlink(table.cls)
            return
        store.check_parent(parent, self._id)
        if not table.listeners or parent._id != table.target(self._id):
            linking.link(table, self._id, (), parent._id)

    @property
    def children(self) -> list[Entity]:
        """A new list of the children, in the order attached."""
        store = self._store
        store.check_alive(self._id)
        return list(map(store.entity, store.hierarchy.others(self._id, IN)))

    def on(self, cls: Callable[..., T], handler: Callable[[T], object]) -> Subscription:
        """Call `handler` with each event of this class emitted on this entity, while it lives."""
        self._store.check_alive(self._id)
        return self._store.bus.subscribe(cls, handler, self._id)

    def emit(self, event: object, bubble: bool = False) -> None:
        """Call this entity's handlers, then its ancestors' if `bubble`, then the world's."""
        self._store.check_alive(self._id)
        self._store.bus.emit(event, self._id, bubble)

    def emit_after(self, seconds: float, event: object, repeat: bool = False) -> Timer:
        """Do as `world.emit_after`, on this entity. The timer ends with it."""
        self._store.check_alive(self._id)
        return self.world._emit_after(self._id, seconds, event, repeat)

    def prop(self, name: str, default: T) -> Property[T]:
        """Return the property of this name, made from a copy of `default` on first use."""
        self._store.check_alive(self._id)
        return self._store.properties.get(self._id, name, default)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Entity):
            return self._id == other._id and self._store is other._store
        return NotImplemented

    def __lt__(self, other: Entity) -> bool:
        return self._id < other._id if isinstance(other, Entity) else NotImplemented

    def __hash__(self) -> int:
        return self._id

    def __str__(self) -> str:
        return self._store.label(self._id)

    def __repr__(self) -> str:
        if not self.alive:
            return f"<{self}, dead>"
        return f"<{self}: {names(self._store.shape(self._id).find(object)) or 'no components'}>"

    def __copy__(self) -> Entity:
        return self

    def __deepcopy__(self, memo: object) -> Entity:
        return self

    if not TYPE_CHECKING:

        def __setitem__(self, cls, component):
            raise CoveyTypeError("To set a component, write entity.add(component).")

    __iter__ = None  # Or Python would iterate by calling __getitem__(0).

    def _matching(self, cls: object, call: str) -> tuple[type, ...]:
        store, slot = self._store, self._slot
        base = cls if isinstance(cls, type) else check_class(cls, call)
        if slot >= store.size or store.id_at[slot] != self._id:
            return ()
        matching: tuple[type, ...] = store.shapes.table[store.shape_at[slot]].find(base)
        if not matching and rules_of(base):
            if call is not _IN:
                raise not_a_component(base, _FOR_LINKS)
            return store.shape_in(slot).find(in_shapes(base))
        return matching

    def _exact(self, cls: Any, call: str, instead: str = "entity.get") -> type:
        if matching := self._matching(cls, call):
            return matching[0]
        has = names(map(type, self.components)) or "no components"
        clash = explain(cls, self._store.shape(self._id).classes)
        raise MissingComponentError(
            f"{self} has no {cls.__name__} (it has {has}).\n"
            + (clash or f"Use {instead}({cls.__name__}) if it may be absent.")
        )

    def _finish(self, error: BaseException, edge: Edge | None, values: Any) -> None:
        """Finish an inline change, if `error` came after it had begun."""
        if edge is None or not self.alive:
            raise error
        changes.finish_following(self._store, error, self._id, edge, values)

    def _switch(self, op: Op, cls: type) -> None:
        self._store.check_unlocked()
        changes.change(self._store, self._id, op, (cls,))

    def _others(self, cls: object, side: int, deep: bool, call: str) -> list[Any]:
        store, id = self._store, self._id
        table = store.links.table(cls, call)
        store.check_alive(id)
        ids = walks.deep(table, id, side) if deep else table.others(id, side)
        return list(map(store.entity, ids))

    def _link_value(self, cls: object, target: object, call: str) -> Any:
        store = self._store
        table, other = store.links.table(cls, call), target_id(store, target, call)
        row = store.alive(self._id) and store.alive(other) and table.find(self._id, other)
        return table.values.get(row) if row else None

    def _required_link(self, key: tuple[Any, ...]) -> Any:
        if len(key) != 2:
            raise CoveyTypeError(
                f"entity[...] takes a class, or a relation and a target, not {len(key)} things."
            )
        found = self._link_value(*key, "entity[relation, target]")
        if found is None:
            self._store.check_alive(self._id)
            self._store.check_alive(key[1].id)
            name = key[0].__name__
            raise MissingComponentError(
                f"{self} has no {name} link to {key[1]}.\n"
                f"Use entity.get({name}, target) if it may be absent."
            )
        return found


def target_id(store: Store, target: object, call: str) -> int:
    """Return the id of an entity of this world, alive or not, or raise."""
    if not isinstance(target, Entity):
        way_out = " For an id, use world.entity(id)." if hasattr(target, "__index__") else ""
        raise CoveyTypeError(f"{call} takes an Entity as the target, not {target!r}.{way_out}")
    if target._store is not store:
        raise CoveyValueError(f"{target} is in another world, which no link can reach.")
    return target._id
