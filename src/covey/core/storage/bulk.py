"""Structural changes to many entities at once, with NumPy and no Python step for each.

Each leaves the world just as the same changes made one by one would. Only `announce` and
`despawn_all` call hooks; ask `observed` before the others, and go one by one if it says so.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.core.components.classes import SELF, Owned, matches, set_owner
from covey.core.errors import Failures
from covey.core.storage import changes
from covey.core.storage.shapes import NOBODY, Edge, Op
from covey.core.storage.slots import (
    GENERATION,
    LAST_GENERATION,
    SLOT_MASK,
    Int64s,
    Slots,
    as_array,
    as_index,
    as_ints,
)

if TYPE_CHECKING:
    from covey.core.entities.store import Store
    from covey.core.storage.pool import Records


def living(store: Store, ids: Int64s) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """Return, for each id, whether it is alive."""
    alive: np.ndarray[Any, np.dtype[np.bool_]] = store.ids.take(ids & SLOT_MASK, mode="clip") == ids
    return alive & (ids > 0)


def observed(store: Store, op: Op, classes: tuple[type, ...], ids: Int64s | None = None) -> bool:
    """Return whether a hook or a behaviour could learn of a change.

    With no `ids`, an ADD is a spawn. A DESPAWN needs them, and looks at their descendants too.
    """
    if op is Op.ADD and ids is None:
        return store.shapes.edge(NOBODY, op, classes).observed
    if op is not Op.DESPAWN:
        asked = [b for selector in store.observers for b in selector.mentioned()]
        return any(issubclass(c, Owned) or any(matches(c, b) for b in asked) for c in classes)
    assert ids is not None
    ids = ids[living(store, ids)]
    if store.tree.children:
        members = store.tree.families(store.tree.children.keys() & ids.tolist())
        ids = np.concatenate([ids, np.array(members, np.int64)])
    numbers = np.flatnonzero(np.bincount(store.shape_of[ids & SLOT_MASK])).tolist()
    return any(store.shapes.edge(number, op).observed for number in numbers)


def take_ids(store: Store, count: int, *, in_slot_order: bool = False) -> Slots:
    """Bring `count` slots to life with no shape yet, as that many spawns would; return the ids.

    Follow with `populate` for all of them. The ids are a range if no slot is reused.
    """
    reused = min(count, len(store.free))
    store.reserve(store.size + count - reused)
    fresh = range(store.size, store.size + count - reused)
    store.ids[as_index(fresh)] = as_array(fresh)
    store.size = fresh.stop
    store.count += count
    if not reused:
        return fresh
    ids = np.frombuffer(store.free[-reused:], np.int64)[::-1]
    del store.free[-reused:]
    if in_slot_order:
        ids = ids[np.argsort(ids & SLOT_MASK, kind="stable")]
    store.ids[ids & SLOT_MASK] = ids
    return np.concatenate([ids, as_array(fresh)])


def populate(
    store: Store,
    ids: Slots,
    classes: tuple[type, ...],
    records: Mapping[type, Records],
    objects: list[list[Any]] | None = None,
) -> Edge:
    """Give new ids their components: `records` of the packed classes, `objects` for each id."""
    slots = ids if isinstance(ids, range) else ids & SLOT_MASK
    for cls, values in records.items():
        store.pool(cls).scatter(slots, values)
    for id, components in zip(as_ints(ids), objects, strict=True) if objects else ():
        entity = store.entity(id)
        parts = store.parts[id] = {SELF: entity}
        for component in components:
            parts[type(component)] = component
            if isinstance(component, Owned):
                set_owner(component, entity)
    edge = store.shapes.edge(NOBODY, Op.ADD, classes)
    _follow(store, slots, edge)
    return edge


def announce(ids: Slots, edge: Edge) -> None:
    """Call the enter hooks for entities that `populate` has just made."""
    if edge.observed:
        failures = Failures()
        changes.enter([(id, edge.entering) for id in as_ints(ids)], failures)
        failures.propagate()


def change(store: Store, slots: Int64s, op: Op, cls: type, records: Records | None = None) -> None:
    """Add, remove or switch one packed class on distinct living slots. Absent means untouched."""
    if records is not None:
        store.pool(cls).scatter(slots, records)
    for number, group in _by_shape(store, slots):
        _follow(store, group, store.shapes.edge(number, op, (cls,)))


def despawn(store: Store, ids: Int64s) -> None:
    """Despawn distinct ids and descendants, inside `store.deferred_free()`. Skips the dead."""
    if store.annexed:
        failures = Failures()
        for id in store.annexed.intersection(ids.tolist()):
            changes.despawn(store, id, failures)
    ids = ids[living(store, ids)]
    slots = ids & SLOT_MASK
    for number, group in _by_shape(store, slots):
        has_objects = store.shapes.table[number].has_objects
        _follow(store, group, store.shapes.edge(number, Op.DESPAWN))
        if has_objects:
            for id in store.ids[group].tolist():
                del store.parts[id]
    store.ids[slots] = 0
    store.count -= len(ids)
    store.freed.frombytes((ids[ids < LAST_GENERATION] + GENERATION).tobytes())


def despawn_all(store: Store, ids: Int64s) -> None:
    """Despawn distinct ids: at once if no hook minds, else one by one in this order."""
    with store.deferred_free():
        if len(ids) > 16 and not observed(store, Op.DESPAWN, (), ids):
            despawn(store, ids)
            return
        failures = Failures()
        for id in ids.tolist():
            changes.despawn(store, id, failures)
        failures.propagate()


def _by_shape(store: Store, slots: Int64s) -> Iterator[tuple[int, Int64s]]:
    if not len(slots):
        return
    numbers = store.shape_of[slots]
    if numbers.min() == numbers.max():
        yield int(numbers[0]), slots
        return
    order = np.argsort(numbers, kind="stable")
    numbers = numbers[order]
    starts = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    groups = np.split(slots[order], starts)
    yield from zip(numbers[np.r_[0, starts]].tolist(), groups, strict=True)


def _follow(store: Store, slots: Slots, edge: Edge) -> None:
    for pool in edge.released:
        pool.handles.release_many(slots)
    store.shape_of[as_index(slots)] = edge.target
    for view in edge.exited:
        view.exit_many(slots)
    for view in edge.entered:
        view.enter_many(slots)
    for refresh in edge.refreshers:
        for slot in as_ints(slots):
            refresh(slot)
