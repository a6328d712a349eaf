"""`spawn_many`: checking a bulk spawn, making it, and the lazy sequence that it returns."""

from __future__ import annotations

import numbers
import operator
import os
from collections.abc import Iterator, Sequence
from typing import Any, overload

from covey.ecs.components.classes import by_class
from covey.ecs.components.packed import Columns, layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.storage import bulk
from covey.ecs.storage.slots import Int64s, Slots, as_array
from covey.errors import CoveyTypeError, CoveyValueError
from covey.values.copying import Copier

_SLOT_BYTES = 12
_OBJECT_BYTES = 250


class Spawned(Sequence[Entity]):
    """The entities of one bulk spawn. Each `Entity` is made when it is asked for."""

    __slots__ = ("_ids", "_store")

    def __init__(self, store: Store, ids: Slots) -> None:
        self._store = store
        self._ids = ids

    @property
    def ids(self) -> Int64s:
        """Their ids, as an array that cannot be written."""
        ids = as_array(self._ids).view()
        ids.flags.writeable = False
        return ids

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> Entity: ...
    @overload
    def __getitem__(self, index: slice) -> Spawned: ...
    def __getitem__(self, index: int | slice) -> Entity | Spawned:
        if isinstance(index, slice):
            return Spawned(self._store, self._ids[index])
        try:
            place = operator.index(index)
        except TypeError:
            raise CoveyTypeError(
                "Spawned entities take one place or a slice. For many, write spawned.ids[places]."
            ) from None
        return self._store.entity(int(self._ids[place]))

    def __iter__(self) -> Iterator[Entity]:
        return map(self._store.entity, map(int, self._ids))

    def __contains__(self, entity: object) -> bool:
        ours = isinstance(entity, Entity) and entity._store is self._store
        return ours and entity.id in self._ids  # type: ignore[attr-defined]

    def index(self, entity: object, start: int = 0, stop: int | None = None) -> int:
        if isinstance(entity, Entity) and entity._store is self._store:
            ids, id = self._ids, entity.id
            if isinstance(ids, range):
                places = [ids.index(id)] if id in ids else []
            else:
                places = (ids == id).nonzero()[0].tolist()
            if places and places[0] in range(len(ids))[start:stop]:
                return places[0]
        raise CoveyValueError(f"{entity!r} is not among these {len(self):,} spawned entities.")

    def __repr__(self) -> str:
        return f"<{len(self):,} spawned entities>"

    def __deepcopy__(self, memo: object) -> Spawned:
        return self


def spawned_parts(spawned: Spawned) -> tuple[Store, Slots]:
    """Return the store and the ids that a `Spawned` is made from."""
    return spawned._store, spawned._ids


def spawn_many(store: Store, count: int, components: tuple[object, ...]) -> Spawned:
    store.check_unlocked()
    if isinstance(count, bool) or not isinstance(count, numbers.Integral):
        raise CoveyTypeError(f"spawn_many() takes a whole count first, not {count!r}.")
    values = by_class(components, columns=True)
    count = _checked_count(store, count, values)
    records = {cls: value for cls, value in values.items() if layout_of(cls)}
    for value in records.values():
        if isinstance(value, Columns):
            value.check_length(count)
    objects = _copies([value for cls, value in values.items() if cls not in records], count)
    if not count:
        return Spawned(store, range(0))
    ids = store.coming_ids(count, in_slot_order=True)
    bulk.spawn(store, [bulk.Crowd(ids, tuple(values), records, objects)])
    return Spawned(store, ids)


def _checked_count(store: Store, count: Any, values: dict[type, Any]) -> int:
    number = operator.index(count)
    room = store.room()
    if not 0 <= number <= room:
        raise CoveyValueError(f"Cannot spawn {number:,} entities: give a count from 0 to {room:,}.")
    layouts = map(layout_of, values)
    each = _SLOT_BYTES + sum(found.dtype.itemsize if found else _OBJECT_BYTES for found in layouts)
    if number * each > 1 << 30 and number * each > _machine_bytes():
        raise CoveyValueError(
            f"Cannot spawn {number:,} entities: they need about {number * each / 1e9:,.0f} GB, "
            "which is more memory than this machine has. Check the count."
        )
    return number


def _machine_bytes() -> float:
    # Linux grants any allocation and kills the process later, so it has to be asked beforehand.
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return float("inf")


def _copies(templates: list[Any], count: int) -> list[list[Any]] | None:
    if not templates:
        return None
    copier = Copier()
    copies = []
    for _ in range(count):
        copies.append(list(map(copier.copy, templates)))
        copier.forget()
    return copies
