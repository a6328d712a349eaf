"""`Commands`: structural changes that wait until their system ends."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.compiler.command_buffer import NO_RESERVING
from covey.ecs.components.classes import by_class, class_of
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.events.bus import as_event
from covey.ecs.query.selector import component_class
from covey.ecs.relations import linking
from covey.ecs.relations.side_table import relation_class
from covey.ecs.storage import bulk, changes, placing
from covey.errors import CoveyRuntimeError, CoveyTypeError, CoveyValueError

Command = tuple[Callable[[Any, Any], object], int | None, Any]
"""What to call, the id it is aimed at (None for the world), and its argument."""


class _Closed(list[Command]):
    """The queue of a run that has ended, where a command would be lost."""

    def append(self, command: Command) -> None:
        raise _ended()


def _ended() -> CoveyRuntimeError:
    return CoveyRuntimeError(
        "These Commands belong to a run of a system that has ended, so nothing would apply "
        "them. Outside the system, change the world directly."
    )


class Commands:
    """A system parameter that queues changes. They are applied in order when the system ends.

    One aimed at a dead entity is dropped, as is removing or switching an absent component. Packed
    values are copied when they are queued.
    """

    __slots__ = ("_doomed", "_parallel", "_queue", "_reserved", "_spawned", "_store")

    def __init__(self) -> None:
        self._store: Store | None = None
        self._queue: list[Command] = []
        self._doomed: set[int] = set()
        self._spawned: list[changes.Values] = []
        self._reserved: list[int] = []
        self._parallel = False

    def spawn(self, *components: object) -> None:
        """Queue the spawn of an entity with these components."""
        self._queue.append((_spawn, None, values := by_class(components)))
        self._spawned.append(values)

    def despawn(self, id: int) -> None:
        """Queue `entity.despawn()`."""
        self._queue.append((_despawn, id := self._aim(id), None))
        self._doomed.add(id)

    def die(self, id: int) -> None:
        """Queue `entity.die()`."""
        self._queue.append((_die, self._aim(id), None))

    def add(self, id: int, component: object) -> None:
        """Queue `entity.add(component)`."""
        self._queue.append((_add, self._aim(id), by_class((component,))))

    def remove(self, id: int, cls: Callable[..., object]) -> None:
        """Queue `entity.discard(cls)`."""
        self._queue.append((Entity.discard, self._aim(id), component_class(cls, "remove()")))

    def enable(self, id: int, cls: Callable[..., object]) -> None:
        """Queue `entity.enable(cls)`."""
        self._queue.append((_enable, self._aim(id), component_class(cls, "enable()")))

    def disable(self, id: int, cls: Callable[..., object]) -> None:
        """Queue `entity.disable(cls)`."""
        self._queue.append((_disable, self._aim(id), component_class(cls, "disable()")))

    def link(self, source: int, value: object, target: int) -> None:
        """Queue `entity.link(value, target)`. It is dropped if either end is dead by then."""
        cls = relation_class(class_of(value, "link's value"), "link()")
        value = layout.record(value) if (layout := layout_of(cls)) else value
        self._queue.append((_link, self._aim(source), (cls, value, self._aim(target))))

    def unlink(self, source: int, cls: Callable[..., object], target: int = 0) -> None:
        """Queue `entity.unlink(cls, target)`: with no target, from all."""
        argument = relation_class(cls, "unlink()"), self._aim(target)
        self._queue.append((_unlink, self._aim(source), argument))

    def reserve(self) -> int:
        """Return the id of a new, empty entity, to fill with `add` and `link`.

        Hooks hear of it when the system ends. If the system raises, the entity is despawned.
        A parallel system cannot reserve.
        """
        if self._store is None or isinstance(self._queue, _Closed):
            raise _ended()
        if self._parallel:
            raise CoveyRuntimeError(NO_RESERVING)
        self._reserved.append(id := changes.spawn_one(self._store, {}, None, wait=True))
        return id

    def emit(self, event: object) -> None:
        """Queue `world.emit(event)`."""
        layout = layout_of(type(event))
        self._queue.append((_emit, None, layout.copy(event) if layout else as_event(event)))

    def _aim(self, id: Any) -> int:
        if isinstance(id, Entity):
            if self._store is not None and id.world is not self._store.world:
                raise CoveyValueError(f"{id} is in another world, which commands cannot reach.")
            return id.id
        try:
            return operator.index(id)
        except TypeError:
            raise CoveyTypeError(f"A command takes an entity's id first, not {id!r}.") from None


def begin(
    store: Store, doomed: set[int], spawned: list[changes.Values], parallel: bool
) -> Commands:
    """Return the empty queue of one run, which notes whom it is to despawn and what to spawn."""
    commands = Commands()
    commands._store, commands._parallel = store, parallel
    commands._doomed, commands._spawned = doomed, spawned
    return commands


def apply(commands: Commands, store: Store) -> None:
    """Carry out what is queued, then refuse more. An exception drops the rest."""

    def work() -> None:
        if commands._reserved and store.has_homes():
            _rehome(commands, store)
        for carry_out, id, argument in commands._queue:  # A handler may queue more.
            if id is None:
                carry_out(store, argument)
            elif store.alive(id):
                carry_out(store.entity(id), argument)

    try:
        if commands._reserved:
            changes.call_waiting(store, commands._reserved)
    except BaseException:
        abandon(commands, store)
        raise
    try:
        if commands._queue:
            store.deferring_free(work)
    finally:
        close(commands)


def _rehome(commands: Commands, store: Store) -> None:
    coming: dict[int | None, changes.Values] = {id: {} for id in commands._reserved}
    for carry_out, id, argument in commands._queue:
        if carry_out is _add and id in coming:
            coming[id] |= argument
    for id in commands._reserved:
        placing.rehome(store, id, tuple(coming[id]))


def abandon(commands: Commands, store: Store) -> None:
    """End the queue of a run that raised."""
    close(commands)
    if commands._reserved:
        try:
            changes.call_waiting(store, commands._reserved)
        finally:
            bulk.despawn_all(store, np.array(commands._reserved, np.int64))


def close(commands: Commands) -> None:
    """Drop what is queued, and refuse more."""
    commands._queue = _Closed()


def _spawn(store: Store, values: changes.Values) -> None:
    store.spawn(values)


def _add(entity: Entity, values: changes.Values) -> None:
    changes.add(entity._store, entity.id, values)


def _link(entity: Entity, argument: tuple[type, Any, int]) -> None:
    cls, value, target = argument
    store = entity._store
    if store.alive(target):
        table = store.links.table(cls, "")
        store.check_unlocked()
        linking.check_acyclic(table, entity.id, target)
        linking.link(table, entity.id, value, target)


def _unlink(entity: Entity, argument: tuple[type, int]) -> None:
    cls, target = argument
    entity.unlink(cls, entity._store.entity(target) if target else None)


def _emit(store: Store, event: object) -> None:
    store.bus.emit(event)


def _despawn(entity: Entity, _: None) -> None:
    entity.despawn()


def _die(entity: Entity, _: None) -> None:
    entity.die()


def _enable(entity: Entity, cls: type) -> None:
    if cls in entity:
        entity.enable(cls)


def _disable(entity: Entity, cls: type) -> None:
    if cls in entity:
        entity.disable(cls)
