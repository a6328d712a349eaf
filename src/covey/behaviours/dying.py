"""The gentle despawn: `Dying`, `Die`, and clearing away the dead at the end of a step."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import filterfalse

import numpy as np

from covey.behaviours.behaviour import Behaviour, lingers
from covey.ecs.components.packed import packed
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Selector
from covey.ecs.relations.walks import reach
from covey.ecs.storage import bulk, census
from covey.ecs.storage.observers import Holding
from covey.ecs.storage.slots import Slots, as_ints
from covey.errors import Failures


@packed
class Dying:
    """The tag of an entity between `die()` and its despawn."""


@dataclass(frozen=True)
class Die:
    """Emitted on an entity, and on each of its descendants, when it starts to die."""

    entity: Entity


_DYING = Selector((Dying,))


class _Settled:
    """Keeps `links.settled` true: it has entities that are dying, with all their dependents.

    Without it, `die()` on each link of a chain, from the tail up, is quadratic.
    """

    selector = Holding(Dying)

    def __init__(self, store: Store) -> None:
        self._store = store

    def enter(self, _: object, /) -> None:
        pass

    enter_many = move = enter

    def exit(self, place: int) -> None:
        self._store.links.unsettle(self._store.id_of(place))

    def exit_many(self, places: Slots) -> None:
        for place in as_ints(places) if self._store.links.settled else ():
            self.exit(place)

    def refresher(self) -> None:
        return None

    def close(self) -> None:
        self._store.links.settled.clear()

    renew = close


def _settle(store: Store, family: list[Entity]) -> None:
    links, ids = store.links, {member.id for member in family}
    if all(Dying in member for member in family) and all(
        each in ids or each in links.settled for id in ids for each in links.dependents(id)
    ):
        if store.view(_Settled) is None:
            store.add_view(_Settled, _Settled(store))
        links.settled |= ids


def die(store: Store, entity: Entity) -> None:
    if not entity.alive or Dying in entity:
        return
    store.check_unlocked()
    links = store.links
    ids = reach(
        [entity.id], lambda id: filterfalse(links.settled.__contains__, links.dependents(id))
    )
    family = list(map(store.entity, ids))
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
    if entity.alive and links.dependents(entity.id):
        _settle(store, [member for member in family if member.alive])
    failures.propagate()


def reap(store: Store) -> None:
    """Despawn the dying that have no behaviour left on them or their descendants."""
    bits = store.bits(_DYING)
    if not bits.count:
        return
    slots = bits.slots()
    ids = store.ids_in(slots)
    shapes, which = census.shapes_in(store, slots)
    busy = np.array([bool(shape.find(Behaviour)) for shape in shapes])[which]
    if store.life_cycles and any(map(len, store.links.cascading)):
        busy |= np.isin(ids, list(_waiting_on_descendants(store, ids.tolist())))
    if not busy.all():
        bulk.despawn_all(store, ids[~busy])


def _waiting_on_descendants(store: Store, ids: list[int]) -> set[int]:
    links = store.links
    members = reach(ids, links.dependents)
    known = set(members)
    busy = (member for member in members if store.shape(member).find(Behaviour))
    return set(reach(busy, lambda id: known.intersection(links.holders(id))))
