"""Structural changes to entities one by one, in full: packed components, side tables and hooks.

`Entity` and `world.spawn` do the commonest cases inline and come here for the rest. The caller has
checked the arguments. Each change is atomic: see `atomic`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from covey.ecs.components.classes import SELF, Owned, check_unowned, set_owner
from covey.ecs.storage import placing
from covey.ecs.storage.atomic import Step, carry_out, finish
from covey.ecs.storage.edges import Edge, Op
from covey.ecs.storage.observers import Hook, Observer
from covey.ecs.storage.shapes import NOBODY
from covey.ecs.storage.slots import GENERATION, LAST_GENERATION, SLOT_MASK
from covey.ecs.storage.tables import Tables
from covey.errors import Failures
from covey.host.interrupts import uninterrupted

Values = dict[type, Any]
"""Components by class, as `by_class` gives them."""


class Newcomer(NamedTuple):
    """An entity to spawn."""

    values: Values
    off: tuple[type, ...] = ()
    attach: Callable[[int], object] | None = None
    """Enters the new id in side tables, before any hook runs. It must bear being called twice."""


def spawn(store: Tables, newcomers: Sequence[Newcomer]) -> list[int]:
    """Make entities, and only then call their hooks. They get the `coming_id`s, in order."""
    if len(newcomers) == 1 and not newcomers[0].off:
        return [spawn_one(store, newcomers[0].values, newcomers[0].attach)]
    store.check_unlocked()
    ids = list(map(store.coming_id, range(len(newcomers))))
    take = store.claim(len(ids))
    for values, _, _ in newcomers:
        if store.edge(NOBODY, Op.ADD, tuple(values)).observed:
            check_unowned(values, None)
    due: dict[int, Sequence[Observer]] = {}

    def allocate() -> None:
        shapes = [store.edge(NOBODY, Op.ADD, tuple(each.values)).shape for each in newcomers]
        placing.begin(store, len(ids), shapes)
        for id, shape, newcomer in zip(ids, shapes, newcomers, strict=True):
            placing.take(store, range(id & SLOT_MASK, (id & SLOT_MASK) + 1), shape)
            _reserve(store, id, newcomer.values)

    def place() -> None:
        take()
        for id, (values, off, attach) in zip(ids, newcomers, strict=True):
            store.id_at[id & SLOT_MASK] = id
            if attach is not None:
                attach(id)
            edge = store.edge(NOBODY, Op.ADD, tuple(values))
            follow(store, id, edge, values)
            entered = edge.entering
            if off:
                edge = store.edge(edge.target, Op.DISABLE, off)
                follow(store, id, edge, None)
                entered = (*(each for each in entered if each not in edge.leaving), *edge.entering)
            if entered:
                due[id] = entered

    failures = Failures()
    try:
        allocate()
        carry_out(store, (place, *entering(due, failures)), failures)
    except BaseException:
        store.recount()
        raise
    failures.propagate()
    return ids


def spawn_one(
    store: Tables, values: Values, attach: Callable[[int], object] | None, *, wait: bool = False
) -> int:
    """Do as `spawn` for one entity, in half the time. With `wait`, see `call_waiting`."""
    store.check_unlocked()
    edge = store.edge(NOBODY, Op.ADD, tuple(values))
    id, take = store.coming_id(), store.claim(1)
    objects = {cls: value for cls, value in values.items() if type(value) is not tuple}
    if edge.observed:
        check_unowned(objects, None)
    at = placing.choose(store, id & SLOT_MASK, edge.shape)
    for cls, value in values.items():
        if cls not in objects:  # Nobody can see the records of a free slot.
            store.pool(cls).write_at(at, value)

    def place() -> None:
        take()
        store.id_at[id & SLOT_MASK] = id
        if store.homes is not None:
            store.homes.occupy(at)
        if attach is not None:
            attach(id)
        follow(store, id, edge, objects)

    if edge.observed:
        failures = Failures()
        enqueue, flush = entering({id: edge.entering}, failures)
        carry_out(store, (place, enqueue) if wait else (place, enqueue, flush), failures)
        failures.propagate()
        return id
    try:
        place()
    except BaseException as error:
        finish(store, error, place)
    return id


def call_waiting(store: Tables, ids: list[int]) -> None:
    """Call the enter hooks of entities that were spawned with no components, and told to wait."""
    failures, observers = Failures(), store.edge(NOBODY, Op.ADD, ()).entering
    carry_out(store, entering(dict.fromkeys(ids, observers), failures)[1:], failures)
    failures.propagate()


def add(store: Tables, id: int, values: Values, given: Iterable[object] = ()) -> None:
    """With the components as `given`, a handle keeps the value that another handle replaces."""
    store.check_changeable(id)
    check_unowned(values, store.entity(id))
    _reserve(store, id, values)
    for cls, component in zip(values, given, strict=False):
        is_handle = type(component) is not cls
        if is_handle and store.live_handles.get(cls, {}).get(id, component) is not component:
            uninterrupted(_detach, store, id, cls)
    change(store, id, Op.ADD, tuple(values), values)


def _detach(store: Tables, id: int, cls: type) -> None:
    """Leave a value with its handle, and give the rows that held it another. It bears repeating."""
    store.pools[cls].handles.detach(id)
    shape = store.shape_in(id & SLOT_MASK)
    for view in store.views.concerned(shape.classes):
        if cls in (shape.pick(view.selector) or ()) and (refresh := view.refresher()):
            refresh(store.place_at[id & SLOT_MASK])


def remove(store: Tables, id: int, cls: type) -> Any:
    """Remove a component of exactly this class, and return it; for a packed class, a copy."""
    store.check_unlocked()
    pool = store.pools.get(cls)
    component = store.object_components[id][cls] if pool is None else pool.value(id & SLOT_MASK)
    change(store, id, Op.REMOVE, (cls,))
    return component


def change(
    store: Tables, id: int, op: Op, classes: tuple[type, ...], values: Values | None = None
) -> None:
    """Make one change to a living entity, and call the hooks it concerns."""
    edge = store.edge(store.shape_at[id & SLOT_MASK], op, classes)
    if edge.observed:
        failures = Failures()
        _Observed(store, id, op, classes, values, failures).make()
        failures.propagate()
        return
    try:
        follow(store, id, edge, values)
    except BaseException as error:
        finish_following(store, error, id, edge, values)


def despawn(store: Tables, id: int, failures: Failures) -> None:
    """Despawn an entity and its dependents, those first. An interrupt does not stop it halfway."""
    _despawn(store, [(id, 0)], set(), failures)


Doomed = list[tuple[int, int]]
"""Ids to despawn, the next one last, each with the entity that it goes with, or 0."""


def _despawn(store: Tables, work: Doomed, waiting: set[int], failures: Failures) -> None:
    """`waiting` has those whose dependents are going, so that a cycle is not followed for ever."""
    try:
        _work_through(store, work, waiting, failures)
    except (KeyboardInterrupt, MemoryError) as error:
        if not isinstance(error, MemoryError):
            failures.append(error)
        _work_through(store, work, waiting, failures)


def _work_through(store: Tables, work: Doomed, waiting: set[int], failures: Failures) -> None:
    # A work list, not recursion: a rope of 10,000 links is an ordinary hierarchy.
    while work:
        id, holder = work[-1]
        # A hook may have despawned it, or saved it by giving it another parent.
        if not store.alive(id) or (
            holder and not (store.alive(holder) and store.dependencies.depends(id, holder))
        ):
            waiting.discard(id)
            work.pop()
        elif first := _holding_back(store, id, waiting):
            work += first
        else:
            work[-1] = id, 0
            edge = store.edge(store.shape_at[id & SLOT_MASK], Op.DESPAWN)
            if edge.observed:
                _Observed(store, id, Op.DESPAWN, (), None, failures, waiting).make()
            elif not (store.is_linked(id) and store.dependencies.release(id, failures)):
                destroy(store, id, edge, id & SLOT_MASK)


def _holding_back(store: Tables, id: int, waiting: set[int]) -> Doomed:
    """Return an entity's dependents that have yet to begin going. It is then `waiting`."""
    if not store.is_linked(id):
        return []
    waiting.add(id)
    return [(each, id) for each in store.dependencies.dependents(id)[::-1] if each not in waiting]


