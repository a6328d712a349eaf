"""Applies a compiled system's commands as arrays, leaving the world as one by one would.

A command that needs Python (a `die`, or one that a hook or handler sees) is replayed through the
plain `Commands`. It may look at the whole world, so all commands before it are applied first.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from covey.compiler.command_buffer import Batch, CommandList
from covey.core.components.packed import layout_of
from covey.core.entities.store import Store
from covey.core.storage import bulk
from covey.core.storage.edges import Op
from covey.core.storage.slots import SLOT_MASK, Int64s, as_array
from covey.systems import commands

_FEW = 32
"""Commands below which NumPy's fixed costs outweigh a Python call for each."""

_OPS = {"add": Op.ADD, "remove": Op.REMOVE, "enable": Op.ENABLE, "disable": Op.DISABLE}


def apply(queued: CommandList, store: Store) -> None:
    """Carry out one run's commands. An exception from a hook or handler drops the rest."""

    def work() -> None:
        if len(queued.sequence) < _FEW:
            _replay(queued, store)
            return
        store.check_unlocked()
        personal = np.array([_needs_python(batch, store) for batch in queued.batches])
        if not personal.any():
            _apply_at_once(queued, store)
            return
        for part, together in _split(queued, personal[queued.sequence]):
            # Asked again each time: a handler may have added hooks or children.
            if together and not any(_needs_python(batch, store) for batch in part.batches):
                _apply_at_once(part, store)
            else:
                _replay(part, store)

    store.deferring_free(work)


def _needs_python(batch: Batch, store: Store) -> bool:
    if not len(batch.ids):
        return False
    if batch.verb == "die":
        return True
    if batch.verb == "emit":
        return bool(store.bus.listeners.route(batch.classes[0]))
    if batch.verb == "despawn":
        return bulk.observed(store, Op.DESPAWN, (), batch.ids)
    if batch.verb == "spawn":
        return bulk.observed(store, Op.ADD, batch.classes)
    return bulk.observed(store, _OPS[batch.verb], batch.classes, batch.ids)


def _split(
    queued: CommandList, personal: np.ndarray[Any, Any]
) -> Iterator[tuple[CommandList, bool]]:
    """Cut the commands into long stretches that need no Python (True), and those between."""
    stops = np.concatenate([[-1], np.flatnonzero(personal), [len(personal)]])
    long = np.flatnonzero(np.diff(stops) > _FEW)
    cuts = [0, *np.column_stack([stops[long] + 1, stops[long + 1]]).ravel().tolist(), len(personal)]
    taken = np.zeros(len(queued.batches), np.int64)
    for number in range(len(cuts) - 1):
        sequence = queued.sequence[cuts[number] : cuts[number + 1]]
        reached = taken + np.bincount(sequence, minlength=len(taken))
        batches = [
            batch._replace(ids=batch.ids[a:b], values=[each[a:b] for each in batch.values])
            for batch, a, b in zip(queued.batches, taken.tolist(), reached.tolist(), strict=True)
        ]
        yield CommandList(batches, sequence), number % 2 == 1
        taken = reached


def _values(batch: Batch) -> list[Iterator[Any]]:
    """For each class whose values the batch carries, those values as instances."""
    return [
        map(partial(_value, cls), records.tolist())
        for cls, records in zip(batch.classes, batch.values, strict=False)
    ]


def _value(cls: type, record: tuple[Any, ...]) -> Any:
    layout = layout_of(cls)
    assert layout is not None
    return layout.value(record)


def _replay(queued: CommandList, store: Store) -> None:
    queue = commands.Commands()
    calls = []
    for batch in queued.batches:
        arguments = zip(batch.ids.tolist(), *_values(batch), strict=True)
        aimed = batch.verb not in ("spawn", "emit")
        named = () if batch.values else batch.classes
        calls.append((getattr(queue, batch.verb), arguments, int(not aimed), named))
    for number in queued.sequence.tolist():
        call, arguments, first, named = calls[number]
        call(*next(arguments)[first:], *named)
    commands.apply(queue, store)


