"""Values that are bound to a world: entities, handles, queries, and the world's own parts.

A file holds a reference to each, which is bound to whichever world loads it. Its node is a tag,
followed by:

- `entity`: an id. `spawned`: a range or an array of ids.
- `handle`: the class, the entity's id, and whether it is live.
- `part`: the handle of a component, then the names of the fields that lead to a class nested in it.
- `query`: tuples of terms, `having`, `without` and groups of `any_of`, then (relation, id) for each
  `linked`. An optional term is a 1-tuple, and `EntityId` is nil.
- `world`: "", "random", "time", "states" or "resources". `transient`: the name of a transient
  resource's class.
- `timer`: its serial number. `subscription`: nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.ecs.components.relation import rules_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.spawning import Spawned, spawned_parts
from covey.ecs.events.subscriptions import Subscription, ended_subscription
from covey.ecs.query.query import Query, query_parts
from covey.ecs.query.selector import Filter, Maybe, Selector, filter_class
from covey.ecs.storage.handles import handle_owner, is_live, is_part, is_whole, part_of, whole_of
from covey.errors import DamageError, FormatError, UnsavableError
from covey.persist.classes import name_of
from covey.systems.timers import Timer, timer_parts
from covey.values.hints import Mark
from covey.world import World, internals

Splitter = Callable[[World, Any], tuple[Any, ...]]


def fixed_parts(world: World) -> dict[tuple[str, str], Any]:
    """Return the objects that stay in place through a load, by what a file calls them."""
    table = internals(world).resources
    return {
        ("world", ""): world,
        ("world", "random"): world.random,
        ("world", "time"): world.time,
        ("world", "states"): world.states,
        ("world", "resources"): world.resources,
        **{("transient", name_of(cls)): table.values[cls] for cls in table.transient},
    }


def fixed_nodes(world: World) -> dict[int, tuple[str, str]]:
    """Return the nodes of the `fixed_parts`, by their `id()`."""
    return {id(part): node for node, part in fixed_parts(world).items()}


def splitter(cls: type) -> Splitter | None:
    """Return what gives the tag and parts of a value of this class, if it is bound to a world."""
    if (layout := layout_of(cls)) is not None and layout.cls is not cls:
        return _split_part if is_part(cls) else _split_handle
    if issubclass(cls, World):
        return _foreign
    return _SPLITTERS.get(cls)


def _foreign(world: World, value: object) -> tuple[Any, ...]:
    raise UnsavableError(
        f"It is {value!r}, from another world. Annotate the field as Transient[...], or keep an id."
    )


def _split_entity(world: World, entity: Entity) -> tuple[Any, ...]:
    return ("entity", entity.id) if entity.world is world else _foreign(world, entity)


def _split_handle(world: World, handle: Any) -> tuple[Any, ...]:
    if rules_of(handle.__class__):
        raise UnsavableError(
            "It is the live value of a link. Keep the target, and fetch the value when it is "
            "needed; or keep a copy.copy() of it."
        )
    if not internals(world).store.made(handle):
        _foreign(world, handle)
    return "handle", handle.__class__, handle_owner(handle), is_live(handle)


def _split_part(world: World, part: Any) -> tuple[Any, ...]:
    whole, path = whole_of(part)
    return "part", whole, *path


def _join_part(whole: Any, *path: Any) -> Any:
    if not path or any(type(name) is not str for name in path) or not is_whole(type(whole)):
        raise DamageError("a part is of no packed component")
    if (part := part_of(whole, path)) is None:
        raise FormatError(
            f"It holds the handle of {whole.__class__.__name__}.{'.'.join(path)}, "
            "which is no nested field now."
        )
    return part


def _split_query(world: World, query: Query[Any]) -> tuple[Any, ...]:
    store, selector, linked = query_parts(query)
    if store.world is not world:
        _foreign(world, query)
    terms = tuple(
        (term.cls,) if isinstance(term, Maybe) else None if term is Mark.ENTITY_ID else term
        for term in selector.terms
    )
    return "query", terms, *selector.filter, *linked


def _split_spawned(world: World, spawned: Spawned) -> tuple[Any, ...]:
    store, ids = spawned_parts(spawned)
    return ("spawned", ids) if store.world is world else _foreign(world, spawned)


def _split_timer(world: World, timer: Timer) -> tuple[Any, ...]:
    timers, serial = timer_parts(timer)
    return ("timer", serial) if timers is internals(world).timers else _foreign(world, timer)


_SPLITTERS: dict[type, Splitter] = {
    Entity: _split_entity,
    Query: _split_query,
    Spawned: _split_spawned,
    Subscription: lambda world, subscription: ("subscription",),
    Timer: _split_timer,
}


class References:
    """Makes such values for one world, before its contents are replaced or with them in place."""

    def __init__(self, world: World, *, in_place: bool) -> None:
        self._store, self._timers = internals(world).store, internals(world).timers
        self._fixed = fixed_parts(world)
        self._in_place = in_place
        self.handles: dict[tuple[type, int], Any] = {}
        """Those that are to come alive with the new contents."""
        self.known: dict[type, dict[int, Any]] | None = None
        """Those to use again, by class and id, if not the world's present ones."""
        self.joins: dict[str, Callable[..., Any]] = {
            "entity": lambda id: self._store.entity(_checked_id(id)),
            "handle": self.handle,
            "part": _join_part,
            "query": self._query,
            "spawned": self._spawned,
            "subscription": ended_subscription,
            "timer": self._timer,
            "world": lambda part: self._fixed["world", part],
            "transient": self._transient,
        }

    def handle(self, cls: type, id: int, live: bool) -> Any:
        store, id = self._store, _checked_id(id)
        if not isinstance(cls, type) or layout_of(cls) is None:
            raise FormatError(f"It holds the handle of a packed component, and {cls} is not one.")
        handles = store.handles(cls)
        if live and self._in_place and store.alive(id) and cls in store.shape(id).classes:
            return handles.get(id)
        if live and not self._in_place:
            known = handles.by_id if self.known is None else self.known.get(cls, {})
            handle = known[id] if id in known else handles.released(id)
            return self.handles.setdefault((cls, id), handle)
        return handles.released(id)

    def _query(
        self, terms: Any, having: Any, without: Any, any_of: Any, *linked: Any
    ) -> Query[Any]:
        def classes(group: Any) -> tuple[type, ...]:
            return tuple(filter_class(cls, "A query") for cls in group)

        def term(saved: Any) -> Any:
            if saved is None or saved is Entity:
                return saved or Mark.ENTITY_ID
            return Maybe(*classes(saved)) if type(saved) is tuple else classes([saved])[0]

        if any(type(part) is not tuple for part in (terms, having, without, any_of)):
            raise DamageError("a query has the wrong parts")
        narrowed = Filter(classes(having), classes(without), tuple(map(classes, any_of)))
        conditions = tuple((classes([cls])[0], _checked_id(id)) for cls, id in linked)
        return Query(self._store, Selector(tuple(map(term, terms)), narrowed), conditions)

    def _spawned(self, ids: Any) -> Spawned:
        is_array = isinstance(ids, np.ndarray) and ids.dtype == np.int64 and ids.ndim == 1
        if not (is_array or type(ids) is range):
            raise DamageError("some entities have no ids")
        return Spawned(self._store, ids)

    def _timer(self, serial: object) -> Timer:
        if type(serial) is not int:
            raise DamageError("a timer has no number")
        return Timer(self._timers, serial)

    def _transient(self, name: str) -> Any:
        if type(name) is not str or ("transient", name) not in self._fixed:
            raise FormatError(
                f"It refers to the transient resource {name}, which this world lacks. Add it first."
            )
        return self._fixed["transient", name]


def _checked_id(id: object) -> int:
    if type(id) is not int or not 0 < id < 1 << 63:
        raise DamageError("an entity has no id")
    return id