class _Observed:
    """A change that hooks hear of, as its steps."""

    __slots__ = (
        "begun",
        "classes",
        "due",
        "edge",
        "failures",
        "id",
        "op",
        "store",
        "told",
        "values",
        "waiting",
    )

    def __init__(
        self,
        store: Tables,
        id: int,
        op: Op,
        classes: tuple[type, ...],
        values: Values | None,
        failures: Failures,
        waiting: set[int] | None = None,
    ) -> None:
        self.waiting = waiting
        """For a despawn, as in `_despawn`."""
        self.store, self.id, self.op, self.classes = store, id, op, classes
        self.values, self.failures = values, failures
        self.told: set[Observer] = set()
        self.begun: list[Observer] = []
        self.due: dict[int, Sequence[Observer]] = {}
        self.edge: Edge | None = None
        """The edge to follow, once no exit hook is due; None if one has despawned the entity."""

    def make(self) -> None:
        steps = (self._leave, self._follow, *entering(self.due, self.failures))
        carry_out(self.store, steps, self.failures)

    def _leave(self) -> None:
        store, id, waiting = self.store, self.id, self.waiting
        while store.alive(id):
            if waiting is not None and (first := _holding_back(store, id, waiting)):  # By a hook.
                _despawn(store, first, waiting, self.failures)
                continue
            edge = store.edge(store.shape_at[id & SLOT_MASK], self.op, self.classes)
            for observer in edge.leaving:
                if observer not in self.told:
                    break
            else:
                if (
                    waiting
                    and store.is_linked(id)
                    and store.dependencies.release(id, self.failures)
                ):
                    continue
                self.edge = edge
                return
            observer.leave(id, self.begun, self.failures)
            self.told.add(observer)

    def _follow(self) -> None:
        id, edge = self.id, self.edge
        if edge is not None and self.op is Op.DESPAWN:
            if self.store.alive(id):
                destroy(self.store, id, edge, id & SLOT_MASK)
        elif edge is not None:
            follow(self.store, id, edge, self.values)
            # A hook may have changed the entity so that it stays where it was told to be leaving.
            stayed = [o for o in self.begun if o.key(edge.shape) is not None]
            self.due[id] = tuple(dict.fromkeys((*edge.entering, *stayed)))
        for observer in self.begun:
            observer.leaving.pop(id, None)


