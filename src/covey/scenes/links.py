"""A scene's links: reading them by their targets' names, and checking those of one spawn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from covey.core.components.relation import rules_of
from covey.core.entities import store as stores
from covey.core.relations import walks
from covey.core.relations.lists import Lists
from covey.core.relations.table import LinkTable
from covey.core.storage.slots import SLOT_MASK
from covey.scenes.place import Place, quote
from covey.scenes.recipes import Find, Recipe, no_entities
from covey.scenes.values import Reader


class Link(NamedTuple):
    target: str
    value: Recipe
    place: Place


def read_links(reader: Reader, written: Any, place: Place) -> dict[type, tuple[Link, ...]]:
    """Read, for each relation, a target's name, a list of names, or a table of values by name."""
    links: dict[type, tuple[Link, ...]] = {}
    for name, given in place.table(written, "a table of targets by relation").items():
        at, cls = place.at(name), reader.component_class(name, place)
        if (rules := rules_of(cls)) is None:
            raise at.error(f'{cls.__name__} is no relation. A component goes under "components".')
        if cls in links:
            raise at.error("That relation is given twice. Keep one.")
        if isinstance(given, dict):
            entries = [(target, value, at.at(target)) for target, value in given.items()]
        elif isinstance(given, str):
            entries = [(given, {}, at)] if given else []
        else:
            names = at.items(given, "a name, a list of names, or a table of values by name")
            entries = [(target, {}, at.at(index)) for index, target in enumerate(names)]
        if rules.exclusive and len(entries) > 1:
            raise at.error(f"{cls.__name__} is exclusive, so it takes one target.")
        links[cls] = tuple(_link(reader, cls, *entry) for entry in entries)
    return links


def _link(reader: Reader, cls: type, target: Any, fields: Any, place: Place) -> Link:
    name = place.text(target, "an entity's name in quotes")
    wanted = f"a table of fields, as in {cls.__name__} = {{ its_target = {{ field = 1 }} }}"
    value = reader.read(place.table(fields, wanted), cls, place)
    if value.lack is not None:
        raise place.error(f"{value.lack[1]} has no default, so it needs a value.")
    if not value.refers and type(value.make(no_entities)) is not cls:
        raise place.error(f"A link's value is a {cls.__name__} itself, and no subclass.")
    return Link(name, value, place)


def resolve(
    store: stores.Store,
    parented: list[stores.Link],
    written: Iterable[tuple[int, dict[type, tuple[Link, ...]]]],
    find: Find,
) -> list[stores.Link]:
    """Return the links to parents, and then those written for each coming id; or raise."""
    links = list(parented)
    places: dict[LinkTable, dict[tuple[int, int], Link]] = {}
    targets: dict[tuple[LinkTable, int], int] = {}
    for source, by_class in written:
        for cls, each in ((cls, each) for cls, some in by_class.items() for each in some):
            table, target = store.links.table(cls, ""), find(each.target, each.place).id
            if not places:
                targets = {(link[0], link[1]): link[3] for link in parented}
            known, rules = places.setdefault(table, {}), table.rules
            value = each.value.make(find)
            ends = [(source, target), (target, source)][: 1 + rules.symmetric]
            if repeated := next((pair for pair in ends if pair in known), None):
                if repeated == ends[0] or value != known[repeated].value.make(find):
                    raise each.place.error(
                        f"That link is given at {known[repeated].place.path} too."
                    )
                continue  # A symmetric link may be written at both its ends.
            for end, other in ends if rules.exclusive else ():
                held = table.target(end) if store.alive(end) else 0
                if targets.setdefault((table, end), held or other) != other:
                    whose = "this entity" if end == source else quote(each.target)
                    raise each.place.error(
                        f"{cls.__name__} is exclusive, and {whose} has another target already."
                    )
            known[source, target] = each
            links.append(
                (table, source, table.layout.record(value) if table.layout else value, target)
            )
    for table, known in places.items():
        if table.rules.acyclic:
            _check_acyclic(table, links, known)
    return links


def _check_acyclic(
    table: LinkTable, links: list[stores.Link], written: dict[tuple[int, int], Link]
) -> None:
    # No link leads from the world to a newcomer, so a cycle lies among these alone.
    pairs = np.array([link[1::2] for link in links if link[0] is table], np.int64) & SLOT_MASK
    if ring := set(walks.cycle(Lists(False), pairs[:, 0], pairs[:, 1], replacing=False)):
        on_it = (each for pair, each in written.items() if {id & SLOT_MASK for id in pair} <= ring)
        raise next(on_it).place.error(
            f"This link is on a cycle, and {table.cls.__name__} is acyclic."
        )
