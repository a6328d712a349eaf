"""The gentle despawn: `Dying`, `Die`, and clearing away the dead at the end of a step."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from covey.behaviours.behaviour import Behaviour, lingers
from covey.core.components.packed import packed
from covey.core.entities.entity import Entity
from covey.core.errors import Failures
from covey.core.query.selector import Selector
from covey.core.storage import bulk

if TYPE_CHECKING:
    from covey.core.entities.store import Store


@packed
class Dying:
    """The tag of an entity between `die()` and its despawn."""


@dataclass(frozen=True)
class Die:
    """Emitted on an entity, and on each of its descendants, when it starts to die."""

    entity: Entity


_DYING = Selector((Dying,))


def die(store: Store, entity: Entity) -> None:
    if not entity.alive or Dying in entity:
        return
    store.check_unlocked()
    family = [store.entity(id) for id in store.tree.families([entity.id])]
    # Listed before any handler runs, so that behaviours added by one are spared.
    doomed = {member: member.all(Behaviour) for member in family if Dying not in member}
    failures = Failures()
    for member in list(doomed):
        if member.alive and Dying not in member:
            failures.call(member.add, Dying())
        else:  # A hook got to it first.
            del doomed[member]
    for member in doomed:
        if member.alive:
            failures.call(member.emit, Die(member))
    for member, behaviours in doomed.items():
        for behaviour in behaviours:
            if member.get(type(behaviour)) is behaviour and not lingers(behaviour):
                failures.call(behaviour.remove)
    failures.propagate()


def reap(store: Store) -> None:
    """Despawn the dying that have no behaviour left on them or their descendants."""
    bits = store.bits(_DYING)
    if not bits.count:
        return
    slots = bits.slots()
    ids = store.ids[slots]
    numbers, which = np.unique(store.shape_of[slots], return_inverse=True)
    busy = np.array([bool(store.shapes.table[n].find(Behaviour)) for n in numbers.tolist()])[which]
    if store.tree.children:
        busy |= np.isin(ids, list(_waiting_on_descendants(store, ids.tolist())))
    if not busy.all():
        bulk.despawn_all(store, ids[~busy])


def _waiting_on_descendants(store: Store, ids: list[int]) -> set[int]:
    tree = store.tree
    members = tree.families(id for id in ids if id in tree.children)
    known = set(members)
    waiting: set[int] = set()
    for member in members:
        if store.shape(member).find(Behaviour):
            while member in known and member not in waiting:
                waiting.add(member)
                member = tree.parents.get(member, 0)
    return waiting