def entering(
    due: dict[int, Sequence[Observer]], failures: Failures, only: Collection[Hook] | None = None
) -> tuple[Step, Step]:
    """Return the steps that call the enter hooks, or `only` some, of what `due` then holds."""

    # All are noted first, since one hook may change another's entity.
    def enqueue() -> None:
        for id, observers in due.items():
            for observer in observers:
                observer.enqueue(id, only or observer.enters)

    def flush() -> None:
        for id, observers in due.items():
            for observer in observers:
                observer.flush(id, failures)

    return enqueue, flush


def announce(store: Tables, observer: Observer, hook: Hook, failures: Failures) -> None:
    """Call one enter hook for the entities that match already."""
    ids: list[int] = store.matching_ids(observer.selector).tolist()
    carry_out(store, entering(dict.fromkeys(ids, (observer,)), failures, [hook]), failures)


def _reserve(store: Tables, id: int, values: Values) -> None:
    for cls, value in values.items():
        if type(value) is tuple:
            store.pool(cls).room_at(store.place_at[id & SLOT_MASK])


def new_components(store: Tables, id: int, components: Iterable[Any]) -> dict[Any, Any]:
    """Return an entry of `store.object_components`, and tell its behaviours whose they are."""
    entity = store.entity(id)
    parts: dict[Any, Any] = {SELF: entity}
    for component in components:
        parts[type(component)] = component
        if isinstance(component, Owned):
            set_owner(component, entity)
    return parts


