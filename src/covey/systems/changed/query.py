"""A `Query` parameter that is narrowed by `changed=`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NoReturn

import numpy as np

from covey.ecs.entities.entity import Entity
from covey.ecs.query import arrays
from covey.ecs.query.query import Query
from covey.ecs.query.rows import RowReader
from covey.ecs.storage import bulk
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import CoveyTypeError, names
from covey.systems.changed.watch import Watch


class ChangedQuery(Query[*tuple[Any, ...]]):
    """The rows that were due when the system began, and still match. Between its runs, none."""

    __slots__ = ("_all", "_watch")

    def __init__(self, all: Query[Any], watch: Watch) -> None:
        super().__init__(all._store, all._selector, all._linked)
        self._all, self._watch = all, watch
        watch.needs_ids = True

    def __iter__(self) -> Iterator[Any]:
        store, selector = self._store, self._selector
        walk = store.bits(selector).walk(self._places())
        if self._linked:
            walk = (place for place in walk if store.entity(store.id_of(place)) in self._all)
        return map(RowReader(store, selector).read, walk)

    def __len__(self) -> int:
        return len(self._places())

    def __contains__(self, entity: Entity) -> bool:
        if entity not in self._all:
            return False
        at = self._watch.places.searchsorted(self._store.place_at[entity.id & SLOT_MASK])
        return entity.id in self._watch.ids[at : at + 1]

    def despawn(self) -> int:
        self._store.check_unlocked()
        ids = self._ids()
        bulk.despawn_all(self._store, ids)
        return len(ids)

    def arrays(self) -> AbstractContextManager[Any]:
        return arrays.lend(self._store, self._selector, self._places)

    def linked(self, cls: Callable[..., object], target: Entity) -> ChangedQuery:
        return ChangedQuery(self._all.linked(cls, target), self._watch)

    def _ids(self) -> Int64s:
        return self._store.ids_at(self._places())

    def _text(self) -> str:
        return f"{self._all._text()} with {names(self._watch.classes)} changed"

    def _hookable(self) -> NoReturn:
        raise CoveyTypeError(f"{self._text()} takes no hooks: it has rows only during a run.")

    def _narrowed(self, how: str, classes: tuple[Any, ...]) -> ChangedQuery:
        return ChangedQuery(self._all._narrowed(how, classes), self._watch)

    def _places(self) -> Int64s:
        store, places = self._store, self._watch.places
        if not len(places):
            return places
        same = store.ids_at(places) == self._watch.ids
        if self._linked:
            same &= np.isin(self._watch.ids, self._linked_ids())
        staying: Int64s = places[same & store.bits(self._selector).holds(places)]
        return staying
