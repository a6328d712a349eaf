"""Structural changes to many entities at once, with NumPy and no Python step for each.

Each leaves the world just as the same changes made one by one would, and is atomic. Only `spawn`
and `despawn_all` call hooks; the others are for changes that none would see.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from covey.ecs.storage import changes, placing
from covey.ecs.storage.atomic import carry_out
from covey.ecs.storage.edges import Edge, Op
from covey.ecs.storage.observers import Observer
from covey.ecs.storage.pool import Records
from covey.ecs.storage.shapes import NOBODY
from covey.ecs.storage.slots import (
    GENERATION,
    LAST_GENERATION,
    SLOT_MASK,
    Int64s,
    Slots,
    as_index,
    as_ints,
    assign,
)
from covey.ecs.storage.tables import Tables
from covey.errors import Failures


class Crowd(NamedTuple):
    """Entities of one shape to spawn."""

    ids: Slots
    classes: tuple[type, ...]
    records: Mapping[type, Records]
    objects: list[list[Any]] | None = None
    """For each id, its object components."""


def _is_observed(store: Tables, ids: Int64s) -> bool:
    """Return whether a hook or a behaviour would learn of these despawns, or their dependents'."""
    return _despawn_is_observed(store, _with_dependents(store, ids))


def _with_dependents(store: Tables, ids: Int64s) -> Int64s:
    ids = ids[store.living(ids)]
    if family := store.family(store.linked_among(ids).tolist()):
        return np.concatenate([ids[~np.isin(ids, family)], family])
    return ids


def _despawn_is_observed(store: Tables, ids: Int64s) -> bool:
    if store.linked_at and store.dependencies.observed(ids):
        return True
    numbers = np.flatnonzero(np.bincount(store.shape_of[ids & SLOT_MASK])).tolist()
    return any(store.edge(number, Op.DESPAWN).observed for number in numbers)


def spawn(store: Tables, crowds: Sequence[Crowd]) -> None:
    """Make entities, and then call their hooks. Together the crowds have the `coming_ids`."""
    count = sum(len(crowd.ids) for crowd in crowds)
    shapes = [store.edge(NOBODY, Op.ADD, crowd.classes).shape for crowd in crowds]
    placing.begin(store, count, shapes)
    take = store.claim(count)
    parts: dict[int, dict[Any, Any]] = {}
    due: dict[int, Sequence[Observer]] = {}
    placed = []

    def allocate() -> None:
        for (ids, classes, records, objects), shape in zip(crowds, shapes, strict=True):
            slots = ids if isinstance(ids, range) else ids & SLOT_MASK
            places = placing.take(store, slots, shape)
            for cls, values in records.items():  # Nobody can see the records of a free place.
                store.pool(cls).scatter(places, values)
            for id, components in zip(as_ints(ids), objects, strict=True) if objects else ():
                parts[id] = changes.new_components(store, id, components)
            if entering := store.edge(NOBODY, Op.ADD, classes).entering:
                due.update(dict.fromkeys(as_ints(ids), entering))
            placed.append((slots, ids, classes))

    def place() -> None:
        store.object_components.update(parts)
        take()
        for slots, ids, classes in placed:
            assign(store.ids, slots, ids)
            _follow(store, slots, store.edge(NOBODY, Op.ADD, classes))

    failures = Failures()
    try:
        allocate()
        carry_out(store, (place, *changes.entering(due, failures)), failures)
    except BaseException:
        store.recount()
        raise
    failures.propagate()


def change(store: Tables, slots: Int64s, op: Op, cls: type, records: Records | None = None) -> None:
    """Add, remove or switch one packed class on distinct living slots. Absent means untouched."""
    pool = store.pool(cls)
    places = store.places_of(slots)
    if records is not None:
        pool.reserve(places)
    where, groups = pool.locate(places), list(_by_shape(store, slots))

    def make() -> None:
        if records is not None and pool.layout.fields:
            pool.put(where, records)
        for _, group in groups:
            _follow(store, group, store.edge(store.shape_at[group[0]], op, (cls,)))

    carry_out(store, (make,))


def despawn(store: Tables, ids: Int64s) -> None:
    """Despawn distinct ids and their dependents, inside `deferring_free`. Skips the dead."""
    _destroy(store, _with_dependents(store, ids))


def despawn_one(store: Tables, id: int) -> None:
    """Despawn a living entity and its dependents: at once if they are many, and no hook minds."""
    if store.is_linked(id) and store.dependencies.dependents(id):
        family = store.family((id,))
        if len(family) > 64 and not _despawn_is_observed(store, ids := np.array(family, np.int64)):
            _destroy(store, ids)
            return
    elif store.dependencies.is_loose(id):
        edge = store.edge(store.shape_at[id & SLOT_MASK], Op.DESPAWN)
        if not edge.observed:
            changes.destroy(store, id, edge, id & SLOT_MASK)
            return
    failures = Failures()
    changes.despawn(store, id, failures)
    failures.propagate()


def _destroy(store: Tables, ids: Int64s) -> None:
    slots, linked = ids & SLOT_MASK, store.linked_among(ids)
    with_data = list(store.has_side_data.intersection(ids.tolist())) if store.has_side_data else []
    groups = list(_by_shape(store, slots))
    holders = [
        store.ids[g].tolist() for number, g in groups if store.shapes.table[number].has_objects
    ]
    successors = array("q", (ids[ids < LAST_GENERATION] + GENERATION).tobytes())
    freed, count = len(store.freed), store.count - len(ids)

    def make() -> None:
        store.freed[freed:] = successors
        for _, group in groups:
            _follow(store, group, store.edge(store.shape_at[group[0]], Op.DESPAWN))
        for id in chain.from_iterable(holders):
            store.object_components.pop(id, None)
        if store.homes is not None:
            store.homes.vacate_many(store.places_of(slots))
        store.ids[slots] = 0
        store.count = count

    def forget() -> None:
        if len(linked):
            store.dependencies.forget_many(linked.tolist())
            store.linked[linked & SLOT_MASK] = 0
        for table in store.side_tables if with_data else ():
            table.forget_many(with_data)
        store.has_side_data.difference_update(with_data)

    carry_out(store, (forget, make) if with_data or len(linked) else (make,))


def despawn_all(store: Tables, ids: Int64s) -> None:
    """Despawn distinct ids: at once if no hook minds, else one by one in this order."""

    def work() -> None:
        if len(ids) > 16 and not _is_observed(store, ids):
            despawn(store, ids)
            return
        failures = Failures()
        for id in ids.tolist():
            changes.despawn(store, id, failures)
        failures.propagate()

    store.deferring_free(work)


def _by_shape(store: Tables, slots: Int64s) -> Iterator[tuple[int, Int64s]]:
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


def _follow(store: Tables, slots: Slots, edge: Edge) -> None:
    for pool in edge.released:
        if pool.handles.by_id:
            pool.handles.release_many(store.ids_in(slots))
    store.shape_of[as_index(slots)] = edge.target
    places = store.places_of(slots) if edge.exited or edge.entered or edge.refreshers else range(0)
    for view in edge.exited:
        view.exit_many(places)
    for view in edge.entered:
        view.enter_many(places)
    for refresh in edge.refreshers:
        for place in as_ints(places):
            refresh(place)
