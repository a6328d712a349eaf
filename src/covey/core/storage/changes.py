"""Structural changes to one entity, in full: packed components, hierarchy and hooks.

`Entity` and `world.spawn` do the commonest cases inline and come here for the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from covey.core.components.classes import SELF, Owned, check_unowned, set_owner
from covey.core.errors import Failures
from covey.core.storage.shapes import NOBODY, Edge, Op
from covey.core.storage.slots import GENERATION, LAST_GENERATION, SLOT_MASK

if TYPE_CHECKING:
    from covey.core.entities.entity import Entity
    from covey.core.entities.store import Store
    from covey.core.query.hooks import Observer

Values = dict[type, Any]
"""Components by class, as `by_class` gives them."""


def spawn(store: Store, values: Values, name: str | None, parent: Entity | None) -> Entity:
    store.check_unlocked()
    if name is not None:
        store.tree.check_name(name)
    if parent is not None:
        store.tree.check_parent(parent)
    edge = store.shapes.edge(NOBODY, Op.ADD, tuple(values))
    if edge.observed:
        check_unowned(values, None)
    entity = store.entity(store.take_id())
    id = entity._id
    if name is not None:
        store.tree.name(id, name)
    if parent is not None:
        store.tree.link(id, parent.id)
    follow(store, entity, edge, values)
    if edge.observed:
        failures = Failures()
        enter([(id, edge.entering)], failures)
        failures.propagate()
    return entity


def add(entity: Entity, values: Values) -> None:
    store = entity._store
    store.check_changeable(entity._id)
    check_unowned(values, entity)
    change(store, entity, Op.ADD, tuple(values), values)


def change(
    store: Store, entity: Entity, op: Op, classes: tuple[type, ...], values: Values | None = None
) -> None:
    """Make one checked change to a living entity, and call the hooks it concerns."""
    edge = store.shapes.edge(store.shape_at[entity._slot], op, classes)
    if edge.observed:
        failures = Failures()
        _change_observed(store, entity, op, classes, values, failures)
        failures.propagate()
    else:
        follow(store, entity, edge, values)


def despawn(store: Store, id: int, failures: Failures) -> None:
    """Despawn an entity and its descendants, children first."""
    # A work list, not recursion: a rope of 10,000 links is an ordinary hierarchy.
    tree = store.tree
    work = [(id, 0)]
    while work:
        id, parent = work[-1]
        # A hook may have despawned it, or saved it by giving it another parent.
        if not store.alive(id) or (parent and tree.parents.get(id) != parent):
            work.pop()
        elif id in tree.children:
            work.extend((child, id) for child in reversed(tree.children[id]))
        else:
            work.pop()
            _despawn_leaf(store, id, failures)


def _despawn_leaf(store: Store, id: int, failures: Failures) -> None:
    edge = store.shapes.edge(store.shape_at[id & SLOT_MASK], Op.DESPAWN)
    if edge.observed:
        _change_observed(store, store.entity(id), Op.DESPAWN, (), None, failures)
    else:
        destroy(store, id, edge)


def _change_observed(
    store: Store,
    entity: Entity,
    op: Op,
    classes: tuple[type, ...],
    values: Values | None,
    failures: Failures,
) -> None:
    id = entity._id
    begun: list[Observer] = []
    try:
        edge = _leave(store, id, op, classes, begun, failures)
        if edge is not None and op is Op.DESPAWN:
            destroy(store, id, edge)
        elif edge is not None:
            follow(store, entity, edge, values)
    finally:
        for observer in begun:
            del observer.leaving[id]
    if edge is not None and op is not Op.DESPAWN:
        # A hook may have changed the entity so that it stays in a query it was told to be leaving.
        stayed = [w for w in begun if w not in edge.entering and w.key(edge.shape) is not None]
        enter([(id, (*edge.entering, *stayed))], failures)


def _leave(
    store: Store,
    id: int,
    op: Op,
    classes: tuple[type, ...],
    begun: list[Observer],
    failures: Failures,
) -> Edge | None:
    """Call exit hooks until none is due. Return the edge to follow; None if the entity died."""
    told: set[Observer] = set()
    while store.alive(id):
        if op is Op.DESPAWN and id in store.tree.children:  # Attached by a hook just now.
            despawn(store, next(iter(store.tree.children[id])), failures)
            continue
        edge = store.shapes.edge(store.shape_at[id & SLOT_MASK], op, classes)
        for observer in edge.leaving:
            if observer not in told:
                break
        else:
            return edge
        told.add(observer)
        if observer.leave(id, failures):
            begun.append(observer)
    return None


def enter(due: Sequence[tuple[int, Sequence[Observer]]], failures: Failures) -> None:
    """Call enter hooks for each id. All are noted first, since one may change another's entity."""
    for id, observers in due:
        for observer in observers:
            observer.enqueue(id, observer.enters)
    for id, observers in due:
        for observer in observers:
            observer.flush(id, failures)


def follow(store: Store, entity: Entity, edge: Edge, values: Values | None) -> None:
    """Make the change that an edge stands for, and call no hook."""
    id, slot = entity._id, entity._slot
    parts = store.parts.get(id)
    if parts is None and edge.shape.has_objects:
        parts = store.parts[id] = {SELF: entity}
    for cls, value in (values or {}).items():
        if type(value) is tuple:
            store.pool(cls).write(slot, value)
        elif parts is not None:
            parts[cls] = value
            if isinstance(value, Owned):
                set_owner(value, entity)
    if parts is not None:
        for cls in edge.lost:
            parts.pop(cls, None)
        if not edge.shape.has_objects:
            del store.parts[id]
    for pool in edge.released:
        pool.handles.release(slot)
    store.shape_at[slot] = edge.target
    for update in edge.updates:
        update(slot)


def destroy(store: Store, id: int, edge: Edge) -> None:
    """Follow a despawn's edge for an entity that has no children, and no hook still to call."""
    slot = id & SLOT_MASK
    for pool in edge.released:
        pool.handles.release(slot)
    store.shape_at[slot] = NOBODY
    for update in edge.updates:
        update(slot)
    if id in store.annexed:
        store.drop_annexes(id)
    store.id_at[slot] = 0
    store.count -= 1
    if id < LAST_GENERATION:
        store.freed.append(id + GENERATION)
    store.parts.pop(id, None)
