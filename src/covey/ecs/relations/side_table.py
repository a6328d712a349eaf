"""`LinkTables`: all the links of one world, as a side table."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from covey.ecs.components.classes import check_class, class_of
from covey.ecs.components.relation import rules_of
from covey.ecs.relations import bulk_linking, linking, saving
from covey.ecs.relations.hierarchy import ChildOf
from covey.ecs.relations.table import IN, OUT, LinkTable
from covey.ecs.storage.ids import Ends
from covey.ecs.storage.sections import SectionState
from covey.ecs.storage.side_tables import Dependencies
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.ecs.storage.tables import Tables
from covey.errors import CoveyTypeError, Failures

_FEW = 64
"""Links of one entity below which a Python call for each is quicker than NumPy."""


def relation_class(cls: object, call: str) -> type:
    """Return the class that `cls` stands for, or raise if it is no relation."""
    found = check_class(cls, call)
    if rules_of(found) is None:
        way_out = "Put @relation on the class."
        if found.__module__.startswith(("covey.ecs", "numpy")):
            way_out = "The link's value comes before its target."
        raise CoveyTypeError(f"{call} takes a relation, and {found.__name__} is not one. {way_out}")
    return found


class LinkTables(Dependencies):
    section = "links"

    def __init__(self, store: Tables, has_side_data: set[int]) -> None:
        super().__init__(has_side_data)
        self._store = store
        self.tables: dict[type, LinkTable] = {}
        """In order of name, so that the order of clean-up does not depend on that of first use."""
        self.cascading: list[LinkTable] = []
        self.settled: set[int] = set()
        """Entities whose dependents a walk may skip, until they gain one at any depth."""
        self.replacements = 0
        """How often a restore or a load has put in other links."""
        self.hierarchy = self.table(ChildOf, "")

    def table(self, cls: Any, call: str) -> LinkTable:
        """Return the table of a class, or raise if it is no relation."""
        try:
            return self.tables[cls]
        except (KeyError, TypeError):
            cls = relation_class(cls, call)
        rules = rules_of(cls)
        assert rules is not None
        if cls not in self.tables:
            note = self._note_dependent if rules.cascade else self._store.note_linked
            tables = sorted(
                [*self.tables.values(), LinkTable(self._store, cls, rules, note)], key=_name
            )
            self._store.forget_edges()  # Machine code then learns of it.
            cascading = [table for table in tables if table.rules.cascade]
            self.tables, self.cascading = {table.cls: table for table in tables}, cascading
        return self.tables[cls]

    def of_value(self, value: object, call: str) -> tuple[LinkTable, Any]:
        """Return the table for a link's value, and the value as that takes it."""
        table = self.tables.get(type(value))
        if table is None:
            table = self.table(class_of(value, "link's value"), call)
        return table, value if table.layout is None else table.layout.record(value)

    def _note_dependent(self, ends: Ends) -> None:
        self._store.note_linked(ends)
        for id in self.settled.intersection(map(int, ends)) if self.settled else ():
            self.unsettle(id)

    def unsettle(self, id: int) -> None:
        """Take an entity out of `settled`, with all that it is a dependent of."""
        found = [id] if id in self.settled else []
        known = set(found)
        for id in found:
            more = [each for each in self.holders(id) if each in self.settled and each not in known]
            known.update(more)
            found += more
        self.settled -= known

    def holders(self, id: int) -> list[int]:
        """Return the entities that this one is despawned with."""
        return [other for table in self.cascading for other in table.others(id, OUT)]

    def dependents(self, id: int) -> list[int]:
        found, number = [], 2 * (id & SLOT_MASK)
        for table in self.cascading:
            lists = table.lists
            if number < lists.span and lists.first[number + table.inward]:
                found += table.others(id, IN)
        return found

    def depends(self, id: int, holder: int) -> bool:
        for table in self.cascading:  # noqa: SIM110 - a generator would double the cost.
            if table.find(id, holder):
                return True
        return False

    def is_loose(self, id: int) -> bool:
        number = 2 * (id & SLOT_MASK)
        for table in self.tables.values():
            lists = table.lists
            if number < lists.span and (
                (table.rules.cascade and lists.first[number + table.inward])
                or (table.listeners and (lists.first[number] or lists.first[number + 1]))
            ):
                return False
        return True

    def observed(self, ids: Int64s) -> bool:
        for table in self.tables.values():
            if table.listeners:
                by_slot = table.lists.arrays.first.reshape(-1, 2)
                slots = ids & SLOT_MASK
                if by_slot[slots[slots < len(by_slot)]].any():
                    return True
        return False

    def release(self, id: int, failures: Failures) -> bool:
        for table in self.tables.values():
            if table.listeners and (rows := table.rows_at(id)):
                linking.unlink(table, list(map(table.ends, rows)), failures, spared=id)
                return True
        return False

    def forget(self, id: int) -> None:
        number = 2 * (id & SLOT_MASK)
        for table in self.tables.values():
            lists = table.lists
            if number >= lists.span or not (lists.first[number] or lists.first[number + 1]):
                continue
            half = lists.first[number]
            if not (lists.first[number + 1] or lists.next[half] or table.rules.symmetric):
                # One link out, as a child has: no other entity's mark is concerned.
                table.values.drop(half >> 1)
                lists.remove(half >> 1)
                continue
            if len(rows := table.rows_at(id)) >= _FEW:
                bulk_linking.forget(table, np.array([id & SLOT_MASK]))
                continue
            for row in rows:
                if lists.owner[2 * row]:
                    linking.drop_row(table, row, id)

    def forget_many(self, ids: list[int]) -> None:
        """Never one by one: that would take marks from those that go, and change their shapes."""
        slots = np.array(ids, np.int64) & SLOT_MASK
        for table in self.tables.values():
            if len(table):
                bulk_linking.forget(table, slots)

    def ids(self) -> Collection[int]:
        return [id for table in self.tables.values() for id in saving.ends(table).tolist()]

    def section_state(self) -> SectionState | None:
        """Files hold the hierarchy apart, as `children`."""
        used = (table for table in self.tables.values() if len(table) and table.cls is not ChildOf)
        rows = {table.cls: saving.as_rows(table) for table in used}
        return SectionState(rows=rows) if rows else None

    def snapshot_state(self) -> SectionState | None:
        rows = {cls: saving.as_it_lies(table) for cls, table in self.tables.items() if len(table)}
        return SectionState(rows=rows) if rows else None

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        for cls, rows in state.rows.items():
            saving.check(cls, rows, ids)

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        given = state.rows if state else {}
        tables = {*self.tables.values(), *(self.table(cls, "") for cls in given)}
        steps = [
            saving.prepare(table, given.get(table.cls))
            for table in sorted(tables, key=_name)
            if len(table) or table.cls in given
        ]

        def commit() -> None:
            self.settled.clear()
            self.replacements += 1
            for step in steps:
                step()

        return commit


def _name(table: LinkTable) -> tuple[bool, str, str]:
    return table.cls is not ChildOf, table.cls.__qualname__, table.cls.__module__
