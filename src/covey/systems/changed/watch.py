"""`Watch`: one `where(changed=...)` of one system, and the rows that it lets through."""

from __future__ import annotations

import functools

import numpy as np

from covey.ecs.components.classes import matches
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Filter, Selector
from covey.ecs.resources import ResourceTable
from covey.ecs.storage.sections import SectionRows
from covey.ecs.storage.slots import Int64s
from covey.systems.changed.objects import KeptObjects
from covey.systems.changed.records import KeptRecords

Kept = KeptObjects | KeptRecords

OWN_ROWS = ""
"""In place of a parameter's name, for the watch on a per-entity system's own rows."""
NO_ROWS: Int64s = np.zeros(0, np.int64)


class Watch:
    """Keeps each exact class that matches one of `classes` as the system last left it."""

    def __init__(
        self, store: Store, resources: ResourceTable, rows: Selector, classes: tuple[type, ...]
    ) -> None:
        self._store, self._resources = store, resources
        self._filter = Filter(having=rows.required()).narrowed(rows.filter)
        self.classes = classes
        self._kept: dict[type, Kept] = {}
        self._classes_seen = -1
        self.places = self.ids = NO_ROWS
        """The rows that are due, by place, while the system runs."""
        self.needs_ids = False
        """Whether `ids` is filled in, which is a cache miss for each row."""

    def watches(self, cls: object) -> bool:
        return isinstance(cls, type) and any(matches(cls, base) for base in self.classes)

    def begin(self) -> None:
        found = [places for kept in self._each() if len(places := kept.differing())]
        places = functools.reduce(_union, found[1:], found[0].copy()) if found else NO_ROWS
        self.places, self.ids = places, self._store.ids_at(places) if self.needs_ids else NO_ROWS

    def end(self, *, confined: bool) -> None:
        """Take in what there is now. `confined` says that the run changed none but its own rows."""
        for kept in self._each():
            # The rows that were due are copied either way: one may now hold -0.0 for 0.0.
            kept.keep(self.places if confined else np.append(kept.differing(), self.places))

    def contents(self) -> dict[type, SectionRows]:
        found = {cls: kept.contents() for cls, kept in self._kept.items()}
        return {
            cls: SectionRows(values, {"id": ids})
            for cls, (ids, values) in found.items()
            if len(ids)
        }

    def prepare(self, contents: dict[type, SectionRows]) -> dict[type, Kept]:
        """Return copies filled with what `contents` gave, for `adopt`."""
        made = {cls: self._make(cls) for cls in contents if self.watches(cls)}
        for cls, kept in made.items():
            kept.fill(contents[cls].columns["id"], contents[cls].records)
        return made

    def adopt(self, kept: dict[type, Kept]) -> None:
        self._kept, self._classes_seen = kept, -1

    def _each(self) -> list[Kept]:
        seen = self._store.seen
        if self._classes_seen != len(seen):
            for cls in filter(self.watches, seen - self._kept.keys()):
                self._kept[cls] = self._make(cls)
            self._classes_seen = len(seen)
        return list(self._kept.values())

    def _make(self, cls: type) -> Kept:
        rows = Selector((cls,), self._filter)
        if layout := layout_of(cls):
            return KeptRecords(self._store, layout, rows)
        return KeptObjects(self._store, self._resources, cls, rows)


def _union(ours: Int64s, theirs: Int64s) -> Int64s:
    both = np.sort(np.concatenate([ours, theirs]), kind="stable")  # A merge of two sorted runs.
    distinct: Int64s = both[np.diff(both, prepend=-1) != 0]
    return distinct
