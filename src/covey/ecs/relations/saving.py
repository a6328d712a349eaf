"""One relation's links in a snapshot, as they lie; and in a file, where only their order counts.

A file has the links in their sources' slot order, and then as linked. Each has the slots of its
ends, and its place among the links of each.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from covey.ecs.components.relation import rules_of
from covey.ecs.relations import bulk_lists, walks
from covey.ecs.relations.lists import Arrays, Lists
from covey.ecs.relations.table import IN, OUT, LinkTable
from covey.ecs.storage import bulk
from covey.ecs.storage.edges import Op
from covey.ecs.storage.sections import SectionRows
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import DamageError, FormatError

_COLUMNS = ("source", "target", "source_place", "target_place")


def ends(table: LinkTable) -> Int64s:
    """Return the id of each entity that is an end of a link."""
    slots = np.flatnonzero(table.lists.arrays.first.view(np.uint64))
    return table.store.ids_in(slots)


def as_it_lies(table: LinkTable) -> SectionRows:
    lists = table.lists
    columns: dict[str, Any] = lists.arrays._asdict()
    columns |= {key: columns[key][: 2 * lists.size] for key in ("owner", "next", "previous")}
    columns |= {"free": lists.free_rows().copy(), "scattered": np.array([lists.scattered])}
    return SectionRows(table.values.up_to(lists.size), columns)


def as_rows(table: LinkTable) -> SectionRows:
    lists = table.lists
    halves, lengths = bulk_lists.walk(lists, np.flatnonzero(lists.arrays.first))
    places = np.zeros(2 * lists.size, np.uint32)
    places[halves] = np.arange(len(halves)) - (np.cumsum(lengths) - lengths).repeat(lengths)
    out = halves[halves & 1 == 0]
    slots = (lists.arrays.owner[each] >> 1 for each in (out, out + 1))
    columns = dict(zip(_COLUMNS, (*slots, places[out], places[out + 1]), strict=True))
    return SectionRows(table.values.get_many(out >> 1), columns)


def as_children(hierarchy: LinkTable) -> list[tuple[int, list[int]]]:
    """Return each parent, in slot order, with its children."""
    parents = hierarchy.store.ids_in(hierarchy.slots_with(IN)).tolist()
    return [(parent, hierarchy.others(parent, IN)) for parent in parents]


def from_children(children: Mapping[int, Sequence[int]]) -> SectionRows:
    lengths = [len(each) for each in children.values()]
    sources = np.fromiter(chain.from_iterable(children.values()), np.int64) & SLOT_MASK
    targets = np.fromiter(children, np.int64).repeat(lengths) & SLOT_MASK
    places = np.arange(len(sources))
    columns = dict(zip(_COLUMNS, (sources, targets, places, places), strict=True))
    return SectionRows(np.zeros(len(sources), np.dtype([])), columns)


def check(cls: type, rows: SectionRows, ids: Int64s) -> None:
    """Raise unless a file's links keep the rules that their class has today."""
    name, rules = cls.__name__, rules_of(cls)
    if rules is None:
        raise FormatError(f"It holds links of {name}, which is no relation. Put @relation on it.")
    if {key: each.dtype for key, each in rows.columns.items()} != dict.fromkeys(
        _COLUMNS, np.uint32
    ):
        raise DamageError(f"the links of {name} have the wrong parts")
    sources, targets = (rows.columns[key].astype(np.int64) for key in _COLUMNS[:2])
    both = np.append(sources, targets)
    if not len(both) or both.max() >= len(ids) or ids[both].min() <= 0:
        raise DamageError("an entity is absent")
    if rules.symmetric:
        apart = sources != targets
        sources, targets = np.append(sources, targets[apart]), np.append(targets, sources[apart])
    for broken, rule in (
        (_repeats(sources << 32 | targets), "two of them join the same entities"),
        (rules.exclusive and _repeats(sources), "it is exclusive, and an entity has two"),
        (
            rules.acyclic and walks.cycle(Lists(False), sources, targets, replacing=False),
            "it is acyclic, and they make a cycle",
        ),
    ):
        if broken:
            raise FormatError(
                f"Its links do not fit the relation {name}: {rule}. "
                "Give @relation the options that it had when the file was made."
            )


def _repeats(keys: Int64s) -> bool:
    return len(bulk_lists.distinct(keys)) < len(keys)


def prepare(table: LinkTable, rows: SectionRows | None) -> Callable[[], None]:
    """Allocate, and return the step that puts in what `as_it_lies` or `as_rows` gave."""
    made, from_file = LinkTable(table.store, table.cls, table.rules, table.note), False
    lists = made.lists
    if rows is not None and "owner" in rows.columns:
        table.store.allow_links()
        arrays = Arrays(*(rows.columns[key] for key in Arrays._fields))
        lists.adopt(arrays, len(arrays.owner) // 2, rows.columns["free"])
        lists.scattered = int(rows.columns["scattered"][0])
        made.values.adopt(rows.records)
    elif rows is not None:
        sources, targets, *places = (rows.columns[key].astype(np.int64) for key in _COLUMNS)
        made.reserve(len(sources), int(max(sources.max(), targets.max())))
        coming, from_file = bulk_lists.coming_rows(lists, len(sources)), True
        bulk_lists.add(lists, coming, sources, targets, np.column_stack(places).ravel())
        made.values.put_many(coming, rows.records)

    def step() -> None:
        table.lists.adopt(lists.arrays, lists.size, lists.free_rows())
        table.lists.scattered = lists.scattered
        table.values.adopt(made.values.data)
        if rows is not None:
            table.note(ends(table))
        if from_file:  # A snapshot's shapes have their marks.
            bulk.change(table.store, table.slots_with(OUT), Op.ADD, table.mark)

    return step