def _apply_at_once(queued: CommandList, store: Store) -> None:
    """With no hook to see it, order matters only within one class of one entity."""
    batches = {number: batch for number, batch in enumerate(queued.batches) if len(batch.ids)}
    spawns = {number: batch for number, batch in batches.items() if batch.verb == "spawn"}
    aimed = [batch for batch in batches.values() if batch.verb not in ("spawn", "emit")]
    if spawns and any(_aims_at_the_unborn(batch.ids, store, spawns) for batch in aimed):
        _replay(queued, store)
        return
    changes: dict[type, dict[int, Batch]] = {}
    for number, batch in batches.items():
        if batch.verb in _OPS:
            changes.setdefault(batch.classes[0], {})[number] = batch
    for cls, group in changes.items():
        _change(cls, group, queued.sequence, store)
    for batch in aimed:
        if batch.verb == "despawn":
            bulk.despawn(store, batch.ids[_last_of_each(batch.ids)])
    if spawns:
        _spawn(spawns, queued.sequence, store)
    events = {
        number: _values(batch)[0]
        for number, batch in batches.items()
        if batch.verb == "emit" and store.bus.mailboxes(batch.classes[0])
    }
    for number in _among(queued.sequence, events).tolist() if events else ():
        store.bus.emit(next(events[number]))


def _among(sequence: Int64s, numbers: dict[int, Any]) -> Int64s:
    """The part of `sequence` that is in `numbers`."""
    found: Int64s = sequence[np.isin(sequence, list(numbers))]
    return found


def _aims_at_the_unborn(ids: Int64s, store: Store, spawns: dict[int, Batch]) -> bool:
    """Whether an id is one that these spawns will hand out, as arithmetic on ids can make it."""
    ids = ids[~store.living(ids) & (ids != 0)]
    if not len(ids):
        return False
    count = sum(len(batch.ids) for batch in spawns.values())
    return bool(np.isin(ids, as_array(store.coming_ids(count))).any())


def _last_of_each(keys: Int64s) -> Int64s | slice:
    """What selects the last occurrence of each key."""
    slots = keys & SLOT_MASK
    if (slots[1:] > slots[:-1]).all():  # As when each row aims at itself.
        return slice(None)
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    last: Int64s = order[np.append(ordered[1:] != ordered[:-1], True)]
    return last


def _spawn(spawns: dict[int, Batch], sequence: Int64s, store: Store) -> None:
    ids = store.coming_ids(sum(len(batch.ids) for batch in spawns.values()))
    turns = _among(sequence, spawns) if len(spawns) > 1 else None
    crowds = []
    for number, batch in spawns.items():
        own = ids if turns is None else as_array(ids)[turns == number]
        records = dict(zip(batch.classes, batch.values, strict=True))
        crowds.append(bulk.Crowd(own, batch.classes, records))
    bulk.spawn(store, crowds)


def _change(cls: type, group: dict[int, Batch], sequence: Int64s, store: Store) -> None:
    """Apply the adds, removes and switches of one class, in four passes whatever their order.

    For each entity: its last remove undoes all before it. Then come the switches before its first
    add (which need the component to be there already), its last add, and the switches after.
    """

    def make(op: Op, ids: Int64s, records: Any = None) -> None:
        alive = store.living(ids)
        bulk.change(
            store, ids[alive] & SLOT_MASK, op, cls, None if records is None else records[alive]
        )

    if len(group) == 1:
        (batch,) = group.values()
        last = _last_of_each(batch.ids)
        make(_OPS[batch.verb], batch.ids[last], *(records[last] for records in batch.values))
        return

    turns = _among(sequence, group)
    ids, ops, rows = np.empty((3, len(turns)), np.int64)
    added = None
    for number, batch in group.items():
        own = turns == number
        ids[own], ops[own], rows[own] = batch.ids, _OPS[batch.verb], np.arange(len(batch.ids))
        added = batch.values[0] if batch.values else added
    entities, entity = np.unique(ids, return_inverse=True)
    turn = np.arange(len(ids))

    def latest(chosen: Any) -> Int64s:
        found = np.full(len(entities), -1)
        np.maximum.at(found, entity[chosen], turn[chosen])
        return found

    def switch(chosen: Any) -> None:
        last = latest(chosen)
        last = last[last >= 0]
        for op in (Op.ENABLE, Op.DISABLE):
            make(op, ids[last[ops[last] == op]])

    removal = latest(ops == Op.REMOVE)
    make(Op.REMOVE, entities[removal >= 0])
    counted = turn > removal[entity]
    adds = counted & (ops == Op.ADD)
    first_add = np.full(len(entities), len(ids))
    np.minimum.at(first_add, entity[adds], turn[adds])
    switches, early = counted & ~adds, turn < first_add[entity]
    switch(switches & early)
    if added is not None:
        last = latest(adds)
        make(Op.ADD, entities[last >= 0], added[rows[last[last >= 0]]])
    switch(switches & ~early)
