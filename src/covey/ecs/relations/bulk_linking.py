"""Making and dropping many links at once, with NumPy and no Python step for each."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from covey.ecs.components.packed import Columns
from covey.ecs.relations import bulk_lists, linking, walks
from covey.ecs.relations.table import LinkTable
from covey.ecs.storage import bulk
from covey.ecs.storage.atomic import carry_out
from covey.ecs.storage.edges import Op
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import CoveyValueError, Failures

Values = tuple[Any, ...] | Columns | list[Any]
"""One record for all the links, their columns, or an object for each."""

_FEW = 32
"""Links below which NumPy's fixed costs outweigh a Python call for each."""


def link(table: LinkTable, sources: Int64s, values: Values, targets: Int64s) -> None:
    """Link living ids, or raise and change nothing.

    A pair that comes again keeps its first place and takes its last value. Of an exclusive
    relation's links from one source, only the last is made.
    """
    rules, store = table.rules, table.store
    monogamous = rules.exclusive and rules.symmetric  # Each link may undo any before it.
    if not monogamous and (chosen := _without_repeats(table, sources, targets)) is not None:
        places, latest = chosen
        sources, values, targets = sources[places], _some(values, latest), targets[places]
    slots = sources & SLOT_MASK, targets & SLOT_MASK
    if rules.acyclic and (ring := walks.cycle(table.lists, *slots, replacing=rules.exclusive)):
        shown = [store.label(store.id_in(slot)) for slot in ring[:6]] + ["..."] * (len(ring) > 6)
        raise CoveyValueError(
            f"These links would make a cycle, and {table.cls.__name__} is acyclic: "
            f"{' -> '.join(shown)}. Leave one of its links out."
        )
    if table.listeners or monogamous or len(sources) < _FEW:
        _one_by_one(table, sources.tolist(), values, targets.tolist())
    else:
        _at_once(table, slots[0], values, slots[1])


def _keys(table: LinkTable, sources: Int64s, targets: Int64s) -> Int64s:
    """Return a number for each pair of slots, which is the same for the same link."""
    if table.rules.symmetric:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return sources << 32 | targets


def _without_repeats(
    table: LinkTable, sources: Int64s, targets: Int64s
) -> tuple[Int64s, Int64s] | None:
    """Return the places of the links to make, and of their values; None for all of them."""
    exclusive = table.rules.exclusive
    keys = sources if exclusive else _keys(table, sources & SLOT_MASK, targets & SLOT_MASK)
    ordered = np.sort(keys)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(twice):
        return None
    # Only the repeated keys are sorted again, as they are mostly few.
    among = np.flatnonzero(twice.take(np.searchsorted(twice, keys), mode="clip") == keys)
    first = among[np.unique(keys[among], return_index=True)[1]]
    last = among[::-1][np.unique(keys[among[::-1]], return_index=True)[1]]
    value_at, kept = np.arange(len(keys)), last if exclusive else first
    value_at[among] = -1
    value_at[kept] = last
    places = np.flatnonzero(value_at >= 0)
    return places, value_at[places]


def _some(values: Values, places: Int64s) -> Values:
    if isinstance(values, Columns):
        return values.taken(places)
    return values if isinstance(values, tuple) else [values[place] for place in places.tolist()]


def _one_by_one(table: LinkTable, sources: list[int], values: Values, targets: list[int]) -> None:
    store, rules, failures = table.store, table.rules, Failures()
    each: Iterable[Any] = repeat(values) if isinstance(values, tuple) else values  # type: ignore[assignment]
    if isinstance(values, Columns):
        records = np.zeros(len(sources), values.layout.dtype)
        for name, column in values.arrays.items():
            records[name] = column
        each = records.tolist()

    def make_way() -> None:
        # Or turning a chain round would pass through a cycle.
        pairs = zip(sources, map(table.target, sources), targets, strict=True)
        linking.unlink(table, [(s, old) for s, old, new in pairs if old not in (0, new)], failures)

    def make(source: int, value: Any, target: int) -> None:
        if store.alive(source) and store.alive(target):  # A hook may have despawned either.
            try:
                linking.check_acyclic(table, source, target)
                linking.link(table, source, value, target)
            except MemoryError:
                raise
            except Exception as error:
                failures.append(error)

    steps = [partial(make, *link) for link in zip(sources, each, targets, strict=False)]
    carry_out(store, [make_way] * (rules.exclusive and rules.acyclic) + steps, failures)
    failures.propagate()


def _at_once(table: LinkTable, sources: Int64s, values: Values, targets: Int64s) -> None:
    lists, store = table.lists, table.store
    marked = bulk_lists.distinct(np.append(sources, targets) if table.rules.symmetric else sources)
    halves, lengths = bulk_lists.walk(lists, 2 * marked)
    rows = np.zeros(len(sources), np.int64)
    if len(halves):
        held = _keys(table, marked.repeat(lengths), bulk_lists.slots_at(lists, halves ^ 1))
        keys, order = _keys(table, sources, targets), np.argsort(held)
        nearest = order.take(np.searchsorted(held, keys, sorter=order), mode="clip")
        rows = np.where(held[nearest] == keys, halves[nearest] >> 1, 0)
    new = np.flatnonzero(rows == 0)
    fresh = bulk_lists.coming_rows(lists, len(new))
    replaced = np.setdiff1d(halves >> 1, rows) if table.rules.exclusive else rows[:0]
    table.reserve(len(new), int(max(sources.max(), targets.max())))
    rows[new] = fresh
    ends = store.ids_in(np.concatenate([marked, targets]))

    def add() -> None:
        table.note(ends)
        table.values.put_many(rows, values)
        if len(new) and not lists.owner[2 * fresh[0]]:
            bulk_lists.add(lists, fresh, sources[new], targets[new])

    mark = partial(bulk.change, store, marked[lengths == 0], Op.ADD, table.mark)
    carry_out(store, (add, partial(_drop, table, replaced, marked), mark))


def forget(table: LinkTable, slots: Int64s) -> None:
    """Drop all links of entities that are going, as a step of an atomic change. No hook hears."""
    halves, _ = bulk_lists.walk(table.lists, np.append(2 * slots, 2 * slots + 1))
    _drop(table, bulk_lists.distinct(halves >> 1), slots)


def _drop(table: LinkTable, rows: Int64s, spared: Int64s) -> None:
    if len(rows) and table.lists.owner[2 * rows[0]]:
        emptied, remove = bulk_lists.removal(table.lists, rows)
        bulk.change(table.store, emptied[~np.isin(emptied, spared)], Op.REMOVE, table.mark)
        table.values.drop_many(rows)
        remove()
