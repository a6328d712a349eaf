"""What a system last saw of one class of object components."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.ecs.entities.store import Store
from covey.ecs.query import rows
from covey.ecs.query.selector import Selector
from covey.ecs.resources import ResourceTable
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import CoveyTypeError
from covey.systems.changed.values import Comparer, is_immutable, is_stale_handle
from covey.values.attributes import attributes_of
from covey.values.copying import Copier
from covey.values.hints import Mark


class KeptObjects:
    """A deep copy of the component of each entity that matched. A copy is never written."""

    def __init__(self, store: Store, resources: ResourceTable, cls: type, rows: Selector) -> None:
        self._store, self._resources, self._cls = store, resources, cls
        self._rows = Selector((Mark.ENTITY_ID, cls), rows.filter)
        self._copies: dict[int, Any] = {}
        self._read = _shallow_reader(cls)
        self._flat: dict[int, Any] = {}
        """The attributes of the copies that hold nothing mutable, for which one `==` will do."""
        self._found: list[tuple[int, Any]] = []
        self._matched = 0

    def differing(self) -> Int64s:
        """Return the places whose rows are new or differ, in order."""
        cls, copies, flat, read = self._cls, self._copies, self._flat, self._read
        same, found, others = Comparer().same, [], 0
        for id, component in rows.loop(self._store, self._rows):
            if type(component) is not cls:  # A subclass is kept apart.
                others += 1
                continue
            try:
                if read and id in flat and read(component) == flat[id]:
                    continue
            except Exception:  # It has lost an attribute, or holds an array by now.
                pass
            try:
                if id not in copies or not same(component, copies[id]):
                    found.append((id, component))
            except CoveyTypeError as error:
                raise self._refusal(id, error) from error.__cause__
        self._found, self._matched = found, rows.count(self._store, self._rows) - others
        return np.array([self._store.place_at[id & SLOT_MASK] for id, _ in found], np.int64)

    def keep(self, places: Int64s) -> None:
        """Copy the rows that `differing` last found, and forget those that have left."""
        copies, flat = self._copies, self._flat
        if self._found:
            self._copy_found()
        if len(copies) > self._matched:
            staying = (id for id, it in rows.loop(self._store, self._rows) if type(it) is self._cls)
            for id in copies.keys() - staying:
                flat.pop(id, None)
                del copies[id]

    def contents(self) -> tuple[Int64s, list[Any]]:
        """Return the ids that are kept, in slot order, and their copies."""
        ids = sorted(self._copies, key=SLOT_MASK.__and__)
        return np.array(ids, np.int64), [self._copies[id] for id in ids]

    def fill(self, ids: Int64s, copies: Any) -> None:
        """Take what `contents` gave, into a copy that is empty."""
        self._copies = dict(zip(ids.tolist(), copies, strict=True))
        for id, made in self._copies.items():
            self._note_if_flat(id, made)

    def _copy_found(self) -> None:
        copy = self._copier().copy
        for id, component in self._found:
            try:
                made = copy(component)
            except CoveyTypeError as error:
                raise self._refusal(id, error) from error.__cause__
            self._flat.pop(id, None)
            self._copies[id] = made
            self._note_if_flat(id, made)
        self._found = []

    def _note_if_flat(self, id: int, made: object) -> None:
        try:
            state = self._read(made) if self._read else None
        except AttributeError:  # A slot is empty.
            return
        if state is not None and all(
            map(is_immutable, state.values() if type(state) is dict else state)
        ):
            self._flat[id] = state

    def _copier(self) -> Copier:
        """Return a copier that leaves as references the objects that stay through a load."""
        world, table, copier = self._store.world, self._resources, _Copier()
        transient = (table.values[cls] for cls in table.transient)
        for part in (world.random, world.time, world.resources, *transient):
            copier.remember(part, part)
        return copier

    def _refusal(self, id: int, error: Exception) -> CoveyTypeError:
        where = f"the {self._cls.__name__} of {self._store.label(id)}"
        return CoveyTypeError(f"where(changed=...) cannot watch {where}. {error}")


class _Copier(Copier):
    def plan(self, cls: type) -> Callable[[Any], Any]:
        usual = super().plan(cls)
        if layout_of(cls):
            return lambda value: value if is_stale_handle(value) else usual(value)
        return usual


def _shallow_reader(cls: type) -> Callable[[Any], Any] | None:
    """Return what gives all of an instance's attributes in one call of C, if anything can."""
    it = attributes_of(cls)
    if it.is_plain and it.read is getattr:
        if not it.slots:
            return vars if it.has_dict else lambda instance: ()
        if not it.has_dict:
            return attrgetter(*it.slots, it.slots[0])  # A tuple, even of one slot.
    return None