def follow(store: Tables, id: int, edge: Edge, values: Values | None) -> None:
    """Make the change that an edge stands for, and call no hook. Its records are reserved."""
    slot = id & SLOT_MASK
    place, parts = store.place_at[slot], store.object_components.get(id)
    if parts is None and edge.shape.has_objects:
        parts = store.object_components[id] = {SELF: store.entity(id)}
    for cls, value in (values or {}).items():
        if type(value) is tuple:
            store.pools[cls].write_at(place, value)
        elif parts is not None:
            parts[cls] = value
            if isinstance(value, Owned):
                set_owner(value, parts[SELF])
    if parts is not None:
        for cls in edge.lost:
            parts.pop(cls, None)
        if not edge.shape.has_objects:
            del store.object_components[id]
    for pool in edge.released:
        pool.handles.release(id)
    store.shape_at[slot] = edge.target
    for update in edge.updates:
        update(place)


def finish_following(
    store: Tables, error: BaseException, id: int, edge: Edge, values: Values | None
) -> None:
    """Finish a `follow`, or its inline form, that `error` has cut short."""
    finish(store, error, lambda: follow(store, id, edge, values))


def finish_spawning(
    store: Tables,
    error: BaseException,
    id: int,
    edge: Edge,
    parts: dict[Any, Any],
    attach: Callable[[int], object] | None,
) -> None:
    """Finish the inline spawn of `World`, which `error` has cut short."""

    def step() -> None:
        if store.free and store.free[-1] == id:
            store.free.pop()
        store.size = max(store.size, (id & SLOT_MASK) + 1)
        store.id_at[id & SLOT_MASK] = id
        if edge.shape.has_objects:
            store.object_components[id] = parts
        if attach is not None:
            attach(id)
        follow(store, id, edge, None)

    finish(store, error, step)


def destroy(store: Tables, id: int, edge: Edge, slot: int) -> None:
    """Follow a despawn's edge for an entity that has no dependents, and no hook still to call."""
    try:
        for pool in edge.released:
            if id in pool.handles.by_id:
                pool.handles.release(id)
        store.shape_at[slot] = NOBODY
        place = store.place_at[slot]
        for update in edge.updates:
            update(place)
        if store.homes is not None:
            store.homes.vacate(place)
        if store.linked_at and store.linked_at[slot]:
            store.dependencies.forget(id)
            store.linked_at[slot] = 0
        if id in store.has_side_data:
            store.forget_side_data(id)
        if edge.had_objects:
            store.object_components.pop(id, None)
        if id < LAST_GENERATION:
            store.freed.append(id + GENERATION)
        store.count -= 1
        store.id_at[slot] = 0
    except BaseException as error:
        _finish_destroying(store, error, id, edge)


def _finish_destroying(store: Tables, error: BaseException, id: int, edge: Edge) -> None:
    def step() -> None:
        if store.alive(id):
            if store.freed and store.freed[-1] == id + GENERATION:
                store.freed.pop()
            destroy(store, id, edge, id & SLOT_MASK)

    finish(store, error, step)


def mark_edge(store: Tables, id: int, mark: type, on: bool) -> Edge:
    """Return the edge that gives or takes a mark: a packed tag that a side table keeps true."""
    return store.edge(store.shape_at[id & SLOT_MASK], Op.ADD if on else Op.REMOVE, (mark,))


def put_mark(store: Tables, id: int, mark: type, on: bool) -> None:
    """Give or take a mark, and call no hook. For a step of an atomic change."""
    if (mark in store.shape_in(id & SLOT_MASK).classes) != on:
        follow(store, id, mark_edge(store, id, mark, on), None)
